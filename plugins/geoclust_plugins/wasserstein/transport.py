"""Optimal transport between pairs of measures, exact at any scale."""

import math
import sys
from typing import Any

import numpy as np

from geoclust import ConvergenceError, InputError, kernels
from geoclust.kernels import WIDTH, Floats, Indices, kernel, padded, subroutine
from geoclust_plugins.wasserstein.costs import (
    fill,
    fill_from_lengths,
    finer_costs,
    first_costs,
    measure_plan,
)
from geoclust_plugins.wasserstein.measures import Measures
from geoclust_plugins.wasserstein.multiscale import large_plan
from geoclust_plugins.wasserstein.simplex import Plan, read_plan, solve
from geoclust_plugins.wasserstein.tree import NODE, ROUNDING, Basis

MAX_PAIRS = 1 << 38
"""The most pairs of atoms: each is priced a few times."""
# The sparse method serves measures of so many atoms, with so many costs for each coordinate.
_LEAST_SPARSE, _SPARSE_COSTS, _MOST_COSTS = 128, 1 << 17, 1 << 24
# From the last basis, the dense method stays the quicker for so many times as many costs.
_WARM_FACTOR = 8
_MOST_NODES = 1 << 22
_COLD = np.empty(0, NODE), np.empty(0, np.uint32), np.empty(0, np.intp), np.empty(0, bool)


class Bases:
    """The last optimal bases of some measures against one other, whose atoms may move.

    They stay feasible for as long as its masses stay the same.
    """

    def __init__(self, X: Measures) -> None:
        self._sizes, self._masses, self.arrays = X.sizes, np.empty(0), _COLD

    def suit(self, masses: Floats) -> None:
        """Get ready for a measure with these masses, forgetting all if they are new."""
        if not np.array_equal(masses, self._masses):
            self._masses, starts = masses.copy(), np.append(0, (self._sizes + len(masses)).cumsum())
            nodes, known = starts[-1], np.zeros(len(self._sizes), bool)
            fits = nodes <= _MOST_NODES
            self.arrays = (
                (np.empty(nodes, NODE), np.empty(nodes, np.uint32), starts, known)
                if fits
                else _COLD
            )


def transport(
    X: Measures,
    Y: Measures,
    i: Indices,
    j: Indices,
    p: float,
    *,
    keep: bool = False,
    bases: Bases | None = None,
) -> tuple[Floats, Indices, Indices, Floats]:
    """Return the distance from each ``X[i[k]]`` to ``Y[j[k]]``, and the number of its plan's arcs.

    With ``keep`` there follow, pair after pair, each arc's atoms in the two measures and its mass.
    Solves start from any ``bases``, and renew them. If ``Y`` has no coordinates, those of an atom
    of ``X`` are its distances to the atoms of its partner.
    """
    axes = Y.values.shape[1] - 1
    limit = min(_SPARSE_COSTS * axes, _MOST_COSTS) if axes > 1 else sys.maxsize
    limit *= _WARM_FACTOR if bases and axes > 1 else 1
    cells, nodes, all_nodes, largest = _extent(X.starts, X.stops, Y.starts, Y.stops, i, j, limit)
    if largest > MAX_PAIRS:
        k = int((X.sizes[i] * Y.sizes[j]).argmax())
        raise InputError(
            f"Transport between {X.sizes[i[k]]:,} and {Y.sizes[j[k]]:,} points is over the limit "
            f"of {math.isqrt(MAX_PAIRS):,} each; subsample the measures, or use sliced-wasserstein."
        )
    arcs = all_nodes if keep else nodes
    ends, masses = np.empty((arcs, 2), np.intp), np.empty(arcs)
    out = distances, counts, _, _ = np.empty(len(i)), np.empty(len(i), np.intp), ends, masses
    pairs = X.values, X.starts, X.stops, Y.values, Y.starts, Y.stops, i, j
    settings, warm = (p, keep, limit, nodes, cells * (axes != 1)), bases.arrays if bases else _COLD
    k = kept = 0
    while True:
        k, kept = _transport(pairs, settings, warm, k, kept, out)
        if k == len(i):
            return distances, counts, ends[:kept], masses[:kept]
        if counts[k] < 0:
            raise ConvergenceError(
                f"No optimal plan was found from point {i[k]} to point {j[k]}; "
                "round their weights to fewer digits."
            )
        (arc_ends, arc_masses), distances[k] = large_plan(X.atoms(i[k]), Y.atoms(j[k]), p)
        counts[k], k = len(arc_masses), k + 1
        if keep:
            span = slice(kept, kept := kept + len(arc_masses))
            ends[span], masses[span] = arc_ends, arc_masses


