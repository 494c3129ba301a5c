"""The laws of distances: their values, the axioms, lower bounds and batches."""

import math
from collections.abc import Iterator

import numpy as np

from geoclust.metric.batches import Point, take
from geoclust.metric.check.subject import Law, Subject
from geoclust.metric.distances.pairs import paths_of


def is_a_distance(subject: Subject, points: list[Point]) -> str | None:
    """d(a, b) is the same each time. Metric itself raises unless it is finite and not negative."""
    a, b = points
    value, again = (subject.metric.distance(*subject.copies([a, b])) for _ in range(2))
    if not math.isclose(value, again, rel_tol=subject.tolerance, abs_tol=1e-300):
        return f"d(a, b) = {value:.9g}, and then {again:.9g} when asked again"
    return None


def identity(subject: Subject, points: list[Point]) -> str | None:
    """d(a, a) = 0."""
    (a,) = points
    value = subject.metric.distance(a, a)
    return f"d(a, a) = {value:.9g}, not 0" if subject.exceeds(value, 0.0) else None


def symmetry(subject: Subject, points: list[Point]) -> str | None:
    """d(a, b) = d(b, a)."""
    a, b = points
    there, back = subject.metric.distance(a, b), subject.metric.distance(b, a)
    message = f"d(a, b) = {there:.9g}, but d(b, a) = {back:.9g}"
    return message if subject.differ(there, back) else None


def triangle(subject: Subject, points: list[Point]) -> str | None:
    """d(a, c) ≤ d(a, b) + d(b, c)."""
    a, b, c = points
    direct, first, second = (subject.metric.distance(*pair) for pair in [(a, c), (a, b), (b, c)])
    if subject.exceeds(direct, first + second):
        return f"d(a, c) = {direct:.9g}, but d(a, b) + d(b, c) = {first:.9g} + {second:.9g}"
    return None


AXIOMS: dict[str, Law] = {"identity": identity, "symmetry": symmetry, "triangle": triangle}


def axiom_suspects(subject: Subject, axiom: str) -> Iterator[list[Point]]:
    """Yield the points that break an axiom in the subject's matrix."""
    d = subject.matrix
    if axiom == "identity":
        broken = subject.exceeds(d.diagonal(), 0.0)
    elif axiom == "symmetry":
        broken = subject.differ(d, d.T)
    else:
        broken = subject.exceeds(d[:, None, :], d[:, :, None] + d[None, :, :])
    return ([subject.points[i] for i in indices] for indices in np.argwhere(broken)[:10])


def lower_bound(subject: Subject, points: list[Point]) -> str | None:
    """lower_bound(a, b) ≤ d(a, b)."""
    a, b = points
    bound, value = subject.metric.lower_bound(a, b), subject.metric.distance(a, b)
    if subject.exceeds(bound, value):
        return f"lower_bound(a, b) = {bound:.9g}, but d(a, b) = {value:.9g}"
    return None


def batches_agree(subject: Subject, points: list[Point]) -> str | None:
    """Each way to measure many pairs gives what single calls give."""
    metric, count = subject.metric, len(points)
    single = subject.single_distances(points, points)
    order = np.arange(count)[::-1].copy()
    i, j = np.divmod(np.random.default_rng(0).permutation(count**2), count)
    X = metric.prepare(points)
    # pairwise(X) trusts the declared axioms, whose failures are reported under their own names.
    whole, shuffled = metric.pairwise(points), metric.distances(X, take(X, order), i, j)
    excused = subject.differ(single, single.T) | np.eye(count, dtype=bool)
    results = {
        "pairwise(X)": (whole, np.where(excused, whole, single)),
        "pairwise(X, X[:1])": (metric.pairwise(points, points[:1]), single[:, :1]),
        "pairwise(X[1:], X)": (metric.pairwise(points[1:] or points, points), single[count > 1 :]),
        "paired(X, X[::-1])": (metric.paired(points, points[::-1]), single[order[::-1], order]),
        "distances on shuffled pairs of X": (shuffled, single[i, order[j]]),
    }
    if (paths := paths_of(type(metric))).one_pass:
        labels, least = metric.nearest(X, take(X, order[: (count + 1) // 2]))
        results["nearest(X, part of X)"] = least, single[:, order[: (count + 1) // 2]].min(axis=1)
        results["the label from nearest(X, part of X)"] = single[order[::-1], order[labels]], least
    if paths.bounds:
        bounds = [metric.lower_bound(points[a], points[b]) for a, b in zip(i, j, strict=True)]
        batched = metric.lower_bounds(X, X, i, j)
        # A bound may depend on its batch, so long as it stays one.
        results["lower_bounds on X"] = batched, np.where(batched > single[i, j], bounds, batched)
    for call, (got, expected) in results.items():
        if np.shape(got) != expected.shape:
            return f"{call} has the shape {np.shape(got)}, not {expected.shape}"
        if (wrong := subject.differ(got, expected)).any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            return f"{call} gives {got[at]:.9g} at {list(at)}, but a single call {expected[at]:.9g}"
    return None
