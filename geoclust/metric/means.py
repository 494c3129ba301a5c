"""Fréchet means built from whatever a metric gives: the medoid, Karcher's loop, or its own step."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from geoclust.errors import ConvergenceError, InputError, PointError
from geoclust.kernels import Floats, Indices
from geoclust.metric import pairs
from geoclust.metric.batches import Batch, stack_alike, take
from geoclust.metric.kinds import Point
from geoclust.metric.medoids import medoid, raced_medoid, thinned

if TYPE_CHECKING:
    from geoclust.metric.contract import Metric

MAX_STEPS = 1000
# A mean has settled when its step is this small beside the spread of the points.
STEP_TOLERANCE = 1e-9
# Relative changes of the cost below this can be a numeric solver's noise.
COST_NOISE = 1e-10
# A mean that has not settled after so many steps lies in a flat valley, and may take long ones.
_SLOW_STEPS, _LONGEST_STEP = 20, 64.0
# After so many, the valley is so flat that any centre of the least measurable cost is the mean.
_CREEPING_STEPS = 200
_LEAST_BLOCK, _MOST_BLOCK = 1024, 8192
# Against how many points medoids are first scored, in a step and at the end of a fit.
_STEP_JUDGES = 4
_FINAL_JUDGES = 64
# A mean that only competes with a warm one is sought on at most so many points.
_FRESH_POINTS = 1024
# Nearer than this, a textbook logarithm divides zero by zero.
_COINCIDENT = 1e-7


def frechet_mean(metric: Metric, X: Batch, weights: Floats) -> Point:
    """Return the best mean that the metric's methods allow."""
    X, weights = _weighted_only(X, weights)
    if metric.mean_kind == "medoid":
        return copy.deepcopy(X[medoid(metric, X, weights)])
    start = copy.deepcopy(metric.initial_mean(X, weights))
    if metric.defines("improve_mean"):
        return _repeat_improvement(metric, X, weights, start)[0]
    return karcher(metric, X, weights, start)


def improve(metric: Metric, X: Batch, weights: Floats, start: Point) -> Point:
    """Return one Karcher step from ``start``, or the mean of a metric that takes no steps."""
    if metric.additive_mean:
        return karcher(metric, *_weighted_only(X, weights), start, steps=1)
    if metric.mean_kind == "medoid":
        return X[raced_medoid(metric, X, weights, _STEP_JUDGES)]
    return metric.mean(X, weights)


def finish(metric: Metric, X: Batch, weights: Floats, start: Point) -> Point:
    """Return the better of the mean found afresh and the one reached from ``start``."""
    if metric.mean_kind == "medoid":
        return X[raced_medoid(metric, X, weights, _FINAL_JUDGES)]
    if not metric.defines("improve_mean") or metric.exact_mean:
        return metric.mean(X, weights)
    rows, shares = thinned(weights, _FRESH_POINTS)
    fresh = metric.mean(take(X, rows), shares)
    warm, least = _repeat_improvement(metric, X, weights, start)
    if cost(metric, X, weights, fresh) >= least:
        return warm
    return fresh if len(rows) == len(X) else _repeat_improvement(metric, X, weights, fresh)[0]


def cost(metric: Metric, X: Batch, weights: Floats, centre: Point) -> float:
    """Return Σ wᵢ d(xᵢ, centre)²."""
    return float(weights @ _distances_to(metric, X, centre) ** 2)


def pack_centres(metric: Metric, centres: list[Point], stacked: bool) -> Batch:
    """Return centres as a batch; as one array, where they can be, if the points are ``stacked``."""
    try:
        batch = metric.prepare(centres)
    except PointError as error:
        raise InputError(
            f"{type(metric).__name__} gave a centre that {error.reason}; check its mean."
        ) from error
    return stack_alike(batch) if stacked else batch


def tangent_summary(metric: Metric, X: Batch, weights: Floats, centre: Point) -> Floats:
    """Return the cost, Σ wᵢ and Σ wᵢ log(centre, xᵢ) as one flat array."""
    distances = _distances_to(metric, X, centre)
    with np.errstate(invalid="ignore", divide="ignore"):
        logs = np.array([np.ravel(metric.log(centre, point)) for point in X], np.float64)
    broken = ~np.isfinite(logs).all(axis=1)
    if (distances[broken] > _COINCIDENT).any():
        point = X[int((broken * distances).argmax())]
        raise InputError(f"{type(metric).__name__}.log({centre!r}, {point!r}) is not finite.")
    logs[broken] = 0.0
    return np.concatenate(([weights @ distances**2, weights.sum()], weights @ logs))


def tangent_step(metric: Metric, summary: Floats, centre: Point, size: float) -> Point:
    """Return exp(centre, size · Σ wᵢ log(centre, xᵢ) / Σ wᵢ)."""
    if not summary[2:].any():
        return centre
    with np.errstate(invalid="ignore", divide="ignore"):
        shape = np.shape(metric.log(centre, centre))
    return metric.exp(centre, (size * summary[2:] / summary[1]).reshape(shape)[()])


