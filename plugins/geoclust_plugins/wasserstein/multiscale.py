"""Exact transport between large measures, in memory linear in their size.

The simplex runs on a few candidate arcs for each atom: those that are cheapest under the dual
potentials of a coarser problem (Schmitzer 2016, "A sparse multiscale algorithm for dense optimal
transport"). Then all other arcs are priced, without being stored, and the best join the candidates.
Once none would lower the cost, the potentials are feasible, which proves the plan optimal.

One more row and column carry what the candidates cannot, at a price that drives them out of use.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust import kernels
from geoclust.kernels import (
    WIDTH,
    Floats,
    Indices,
    below,
    kernel,
    lesser,
    load,
    padded,
    repeat,
    store,
    where,
)
from geoclust_plugins.wasserstein.costs import Costs, fill, finer_costs, first_costs, measure_plan
from geoclust_plugins.wasserstein.hierarchy import merged, tree_order
from geoclust_plugins.wasserstein.simplex import Candidates, Plan, improve_sparse, read_plan, solve
from geoclust_plugins.wasserstein.tree import NODE, Basis, attach, reprice, settle

# A problem of so many costs is solved whole.
_COARSEST = 1 << 16
# Each atom's candidates are the best of every so many; neighbours in a k-d tree differ in that.
_CLASSES = 2 * WIDTH
# The costs that one call prices, or the nodes that its pivots may move; Ctrl-C is heard in between.
_CALL_COSTS, _CALL_NODES = 1 << 22, 1 << 26
# The best arc of so many rows enters. Unequal masses make deeper trees, so their pivots cost more.
_BLOCK, _WEIGHTED_BLOCK = 12, 80
# So many tight arcs for each row stay candidates.
_KEPT = 24


class Sparse:
    """The simplex between two measures whose atoms are in `tree_order`."""

    def __init__(self, a: Floats, b: Floats, costs: Costs) -> None:
        """Make the first candidates and tree."""
        self.a, self.b, self.costs = a, b, costs
        self._basis = Basis.of(len(a) + len(b) + 2)
        coarse_a, coarse_b = (merged(x, np.arange(len(x))) for x in (a, b))
        if len(coarse_a) * len(coarse_b) <= _COARSEST:
            coarse = whole_potentials(coarse_a, coarse_b, costs)
        else:
            coarse = Sparse(coarse_a, coarse_b, costs).optimise(exactly=False)
        f = best_arcs(a, coarse_b, coarse, costs).least
        by_column = best_arcs(b, a, f, costs)
        by_row = best_arcs(a, b, g := by_column.least, costs)
        self._choose(
            by_row, by_column.heads.ravel(), by_column.tails + len(a) + 1, by_column.costs.ravel()
        )
        self._fee = float(2 * (1 if costs.cap == math.inf else costs.cap) + np.ptp(f) + np.ptp(g))
        _start_tree(
            self._arcs, a[:, -1].copy(), b[:, -1].copy(), by_row.least, g, self._fee, self._basis
        )

    def optimise(self, exactly: bool = True) -> Floats:
        """Pivot to the optimum, or near it, and return the potentials of ``b``."""
        m, n, prices = len(self.a), len(self.b), self._basis.prices
        even = m == n and all(
            np.ptp(np.quantile(x[:, -1], [0.1, 0.9])) == 0 for x in (self.a, self.b)
        )
        block = _BLOCK if even else _WEIGHTED_BLOCK
        while True:
            row = 0
            while row >= 0:
                kernels.heed_abandonment()
                row = _pivot(self._arcs, self._basis, m, n, block, row, _CALL_NODES // (m + n) + 1)
            if self._fee and _waive(self._basis, m, n, self._fee):
                self._fee = 0.0
            by_row = best_arcs(self.a, self.b, prices[m + 1 : -1], self.costs)
            violated = np.count_nonzero(by_row.least < prices[:m])
            if not violated or not (exactly or self._fee or violated > m / 4):
                return prices[m + 1 : -1]
            starts, heads, costs = self._arcs
            tails = np.arange(m).repeat(np.diff(starts))
            slack = costs - prices[tails] - prices[heads]
            kept = slack <= np.quantile(slack[::7], min(_KEPT * m / len(slack), 1))
            self._choose(by_row, tails[kept], heads[kept], costs[kept])

    def plan(self) -> tuple[Plan, float]:
        """Return the arcs that carry mass, and the doubt of `read_plan`. This spends the tree."""
        m, n = len(self.a), len(self.b)
        ends, masses = np.empty((m + n + 2, 2), np.intp), np.empty(m + n + 2)
        supply, demand = (np.append(atoms[:, -1], 1.0) for atoms in (self.a, self.b))
        count, doubt = _read_plan(self._basis, supply, demand, (ends, masses))
        real = ((ends[:count, 0] < m) & (ends[:count, 1] < n)).nonzero()[0]
        return (ends[real], masses[real]), doubt

    def _choose(self, by_row: "Best", tails: Indices, heads: Indices, costs: Floats) -> None:
        """Make each row's best arcs the candidates, with some others, whose heads are nodes."""
        m, tails = len(self.a), np.append(by_row.tails, tails)
        heads, costs = np.append(by_row.heads + m + 1, heads), np.append(by_row.costs, costs)
        keys, order = np.unique((tails << 32) + heads, return_index=True)
        starts = (keys >> 32).searchsorted(np.arange(m + 1))
        self._arcs = Candidates(starts, heads[order], costs[order])


