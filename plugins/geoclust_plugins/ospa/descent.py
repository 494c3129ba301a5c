"""Downhill steps on the cost Σ wᵢ d(Xᵢ, centre)² of one collection of weighted sets."""

import functools
import math
from typing import Any, NamedTuple, Self

import numpy as np

from geoclust.kernels import Floats, Indices, kernel, root_power, run_chunks
from geoclust.metric import Ragged
from geoclust_plugins.ospa.edits import edit
from geoclust_plugins.ospa.matching import CUTOFF, ORDER, Rule, divisor, squared_gap
from geoclust_plugins.ospa.pairs import measure_pairs

# Sets are summed in blocks of about this many costs, the same for any number of threads.
_BLOCK_COSTS = 1 << 18
# Edits are chosen on a sample of about this many rows, and then judged on all.
_EDIT_ROWS = 1 << 14
_MOST_SEEDS = 256
# An edit is about as much work as this many passes.
_EDIT_EFFORT = 5
# By default a descent stops when the spread falls by less than this share.
_FINE = 1e-13
# Edits are tried once averaging gains less than this share.
_SLOW = 3e-3
_MOMENTUM = 0.7
_MAX_ROUNDS = 500
_SHORTEST_STEP = 1e-3
# For p < 2 a partner's weight grows without bound as it comes near; nearer than this share of
# the distance between the sets, it grows no more.
_NEAREST = 1e-8


class Fit(NamedTuple):
    """A centre, with what matching every set with it has shown."""

    centre: Floats
    spread: float
    """The square root of the cost, which unlike the cost cannot overflow."""
    partners: Indices
    offsets: Floats


