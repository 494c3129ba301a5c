"""The spanning tree of the network simplex method: a basis of the transport problem.

Nodes 0 … m − 1 are the rows, which send mass, and the rest are the columns, which receive it. Each
node holds the arc to its parent. ``order`` lists the nodes in preorder, so a subtree is the run of
``size`` entries from its root's ``place``. An arc without flow always leads from a row up to a
column: the tree is strongly feasible (Cunningham 1976), and degenerate pivots cannot cycle.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from geoclust.kernels import Floats, subroutine

# Unsigned indices spare every look-up the test for a negative one.
NODE = np.dtype(
    [(name, np.float64) for name in ("flow", "cost", "potential", "error")]
    + [(name, np.uint32) for name in ("parent", "size", "place", "unused")]
)
Tree: TypeAlias = Any
Nodes: TypeAlias = Any
ROUNDING = 2.0**-51
_signed: Any = np.intp


class Basis(NamedTuple):
    """A tree with its preorder, room to list nodes, and m + n + 2 WIDTH prices; see `_put`."""

    tree: Tree
    order: Nodes
    listed: Nodes
    prices: Floats

    @classmethod
    def of(cls, room: int) -> "Basis":
        """Return the memory for so many nodes."""
        return cls(
            np.empty(room, NODE),
            np.empty(room, np.uint32),
            np.empty(room, np.uint32),
            np.empty(room),
        )


@subroutine
def attach(tree: Tree, node: int, parent: int, flow: float, cost: float) -> None:
    """Hang a finished subtree under a parent; ``place`` is relative to it until `settle`."""
    child, above = tree[node], tree[parent]
    child.parent, child.flow, child.cost, child.place = parent, flow, cost, above.size
    above.size += child.size


@subroutine
def settle(basis: Basis, root: int) -> None:
    """Complete a tree whose other nodes are listed in the sequence in which they were attached."""
    tree, order, attached, prices = basis
    top = tree[root]
    top.place, top.potential, top.error = 0, 0.0, 0.0
    order[0], prices[root] = root, 0.0
    for k in range(top.size - 2, -1, -1):
        node = attached[k]
        _put(tree, order, prices, node, tree[node].place + tree[tree[node].parent].place)


@subroutine
def reprice(basis: Basis, count: int) -> None:
    """Derive the potentials of a tree of so many nodes anew, after its arcs' costs changed."""
    tree, order, _, prices = basis
    prices[order[0]] = 0.0
    for place in range(1, count):
        _put(tree, order, prices, order[place], place)


@subroutine
def pivot(basis: Basis, row: int, column: int, cost: float) -> None:
    """Bring in the arc from ``row`` to ``column``, and drop the arc that this empties."""
    tree, order, moved, prices = basis
    apex, cut, flow, on_row_side = _leaving(tree, row, column)
    low, high = (row, column) if on_row_side else (column, row)
    count, place = _signed(tree[cut].size), _signed(tree[cut].place)
    _push(tree, low, apex, flow, count, -1)
    _push(tree, high, apex, flow, count, 1)
    _reroot(basis, low, cut, high, flow, cost)
    start = _make_room(tree, order, place, count, _signed(tree[high].place))
    for k in range(count):
        _put(tree, order, prices, moved[k], start + k)


@subroutine
def _put(tree: Tree, order: Nodes, prices: Floats, index: int, place: int) -> None:
    """Place a node and derive its potential.

    Its price is the potential less all that rounding can have added, so an arc that costs less
    than the prices of its ends is a true improvement, at any scale.
    """
    node = tree[index]
    parent = tree[node.parent]
    order[np.uintp(place)], node.place = index, place
    node.potential = potential = node.cost - parent.potential
    node.error = error = parent.error + ROUNDING * abs(potential)
    prices[index] = potential - error


@subroutine
def _leaving(tree: Tree, row: int, column: int) -> tuple[Any, Any, float, bool]:
    """Return the top of the cycle, and the last arc to empty on the way round from there."""
    flow, cut, on_row_side = math.inf, np.uint32(row), True
    apex, losing, place = np.uint32(row), True, tree[column].place
    while np.uint32(place - tree[apex].place) >= tree[apex].size:
        if losing and tree[apex].flow < flow:
            flow, cut = tree[apex].flow, apex
        apex, losing = tree[apex].parent, not losing
    node, losing = np.uint32(column), True
    while node != apex:
        if losing and tree[node].flow <= flow:
            flow, cut, on_row_side = tree[node].flow, node, False
        node, losing = tree[node].parent, not losing
    return apex, cut, flow, on_row_side


@subroutine
def _push(tree: Tree, end: int, apex: int, flow: float, count: int, sign: int) -> None:
    """Send flow along one side of the cycle; nodes above the moving subtree gain or lose it."""
    index = np.uint32(end)
    while index != apex:
        node = tree[index]
        flow = -flow
        node.flow += flow
        node.size += sign * count if sign > 0 or node.size > count else 0
        index = node.parent


@subroutine
def _reroot(basis: Basis, low: int, cut: int, high: int, flow: float, cost: float) -> None:
    """Hang the subtree of ``cut`` from ``high`` by ``low``, and list it in preorder."""
    tree, order, moved, _ = basis
    index, parent, total = np.uint32(low), np.uint32(high), tree[cut].size
    below, listed = tree[low].place, np.uint32(0)
    while listed < total:
        node = tree[index]
        # What lies round the part already listed: first before it, then after it.
        before = np.uint32(below - node.place)
        for k in range(np.uint32(node.size - listed)):
            moved[listed + k] = order[node.place + k + (listed if k >= before else np.uint32(0))]
        below, listed, node.size = node.place, node.size, total - listed
        node.flow, flow = flow, node.flow
        node.cost, cost = cost, node.cost
        node.parent, parent, index = parent, index, node.parent


@subroutine
def _make_room(tree: Tree, order: Nodes, place: int, count: int, after: int) -> int:
    """Close the gap of ``count`` nodes at ``place``, open it behind ``after``, and return it."""
    direction = -1 if after < place else 1
    first, gap = (place + count - 1, after + 1) if after < place else (place, after + 1 - count)
    for k in range(abs(gap - place)):
        target = first + direction * k
        node = order[np.uintp(target + direction * count)]
        order[np.uintp(target)], tree[node].place = node, target
    return gap
