"""Downhill steps on the cost Σ wᵢ d(Xᵢ, centre)² of one collection of weighted sets."""

import functools
import math
from typing import NamedTuple, Self

import numpy as np

from geoclust.kernels import Floats, Indices, run_chunks
from geoclust.metric import Ragged
from geoclust_plugins.ospa.averaging import add_offsets, shifted
from geoclust_plugins.ospa.edits import edit
from geoclust_plugins.ospa.matching import CUTOFF, ORDER, Rule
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
        points: Floats = self.X[_draw(self.weights, self.rng.random(1))[0]]
        return points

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
                spreads[k] = add_offsets(sets, centre, (matched, distances), self.rule, offsets[k])

        run_chunks(work, len(self._blocks))
        self.effort += 1
        total = offsets[0] if len(offsets) == 1 else offsets.sum(axis=0)
        return Fit(centre, math.hypot(*spreads), partners, total)

    def descend(
        self,
        centre: Floats,
        tolerance: float = _FINE,
        rounds: int = _MAX_ROUNDS,
        *,
        edits: bool = True,
    ) -> Fit:
        """Average and edit until the spread falls by less than the share ``tolerance``."""
        fit = self.fit(centre)
        if len(centre) > self.max_size:
            fit = self._edited(fit)
        earlier = fit
        for left in reversed(range(rounds)):
            earlier, fit = fit, self._averaged(fit, earlier)
            slow = fit.spread >= earlier.spread * (1 - max(_SLOW, tolerance))
            if edits and (slow or not left) and self.resizable:
                edited = self._edited(fit)
                edits = edited.spread < fit.spread
                if edits:
                    earlier = fit = edited
                    continue
            if fit.spread >= earlier.spread * (1 - tolerance):
                break
        return fit

    def _averaged(self, fit: Fit, earlier: Fit) -> Fit:
        """Return the fit after a step of Algorithm 2, or ``fit`` if no step lowers the cost.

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
