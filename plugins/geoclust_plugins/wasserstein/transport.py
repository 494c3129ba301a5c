"""Optimal transport between pairs of measures, exact at any scale."""

import math
from typing import Any

import numpy as np

from geoclust import ConvergenceError, InputError, kernels
from geoclust.kernels import WIDTH, Floats, Indices, kernel, padded, root_power, subroutine
from geoclust_plugins.wasserstein.measures import Measures
from geoclust_plugins.wasserstein.simplex import Plan, read_plan, solve
from geoclust_plugins.wasserstein.tree import NODE, ROUNDING, Basis

MAX_COST_BYTES = 4 << 30
# A plan is accepted once rounding cannot have raised its cost by more than this share.
_TOLERANCE = 1e-10
_TINY = 1e-290


def transport(
    X: Measures, Y: Measures, i: Indices, j: Indices, p: float, *, keep: bool = False
) -> tuple[Floats, Indices, Indices, Floats]:
    """Return the distance from each ``X[i[k]]`` to ``Y[j[k]]``, and the number of its plan's arcs.

    With ``keep`` there follow, pair after pair, each arc's atoms in the two measures and its mass.
    """
    m, n, nodes, all_nodes = _extent(X.starts, X.stops, Y.starts, Y.stops, i, j)
    cells = m * padded(n) if X.values.shape[1] > 2 else 0
    if 8 * cells > MAX_COST_BYTES:
        raise InputError(
            f"Transport between {m:,} and {n:,} points needs {cells / 2**27:,.1f} GiB, over the "
            f"limit of {MAX_COST_BYTES >> 30} GiB; subsample the measures or use coarser bins."
        )
    arcs = all_nodes if keep else nodes
    ends, masses = np.empty((arcs, 2), np.intp), np.empty(arcs)
    distances, counts = np.empty(len(i)), np.empty(len(i), np.intp)
    pairs = X.values, X.starts, X.stops, Y.values, Y.starts, Y.stops, i, j
    kept = _transport(pairs, p, keep, np.empty(cells), nodes, (distances, counts, ends, masses))
    if kept < 0:
        k = np.argmax(counts < 0)
        raise ConvergenceError(
            f"No optimal plan was found from point {i[k]} to point {j[k]}; "
            "round their weights to fewer digits."
        )
    return distances, counts, ends[:kept], masses[:kept]


@kernel
def _extent(
    starts: Indices, stops: Indices, y_starts: Indices, y_stops: Indices, i: Indices, j: Indices
) -> tuple[int, int, int, int]:
    """Return the shape of the largest matrix of costs, the most atoms of a pair, and their sum."""
    rows = columns = most = total = 0
    for k in range(len(i)):
        m, n = stops[i[k]] - starts[i[k]], y_stops[j[k]] - y_starts[j[k]]
        if m * padded(n) > rows * padded(columns):
            rows, columns = m, n
        most, total = max(most, m + n), total + m + n
    return rows, columns, most, total


@kernel
def _transport(pairs: Any, p: float, keep: bool, costs: Floats, nodes: int, out: Any) -> int:
    """Fill the results of `transport`; return the number of arcs kept, or −1 on failure."""
    X, starts, stops, Y, y_starts, y_stops, i, j = pairs
    distances, counts, ends, masses = out
    room = nodes + 2 * WIDTH if len(costs) else 0
    order, listed = np.empty(room, np.uint32), np.empty(room, np.uint32)
    basis = Basis(np.empty(room, NODE), order, listed, np.empty(room))
    work = costs, np.empty(room * X.shape[1]), basis
    kept = 0
    for k in range(len(i)):
        a, b = X[starts[i[k]] : stops[i[k]]], Y[y_starts[j[k]] : y_stops[j[k]]]
        plan = ends[kept:], masses[kept:]
        if len(costs):
            counts[k], distances[k] = _optimal_plan(a, b, p, work, plan)
        else:
            counts[k] = _monotone_plan(a, b, *plan)
            distances[k], _ = _measure(a, b, p, plan, counts[k])
        if counts[k] < 0:
            return -1
        kept += counts[k] if keep else 0
    return kept