@subroutine
def _is_large(m: int, n: int, limit: int) -> bool:
    return min(m, n) >= _LEAST_SPARSE and m * n > limit


@kernel
def _extent(
    starts: Indices,
    stops: Indices,
    y_starts: Indices,
    y_stops: Indices,
    i: Indices,
    j: Indices,
    limit: int,
) -> tuple[int, int, int, int]:
    """Return the most costs of a dense pair, the most atoms of a pair, their sum, and the most
    costs of a large pair."""
    cells = most = total = largest = 0
    for k in range(len(i)):
        m, n = stops[i[k]] - starts[i[k]], y_stops[j[k]] - y_starts[j[k]]
        if _is_large(m, n, limit):
            largest = max(largest, m * n)
        else:
            cells = max(cells, m * padded(n))
        most, total = max(most, m + n), total + m + n
    return cells, most, total, largest


@kernel
def _transport(
    pairs: Any, settings: Any, bases: Any, first: int, kept: int, out: Any
) -> tuple[int, int]:
    """Fill the results of `transport` up to a large or failed pair; return it and the arcs."""
    X, starts, stops, Y, y_starts, y_stops, i, j = pairs
    (p, keep, limit, nodes, cells), (distances, counts, ends, masses) = settings, out
    (trees, orders, places, known), costs = bases, np.empty(cells)
    room = nodes + 2 * WIDTH if len(costs) else 0
    order, listed = np.empty(room, np.uint32), np.empty(room, np.uint32)
    basis = Basis(np.empty(room, NODE), order, listed, np.empty(room))
    work = costs, np.empty(room * Y.shape[1]), basis
    for k in range(first, len(i)):
        a, b = X[starts[i[k]] : stops[i[k]]], Y[y_starts[j[k]] : y_stops[j[k]]]
        plan, counts[k] = (ends[kept:], masses[kept:]), 0
        if _is_large(len(a), len(b), limit):
            return k, kept
        if len(costs):
            at = i[k] if len(known) else 0
            own = slice(places[at], places[at + 1]) if len(known) else slice(0, 0)
            stored = trees[own], orders[own], known[at : at + 1]
            counts[k], distances[k] = _optimal_plan(a, b, p, work, stored, plan)
        else:
            counts[k] = _monotone_plan(a, b, *plan)
            distances[k], _ = measure_plan(a, b, p, plan, counts[k])
        if counts[k] < 0:
            return k, kept
        kept += counts[k] if keep else 0
    return len(i), kept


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
def _optimal_plan(
    a: Floats, b: Floats, p: float, work: Any, stored: Any, plan: Plan
) -> tuple[int, float]:
    """Return the number of arcs of an optimal plan, or −1, and the distance."""
    (table, columns, basis), (tree, order, known) = work, stored
    supply, demand, costs = a[:, -1], b[:, -1], first_costs(a, b, p)
    kernels.transpose_points(b[:, :-1], columns)
    while True:
        if b.shape[1] > 1:
            fill(a, columns, len(b), costs, table)
        else:
            fill_from_lengths(a, costs, table)
        warm = len(known) > 0 and known[0]
        for node in range(len(tree) * warm):
            basis.tree[node], basis.order[node] = tree[node], order[node]
        if not solve(table, supply, demand, basis, warm):
            return -1, math.nan
        for node in range(len(tree)):
            tree[node], order[node], known[0] = basis.tree[node], basis.order[node], True
        count, doubt = read_plan(basis, supply, demand, plan)
        distance, longest = measure_plan(a, b, p, plan, count)
        finer = finer_costs(costs, doubt, distance, longest, min(len(a), len(b)))
        if finer.unit == costs.unit:
            return count, distance
        costs = finer
