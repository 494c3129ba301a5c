"""Karcher's iteration, on summaries of the points, and the costs that it lowers."""

import math
from collections.abc import Callable, Generator, Mapping
from typing import Any

import numpy as np

from geoclust.errors import ConvergenceError, InputError, PointError
from geoclust.kernels import Floats
from geoclust.metric.batches import Batch, Point, stack_alike, take
from geoclust.metric.declarations import MetricBase
from geoclust.metric.distances import pairs
from geoclust.metric.means.saddles import may_be_saddle, perturbed

COST, WEIGHT, REST = 0, 1, slice(2, None)
"""The parts of a summary: Σ wᵢ d(xᵢ, centre)², Σ wᵢ, and what a step needs."""
MAX_STEPS = 1000
# A mean has settled when its step is this small beside the spread of the points.
STEP_TOLERANCE = 1e-9
# Relative changes of the cost below this can be a numeric solver's noise.
COST_NOISE = 1e-10
# A mean that has not settled after so many steps lies in a flat valley, and may take long ones.
_SLOW_STEPS, _LONGEST_STEP = 20, 64.0
# After so many, the valley is so flat that any centre of the least measurable cost is the mean.
_CREEPING_STEPS = 200
# A step cut to less than this does not lead downhill: the cost has a crease, as beside an edge.
_SHORTEST_STEP = 1e-3
# Nearer than this, a textbook logarithm divides zero by zero.
_COINCIDENT = 1e-7
# A settled centre is perturbed by this share of the spread. It is a minimum once the descent from
# there has undone all but a share of that, or has not run off to a lower cost in so many steps.
_PERTURBATION, _RETURNED, _PROBING_STEPS = 0.05, 1e-3, 60
# A smaller relative gain shows only that the first descent had stopped short.
_ESCAPE_GAIN = 1e-7


def cost(metric: MetricBase, X: Batch, weights: Floats, centre: Point) -> float:
    """Return Σ wᵢ d(xᵢ, centre)²."""
    return float(weights @ _distances_to(metric, X, centre) ** 2)


def pack_centres(metric: MetricBase, centres: list[Point], stacked: bool) -> Batch:
    """Return centres as a batch; as one array, where they can be, if the points are ``stacked``."""
    try:
        batch = metric.prepare(centres)
    except PointError as error:
        raise InputError(
            f"{type(metric).__name__} gave a centre that {error.reason}; check its mean."
        ) from error
    return stack_alike(batch) if stacked else batch


def tangent_summary(metric: MetricBase, X: Batch, weights: Floats, centre: Point) -> Floats:
    """Return the cost, Σ wᵢ and Σ wᵢ log(centre, xᵢ) as one flat array."""
    distances = _distances_to(metric, X, centre)
    with np.errstate(invalid="ignore", divide="ignore"):
        logs = np.array([np.ravel(metric.log(centre, point)) for point in X], np.float64)
    broken = ~np.isfinite(logs).all(axis=1)
    for i in (broken & (distances > _COINCIDENT)).nonzero()[0].tolist():
        # At an antipode, and not beside it, all directions lead to the point, and they average 0.
        beside = perturbed(metric, centre, _PERTURBATION * distances[i])
        if beside is None or not np.isfinite(metric.log(beside, X[i])).all():
            raise InputError(f"{type(metric).__name__}.log({centre!r}, {X[i]!r}) is not finite.")
    logs[broken] = 0.0
    return np.concatenate(([weights @ distances**2, weights.sum()], weights @ logs))


def tangent_step(metric: MetricBase, summary: Floats, centre: Point, size: float) -> Point:
    """Return exp(centre, size · Σ wᵢ log(centre, xᵢ) / Σ wᵢ)."""
    if not summary[REST].any():
        return centre
    with np.errstate(invalid="ignore", divide="ignore"):
        shape = np.shape(metric.log(centre, centre))
    return metric.exp(centre, (size * summary[REST] / summary[WEIGHT]).reshape(shape)[()])


def karcher(
    metric: MetricBase, X: Batch, weights: Floats, centre: Point, steps: int | None = None
) -> Point:
    """Descend from ``centre`` to a minimum, or for so many accepted ``steps``."""
    descent = Descent(metric, centre, metric.summarize(X, weights, centre))
    if steps is None:
        found = minimise({0: descent}, lambda at: {0: metric.summarize(X, weights, at[0])})
        return found[0].centre
    while descent.taken != steps and descent.propose():
        descent.judge(metric.summarize(X, weights, descent.candidate))
    return descent.centre


