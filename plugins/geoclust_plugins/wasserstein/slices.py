"""Measures projected on lines, and the distances and quantiles of those slices."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices, heed_abandonment, kernel, reduction, root_power
from geoclust_plugins.wasserstein.coupling import Arcs, arcs
from geoclust_plugins.wasserstein.measures import Measures, even
from geoclust_plugins.wasserstein.transport import transport

# A measure is projected about so many numbers at a time, and a batch keeps so many.
_BLOCK, _KEPT = 1 << 22, 1 << 26


class Slices(NamedTuple):
    """Each row has the sorted positions on one line, and their masses unless those are equal."""

    positions: Floats
    masses: Floats | None

    @classmethod
    def of(cls, atoms: Floats, directions: Floats) -> "Slices":
        """Project a measure."""
        positions, masses = directions @ atoms[:, :-1].T, atoms[:, -1]
        if masses.min() == masses.max():
            positions.sort()
            return cls(positions, None)
        order = positions.argsort()
        return cls(np.take_along_axis(positions, order, 1), masses[order])

    def lines(self) -> Measures:
        """Return the rows as measures."""
        count, size = self.positions.shape
        atoms = np.empty((count, size, 2))
        atoms[..., 0], atoms[..., 1] = (
            self.positions,
            1 / size if self.masses is None else self.masses,
        )
        return Measures.from_sizes(atoms.reshape(-1, 2), np.full(count, size))

    def distances(self, other: "Slices", p: float) -> Floats:
        """Return Wₚ on each line."""
        if self.masses is not None or other.masses is not None:
            rows = np.arange(len(self.positions))
            return transport(self.lines(), other.lines(), rows, rows, p)[0]
        plan = _even_plan(self.positions.shape[1], other.positions.shape[1])
        return _planned(self.positions, other.positions, plan.sources, plan.atoms, plan.masses, p)

    def quantiles(self, cells: int) -> Floats:
        """Return the mean position in each of so many cells of equal mass, on each line."""
        count, size = self.positions.shape
        if self.masses is None and size == cells:
            return self.positions
        if self.masses is None:
            plan = _even_plan(size, cells)
            firsts = plan.atoms.searchsorted(np.arange(cells))
            return np.add.reduceat(
                self.positions[:, plan.sources] * (cells * plan.masses), firsts, 1
            )
        plan = arcs(self.lines(), even(np.zeros((cells, 1))), 1.0)
        moments = self.positions.ravel()[plan.sources] * (cells * plan.masses)
        sums = np.bincount(plan.owners * cells + plan.atoms, moments, count * cells)
        return np.asarray(sums, float).reshape(count, -1)


class Projected(Measures):
    """Measures that keep their slices while there is room. A selection shares them."""

    def __init__(self, values: Floats, starts: Indices, stops: Indices) -> None:
        super().__init__(values, starts, stops)
        self._kept: dict[int, Slices] = {}

    def slices(self, index: int, directions: Floats, block: slice) -> Slices:
        """Return one measure on a block of the directions, which must be the same in each call."""
        start, atoms = int(self.starts[index]), self.atoms(index)
        if (whole := self._kept.get(start)) is None:
            numbers = len(atoms) * len(directions)
            if numbers > _BLOCK:
                return Slices.of(atoms, directions[block])
            whole = Slices.of(atoms, directions)
            if (start + len(atoms)) * len(directions) <= _KEPT:
                self._kept[start] = whole
        return Slices(whole.positions[block], None if whole.masses is None else whole.masses[block])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(item := super().__getitem__(index), Projected):
            item._kept = self._kept
        return item


def blocks(count: int, size: int) -> list[slice]:
    """Return the runs of ``count`` directions on which measures of some size are projected."""
    heed_abandonment()
    return [slice(at, at + _BLOCK // size + 1) for at in range(0, count, _BLOCK // size + 1)]


@functools.lru_cache(4)
def _even_plan(m: int, n: int) -> Arcs:
    return arcs(even(np.zeros((m, 1))), even(np.zeros((n, 1))), 1.0)


@kernel
def _planned(
    a: Floats, b: Floats, rows: Indices, columns: Indices, masses: Floats, p: float
) -> Floats:
    """Return the cost of one plan on each line, in units in which no power overflows."""
    distances, gaps = np.zeros(len(a)), np.empty(len(masses))
    for line in range(len(a)):
        ours, theirs = a[line], b[line]
        if len(ours) == len(theirs) == len(gaps):
            for k in range(len(gaps)):
                gaps[k] = ours[k] - theirs[k]
        else:
            for k in range(len(gaps)):
                gaps[k] = ours[np.uintp(rows[k])] - theirs[np.uintp(columns[k])]
        square = _power_sum(gaps, masses, 1.0, p) if p == 2 else 0.0
        if 1e-250 < square < 1e250:
            distances[line] = math.sqrt(square)
            continue
        unit = 1e-300
        for gap in gaps:
            unit = max(unit, abs(gap))
        distances[line] = unit * _power_sum(gaps, masses, 1 / unit, p) ** (1 / p)
    return distances


@reduction
def _power_sum(gaps: Floats, masses: Floats, scale: float, p: float) -> float:
    total = 0.0
    for k in range(len(gaps)):
        total += masses[k] * root_power((gaps[k] * scale) ** 2, p)
    return total
