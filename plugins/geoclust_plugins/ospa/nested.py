"""The steps of a barycenter whose points are those of any base metric."""

import copy
import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from geoclust import InputError
from geoclust.kernels import Floats, Indices
from geoclust.metric import Nested, Point, matrix, measure, step_towards, take
from geoclust_plugins.ospa.descent import NEAREST, Elements, Fit, Objective
from geoclust_plugins.ospa.matching import CUTOFF, ORDER, divisor
from geoclust_plugins.ospa.pairs import MAX_COSTS, measure_nested

# A pass measures with the base, and calls its mean for each point: this many times a Euclidean one.
_PASS_EFFORT = 8
# An edit holds so many tables of costs at once.
_TABLES = 3


def as_elements(points: Iterable[Point]) -> Elements:
    """Return any points as an array of objects."""
    return np.fromiter(points, object)


class NestedObjective(Objective):
    """A set is an array of objects, and `Fit.averaging` holds the sets' weights and distances."""

    edit_rows = 1 << 11

    def points(self, index: int) -> Elements:
        return as_elements(self.X[index])

    def as_point(self, centre: Elements) -> Point:
        return copy.deepcopy(self._packed(centre)[0])

    def gaps(self, points: Elements, index: int) -> Floats:
        batch = self._packed(points).elements
        return matrix(self.base, batch, take(batch, np.array([index])))[:, 0]

    def fit(self, centre: Elements, weights: Floats | None = None) -> Fit:
        weights = self.weights if weights is None else weights
        partners, Y = np.empty((len(self.X), len(centre)), np.intp), self._packed(centre)
        pairs = self.X, Y, self._indices, self._zeros
        distances = measure_nested(self.base, *pairs, self.rule, partners)
        self.effort += _PASS_EFFORT
        spread = math.hypot(*np.sqrt(weights) * distances)
        return Fit(centre, spread, partners, (weights, distances))

    def averaged(self, fit: Fit, size: float) -> Elements:
        """A partner x of the point y weighs w (d(x, y) / distance)ᵖ⁻² / divisor.

        A mean cannot overshoot. It stops short if y is among the points that it averages.
        """
        (weights, distances), p, moved = fit.averaging, self.rule[ORDER], fit.centre.copy()
        points, sets = (fit.partners.T >= 0).nonzero()
        rows = self.X.starts[sets] + fit.partners[sets, points]
        shares = self._shares(weights, len(moved))[sets]
        if p != 2:
            lengths = measure(
                self.base, self.X.elements, self._packed(moved).elements, rows, points
            )
            scales = distances[sets]
            ratios = np.divide(lengths, scales, out=np.ones(len(rows)), where=scales > 0)
            shares *= np.maximum(ratios, NEAREST) ** (p - 2)
        ends = points.searchsorted(np.arange(len(moved) + 1))
        for point, run in enumerate(map(slice, ends[:-1], ends[1:])):
            partners, inertia = take(self.X.elements, rows[run]), max(1, p - 1) / size - 1
            moved[point] = step_towards(self.base, partners, shares[run], moved[point], inertia)
        return moved

    def edited(self, centre: Elements, partners: Indices, seeds: Indices) -> Elements | None:
        """Each seed first takes one step to the mean of the rows for which it would save most."""
        count, costs = len(self._rows), self._costs(centre)
        firsts, saved = self.sizes.cumsum() - self.sizes, np.zeros(count)
        sets, points = (partners >= 0).nonzero()
        rows = firsts[sets] + partners[sets, points]
        saved[rows] = 1 - costs[points, rows]
        if len(free := np.flatnonzero(saved == 0)):
            seeds[1::2] = free[free.searchsorted(seeds[1::2]) % len(free)]
        offers = as_elements(self._rows[seed] for seed in seeds.tolist())
        set_of, filled = self._indices.repeat(self.sizes), self.sizes > 0
        shares = self._shares(self.weights, len(centre) + 1)
        for k, losses in enumerate(self._costs(offers, reach=2) + saved):
            best = np.lexsort((losses, set_of))[firsts[filled]]
            best = best[losses[best] < 1]
            offers[k] = step_towards(
                self.base, take(self._rows, best), shares[set_of[best]], offers[k], 0
            )
        table, numbers = (
            np.concatenate((costs, self._costs(offers))),
            np.arange(len(centre), dtype=float),
        )
        kept = self._edit(np.zeros((count, 1)), numbers[:, None], partners, seeds, table)
        return (
            None if kept is None else np.concatenate((centre, offers))[kept[:, 0].astype(np.intp)]
        )

    def _shares(self, weights: Floats, size: int) -> Floats:
        return weights / [divisor(m, size, self.rule) for m in self.sizes.tolist()]

    def _costs(self, points: Elements, reach: float = 1) -> Floats:
        """Return what each row costs each of some points, under ``reach`` times the cutoff."""
        cutoff, shape = reach * self.rule[CUTOFF], (len(self._rows), len(points))
        if math.prod(shape) > MAX_COSTS // _TABLES:
            raise InputError(
                f"Editing a centre of {len(points):,} points against {shape[0]:,} needs over "
                f"{MAX_COSTS >> 27} GiB of memory; use fewer points, or FrechetKMedoids."
            )
        lengths = np.empty(shape)
        if lengths.size:
            lengths = matrix(self.base, self._rows, self._packed(points).elements)
        return np.ascontiguousarray((np.minimum(lengths.T, cutoff) / cutoff) ** self.rule[ORDER])

    def _packed(self, points: Elements) -> Nested:
        return Nested.pack(self.base, [list(points)])

    @functools.cached_property
    def _rows(self) -> Any:
        return take(self.X.elements, self.X.rows())
