"""The network simplex method for the transport problem with a dense matrix of costs.

The cost from row i to column j is ``costs[i * padded(n) + j]``, and is finite.
"""

import math
from typing import TypeAlias

import numpy as np

from geoclust.kernels import WIDTH, Floats, Indices, lesser, load, padded, repeat, store, subroutine
from geoclust_plugins.wasserstein.tree import ROUNDING, Basis, attach, pivot, settle

Plan: TypeAlias = tuple[Indices, Floats]
"""Room for arcs: the row and column of each, and its mass."""
# Ordinary problems take fewer than 30 pivots for each node.
_PIVOTS_PER_NODE = 10_000


@subroutine
def solve(costs: Floats, supply: Floats, demand: Floats, basis: Basis) -> bool:
    """Make ``basis`` optimal for these positive masses, and return whether that worked."""
    m, n, prices = len(supply), len(demand), basis.prices
    settle(basis, _start_greedily(costs, supply, demand, basis))
    # The best arc of a few rows is nearly as good as the best of all.
    block, row = int(2 * math.sqrt(m / n)) + 1, 0
    for _ in range(_PIVOTS_PER_NODE * (m + n)):
        best, best_row, best_least = 0.0, -1, 0.0
        for searched in range(m):
            if searched >= block and best_row >= 0:
                break
            row = row + 1 if row + 1 < m else 0
            least = _least_net_cost(costs, row, prices, m, n)
            if least - prices[row] < best:
                best, best_row, best_least = least - prices[row], row, least
        if best_row < 0:
            return True
        column = _column_of(costs, best_row, prices, m, n, best_least)
        pivot(basis, best_row, m + column, costs[best_row * padded(n) + column])
    return False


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