def minimise(
    descents: Mapping[int, "Descent"],
    summaries_at: Callable[[dict[int, Point]], Mapping[int, Floats]],
) -> dict[int, "Descent"]:
    """Take several means to their minima in step, so that each pass over the points serves all."""
    runs = {j: _to_minimum(descent) for j, descent in descents.items()}
    found: Mapping[int, Any] = dict.fromkeys(runs)
    ended = {}
    while found:
        candidates = {}
        for j, summary in found.items():
            try:
                candidates[j] = runs[j].send(summary)
            except StopIteration as end:
                ended[j] = end.value
        found = summaries_at(candidates) if candidates else {}
    return ended


def _to_minimum(descent: "Descent") -> Generator[Point, Floats, "Descent"]:
    """Yield each point whose summary is needed, and return the descent that ends at a minimum.

    A descent never breaks a symmetry that the points share with its start, so it can settle on a
    saddle. From a generic point nearby, a second one returns to a minimum but runs off a saddle.
    """
    metric = descent.metric
    while True:
        while descent.propose():
            descent.judge((yield descent.candidate))
        centre, summary = descent.centre, descent.summary
        if not may_be_saddle(metric, summary, centre):
            return descent
        gap = _PERTURBATION * math.sqrt(summary[COST] / summary[WEIGHT])
        if (start := perturbed(metric, centre, gap)) is None:
            return descent
        probe = Descent(metric, start, (yield start), descent.tolerance)
        away = 0.0
        while probe.summary[COST] >= summary[COST] * (1 - _ESCAPE_GAIN) or away < gap:
            if not (probe.tried < _PROBING_STEPS and probe.propose()):
                return descent
            if (away := metric.distance(centre, probe.candidate)) < _RETURNED * gap:
                return descent
            probe.judge((yield probe.candidate))
        probe.tried += descent.tried + 1
        descent = probe


class Descent:
    """Karcher's iteration for one mean. The caller, who has the points, supplies the summaries.

    Under negative curvature a full step overshoots. Each step's gain is compared with that of flat
    space, which tells how steep the cost really is and so how long the next step should be.
    """

    def __init__(
        self, metric: MetricBase, centre: Point, summary: Floats, tolerance: float = STEP_TOLERANCE
    ) -> None:
        self.metric, self.summary, self.tolerance = metric, summary, tolerance
        self.centre = self.candidate = centre
        self.taken = self.tried = 0
        self._size, self._moved, self._previous = 1.0, math.inf, math.inf
        self._stalled = False

    def propose(self) -> bool:
        """Choose the next ``candidate`` to be judged; return False if the centre has settled."""
        cost, total = self.summary[: REST.start].tolist()
        if self._stalled or cost == 0:
            return False
        if self.tried >= MAX_STEPS:
            raise ConvergenceError(
                f"A mean did not settle in {MAX_STEPS} steps; the points may be spread too widely "
                "to have one, so try FrechetKMedoids."
            )
        self.tried += 1
        self.candidate = self.metric.step(self.summary, self.centre, self._size)
        self._moved = self.metric.distance(self.centre, self.candidate)
        return self._moved > self.tolerance * math.sqrt(cost / total)

    def judge(self, summary: Floats) -> None:
        """Move to the candidate, given the summary there, unless it costs measurably more."""
        cost, total = self.summary[: REST.start]
        gain, flat_gain = cost - summary[COST], total * self._moved**2 / self._size
        measurable = max(flat_gain, abs(gain)) > COST_NOISE * cost
        if measurable:
            longest = 1.0 if self.taken < _SLOW_STEPS else _LONGEST_STEP
            self._size = min(longest, self._size / min(max(2 - gain / flat_gain, 0.5), 8.0))
        closing_in = self._moved < self._previous and self.taken < _CREEPING_STEPS
        closing_in &= self._size > _SHORTEST_STEP
        if gain > 0 if measurable else closing_in:
            self.centre, self.summary, self._previous = self.candidate, summary, self._moved
            self.taken += 1
        elif not measurable:
            # A long step may only have overshot, so plain ones get the last word.
            self._stalled, self._size, self._previous = self._size <= 1, 1.0, math.inf


def _distances_to(metric: MetricBase, X: Batch, centre: Point) -> Floats:
    centres = pack_centres(metric, [centre], isinstance(X, np.ndarray))
    return pairs.measure(metric, X, centres, np.arange(len(X)), np.zeros(len(X), np.intp))


def weighted_only(X: Batch, weights: Floats) -> tuple[Batch, Floats]:
    """Return the points that have weight, and their weights."""
    kept = weights.nonzero()[0]
    return (X, weights) if len(kept) == len(X) else (take(X, kept), weights[kept])
