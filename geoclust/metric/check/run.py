"""Which laws apply to a metric, and on which points each is tried."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, pairwise, product
from typing import Any

import numpy as np

from geoclust.errors import InputError, unknown_name
from geoclust.metric.batches import Point
from geoclust.metric.check import behaviour, centres, distances
from geoclust.metric.check.report import Failure, MetricReport
from geoclust.metric.check.subject import Law, Subject
from geoclust.metric.check.variants import simpler
from geoclust.metric.declarations import written
from geoclust.metric.embedding import has_inner_product
from geoclust.metric.kinds import kind_of
from geoclust.metric.registry import resolve_metric
from geoclust.metric.validation import as_sequence

Check = tuple[str, Law, Iterable[list[Point]]]

SAMPLED_POINTS = 16
MAX_POINTS = 48
_MADE_POINTS = 16


def check_metric(metric: Any, points: Any = None) -> MetricReport:
    """Test that a metric keeps the `Metric` contract and everything that it declares.

    ``metric`` is a `Metric`, a name or a function of two points. Without ``points`` it is tried
    on its ``sample_points``. Each point is measured at least once; the other checks use up to 48
    of them. Distances are compared to six digits, or to 100 times the metric's ``tol``.
    """
    metric = resolve_metric(metric)
    kind, own = kind_of(metric), written(type(metric))
    unconstrained = points is None and "sample_points" not in own and kind.validated
    if points is None:
        points = metric.sample_points(np.random.default_rng(0), SAMPLED_POINTS)
    given = list(as_sequence(kind.unlabel(points, {})))
    if len(given) < 2:
        raise InputError(f"check_metric needs at least 2 points, not {len(given)}.")
    chosen = np.sort(np.random.default_rng(0).permutation(len(given))[:MAX_POINTS])
    subject = Subject(metric, [], unconstrained or "prepare" in own)
    prepared = metric.prepare(subject.copies(given))
    if "prepare" not in own:
        # An author who declares a kind can count on its arrays, as the estimators pass no others.
        given = list(prepared)
    subject.points = subject.copies([given[i] for i in chosen])

    outcomes = _run(subject, _foundations(subject, given))
    undeclared: list[str] = []
    # Every other check would only repeat a failure of the foundations.
    if not any(outcomes.values()):
        subject.points += _made_up_points(subject)
        outcomes |= _run(subject, _promises(subject))
        others = [axiom for axiom in distances.AXIOMS if axiom not in metric.axioms]
        undeclared = [name for name in others if not any(distances.axiom_suspects(subject, name))]
    failures = tuple(filter(None, outcomes.values()))
    return MetricReport(repr(metric), len(given), tuple(outcomes), failures, tuple(undeclared))


def _run(subject: Subject, checks: Iterable[Check]) -> dict[str, Failure | None]:
    with np.errstate(all="ignore"):
        return {name: subject.search(name, law, suspects) for name, law, suspects in checks}


def _foundations(subject: Subject, given: list[Point]) -> Iterator[Check]:
    neighbours = [list(pair) for order in (given, given[::-1]) for pair in pairwise(order)]
    yield "distance", distances.is_a_distance, [*_pairs(subject), *neighbours]
    yield "inputs unchanged", behaviour.inputs_are_unchanged, islice(subject.subsets(), 1, 6)


def _promises(subject: Subject) -> Iterator[Check]:
    metric, points = subject.metric, subject.points
    for axiom in [metric.axioms] if isinstance(metric.axioms, str) else sorted(metric.axioms):
        if axiom in distances.AXIOMS:
            yield axiom, distances.AXIOMS[axiom], distances.axiom_suspects(subject, axiom)
        else:
            yield "axioms", partial(_misspelt, axiom), [[]]
    yield "batches", distances.batches_agree, [*islice(subject.subsets(), 6), points]
    if metric.has_lower_bound:
        yield "lower bound", distances.lower_bound, _pairs(subject)
    if subject.has_geodesics:
        yield "exp and log", centres.exp_undoes_log, (s[:2] for s in subject.subsets() if s[1:])
    if has_inner_product(type(metric)):
        yield "inner", centres.inner_measures_speed, (s[:2] for s in subject.subsets() if s[1:])
    if metric.has_embedding:
        yield "embedding", centres.embedding_leads_back, islice(subject.subsets(), 6)
    if metric.additive_mean:
        yield "summarize", centres.summaries_add_up, subject.subsets()
    yield "mean", centres.mean_is_not_beaten, subject.subsets()
    if "improve_mean" in written(type(metric)):
        yield "improve_mean", centres.improvement_is_no_worse, subject.subsets()
    yield "cloning", behaviour.survives_cloning, [points[:2], points[-2:]]
    yield "pickling", behaviour.survives_pickling, [points[:2], points[-2:]]
    if metric.thread_safe or metric.compiled_distance is not None:
        yield "threads", behaviour.threads_agree, [points[:8]]


def _misspelt(axiom: str, *_: object) -> str:
    return str(unknown_name("axiom", axiom, distances.AXIOMS))


def _pairs(subject: Subject) -> Iterator[list[Point]]:
    return map(list, product(subject.points, repeat=2))


def _made_up_points(subject: Subject) -> list[Point]:
    """Return midpoints and simple points, where axioms and bounds are tightest."""
    points = subject.points
    made: list[Point] = []
    for a, b in islice(pairwise(points), _MADE_POINTS):
        candidates = list(subject.between(a, b, 0.5))
        if subject.inventive:
            candidates += islice(simpler(a, subject.kind), 1)
        for point in candidates:
            if len(made) < _MADE_POINTS and subject.accepts(point, [*points, *made, point]):
                made.append(point)
    return made
