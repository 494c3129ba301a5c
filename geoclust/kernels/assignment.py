"""The linear assignment problem, in which a row may also stay unassigned at a fixed cost.

Each row first claims its nearest column. Those that find it taken then join one at a time, along
a shortest augmenting path: Dijkstra's search on costs plus column prices. A search ends as soon
as leaving a row out is cheaper than going on, so a low limit keeps all searches short.

The nearest column is found as the least integer key, which is the bits of its length with the last
few replaced by a *tag*: its number, plus the bit ``taken`` once it has a row. So a free column
wins a tie, and lengths within about 4·columns roundings of each other count as tied.
"""

import math

from geoclust.kernels.arrays import Floats, Indices
from geoclust.kernels.compiler.jit import subroutine
from geoclust.kernels.compiler.simd import (
    WIDTH,
    least,
    lesser,
    load,
    padded,
    ramp,
    repeat,
    store,
    tagged,
)

ASSIGNMENT_SCRATCH = 5
"""The rows of each of the scratch arrays of `assign`."""
_NO_KEY = 2**63 - 1


@subroutine
def assign(
    costs: Floats, rows: int, columns: int, limit: float, reals: Floats, integers: Indices
) -> None:
    """Give rows distinct columns at the least total cost; a row without one costs ``limit``.

    The cost of (i, j) is ``costs[i * padded(columns) + j]``, for rows ≤ columns. Costs, and the
    padding after each row, are not negative or NaN; they may be infinite, as may ``limit``. The
    scratch arrays have the shape (ASSIGNMENT_SCRATCH, at least ``padded(columns) + WIDTH``).
    Afterwards ``integers[0, i]`` is row i's column and ``integers[1, j]`` column j's row, or −1.
    """
    price = reals[0]
    column_of, row_of, tags, queue = integers[0], integers[1], integers[2], integers[3]
    stride, taken = padded(columns), WIDTH
    while taken < stride:
        taken *= 2
    for j in range(0, stride, WIDTH):
        store(price, j, repeat(0.0))
        store(row_of, j, repeat(-1))
        store(tags, j, ramp(j))
    # An infinite price keeps a column out of reach.
    store(price, columns, repeat(math.inf))

    for row in range(rows):
        nearest = repeat(_NO_KEY)
        for j in range(0, stride, WIDTH):
            lengths = load(costs, row * stride + j) + load(price, j)
            nearest = lesser(tagged(lengths, repeat(-2 * taken), load(tags, j)), nearest)
        column_of[row] = least(nearest) & (taken - 1)
    waiting = 0
    for row in range(rows):
        # No branches: who wins a column is too random to be predicted.
        column = column_of[row]
        near, holder = costs[row * stride + column] < limit, row_of[column]
        wins = near & (holder < 0)
        row_of[column] = holder + wins * (row + 1)
        column_of[row] = wins * (column + 1) - 1
        tags[column] |= wins * taken
        queue[waiting] = row
        waiting += near & (holder >= 0)
    if waiting:
        _join(costs, stride, taken, limit, waiting, reals, integers)


@subroutine
def _join(
    costs: Floats,
    stride: int,
    taken: int,
    limit: float,
    waiting: int,
    reals: Floats,
    integers: Indices,
) -> None:
    """Add the rows of the queue to an assignment that is optimal without them."""
    price, reach, bases, rebates = reals[0], reals[1], reals[2], reals[3]
    column_of, row_of, tags, tree = integers[0], integers[1], integers[2], integers[4]
    for turn in range(waiting):
        for j in range(0, stride, WIDTH):
            store(reach, j, repeat(math.inf))
        # Row tree[k] reaches column j at the length bases[k] + its cost + price[j].
        row, base, size, leaver, leaving = integers[3, turn], 0.0, 0, 0, limit
        while True:
            tree[size], bases[size] = row, base
            if base + limit < leaving:
                leaver, leaving = size, base + limit
            size += 1
            nearest = repeat(_NO_KEY)
            for j in range(0, stride, WIDTH):
                lengths = load(costs, row * stride + j) + load(price, j) + repeat(base)
                lengths = lesser(lengths, load(reach, j))
                store(reach, j, lengths)
                nearest = lesser(tagged(lengths, repeat(-2 * taken), load(tags, j)), nearest)
            column = least(nearest) & (taken - 1)
            length, row = reach[column], row_of[column]
            if row < 0 or not length < leaving:
                break
            rebates[size] = length - price[column]
            base = rebates[size] - costs[row * stride + column]
            price[column] = reach[column] = math.inf

        if length < leaving:
            tags[column] |= taken
        else:
            column, length = -1, leaving
        for k in range(1, size):
            price[column_of[tree[k]]] = length - rebates[k]
        while size > 0:
            size = leaver if column < 0 else _parent(costs, stride, column, tree, bases, size)
            row = tree[size]
            if column >= 0:
                row_of[column] = row
            column_of[row], column = column, column_of[row]


@subroutine
def _parent(
    costs: Floats, stride: int, column: int, tree: Indices, bases: Floats, size: int
) -> int:
    """Return which of the tree's first rows is on the shortest path to ``column``.

    Finding it again for the few columns of a path is cheaper than recording it in every sweep.
    """
    parent, shortest = 0, math.inf
    for k in range(size):
        length = bases[k] + costs[tree[k] * stride + column]
        if length < shortest:
            parent, shortest = k, length
    return parent
