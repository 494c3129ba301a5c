"""The problem of `assign`, where each row has only a few columns that cost less than the limit.

The columns come in *blocks* of `WIDTH`, and a row lists the blocks that it can reach. Dijkstra's
search then relaxes a block in one step, and looks for the nearest column among the least keys of
the blocks. It pays if a row's blocks have nearby numbers, as those of `Blocks` do.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust.kernels.arrays import Floats, Indices
from geoclust.kernels.compiler.jit import kernel, subroutine
from geoclust.kernels.compiler.simd import (
    WIDTH,
    below,
    least,
    lesser,
    load,
    padded,
    ramp,
    repeat,
    store,
    tagged,
    where,
)

_NO_KEY = 2**63 - 1


class SparseCosts(NamedTuple):
    """Row i has the entries ``ends[i]:ends[i + 1]``; all else costs the limit or more.

    Entry e is the `WIDTH` costs from ``values[WIDTH * e]`` on, of the columns from ``firsts[e]``
    on. Those are multiples of `WIDTH` that rise along a row. A column past the last costs infinity.
    """

    ends: Indices
    firsts: Indices
    values: Floats


class _Columns(NamedTuple):
    price: Floats
    reach: Floats
    """The length of the shortest path so far, whose last row is the ``parent``."""
    parent: Indices
    row: Indices
    held: Floats
    """What the column costs its row."""
    tags: Indices
    keys: Indices
    """The least key of each block."""
    taken: int


@kernel
def aligned_rows(rows: int, width: int) -> Floats:
    """Return `padded` rows that start cache lines, as `aligned` does outside kernels."""
    memory = np.empty(rows * width + WIDTH)
    start = -(np.intp(memory.ctypes.data) // 8) % WIDTH
    return memory[start : start + rows * width].reshape(rows, width)


@kernel
def assign_sparse(costs: SparseCosts, count: int, limit: float, column_of: Indices) -> float:
    """Set each row's column among ``count``, or −1 at the cost ``limit``, for the least total.

    Return the cost of the rows that have a column.
    """
    stride, taken = padded(count), WIDTH
    while taken < stride:
        taken *= 2
    reals = aligned_rows(6, stride)
    price, reach, held = reals[0], reals[1], reals[2]
    parent, row_of, tags = reals[3].view(np.intp), reals[4].view(np.intp), reals[5].view(np.intp)
    keys = aligned_rows(1, padded(stride // WIDTH))[0].view(np.intp)
    for j in range(stride):
        price[j], reach[j], row_of[j], tags[j] = 0.0, math.inf, -1, j
    for block in range(len(keys)):
        keys[block] = _NO_KEY
    columns = _Columns(price, reach, parent, row_of, held, tags, keys, taken)
    queue, tree, rebates = np.empty_like(column_of), np.empty(stride, np.intp), np.empty(stride)
    waiting = _claim(costs, limit, columns, column_of, queue)
    # Rows in the order of their places would push a wave of conflicts before them.
    step = int(0.618 * waiting)
    while math.gcd(step, waiting) > 1:
        step += 1
    for turn in range(waiting):
        _augment(costs, limit, columns, column_of, queue[turn * step % waiting], tree, rebates)
    total = 0.0
    for column in column_of:
        total += held[column] if column >= 0 else 0.0
    return total


@subroutine
def _claim(
    costs: SparseCosts, limit: float, columns: _Columns, column_of: Indices, queue: Indices
) -> int:
    """Give each row its nearest column; queue those that find it taken, and count them."""
    (ends, firsts, values), tags, taken = costs, columns.tags, columns.taken
    for row in range(len(column_of)):
        nearest = repeat(_NO_KEY)
        for e in range(ends[row], ends[row + 1]):
            places = ramp(WIDTH * (e - ends[row]))
            nearest = lesser(tagged(load(values, WIDTH * e), repeat(-2 * taken), places), nearest)
        column_of[row] = least(nearest) & (taken - 1)
    waiting = 0
    for row in range(len(column_of)):
        place, column_of[row] = WIDTH * ends[row] + column_of[row], -1
        if ends[row] < ends[row + 1] and values[place] < limit:
            column = firsts[place // WIDTH] + place % WIDTH
            holder = columns.row[column]
            wins = holder < 0
            columns.row[column], column_of[row] = holder + wins * (row + 1), wins * (column + 1) - 1
            columns.held[column] = values[place] if wins else columns.held[column]
            tags[column] |= taken
            queue[waiting] = row
            waiting += not wins
    return waiting


@subroutine
def _augment(
    costs: SparseCosts,
    limit: float,
    columns: _Columns,
    column_of: Indices,
    row: int,
    tree: Indices,
    rebates: Floats,
) -> None:
    """Add a row along a shortest path, to a free column or to a row that is then left out."""
    (ends, firsts, values), (price, reach, parent, row_of, held, tags, keys, taken) = costs, columns
    base, size, leaver, leaving, low, high = 0.0, 0, row, limit, len(price), 0
    while True:
        # The row reaches column j at the length base + its cost + price[j].
        if base + limit < leaving:
            leaver, leaving = row, base + limit
        low, high = min(low, firsts[ends[row]]), max(high, firsts[ends[row + 1] - 1] + WIDTH)
        for e in range(ends[row], ends[row + 1]):
            j = firsts[e]
            lengths, known = load(values, WIDTH * e) + load(price, j) + repeat(base), load(reach, j)
            store(parent, j, where(below(lengths, known), repeat(row), load(parent, j)))
            lengths = lesser(lengths, known)
            store(reach, j, lengths)
            keys[j // WIDTH] = least(tagged(lengths, repeat(-2 * taken), load(tags, j)))
        nearest = repeat(_NO_KEY)
        for block in range(low // WIDTH & -WIDTH, high // WIDTH, WIDTH):
            nearest = lesser(load(keys, block), nearest)
        column = least(nearest) & (taken - 1)
        length, row = reach[column], row_of[column]
        if row < 0 or not length < leaving:
            break
        tree[size], rebates[size] = column, length - price[column]
        base = rebates[size] - held[column]
        price[column] = reach[column] = math.inf
        size += 1

    if length < leaving:
        tags[column] |= taken
    else:
        column, length = column_of[leaver], leaving
        column_of[leaver] = -1
    for k in range(size):
        price[tree[k]] = length - rebates[k]
    while column >= 0:
        row = row_of[column] = parent[column]
        held[column] = _cost(costs, row, column)
        column_of[row], column = column, column_of[row]
    for j in range(low, high, WIDTH):
        store(reach, j, repeat(math.inf))
        keys[j // WIDTH] = _NO_KEY


@subroutine
def _cost(costs: SparseCosts, row: int, column: int) -> float:
    e = costs.ends[row]
    for other in range(costs.ends[row], costs.ends[row + 1]):
        e += costs.firsts[other] + WIDTH <= column
    return float(costs.values[WIDTH * e + column % WIDTH])
