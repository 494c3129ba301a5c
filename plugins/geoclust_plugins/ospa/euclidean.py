"""The steps of a barycenter whose points are Euclidean."""

import functools
import math
from typing import Any

import numpy as np

from geoclust.kernels import Floats, Indices, kernel, root_power, run_chunks
from geoclust.metric import Ragged
from geoclust_plugins.ospa.descent import NEAREST, Fit, Objective
from geoclust_plugins.ospa.matching import ORDER, Rule, divisor, squared_gap
from geoclust_plugins.ospa.pairs import measure_pairs

# Sets are summed in blocks of about this many costs, the same for any number of threads.
_BLOCK_COSTS = 1 << 18
_MOMENTUM = 0.7


class EuclideanObjective(Objective):
    """A set is an (m, d) array, and `Fit.averaging` holds the sums of `_add_offsets`."""

    edit_rows = 1 << 14

    def points(self, index: int) -> Floats:
        return np.asarray(self.X[index])

    def gaps(self, points: Floats, index: int) -> Floats:
        return np.asarray(np.abs(points - points[index]).max(axis=1))

    def fit(self, centre: Floats, weights: Floats | None = None) -> Fit:
        X, size, blocks = self.X, len(centre), self._blocks
        weights = self.weights if weights is None else weights
        Y = Ragged(centre, self._zeros[:1], np.array([size]))
        partners = np.empty((len(X), size), np.intp)
        offsets = np.zeros((len(blocks), size, X.values.shape[1] + 1))
        spreads = [0.0] * len(blocks)

        def work(start: int, stop: int) -> None:
            for k in range(start, stop):
                block = blocks[k]
                matched, i, j = partners[block], self._indices[block], self._zeros[block]
                distances = measure_pairs(X, Y, i, j, self.rule, matched)
                sets = X.values, X.starts[block], X.stops[block], weights[block]
                spreads[k] = _add_offsets(sets, centre, (matched, distances), self.rule, offsets[k])

        run_chunks(work, len(blocks))
        self.effort += 1
        total = offsets[0] if len(offsets) == 1 else offsets.sum(axis=0)
        return Fit(centre, math.hypot(*spreads), partners, total)

    def averaged(self, fit: Fit, size: float) -> Floats:
        return shifted(fit.centre, fit.averaging, self.rule[ORDER], size)

    def with_momentum(self, fit: Fit, earlier: Fit) -> Floats:
        return np.asarray(self.averaged(fit, 1.0) + _MOMENTUM * (fit.centre - earlier.centre))

    def edited(self, centre: Floats, partners: Indices, seeds: Indices) -> Floats | None:
        return self._edit(self._rows, centre, partners, seeds, None)

    @functools.cached_property
    def _blocks(self) -> list[slice]:
        block = max(_BLOCK_COSTS * len(self.X) // self.costs_per_pass, 1)
        return [slice(start, start + block) for start in range(0, len(self.X), block)]

    @functools.cached_property
    def _rows(self) -> Floats:
        return np.asarray(self.X.values.take(self.X.rows(), axis=0))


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
                square = max(squared_gap(values, row, centre, point, distances[i]), NEAREST**2)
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
