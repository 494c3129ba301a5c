"""The costs of arcs, in a unit in which they neither overflow nor hide each other.

If the atoms ``b`` have no coordinates, those of each atom of ``a`` are its distances to them.
"""

import math
from typing import NamedTuple

from geoclust import kernels
from geoclust.kernels import Floats, inlined, padded, root_power, subroutine
from geoclust_plugins.wasserstein.simplex import Plan

# A plan is accepted once rounding cannot have raised its cost by more than this share.
_TOLERANCE = 1e-10
_TINY = 1e-290


class Costs(NamedTuple):
    """An arc costs (its length / unit)ᵖ, but no more than the cap."""

    unit: float
    p: float
    cap: float


@subroutine
def first_costs(a: Floats, b: Floats, p: float) -> Costs:
    """Return costs of at most 1, whose unit no distance between the atoms exceeds."""
    reach = _TINY
    if b.shape[1] == 1:
        for row in range(len(a)):
            for column in range(len(b)):
                reach = max(reach, a[row, column])
        return Costs(reach, p, math.inf)
    for atoms in (a, b):
        for row in range(len(atoms)):
            for axis in range(a.shape[1] - 1):
                reach = max(reach, abs(atoms[row, axis] - a[0, axis]))
    return Costs(2 * reach * math.sqrt(a.shape[1] - 1), p, math.inf)


@subroutine
def finer_costs(costs: Costs, doubt: float, distance: float, longest: float, atoms: int) -> Costs:
    """Return the costs under which a plan must be sought again, or the same if it is certain.

    Huge costs hide small ones in the potentials. But no arc can improve a plan if it costs more
    than a whole cycle of the plan's longest, through the ``atoms`` of the smaller measure.
    """
    unit, p, _ = costs
    certain = doubt + _TINY < _TOLERANCE * (distance / unit) ** p
    if certain or not (longest > _TINY and (longest / unit) ** p < 1e-3):
        return costs
    return Costs(longest, p, 2.0 * atoms)


@subroutine
def fill(a: Floats, columns: Floats, n: int, costs: Costs, out: Floats) -> None:
    """Write the costs from some atoms to n that `transpose_points` has laid out."""
    kernels.fill_costs(a[:, :-1], columns, n, costs.unit, costs.p, costs.cap, out)
    if costs.cap < math.inf or costs.p != 2:
        _apply_cap(out, len(a) * padded(n), costs)


@subroutine
def fill_from_lengths(a: Floats, costs: Costs, out: Floats) -> None:
    """Do what `fill` does, for atoms that hold their distances."""
    kernels.fill_table_costs(a[:, :-1], costs.unit, costs.p, costs.cap, out)
    _apply_cap(out, len(a) * padded(a.shape[1] - 1), costs)


@subroutine
def _apply_cap(values: Floats, count: int, costs: Costs) -> None:
    cap = min(costs.cap, 1e300)
    for cell in range(count):
        values[cell] = values[cell] if values[cell] < cap else cap


@subroutine
def measure_plan(a: Floats, b: Floats, p: float, plan: Plan, count: int) -> tuple[float, float]:
    """Return (Σ mass · lengthᵖ)^(1/p) over a plan's arcs, and its longest length."""
    ends, masses = plan
    unit = _TINY
    for arc in range(count):
        for axis in range(max(b.shape[1] - 1, 1)):
            unit = max(unit, abs(_offset(a, b, ends[arc, 0], ends[arc, 1], axis)))
    # The sum is kept in units of the longest arc so far, so that no power overflows.
    total, longest, inverse = 0.0, 1.0, 1 / unit
    for arc in range(count):
        square = 0.0
        for axis in range(max(b.shape[1] - 1, 1)):
            square += (_offset(a, b, ends[arc, 0], ends[arc, 1], axis) * inverse) ** 2
        if square > longest:
            total, longest = total * root_power(longest / square, p), square
        total += masses[arc] * root_power(square / longest, p)
    length = unit * math.sqrt(longest)
    return length * total ** (1 / p), length


@inlined
def _offset(a: Floats, b: Floats, row: int, column: int, axis: int) -> float:
    return float(a[row, axis] - b[column, axis] if b.shape[1] > 1 else a[row, column])
