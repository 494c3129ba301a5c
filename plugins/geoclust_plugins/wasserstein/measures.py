"""Validate discrete measures and pack them for the solvers."""

import math
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from geoclust import InputError, Measure, PointError
from geoclust.kernels import Floats, Indices, kernel
from geoclust.metric import Ragged, as_ragged, as_sequence, as_stack, kinds

_LEAST_MASS = math.ulp(0.0)


class Measures(Ragged):
    """A batch of measures. Each row is an atom: its coordinates, and then its mass.

    Masses are positive and add up to 1. In one dimension the atoms are sorted.
    """

    @property
    def shape(self) -> tuple[int | None, ...]:
        return len(self), None, self.values.shape[1] - 1 if len(self) else None

    def atoms(self, index: int) -> Floats:
        """Return the rows of one measure."""
        return self.values[self.starts[index] : self.stops[index]]

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return item if isinstance(item, Measures) else Measure(item[:, :-1], item[:, -1])


def check_settings(p: float, support_size: int | None) -> None:
    """Refuse an order, or a number of atoms for centres, that has no meaning."""
    if not (isinstance(p, int | float | np.number) and 1 <= p < math.inf):
        raise InputError(f"p must be a finite number of at least 1, not {p!r}.")
    counts_atoms = isinstance(support_size, int | np.integer) and support_size > 0
    if not (support_size is None or counts_atoms):
        raise InputError(f"support_size must be a positive integer, not {support_size!r}.")


class Origins(NamedTuple):
    """The rows or bins as they were given, in the order of packing, and their weights."""

    rows: Indices
    weights: Floats

    def of_atoms(self) -> Indices:
        """Return the row of each atom; those without weight have none."""
        return self.rows[self.weights > 0]


def pack_clouds(X: Any) -> tuple[Measures, Origins, Ragged]:
    """Return arrays or `Measure` objects as measures, their atoms' origins, and the given rows."""
    points = X if type(X) is list else as_sequence(X)
    stacked = isinstance(points, np.ndarray) and points.ndim == 3
    clouds = as_ragged(points if stacked else list(starmap(_positions, enumerate(points))))
    count, axes = clouds.values.shape
    rows, weights, start = np.arange(count), np.empty(count), 0
    weights.fill(1)
    for index, stop in enumerate(clouds.stops.tolist() if axes == 1 or not stacked else ()):
        if isinstance(point := points[index], Measure) and point.weights is not None:
            _copy_weights(index, point.weights, weights[start:stop])
        if axes == 1:
            np.add(clouds.values[start:stop, 0].argsort(), start, rows[start:stop])
        start = stop
    weights = weights[rows] if axes == 1 else weights
    return _pack(clouds.values, rows, weights, clouds.stops), Origins(rows, weights), clouds


def read_bins(support: Any) -> Floats:
    """Return the positions of the bins as a (bins, d) array."""
    try:
        positions: Floats = kinds.Sets().read([support])[0].values
    except PointError as error:
        raise InputError(f"The support {error.reason}; it lists the bins' positions.") from None
    if positions.size == 0:
        raise InputError("The support is empty; it lists the bins' positions.")
    return positions


def pack_histograms(counts: Floats, support: Floats) -> tuple[Measures, Origins]:
    """Return the measures of (n, bins) counts, and their atoms' origins."""
    if len(counts) and counts.shape[1] != len(support):
        reason = f"has {counts.shape[1]} counts, but the support has {len(support)} bins"
        raise PointError(0, reason)
    order = np.argsort(support[:, 0], kind="stable")
    weights = counts.reshape(-1, len(support))[:, order].ravel()
    bins, stops = np.tile(order, len(counts)), len(order) * np.arange(1, len(counts) + 1)
    return _pack(support, bins, weights, stops), Origins(bins, weights)


def one_measure(points: Floats, masses: Floats) -> Measures:
    """Return a batch of one measure, with the atoms that coincide merged."""
    order = np.lexsort(points.T[::-1])
    firsts = np.append(True, np.diff(points[order], axis=0).any(axis=1)).nonzero()[0]
    merged = np.add.reduceat(masses[order], firsts)
    return _pack(points, order[firsts], merged, np.array([len(firsts)]))


def in_order(points: Floats, masses: Floats) -> Measures:
    """Return a batch of one measure whose atoms keep their places, except on a line."""
    if points.shape[1] == 1:
        return one_measure(points, masses)
    return _pack(points, np.arange(len(points)), masses, np.array([len(points)]))


def even(positions: Floats) -> Measures:
    """Return a batch of one measure with equal masses, which on a line must come sorted."""
    masses = np.full(len(positions), 1 / len(positions))
    return Measures.from_sizes(np.column_stack((positions, masses)), np.array([len(masses)]))


def _positions(index: int, point: Any) -> Any:
    if isinstance(point, Measure):
        return point.points
    if getattr(point, "ndim", 0) == 2:
        return point
    try:
        as_stack([point], 1)
    except PointError:
        return point
    raise PointError(
        index,
        "is a flat row of numbers: if they are a histogram's counts, give the bins' positions as "
        "support=...; if they are positions, pass Measure(row) or an (m, 1) array",
    )


def _copy_weights(index: int, weights: Any, out: Floats) -> None:
    try:
        array = np.asarray(weights)
        if array.shape == out.shape and array.dtype.kind != "c":
            out[:] = array
            return
    except (TypeError, ValueError):
        pass
    raise PointError(index, f"needs {len(out)} weights, one real number for each position")


def _pack(positions: Floats, rows: Indices, weights: Floats, stops: Indices) -> Measures:
    atoms, edges = np.empty((len(rows), positions.shape[1] + 1)), np.zeros(len(stops) + 1, np.intp)
    packed, total = _fill_atoms(positions, rows, weights, stops, atoms, edges)
    if packed < len(stops):
        bad_weight = "has a weight that is negative, NaN or infinite"
        raise PointError(packed, bad_weight if total else "has no mass: it is empty or all zero")
    if packed and not positions.size:
        raise PointError(0, "has no coordinates")
    return Measures(atoms[: edges[-1]], edges[:-1], edges[1:])


@kernel
def _fill_atoms(
    positions: Floats, rows: Indices, weights: Floats, stops: Indices, atoms: Floats, edges: Indices
) -> tuple[int, float]:
    """Return how many measures were packed and, if that is not all, the mass of the next."""
    count = start = 0
    for k, stop in enumerate(stops):
        # Compensated, so that measures in the same proportions get the same masses.
        total = lost = 0.0
        for at in range(start, stop):
            larger, smaller = max(total, weights[at]), min(total, weights[at])
            total += weights[at] if weights[at] >= 0 else math.nan
            lost += smaller - (total - larger)
        if not 0 < total < math.inf:
            return k, total
        # Masses that were packed before stay as they are, to the last bit.
        total = 1.0 if abs(total + lost - 1) < 5e-16 else total + lost
        for at in range(start, stop):
            if weights[at] > 0:
                for axis in range(positions.shape[1]):
                    atoms[count, axis] = positions[rows[at], axis]
                atoms[count, -1] = max(weights[at] / total, _LEAST_MASS)
                count += 1
        start, edges[k + 1] = stop, count
    return len(stops), 0.0