class Objective:
    """Sets with positive weights that sum to 1."""

    def __init__(self, X: Ragged, weights: Floats, rule: Rule, max_size: int) -> None:
        self.X, self.weights, self.rule, self.max_size = X, weights, rule, max_size
        self.sizes = X.sizes
        self.dimension = X.values.shape[1]
        self.resizable = rule[CUTOFF] < math.inf
        self.costs_per_pass = int((self.sizes + 8) @ (self.sizes + 8))
        self.effort = 0
        """The work done so far, counted in passes that match every set."""
        self.rng = np.random.default_rng(0)
        block = max(_BLOCK_COSTS * len(X) // self.costs_per_pass, 1)
        self._blocks = [slice(start, start + block) for start in range(0, len(X), block)]
        self._indices, self._zeros = np.arange(len(X)), np.zeros(len(X), np.intp)

    def sample(self, count: int) -> tuple[Indices, Self]:
        """Return at most ``count`` sets, spaced evenly by weight, and their objective."""
        if len(self.X) <= count:
            return self._indices, self
        # Jitter keeps the marks from falling into step with sets that come in a repeating order.
        marks = (np.arange(count) + self.rng.random(count)) / count
        chosen, counts = np.unique(_draw(self.weights, marks), return_counts=True)
        return chosen, type(self)(self.X[chosen], counts / count, self.rule, self.max_size)

    def random_set(self) -> Floats:
        """Return one of the sets, drawn by weight."""
        return np.asarray(self.X[_draw(self.weights, self.rng.random(1))[0]])

    def fit(self, centre: Floats, weights: Floats | None = None) -> Fit:
        """Match every set with ``centre``, and sum under the objective's weights or others."""
        X, size = self.X, len(centre)
        weights = self.weights if weights is None else weights
        Y = Ragged(centre, self._zeros[:1], np.array([size]))
        partners = np.empty((len(X), size), np.intp)
        offsets = np.zeros((len(self._blocks), size, self.dimension + 1))
        spreads = [0.0] * len(self._blocks)

        def work(start: int, stop: int) -> None:
            for k in range(start, stop):
                block = self._blocks[k]
                matched, i, j = partners[block], self._indices[block], self._zeros[block]
                distances = measure_pairs(X, Y, i, j, self.rule, matched)
                sets = X.values, X.starts[block], X.stops[block], weights[block]
                spreads[k] = _add_offsets(sets, centre, (matched, distances), self.rule, offsets[k])

        run_chunks(work, len(self._blocks))
        self.effort += 1
        total = offsets[0] if len(offsets) == 1 else offsets.sum(axis=0)
        return Fit(centre, math.hypot(*spreads), partners, total)

    def descend(
        self, centre: Floats, tol: float = _FINE, rounds: int = _MAX_ROUNDS, *, edits: bool = True
    ) -> Fit:
        """Average and edit until the spread falls by less than the share ``tol``."""
        fit = self.fit(centre)
        if len(centre) > self.max_size:
            fit = self._edited(fit)
        earlier = fit
        for left in reversed(range(rounds)):
            earlier, fit = fit, self._averaged(fit, earlier)
            slow = fit.spread >= earlier.spread * (1 - max(_SLOW, tol))
            if edits and (slow or not left) and self.resizable:
                edited = self._edited(fit)
                edits = edited.spread < fit.spread
                if edits:
                    earlier = fit = edited
                    continue
            if fit.spread >= earlier.spread * (1 - tol):
                break
        return fit

    def _averaged(self, fit: Fit, earlier: Fit) -> Fit:
        """Return the fit after a step of Baum et al.'s Algorithm 2, or ``fit`` if none costs less.

        At p = 2 the step is exact. Below, it is safe but short, and momentum lengthens it. Above,
        it can overshoot, and is shortened until it does not.
        """
        p, size = self.rule[ORDER], 1.0
        centre = shifted(fit.centre, fit.offsets, p, size)
        if p != 2 and earlier is not fit:
            moved = self.fit(centre + _MOMENTUM * (fit.centre - earlier.centre))
            if moved.spread < fit.spread:
                return moved
        while (moved := self.fit(centre)).spread >= fit.spread:
            size /= 8
            if p <= 2 or size < _SHORTEST_STEP:
                return fit
            centre = shifted(fit.centre, fit.offsets, p, size)
        return moved

    def _edited(self, fit: Fit) -> Fit:
        chosen, values, ends, weights = self._edit_sample
        size = len(fit.centre)
        count = min(size + 4, _MOST_SEEDS, 2 * len(values))
        seeds = _draw(weights.repeat(ends[1:] - ends[:-1]), self.rng.random(count))
        self.effort += _EDIT_EFFORT
        points = np.empty((size + count + 1, self.dimension))
        alive = np.zeros(len(points), np.intp)
        points[:size], alive[:size] = fit.centre, 1
        start = points, alive, fit.partners[chosen]
        if edit((values, ends, weights), start, self.rule, self.max_size, seeds):
            return self.fit(points[alive > 0])
        return fit

    @functools.cached_property
    def _edit_sample(self) -> tuple[Indices, Floats, Indices, Floats]:
        chosen, sample = self.sample(max(_EDIT_ROWS * len(self.X) // (self.sizes.sum() + 1), 8))
        ends = np.concatenate(([0], sample.sizes.cumsum()))
        return chosen, sample.X.values[sample.X.rows()], ends, sample.weights


def _draw(odds: Floats, marks: Floats) -> Indices:
    """Return the items at the ``marks``, from 0 to 1, of a line that they share by their odds."""
    ends = odds.cumsum()
    return np.asarray(ends[:-1].searchsorted(marks * ends[-1:], "right"))


@kernel
def _add_offsets(sets: Any, centre: Floats, matching: Any, rule: Rule, offsets: Floats) -> float:
    """Add u·(x − y) and u to the row of ``offsets`` of each point y, for each of its partners x.

    With u = w (‖x − y‖ / distance)ᵖ⁻² / divisor, the first sum is −½ the gradient of the cost
    Σ w · distance². Return the square root of that cost.
    """
    (values, starts, stops, weights), (partners, distances) = sets, matching
    size, dimension = centre.shape
    p, spread = rule[ORDER], 0.0
    for i in range(len(starts)):
        spread = math.hypot(spread, math.sqrt(weights[i]) * distances[i])
        share = weights[i] / divisor(stops[i] - starts[i], size, rule)
        for point in range(size):
            if partners[i, point] < 0:
                continue
            row, u = starts[i] + partners[i, point], share
            if p != 2 and distances[i] > 0:
                square = max(squared_gap(values, row, centre, point, distances[i]), _NEAREST**2)
                u *= root_power(square, p) / square
            for axis in range(dimension):
                offsets[point, axis] += u * (values[row, axis] - centre[point, axis])
            offsets[point, dimension] += u
    return spread


@kernel
def shifted(centre: Floats, offsets: Floats, p: float, size: float) -> Floats:
    """Return the centre with each point moved the fraction ``size`` of the way to its partners.

    Above p = 2 the cost curves up to p − 1 times as fast as the offsets say, so the way is shorter.
    """
    size /= max(1.0, p - 1)
    count, dimension = centre.shape
    moved = np.empty((count, dimension))
    for point in range(count):
        mass = offsets[point, dimension]
        for axis in range(dimension):
            offset = offsets[point, axis] / mass if mass > 0 else 0.0
            moved[point, axis] = centre[point, axis] + size * offset
    return moved
