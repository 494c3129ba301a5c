"""Find each point's nearest centre, skipping the distances that bounds rule out.

The bounds are those of Elkan (2003), "Using the triangle inequality to accelerate k-means".
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from geoclust.errors import ConvergenceError
from geoclust.kernels import Floats, Indices, kernel, subroutine
from geoclust.metric.batches import Batch, take
from geoclust.metric.declarations import MetricBase
from geoclust.metric.distances import estimates, pairs, tables
from geoclust.metric.distances.estimates import Screening

Mask = NDArray[np.bool_]

# Every bound gives way by this fraction, which covers a numeric solver's noise.
SLACK = 1e-6
_BLOCK_PAIRS = 1 << 20
_MOST_BOUNDS = 1 << 24
_ROUNDS = 12
_FARTHEST = 1e300
# A gap between centres is worth a distance, and not just a bound, if it serves so many points.
_POINTS_PER_GAP = 16


def slack_of(metric: MetricBase, X: Batch) -> float:
    """Return the share by which a bound from the triangle inequality must give way."""
    return float(SLACK + metric.looseness(X))


def nearest(metric: MetricBase, X: Batch, centres: Batch) -> tuple[Indices, Floats]:
    """Return the index of each point's nearest centre, and the distance to it."""
    if (found := estimates.screen(metric, X, centres)) is not None:
        return found.labels, tables.to_own_centres(metric, X, centres, found.labels)
    return by_bounds(metric, X, centres)


def nearest_labels(metric: Any, X: Batch, centres: Batch) -> Indices:
    """Return the labels of `Metric.nearest`, without the distances if that saves time."""
    if pairs.paths_of(type(metric)).one_pass:
        return np.asarray(metric.nearest(X, centres)[0])
    return (estimates.screen(metric, X, centres) or by_bounds(metric, X, centres))[0]


def by_bounds(metric: MetricBase, X: Batch, centres: Batch) -> tuple[Indices, Floats]:
    """Do what `nearest` does, by measuring."""
    labels, distances = np.empty(len(X), np.intp), np.empty(len(X))
    gaps = _gaps(metric, centres, len(X))
    size = _BLOCK_PAIRS // len(centres) + 1
    for start in range(0, len(X), size):
        rows = np.arange(start, min(start + size, len(X)))
        bounds = Bounds.unknown(len(rows), gaps)
        bounds.resolve(metric, X, centres, start)
        labels[rows], distances[rows] = bounds.labels, bounds.upper
    return labels, distances


