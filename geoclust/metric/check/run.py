"""Which laws apply to a metric, and on which points each is tried."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, pairwise, product
from typing import Any

import numpy as np

from geoclust.errors import InputError, unknown_name
from geoclust.metric.check import centres, conduct, distances
from geoclust.metric.check.report import Failure, MetricReport
from geoclust.metric.check.trial import Law, Trial
from geoclust.metric.check.variants import simpler
from geoclust.metric.kinds import Point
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
    inventive = metric.defines("prepare") or (
        points is None and not metric.defines("sample_points")
    )
    if points is None:
        points = metric.sample_points(np.random.default_rng(0), SAMPLED_POINTS)
    given = list(as_sequence(points))
    if len(given) < 2:
        raise InputError(f"check_metric needs at least 2 points, not {len(given)}.")
    chosen = np.sort(np.random.default_rng(0).permutation(len(given))[:MAX_POINTS])
    trial = Trial(metric, [], inventive)
    prepared = metric.prepare(trial.copies(given))
    if not metric.defines("prepare"):
        # An author who declares a kind can count on its arrays, as the estimators pass no others.
        given = list(prepared)
    trial.points = trial.copies([given[i] for i in chosen])

    outcomes = _run(trial, _foundations(trial, given))
    undeclared: list[str] = []
    # Every other check would only repeat a failure of the foundations.
    if not any(outcomes.values()):
        trial.points += _made_up_points(trial)
        outcomes |= _run(trial, _promises(trial))
        others = [axiom for axiom in distances.AXIOMS if axiom not in metric.axioms]
        undeclared = [axiom for axiom in others if not any(distances.axiom_suspects(trial, axiom))]
    failures = tuple(filter(None, outcomes.values()))
    return MetricReport(repr(metric), len(given), tuple(outcomes), failures, tuple(undeclared))


def _run(trial: Trial, checks: Iterable[Check]) -> dict[str, Failure | None]:
    with np.errstate(all="ignore"):
        return {name: trial.search(name, law, suspects) for name, law, suspects in checks}


def _foundations(trial: Trial, given: list[Point]) -> Iterator[Check]:
    neighbours = [list(pair) for order in (given, given[::-1]) for pair in pairwise(order)]
    yield "distance", distances.is_a_distance, [*_pairs(trial), *neighbours]
    yield "inputs unchanged", conduct.inputs_are_unchanged, islice(trial.subsets(), 1, 6)


def _promises(trial: Trial) -> Iterator[Check]:
    metric, points = trial.metric, trial.points
    for axiom in [metric.axioms] if isinstance(metric.axioms, str) else sorted(metric.axioms):
        if axiom in distances.AXIOMS:
            yield axiom, distances.AXIOMS[axiom], distances.axiom_suspects(trial, axiom)
        else:
            yield "axioms", partial(_misspelt, axiom), [[]]
    yield "batches", distances.batches_agree, [*islice(trial.subsets(), 6), points]
    if metric.has_lower_bound:
        yield "lower bound", distances.lower_bound, _pairs(trial)
    if metric.defines("exp", "log"):
        yield "exp and log", centres.exp_undoes_log, (s[:2] for s in trial.subsets() if s[1:])
    if metric.additive_mean:
        yield "summarize", centres.summaries_add_up, trial.subsets()
    yield "mean", centres.mean_is_not_beaten, trial.subsets()
    if metric.defines("improve_mean"):
        yield "improve_mean", centres.improvement_is_no_worse, trial.subsets()
    yield "cloning", conduct.survives_cloning, [points[:2], points[-2:]]
    yield "pickling", conduct.survives_pickling, [points[:2], points[-2:]]
    if metric.thread_safe or metric.compiled_distance is not None:
        yield "threads", conduct.threads_agree, [points[:8]]


def _misspelt(axiom: str, *_: object) -> str:
    return str(unknown_name("axiom", axiom, distances.AXIOMS))


def _pairs(trial: Trial) -> Iterator[list[Point]]:
    return map(list, product(trial.points, repeat=2))


def _made_up_points(trial: Trial) -> list[Point]:
    """Return midpoints and simple points, where axioms and bounds are tightest."""
    points = trial.points
    made: list[Point] = []
    for a, b in islice(pairwise(points), _MADE_POINTS):
        candidates = list(trial.between(a, b, 0.5))
        if trial.inventive:
            candidates += islice(simpler(a, trial.metric.kind), 1)
        for point in candidates:
            if len(made) < _MADE_POINTS and trial.accepts(point, [*points, *made, point]):
                made.append(point)
    return made