@subroutine
def _monotone_plan(a: Floats, b: Floats, ends: Indices, masses: Floats) -> int:
    """Match atoms in their order, which on a line is optimal for every p."""
    row, column, last_row, last_column = -1, -1, len(a) - 1, len(b) - 1
    supply = demand = summed = 0.0
    for count in range(len(a) + len(b)):
        if row == last_row and column == last_column:
            break
        next_column = demand == 0 and column < last_column
        if supply == 0 and row < last_row:
            row, supply = row + 1, a[row + 1, 1]
        if next_column:
            column, demand = column + 1, b[column + 1, 1]
        # A last atom takes all that is left, even what is too light to show in the sums.
        if row == last_row and (next_column or column < last_column):
            moved = demand
        else:
            moved = supply if column == last_column else min(supply, demand)
        ends[count, 0], ends[count, 1], masses[count] = row, column, moved
        supply, demand, summed = max(supply - moved, 0.0), max(demand - moved, 0.0), summed + moved
        # A remainder within the rounding of all that was summed to get it is no mass.
        if supply + demand <= 2 * ROUNDING * summed:
            supply = demand = summed = 0.0
    return count


@subroutine
def _optimal_plan(a: Floats, b: Floats, p: float, work: Any, plan: Plan) -> tuple[int, float]:
    """Return the number of arcs of an optimal plan, or −1, and the distance.

    Huge costs hide small ones in the potentials. Where that may have happened, the problem is
    solved again with costs capped: no arc can improve a plan if it costs more than a whole cycle
    of the plan's longest.
    """
    costs, columns, basis = work
    m, n, supply, demand = len(a), len(b), a[:, -1], b[:, -1]
    kernels.transpose_points(b[:, :-1], columns)
    unit, cap = _diameter(a, b), 2.0 * min(m, n)
    while True:
        kernels.fill_costs(a[:, :-1], columns, n, unit, p, cap, costs)
        for cell in range(m * padded(n)):
            costs[cell] = costs[cell] if costs[cell] < cap else cap
        if not solve(costs, supply, demand, basis):
            return -1, math.nan
        count, doubt = read_plan(basis, supply, demand, plan)
        distance, longest = _measure(a, b, p, plan, count)
        certain = doubt + _TINY < _TOLERANCE * (distance / unit) ** p
        if certain or not (longest > _TINY and (longest / unit) ** p < 1e-3):
            return count, distance
        unit = longest


@subroutine
def _diameter(a: Floats, b: Floats) -> float:
    """Return a length that no distance between the atoms exceeds."""
    reach = _TINY
    for atoms in (a, b):
        for row in range(len(atoms)):
            for axis in range(a.shape[1] - 1):
                reach = max(reach, abs(atoms[row, axis] - a[0, axis]))
    return 2 * reach * math.sqrt(a.shape[1] - 1)


@subroutine
def _measure(a: Floats, b: Floats, p: float, plan: Plan, count: int) -> tuple[float, float]:
    """Return (Σ mass · lengthᵖ)^(1/p) over a plan's arcs, and its longest length."""
    ends, masses = plan
    unit = _TINY
    for arc in range(count):
        for axis in range(a.shape[1] - 1):
            unit = max(unit, abs(a[ends[arc, 0], axis] - b[ends[arc, 1], axis]))
    # The sum is kept in units of the longest arc so far, so that no power overflows.
    total, longest, inverse = 0.0, 1.0, 1 / unit
    for arc in range(count):
        square = 0.0
        for axis in range(a.shape[1] - 1):
            square += ((a[ends[arc, 0], axis] - b[ends[arc, 1], axis]) * inverse) ** 2
        if square > longest:
            total, longest = total * root_power(longest / square, p), square
        total += masses[arc] * root_power(square / longest, p)
    length = unit * math.sqrt(longest)
    return length * total ** (1 / p), length