class Bounds(NamedTuple):
    """What is known of the distances from n points to k centres."""

    labels: Indices
    """(n,) each point's centre, or −1."""
    upper: Floats
    """(n,) at least the distance to that centre."""
    lower: Floats
    """(n, k) at most each distance."""
    exact: Mask
    """(n, k) where ``lower`` is the distance itself."""
    gaps: Floats
    """(k, k) at most the distances between centres; zero if they prove nothing."""

    @classmethod
    def unknown(cls, count: int, gaps: Floats) -> Bounds:
        """Return the bounds of points that have not been measured."""
        shape = count, len(gaps)
        labels, upper = np.full(count, -1), np.full(count, np.inf)
        return cls(labels, upper, np.zeros(shape), np.zeros(shape, bool), gaps)

    @classmethod
    def measured(
        cls, metric: MetricBase, X: Batch, centres: Batch, guesses: Indices | None = None
    ) -> Bounds:
        """Return bounds whose labels are the nearest centres. Any guesses are measured first."""
        bounds = cls.unknown(len(X), _gaps(metric, centres, len(X)))
        if guesses is not None and len(centres) > 1:
            bounds.labels[:] = guesses
        bounds.resolve(metric, X, centres)
        return bounds

    def loosened(self, metric: MetricBase, old: Batch, new: Batch, moved: Mask) -> Bounds:
        """Return bounds that still hold after the centres marked ``moved`` went to ``new``."""
        shifts, which = np.zeros(len(new)), moved.nonzero()[0]
        shifts[which] = _shifts(metric, old, new, which)
        bounds = Bounds._make(part.copy() for part in self)
        _renew_gaps(metric, new, len(self.labels), bounds.gaps, moved)
        _loosen(bounds, which, shifts, slack_of(metric, new))
        return bounds

    def record(self, rows: Indices, distances: Floats) -> None:
        """Note the distances from some points to their own centres."""
        self.upper[rows] = distances
        _note(self, rows, self.labels[rows], distances)

    def loose(self) -> Indices:
        """Return the points whose distance to their own centre is only bounded."""
        return (~self.exact[np.arange(len(self.labels)), self.labels]).nonzero()[0]

    def runners_up(self) -> tuple[Indices, Floats]:
        """Return each point's likeliest second centre, and at least how much farther that is."""
        rows, floors = np.arange(len(self.labels)), self.lower.copy()
        floors[rows, self.labels] = np.inf
        rivals = floors.argmin(axis=1)
        return rivals, floors[rows, rivals] - self.upper

    def resolve(self, metric: MetricBase, X: Batch, centres: Batch, first: int = 0) -> None:
        """Measure until each label is the nearest centre. Row 0 is the point ``X[first]``.

        In a round, each point in doubt is measured against its own centre or its best rival.
        """
        try:
            self._resolve(metric, X, centres, first, pairs.measure)
        except ConvergenceError:
            self._resolve_around_failures(metric, X, centres, first)

    def _resolve_around_failures(
        self, metric: MetricBase, X: Batch, centres: Batch, first: int
    ) -> None:
        """Take each pair that has no distance to be far, and then prove that it is."""

        def measure(metric: MetricBase, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
            return np.nan_to_num(pairs.where_possible(metric, X, Y, i, j), nan=_FARTHEST)

        self._resolve(metric, X, centres, first, measure)
        for row, j in zip(*(self.exact & (self.lower == _FARTHEST)).nonzero(), strict=True):
            if not (floor := _floor(metric, X, centres, row + first, j)) > self.upper[row]:
                floor = pairs.measure(metric, X, centres, np.array([row + first]), np.array([j]))[0]
            self.lower[row, j], self.exact[row, j] = floor, False

    def _resolve(
        self, metric: MetricBase, X: Batch, centres: Batch, first: int, measure: Any
    ) -> None:
        rows = np.arange(len(self.labels))
        columns = np.empty_like(rows)
        unasked = metric.has_lower_bound and len(centres) > 1
        for _ in range(_ROUNDS if unasked or "triangle" in metric.axioms else 0):
            if not (count := _advance(self, rows, columns)):
                return
            i, j = rows, columns = rows[:count], columns[:count]
            if unasked and (own := columns == self.labels[rows]).any():
                # Lower bounds wait for the distances that they are held against.
                i, j = rows[own], columns[own]
            elif unasked:
                i, j = self._in_doubt(rows)
                floors = pairs.floors(metric, X, centres, i + first, j) * (1 - SLACK)
                self.lower[i, j], unasked = np.fmax(self.lower[i, j], floors), False
                continue
            _note(self, i, j, measure(metric, X, centres, i + first, j))
        # Bounds that have not decided by now will not, and each round reads all of them.
        i, j = self._in_doubt(rows)
        _note(self, i, j, measure(metric, X, centres, i + first, j))
        _advance(self, rows, columns)

    def _in_doubt(self, rows: Indices) -> tuple[Indices, Indices]:
        """Return the pairs of some points that are neither measured nor ruled out."""
        i, j = (~self.exact[rows] & (self.lower[rows] <= self.upper[rows, None])).nonzero()
        return rows[i], np.ascontiguousarray(j)


def rescreen(
    metric: MetricBase, X: Batch, found: Screening, old: Batch, new: Batch, moved: Mask
) -> Screening | None:
    """Renew a screening after some centres moved, if most points' margins outlast that.

    See Hamerly (2010), "Making k-means even faster".
    """
    shifts, which = np.zeros(len(new)), moved.nonzero()[0]
    shifts[which] = _shifts(metric, old, new, which) * (1 + SLACK)
    if not (len(new) > 1 and shifts.max() < np.inf):
        return None
    second, first = np.sort(shifts)[-2:]
    margins = found.margins - (shifts + np.where(shifts == first, second, first))[found.labels]
    rows = (margins <= 0).nonzero()[0]
    if len(rows) > len(X) / 2:
        return None
    labels, rivals, distances = found.labels.copy(), found.rivals.copy(), found.distances.copy()
    if len(rows):
        some = take(X, rows)
        if (fresh := estimates.screen(metric, some, new, among=len(X))) is None:
            if len(rows) * len(new) > _MOST_BOUNDS:
                return None
            bounds = Bounds.measured(metric, some, new, labels[rows])
            fresh = Screening(bounds.labels, bounds.upper, *bounds.runners_up())
            fresh.margins[:] -= SLACK * fresh.distances
        labels[rows], distances[rows], rivals[rows], margins[rows] = fresh
    return Screening(labels, distances, rivals, margins)


def _floor(metric: MetricBase, X: Batch, centres: Batch, i: int, j: int) -> float:
    """Return the best bound from below on one distance, by way of each of the other centres."""
    others, found = np.delete(np.arange(len(centres)), j), [0.0]
    if metric.has_lower_bound:
        found += [*pairs.floors(metric, X, centres, np.array([i]), np.array([j])) * (1 - SLACK)]
    if "triangle" in metric.axioms and "symmetry" in metric.axioms:
        near = pairs.where_possible(metric, X, centres, np.full_like(others, i), others)
        gaps = pairs.where_possible(metric, centres, centres, others, np.full_like(others, j))
        found += [*abs(gaps - near) - slack_of(metric, centres) * (gaps + near)]
    return float(np.nanmax(found))


def _shifts(metric: MetricBase, old: Batch, new: Batch, which: Indices) -> Floats:
    """Return how much the distance to each of some centres can have changed."""
    if "triangle" not in metric.axioms:
        return np.full(len(which), np.inf)
    shifts = np.nan_to_num(pairs.where_possible(metric, old, new, which, which), nan=np.inf)
    if "symmetry" in metric.axioms:
        return shifts
    return np.maximum(shifts, pairs.measure(metric, new, old, which, which))


def _gaps(metric: MetricBase, centres: Batch, count: int) -> Floats:
    gaps = np.zeros((len(centres),) * 2)
    _renew_gaps(metric, centres, count, gaps, np.ones(len(centres), bool))
    return gaps


def _renew_gaps(metric: MetricBase, centres: Batch, count: int, gaps: Floats, moved: Mask) -> None:
    """Measure between centres that moved, if that can save more among ``count`` points."""
    if count > 2 * len(centres) > 2 and "triangle" in metric.axioms and "symmetry" in metric.axioms:
        order = np.arange(len(centres))
        i, j = ((moved[:, None] | moved) & (order[:, None] < order)).nonzero()
        few = metric.has_lower_bound and count < _POINTS_PER_GAP * len(i)
        found = (pairs.floors if few else pairs.where_possible)(metric, centres, centres, i, j)
        gaps[i, j] = gaps[j, i] = np.fmax(found, 0) * (1 - slack_of(metric, centres))


@kernel
def _loosen(bounds: Bounds, moved: Indices, shifts: Floats, slack: float) -> None:
    labels, upper, lower, exact, _ = bounds
    for i in range(len(labels)):
        for j in moved:
            floor = lower[i, j] * (1 - slack) - shifts[j] * (1 + SLACK)
            lower[i, j] = floor if floor > 0 else 0.0
            exact[i, j] = False
        if not exact[i, labels[i]]:
            upper[i] = (upper[i] + shifts[labels[i]]) * (1 + slack)


@kernel
def _note(bounds: Bounds, i: Indices, j: Indices, distances: Floats) -> None:
    for k in range(len(i)):
        bounds.lower[i[k], j[k]], bounds.exact[i[k], j[k]] = distances[k], True


@kernel
def _advance(bounds: Bounds, rows: Indices, columns: Indices) -> int:
    """Renew the labels of ``rows``; list in their place the pairs to measure, and count them."""
    count = 0
    for r in range(len(rows)):
        column = _next_centre(bounds, rows[r])
        if column >= 0:
            rows[count], columns[count] = rows[r], column
            count += 1
    return count


@subroutine
def _next_centre(bounds: Bounds, i: int) -> int:
    """Give point i the best label known, and return the centre to measure next, or −1."""
    labels, upper, lower, exact, gaps = bounds
    own, reach = labels[i], upper[i]
    tight = own < 0 or exact[i, own]
    if tight:
        reach = np.inf
        for j in range(len(gaps)):
            if exact[i, j] and lower[i, j] < reach:
                own, reach = j, lower[i, j]
        labels[i], upper[i] = own, reach
    rival, least = -1, np.inf
    for j in range(len(gaps)):
        if j == own or (tight and exact[i, j]):
            continue
        if own >= 0 and not exact[i, j] and gaps[own, j] - reach * (1 + SLACK) > lower[i, j]:
            lower[i, j] = gaps[own, j] - reach * (1 + SLACK)
        if lower[i, j] <= reach and (rival < 0 or lower[i, j] < least):
            rival, least = j, lower[i, j]
    return rival if tight or rival < 0 else own
