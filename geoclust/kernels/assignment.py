"""The linear assignment problem, in which a row may also stay unassigned at a fixed cost.

Rows join one at a time, each along a shortest augmenting path (Dijkstra's search on costs plus
column prices). A search ends as soon as leaving a row out is cheaper than going on, so where few
costs are under the limit, most rows need one sweep over the columns.
"""

import math

from geoclust.kernels.arrays import Floats, Indices
from geoclust.kernels.jit import subroutine
from geoclust.kernels.lanes import WIDTH, least, lesser, load, padded, repeat, store, tagged

ASSIGNMENT_SCRATCH = 4
"""The rows of each of the scratch arrays of `assign`."""
_NO_KEY = 2**63 - 1


@subroutine
def assign(
    costs: Floats, rows: int, columns: int, limit: float, reals: Floats, integers: Indices
) -> None:
    """Give rows distinct columns at the least total cost; a row without one costs ``limit``.

    The cost of (i, j) is ``costs[i * padded(columns) + j]``, which is not negative and may be
    infinite, as may ``limit``; rows ≤ columns. The scratch arrays have the shape
    (ASSIGNMENT_SCRATCH, at least ``padded(columns + 1)``). On return ``integers[0, i]`` is the
    column of row i and ``integers[1, j]`` is the row of column j, or −1.
    """
    price, reach, bases, rebates = reals[0], reals[1], reals[2], reals[3]
    column_of, row_of, tags, tree = integers[0], integers[1], integers[2], integers[3]
    stride = padded(columns)
    # A column's tag is its number, plus this bit once it has a row: a free column wins a tie.
    taken = WIDTH
    while taken < stride:
        taken *= 2
    for j in range(stride):
        price[j], row_of[j], tags[j] = 0.0 if j < columns else math.inf, -1, j

    for root in range(rows):
        # Row tree[k] reaches column j at the length bases[k] + its cost + price[j].
        row, base, size, leaver, leaving = root, 0.0, 0, 0, limit
        while True:
            tree[size], bases[size] = row, base
            if base + limit < leaving:
                leaver, leaving = size, base + limit
            column = _sweep(costs, row * stride, stride, base, size == 0, price, reach, tags, taken)
            size += 1
            length = reach[column]
            if not length < leaving:
                column, length = -1, leaving
                break
            row = row_of[column]
            if row < 0:
                tags[column] |= taken
                break
            rebates[size] = length - price[column]
            base = rebates[size] - costs[row * stride + column]
            # An infinite price keeps the column out of the rest of this search.
            price[column] = reach[column] = math.inf

        for k in range(1, size):
            price[column_of[tree[k]]] = length - rebates[k]
        while size > 0:
            size = leaver if column < 0 else _parent(costs, stride, column, tree, bases, size)
            row = tree[size]
            if column >= 0:
                row_of[column] = row
            column_of[row], column = column, column_of[row]


@subroutine
def _sweep(
    costs: Floats,
    start: int,
    stride: int,
    base: float,
    fresh: bool,
    price: Floats,
    reach: Floats,
    tags: Indices,
    taken: int,
) -> int:
    """Shorten the paths to all columns through one row, and return the nearest column.

    Tags replace the lengths' last bits, so lengths within 4·stride roundings count as tied.
    """
    mask, nearest = repeat(-2 * taken), repeat(_NO_KEY)
    for j in range(0, stride, WIDTH):
        through = load(costs, start + j) + load(price, j) + repeat(base)
        lengths = lesser(through, repeat(math.inf) if fresh else load(reach, j))
        store(reach, j, lengths)
        nearest = lesser(tagged(lengths, mask, load(tags, j)), nearest)
    column: int = least(nearest) & (taken - 1)
    return column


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
