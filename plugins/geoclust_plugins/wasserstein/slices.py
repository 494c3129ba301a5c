"""Measures projected on lines, and the distances and quantiles of those slices."""

import math
from typing import Any, NamedTuple

import numpy as np

from geoclust.kernels import (
    Floats,
    Indices,
    heed_abandonment,
    kernel,
    reduction,
    root_power,
    subroutine,
)
from geoclust_plugins.wasserstein.measures import Measures

# A measure is projected about so many numbers at a time, and a batch keeps so many.
_BLOCK, _KEPT = 1 << 22, 1 << 26
_ROUNDING = 2e-16


class Slices(NamedTuple):
    """Each row has the sorted positions on one line, and the mass up to and with each.

    Where masses are equal, one row of ``levels`` serves all lines.
    """

    positions: Floats
    levels: Floats

    @classmethod
    def of(cls, atoms: Floats, directions: Floats) -> "Slices":
        """Project a measure."""
        positions, masses = directions @ atoms[:, :-1].T, atoms[:, -1]
        if masses.min() == masses.max():
            positions.sort()
            return cls(positions, _even_levels(len(masses)))
        order = positions.argsort()
        levels = masses[order].cumsum(axis=1)
        levels /= levels[:, -1:].copy()
        return cls(np.take_along_axis(positions, order, 1), levels)

    def on(self, block: slice) -> "Slices":
        """Return some of the lines."""
        return Slices(
            self.positions[block], self.levels[block] if len(self.levels) > 1 else self.levels
        )

    def distances(self, other: "Slices", p: float) -> Floats:
        """Return Wₚ on each line."""
        return _distances(*self, *other, p)

    def quantiles(self, cells: int) -> Floats:
        """Return the mean position in each of so many cells of equal mass, on each line."""
        return _quantiles(self.positions, self.levels, _even_levels(cells)[0])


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
        return whole.on(block)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(item := super().__getitem__(index), Projected):
            item._kept = self._kept
        return item


def blocks(count: int, size: int) -> list[slice]:
    """Return the runs of ``count`` directions on which measures of some size are projected."""
    heed_abandonment()
    return [slice(at, at + _BLOCK // size + 1) for at in range(0, count, _BLOCK // size + 1)]


def _even_levels(count: int) -> Floats:
    return np.arange(1, count + 1)[None] / count


@subroutine
def _overlaps(ours: Floats, theirs: Floats, rows: Indices, columns: Indices, masses: Floats) -> int:
    """List the pieces into which two rows of levels cut the unit of mass. No step branches."""
    row = column = count = 0
    below, rounding = 0.0, _ROUNDING * math.sqrt(len(ours) + len(theirs))
    while row < len(ours) and column < len(theirs):
        a, b = ours[np.uintp(row)], theirs[np.uintp(column)]
        rows[np.uintp(count)], columns[np.uintp(count)] = row, column
        # Levels that differ by rounding alone are one: across a wide gap the rest would show.
        masses[np.uintp(count)], below = min(a, b) - below, min(a, b)
        row, column, count = row + (a - b <= rounding), column + (b - a <= rounding), count + 1
    return count


@kernel
def _quantiles(positions: Floats, levels: Floats, cells: Floats) -> Floats:
    out, room = np.zeros((len(positions), len(cells))), positions.shape[1] + len(cells)
    rows, columns, masses, count = (
        np.empty(room, np.intp),
        np.empty(room, np.intp),
        np.empty(room),
        0,
    )
    for line in range(len(positions)):
        if line < len(levels):
            count = _overlaps(levels[line], cells, rows, columns, masses)
        for k in range(count):
            out[line, columns[k]] += positions[line, rows[k]] * masses[k] * len(cells)
    return out


@kernel
def _distances(a: Floats, a_levels: Floats, b: Floats, b_levels: Floats, p: float) -> Floats:
    """Return the cost of the monotone plan on each line, in units in which no power overflows."""
    distances, room, count = np.zeros(len(a)), a.shape[1] + b.shape[1], 0
    rows, columns = np.empty(room, np.intp), np.empty(room, np.intp)
    pieces, all_gaps = np.empty(room), np.empty(room)
    for line in range(len(a)):
        if line < max(len(a_levels), len(b_levels)):
            levels = a_levels[line % len(a_levels)], b_levels[line % len(b_levels)]
            count = _overlaps(*levels, rows, columns, pieces)
        ours, theirs, gaps, masses = a[line], b[line], all_gaps[:count], pieces[:count]
        if rows[count - 1] == columns[count - 1] == count - 1:
            for k in range(count):
                gaps[k] = ours[k] - theirs[k]
        else:
            for k in range(count):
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