def large_plan(a: Floats, b: Floats, p: float) -> tuple[Plan, float]:
    """Return an optimal plan between two measures, and their distance."""
    rows, columns, costs = tree_order(a), tree_order(b), _first_costs(a, b, p)
    while True:
        (solver := Sparse(a[rows], b[columns], costs)).optimise()
        (ends, masses), doubt = solver.plan()
        plan = np.column_stack((rows[ends[:, 0]], columns[ends[:, 1]])), masses
        distance, longest = _measure_plan(a, b, p, plan)
        if (finer := finer_costs(costs, doubt, distance, longest, min(len(a), len(b)))) == costs:
            return plan, distance
        costs = finer


class Best(NamedTuple):
    """For each atom, some cheap arcs to the other side and the least of cost − potential."""

    heads: Indices
    costs: Floats
    least: Floats

    @property
    def tails(self) -> Indices:
        """The atom of each arc."""
        return np.arange(len(self.heads)).repeat(_CLASSES)


def best_arcs(ours: Floats, theirs: Floats, potentials: Floats, costs: Costs) -> Best:
    shape, room = (len(ours), _CLASSES), -(-len(theirs) // _CLASSES) * _CLASSES
    best = Best(np.empty(shape, np.intp), np.empty(shape), np.empty(len(ours)))
    prices, columns = np.full(room, -np.inf), np.zeros((theirs.shape[1] - 1, padded(len(theirs))))
    prices[: len(theirs)], columns[:, : len(theirs)] = potentials, theirs[:, :-1].T

    def work(start: int, stop: int) -> None:
        part = Best._make(x[start:stop] for x in best)
        _price(ours[start:stop], columns.reshape(-1), len(theirs), prices, costs, part)

    kernels.run_chunks(work, len(ours), first=_CALL_COSTS // columns.size + 1)
    return best


@kernel
def whole_potentials(a: Floats, b: Floats, costs: Costs) -> Floats:
    """Return the optimal potentials of ``b``, from the dense matrix."""
    m, n, room = len(a), len(b), len(a) + len(b) + 2 * WIDTH
    columns, table = np.empty(padded(n) * b.shape[1]), np.empty(m * padded(n))
    basis = Basis(
        np.empty(room, NODE), np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room)
    )
    kernels.transpose_points(b[:, :-1], columns)
    fill(a, columns, n, costs, table)
    solve(table, a[:, -1], b[:, -1], basis, False)
    return basis.prices[m : m + n]


@kernel
def _price(ours: Floats, columns: Floats, n: int, prices: Floats, costs: Costs, out: Best) -> None:
    row, found = np.zeros(len(prices)), np.empty(2 * _CLASSES)
    for i in range(len(ours)):
        fill(ours[i : i + 1], columns, n, costs, row)
        low, high = repeat(math.inf), repeat(math.inf)
        low_at, high_at = repeat(0.0), repeat(0.0)
        for j in range(0, len(prices), _CLASSES):
            first, second = (
                load(row, j) - load(prices, j),
                load(row, j + WIDTH) - load(prices, j + WIDTH),
            )
            here = repeat(float(j))
            low_at, high_at = (
                where(below(first, low), here, low_at),
                where(below(second, high), here, high_at),
            )
            low, high = lesser(first, low), lesser(second, high)
        store(found, 0, low_at)
        store(found, WIDTH, high_at)
        out.least[i] = math.inf
        for k in range(_CLASSES):
            column = min(int(found[k]) + k, n - 1)
            out.heads[i, k], out.costs[i, k] = column, row[column]
            out.least[i] = min(out.least[i], row[column] - prices[column])


@kernel
def _start_tree(
    arcs: Candidates, supply: Floats, demand: Floats, f: Floats, g: Floats, fee: float, basis: Basis
) -> None:
    """Let each row fill its cheapest open candidates. What is left goes to the two spare nodes."""
    (tree, _, attached, prices), m, n = basis, len(supply), len(demand)
    spare_row, root, count = m, m + 1 + n, 0
    for node in range(root + 1):
        tree[node].size = 1
    for column in range(n):
        tree[m + 1 + column].flow, prices[m + 1 + column] = demand[column], g[column]
    for row in range(m):
        left, head, cost = supply[row], root, 0.0
        while True:
            head, cost, least = root, fee + f[row], math.inf
            for arc in range(arcs.starts[row], arcs.starts[row + 1] if left > 0 else 0):
                if arcs.costs[arc] - prices[arcs.heads[arc]] < least:
                    head, cost = arcs.heads[arc], arcs.costs[arc]
                    least = cost - prices[head]
            if head == root or left < tree[head].flow:
                break
            left, prices[head] = left - tree[head].flow, -math.inf
            attach(tree, head, row, tree[head].flow, cost)
            attached[count], count = head, count + 1
        tree[head].flow -= left
        attach(tree, row, head, left, cost)
        attached[count], count = row, count + 1
    for head in range(m + 1, root):
        if prices[head] > -math.inf:
            attach(tree, head, spare_row, tree[head].flow, fee + prices[head])
            attached[count], count = head, count + 1
    attach(tree, spare_row, root, 1.0, 0.0)
    attached[count] = spare_row
    settle(basis, root)


@kernel
def _pivot(arcs: Candidates, basis: Basis, m: int, n: int, block: int, row: int, most: int) -> int:
    return int(improve_sparse(arcs, basis, m, n, block, row, most))


@kernel
def _first_costs(a: Floats, b: Floats, p: float) -> Costs:
    return first_costs(a, b, p)


@kernel
def _read_plan(basis: Basis, supply: Floats, demand: Floats, plan: Plan) -> tuple[int, float]:
    return read_plan(basis, supply, demand, plan)


@kernel
def _measure_plan(a: Floats, b: Floats, p: float, plan: Plan) -> tuple[float, float]:
    return measure_plan(a, b, p, plan, len(plan[1]))


@kernel
def _waive(basis: Basis, m: int, n: int, fee: float) -> bool:
    """Take the fee, which costs digits, out of the potentials once the spare nodes carry nothing.

    That is so when all other nodes hang from one of the two.
    """
    tree, spare_row, root = basis.tree, m, m + 1 + n
    if tree[spare_row].parent != root or 1 < tree[spare_row].size < root:
        return False
    for node in range(root):
        if node != spare_row and (tree[node].parent == root or tree[node].parent == spare_row):
            tree[node].cost -= fee
    reprice(basis, root + 1)
    return True