def cluster_summaries(
    metric: Metric, X: Batch, weights: Floats, labels: Indices, centres: Mapping[int, Point]
) -> dict[int, Floats]:
    """Return each cluster's summary, added up over fixed blocks so that threads change nothing."""
    blocks, size = [], min(max(len(X) // 16, _LEAST_BLOCK), _MOST_BLOCK)
    for j in centres:
        rows = ((labels == j) & (weights > 0)).nonzero()[0]
        blocks += [(j, rows[at : at + size]) for at in range(0, len(rows), size)]

    def summarize(block: tuple[int, Indices]) -> dict[int, Floats]:
        j, rows = block
        return {j: metric.summarize(take(X, rows), weights[rows], centres[j])}

    return add_up(pairs.each(metric, summarize, blocks))


def add_up(pieces: Iterable[Mapping[int, Floats]]) -> dict[int, Floats]:
    """Return each cluster's summary from those of pieces of the data."""
    totals: dict[int, Floats] = {}
    for piece in pieces:
        for j, summary in piece.items():
            totals[j] = totals[j] + summary if j in totals else summary
    return totals


def karcher(
    metric: Metric, X: Batch, weights: Floats, centre: Point, steps: int | None = None
) -> Point:
    """Descend from ``centre`` until it settles, or for so many accepted ``steps``."""
    descent = Descent(metric, centre, metric.summarize(X, weights, centre))
    while descent.taken != steps and descent.propose():
        descent.judge(metric.summarize(X, weights, descent.candidate))
    return descent.centre


class Descent:
    """Karcher's iteration for one mean. The caller, who has the points, supplies the summaries.

    Under negative curvature a full step overshoots. Each step's gain is compared with that of flat
    space, which tells how steep the cost really is and so how long the next step should be.
    """

    def __init__(
        self, metric: Metric, centre: Point, summary: Floats, tolerance: float = STEP_TOLERANCE
    ) -> None:
        self.metric, self.summary, self.tolerance = metric, summary, tolerance
        self.centre = self.candidate = centre
        self.taken = self._tried = 0
        self._size, self._moved, self._previous = 1.0, math.inf, math.inf
        self._stalled = False

    def propose(self) -> bool:
        """Choose the next ``candidate`` to be judged; return False if the centre has settled."""
        cost, total = self.summary[:2].tolist()
        if self._stalled or cost == 0:
            return False
        if self._tried == MAX_STEPS:
            raise ConvergenceError(
                f"A mean did not settle in {MAX_STEPS} steps; the points may be spread too widely "
                "to have one, so try FrechetKMedoids."
            )
        self._tried += 1
        self.candidate = self.metric.step(self.summary, self.centre, self._size)
        self._moved = self.metric.distance(self.centre, self.candidate)
        return self._moved > self.tolerance * math.sqrt(cost / total)

    def judge(self, summary: Floats) -> None:
        """Move to the candidate, given the summary there, unless it costs measurably more."""
        cost, total = self.summary[:2]
        gain, flat_gain = cost - summary[0], total * self._moved**2 / self._size
        measurable = max(flat_gain, abs(gain)) > COST_NOISE * cost
        if measurable:
            longest = 1.0 if self.taken < _SLOW_STEPS else _LONGEST_STEP
            self._size = min(longest, self._size / min(max(2 - gain / flat_gain, 0.5), 8.0))
        closing_in = self._moved < self._previous and self.taken < _CREEPING_STEPS
        if gain > 0 if measurable else closing_in:
            self.centre, self.summary, self._previous = self.candidate, summary, self._moved
            self.taken += 1
        elif not measurable:
            # A long step may only have overshot, so plain ones get the last word.
            self._stalled, self._size, self._previous = self._size <= 1, 1.0, math.inf


def _repeat_improvement(
    metric: Metric, X: Batch, weights: Floats, centre: Point
) -> tuple[Point, float]:
    """Return the centre at which `Metric.improve_mean` stops gaining, and its cost."""
    least = cost(metric, X, weights, centre)
    # The mean of n points is itself uncertain by 1/n of the cost; far finer gains cost long.
    negligible = COST_NOISE if len(X) <= _FRESH_POINTS else 1e-3 / len(X)
    for _ in range(MAX_STEPS):
        candidate = metric.improve_mean(X, weights, copy.deepcopy(centre))
        gain = least - (after := cost(metric, X, weights, candidate))
        if gain >= 0:
            centre, least = candidate, after
        if gain <= negligible * least:
            break
    return centre, least


def _distances_to(metric: Metric, X: Batch, centre: Point) -> Floats:
    centres = pack_centres(metric, [centre], isinstance(X, np.ndarray))
    return pairs.measure(metric, X, centres, np.arange(len(X)), np.zeros(len(X), np.intp))


def _weighted_only(X: Batch, weights: Floats) -> tuple[Batch, Floats]:
    kept = weights.nonzero()[0]
    return (X, weights) if len(kept) == len(X) else (take(X, kept), weights[kept])
