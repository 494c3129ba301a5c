"""The network simplex method for the transport problem, on all arcs or on some candidates.

In a dense matrix, the cost from row i to column j is ``costs[i * padded(n) + j]``, and is finite.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from geoclust.kernels import WIDTH, Floats, Indices, lesser, load, padded, repeat, store, subroutine
from geoclust_plugins.wasserstein.tree import ROUNDING, Basis, attach, pivot, reprice, settle

Plan: TypeAlias = tuple[Indices, Floats]
"""Room for arcs: the row and column of each, and its mass."""
# Ordinary problems take fewer than 30 pivots for each node.
_PIVOTS_PER_NODE = 10_000


class Candidates(NamedTuple):
    """Row i has the arcs ``starts[i]:starts[i + 1]``, to these nodes and at these costs."""

    starts: Indices
    heads: Indices
    costs: Floats


@subroutine
def solve(costs: Floats, supply: Floats, demand: Floats, basis: Basis, warm: bool) -> bool:
    """Make ``basis`` optimal for these positive masses, and return whether that worked.

    If it is ``warm``, it holds a tree that was feasible for the same masses, under any costs.
    """
    m, n = len(supply), len(demand)
    if warm:
        for place in range(1, m + n):
            index = basis.order[place]
            node = basis.tree[index]
            node.cost = costs[min(index, node.parent) * padded(n) + max(index, node.parent) - m]
        reprice(basis, m + n)
        for column in range(n, padded(n)):
            basis.prices[m + column] = -math.inf
    else:
        settle(basis, _start_greedily(costs, supply, demand, basis))
    # The best arc of a few rows is nearly as good as the best of all.
    block, most = int(2 * math.sqrt(m / n)) + 1, _PIVOTS_PER_NODE * (m + n)
    return bool(_improve_dense(costs, basis, m, n, block, 0, most) < 0)


def _improver(least_of: Any, arc_of: Any) -> Any:
    """Return the method's loop for one way to hold arcs."""

    @subroutine
    def improve(arcs: Any, basis: Basis, m: int, n: int, block: int, row: int, most: int) -> int:
        """Pivot so many times at ``most``. Return the row to go on from, or −1 at the optimum."""
        prices = basis.prices
        for _ in range(most):
            best, best_row, best_least = 0.0, -1, 0.0
            for searched in range(m):
                if searched >= block and best_row >= 0:
                    break
                row = row + 1 if row + 1 < m else 0
                least = least_of(arcs, row, prices, m, n)
                if least - prices[row] < best:
                    best, best_row, best_least = least - prices[row], row, least
            if best_row < 0:
                return -1
            head, cost = arc_of(arcs, best_row, prices, m, n, best_least)
            pivot(basis, best_row, head, cost)
        return row

    return improve


@subroutine
def read_plan(basis: Basis, supply: Floats, demand: Floats, plan: Plan) -> tuple[int, float]:
    """List the arcs that carry mass. Return their number, and how far off their cost can be.

    Each flow is summed afresh from the masses below it. One within the rounding of that sum is
    zero: on a long arc it would drown the true cost. The tree is spent afterwards.
    """
    (tree, order, _, _), (ends, masses) = basis, plan
    m, count, doubt = len(supply), 0, 0.0
    for index in range(m + len(demand)):
        node = tree[index]
        node.flow = node.cost = supply[index] if index < m else demand[index - m]
        doubt += node.flow * node.error
    for place in range(m + len(demand) - 1, 0, -1):
        index = order[place]
        node = tree[index]
        parent = tree[node.parent]
        # From here on ``cost`` holds all the mass of the subtree.
        parent.cost += node.cost
        if node.flow > ROUNDING * node.cost:
            parent.flow -= node.flow
            ends[count, 0], ends[count, 1] = min(index, node.parent), max(index, node.parent) - m
            masses[count] = node.flow
            count += 1
    return count, doubt


@subroutine
def _start_greedily(costs: Floats, supply: Floats, demand: Floats, basis: Basis) -> int:
    """Let each row fill its cheapest open columns, and return the root: the heaviest column."""
    tree, _, attached, prices = basis
    m, n, root = len(supply), len(demand), 0
    for column in range(padded(n)):
        prices[m + column] = 0.0 if column < n else -math.inf
    for column in range(n):
        tree[m + column].size, tree[m + column].flow = 1, demand[column]
        root = column if demand[column] > demand[root] else root
    prices[m + root] = -math.inf
    count = 0
    for row in range(m):
        left, tree[row].size, column, cost = supply[row], 1, root, 0.0
        while True:
            least = _least_net_cost(costs, row, prices, m, n)
            column = _column_of(costs, row, prices, m, n, least) if least < math.inf else root
            cost, wanted = costs[row * padded(n) + column], tree[m + column].flow
            if column == root or (left < wanted and row < m - 1):
                break
            attach(tree, m + column, row, wanted, cost)
            attached[count], prices[m + column] = m + column, -math.inf
            left, count = max(left - wanted, 0.0), count + 1
        tree[m + column].flow -= left
        attach(tree, row, m + column, left, cost)
        attached[count], count = row, count + 1
    return m + root


@subroutine
def _least_net_cost(costs: Floats, row: int, prices: Floats, m: int, n: int) -> float:
    """Return the least of cost − the column's price over one row."""
    stride, least = padded(n), repeat(math.inf)
    for column in range(0, stride, WIDTH):
        least = lesser(load(costs, row * stride + column) - load(prices, m + column), least)
    spare = np.uintp(m + stride)
    store(prices, spare, least)
    result = prices[spare]
    for lane in range(1, WIDTH):
        result = min(result, prices[spare + np.uintp(lane)])
    return float(result)


@subroutine
def _column_of(costs: Floats, row: int, prices: Floats, m: int, n: int, least: float) -> int:
    start = row * padded(n)
    for column in range(n - 1):
        if costs[np.uintp(start + column)] - prices[np.uintp(m + column)] <= least:
            return column
    return n - 1


@subroutine
def _dense_arc(
    costs: Floats, row: int, prices: Floats, m: int, n: int, least: float
) -> tuple[int, float]:
    column = _column_of(costs, row, prices, m, n, least)
    return m + column, costs[row * padded(n) + column]


@subroutine
def _least_candidate(arcs: Candidates, row: int, prices: Floats, m: int, n: int) -> float:
    least = math.inf
    for arc in range(np.uintp(arcs.starts[row]), np.uintp(arcs.starts[row + 1])):
        least = min(least, arcs.costs[arc] - prices[np.uintp(arcs.heads[arc])])
    return least


@subroutine
def _candidate(
    arcs: Candidates, row: int, prices: Floats, m: int, n: int, least: float
) -> tuple[int, float]:
    arc = arcs.starts[row]
    while arcs.costs[arc] - prices[arcs.heads[arc]] > least:
        arc += 1
    return arcs.heads[arc], arcs.costs[arc]


_improve_dense = _improver(_least_net_cost, _dense_arc)
improve_sparse = _improver(_least_candidate, _candidate)
