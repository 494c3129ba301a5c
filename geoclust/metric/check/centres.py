"""The laws of means, and of the geodesics and summaries that they are built from."""

from collections.abc import Iterator

import numpy as np

from geoclust.kernels import Floats
from geoclust.metric.batches import Point, take
from geoclust.metric.check.report import show
from geoclust.metric.check.subject import Subject
from geoclust.metric.declarations import written
from geoclust.metric.means import karcher

# Following a geodesic magnifies the error of its starting velocity.
_MAGNIFICATION = 100
# A speed is measured over this share of a geodesic.
_MOMENT = 1e-3


def exp_undoes_log(subject: Subject, points: list[Point]) -> str | None:
    """exp(a, log(a, b)) = b and, where the mean rests on them, they follow a shortest path."""
    a, b = points
    metric = subject.metric
    velocity = np.asarray(metric.log(a, b))
    miss, whole = metric.distance(metric.exp(a, velocity), b), metric.distance(a, b)
    allowed = _MAGNIFICATION * subject.tolerance * whole
    if subject.exceeds(miss, metric.distance(b, b) + allowed):
        return f"exp(a, log(a, b)) is at distance {miss:.9g} from b"
    if metric.additive_mean and "summarize" not in written(type(metric)):
        half = metric.distance(a, metric.exp(a, velocity / 2))
        if subject.exceeds(abs(half - whole / 2), allowed):
            return (
                f"exp(a, log(a, b) / 2) is at distance {half:.9g} from a, but d(a, b) / 2 = "
                f"{whole / 2:.9g}, so the Karcher mean would not minimise this distance"
            )
    return None


def inner_measures_speed(subject: Subject, points: list[Point]) -> str | None:
    """√inner(a, v, v) is the speed with which exp(a, t v) leaves a."""
    a, b = points
    metric = subject.metric
    if not subject.exceeds(metric.distance(a, b), 0.0):
        return None
    velocity = np.asarray(metric.log(a, b))
    declared = float(np.sqrt(metric.inner(a, velocity, velocity)))
    speed = metric.distance(a, metric.exp(a, _MOMENT * velocity)) / _MOMENT
    if not abs(declared - speed) <= 0.05 * speed:
        return f"v = log(a, b) has the speed {speed:.3g}, but √inner(a, v, v) is {declared:.3g}"
    return None


def embedding_leads_back(subject: Subject, points: list[Point]) -> str | None:
    """An embedding has a row of finite numbers for each point, and a point for each row."""
    metric = subject.metric
    X = metric.prepare(points)
    if embedding := metric.embedding_at(metric.initial_mean(X, np.ones(len(X))), X):
        vectors = np.asarray(embedding.to_vectors(X))
        if vectors.ndim != 2 or len(vectors) != len(X) or not np.isfinite(vectors).all():
            return f"to_vectors(X) must be {len(X)} rows of finite numbers, not {show(vectors)}"
        if len(metric.prepare(embedding.to_points(vectors))) != len(X):
            return f"to_points does not give a point for each of {len(X)} rows"
    return None


def summaries_add_up(subject: Subject, points: list[Point]) -> str | None:
    """A summary starts with the cost and the weight, and is the sum of its parts' summaries."""
    metric, count = subject.metric, len(points)
    X, weights = metric.prepare(points), np.arange(1.0, count + 1)
    centre = metric.initial_mean(X, weights)
    whole = metric.summarize(X, weights, centre)
    expected = np.array([_spread(subject, points, weights, centre), 1.0])
    found = (whole[[karcher.COST, karcher.WEIGHT]] / weights.sum()) ** [0.5, 1]
    if subject.differ(found, expected).any():
        return f"summarize(X, {show(weights)}, ...) does not start with the cost and the weight"
    parts = [metric.summarize(take(X, k), weights[k], centre) for k in np.arange(count)[:, None]]
    slack = subject.tolerance * np.abs(parts).sum(axis=0).max()
    if not np.allclose(np.sum(parts, axis=0), whole, rtol=0, atol=slack):
        return f"summarize(X, {show(weights)}, ...) is not the sum over the points of X"
    together = metric.summarize_clusters(X, weights, np.zeros(count, np.intp), {0: centre})[0]
    if not np.allclose(together, whole, rtol=0, atol=slack):
        return f"summarize_clusters(X, {show(weights)}, ...) differs from summarize"
    return None


def mean_is_not_beaten(subject: Subject, points: list[Point]) -> str | None:
    """A local mean is no worse than its start; an exact one, than any point or small move."""
    for weights in _weightings(len(points)):
        centre = subject.metric.mean(points, weights)
        spread = _spread(subject, points, weights, centre)
        for name, rival in _rivals(subject, points, weights, centre):
            if subject.exceeds(spread, better := _spread(subject, points, weights, rival)):
                return (
                    f"the {subject.metric.mean_kind} mean of X with weights {show(weights)} is "
                    f"{show(centre)} and costs {weights.sum() * spread**2:.9g}, but {name} "
                    f"{show(rival)} costs {weights.sum() * better**2:.9g}"
                )
    return None


def improvement_is_no_worse(subject: Subject, points: list[Point]) -> str | None:
    """improve_mean costs no more than its start."""
    metric = subject.metric
    start = metric.as_centre(metric.prepare(points)[0])
    for weights in _weightings(len(points)):
        centre = metric.improve_mean(metric.prepare(points), weights, *subject.copies([start]))
        before, after = (_spread(subject, points, weights, c) for c in (start, centre))
        if subject.exceeds(after, before):
            return (
                f"improve_mean(X, {show(weights)}, X[0]) raises the cost from "
                f"{weights.sum() * before**2:.9g} to {weights.sum() * after**2:.9g}"
            )
    return None


def _weightings(count: int) -> list[Floats]:
    return [np.ones(count), np.arange(1.0, count + 1) ** 3][:count]


def _spread(subject: Subject, points: list[Point], weights: Floats, centre: Point) -> float:
    """Return the root of the mean cost, which compares as a distance does."""
    cost = karcher.cost(subject.metric, subject.metric.prepare(points), weights, centre)
    return float(np.sqrt(cost / weights.sum()))


def _rivals(
    subject: Subject, points: list[Point], weights: Floats, centre: Point
) -> Iterator[tuple[str, Point]]:
    metric = subject.metric
    if metric.mean_kind == "local":
        yield "its start, initial_mean,", metric.initial_mean(metric.prepare(points), weights)
        return
    yield from (("the input point", point) for point in points)
    if metric.mean_kind == "exact":
        yield from (("the point", point) for point in subject.points)
        for fraction in (0.3, 0.03, 0.003):
            for towards in points[:4] + subject.points[:4]:
                for moved in subject.between(centre, towards, fraction):
                    if subject.accepts(moved, points):
                        yield "the nearby point", moved
