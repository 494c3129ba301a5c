"""Singular values of products of small matrices, one product in each SIMD lane."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from geoclust.kernels.arrays import Floats, Indices, aligned
from geoclust.kernels.compiler.jit import kernel, subroutine
from geoclust.kernels.compiler.simd import WIDTH, Lanes, as_lanes, repeat
from geoclust.kernels.linalg.eigen import SAFE_RANGE, diagonalise

# Above this size the lanes outgrow the processor's cache, and LAPACK is faster.
_LARGEST_IN_LANES = 96
# Squaring a matrix costs digits: down to this ratio of squared singular values, ten remain.
_LEAST_RATIO = 1e-6
_BLOCK_ENTRIES = 1 << 18


def blocks(count: int, entries: int) -> Iterator[slice]:
    """Split ``count`` matrices of so many entries into runs that take little memory."""
    size = _BLOCK_ENTRIES // entries // WIDTH * WIDTH or _BLOCK_ENTRIES // entries + 1
    return (slice(start, start + size) for start in range(0, count, size))


def product_svd(
    F: Floats, G: Floats, i: Indices, j: Indices, vectors: bool = False
) -> tuple[Floats, Floats]:
    """Return the singular values of each ``F[i[k]] @ G[j[k]].T``, in no order, and its vectors.

    The shapes are (pairs, d) and (pairs, d, d), with the left singular vectors as rows; without
    ``vectors`` the second is (pairs, d, 0). Ill-conditioned and large products go to LAPACK.
    """
    size = F.shape[1]
    values, rows = np.empty((len(i), size)), np.empty((len(i), size, size if vectors else 0))
    hard = np.arange(len(i))
    if size <= _LARGEST_IN_LANES:
        scratch = aligned(3, size, size, WIDTH), aligned(2, size, WIDTH)
        hard = hard[: _in_lanes((F, G, i, j), values, rows, scratch, hard)]
    for block in blocks(len(hard), size * size):
        k = hard[block]
        transposed = G[j[k]] @ F[i[k]].mT
        if vectors:
            _, values[k], rows[k] = np.linalg.svd(transposed)
        else:
            values[k] = np.linalg.svdvals(transposed)
    return values, rows


@kernel
def _in_lanes(pairs: Any, values: Floats, rows: Floats, scratch: Any, hard: Indices) -> int:
    """Diagonalise M Mᵀ for each product M; list and count the pairs that this serves badly."""
    (F, G, i, j), (matrices, columns) = pairs, scratch
    size, width = rows.shape[1:]
    lanes, squares, work = as_lanes(matrices), columns[0], columns[1]
    left, right, product, count = lanes[0], lanes[1], lanes[2], 0
    for start in range(0, len(i), WIDTH):
        _gather(F, i, start, matrices[0])
        _gather(G, j, start, matrices[1])
        _multiply(left, right, product, False)
        _multiply(product, product, left, True)
        diagonalise(left, as_lanes(squares), right, width, as_lanes(work))
        for lane in range(min(WIDTH, len(i) - start)):
            least, total = math.inf, 0.0
            for row in range(size):
                least, total = min(least, squares[row, lane]), total + squares[row, lane]
                values[start + lane, row] = math.sqrt(squares[row, lane])
                for column in range(width):
                    rows[start + lane, row, column] = matrices[1, row, column, lane]
            if not (1 / SAFE_RANGE < total < SAFE_RANGE and least > _LEAST_RATIO * total):
                hard[count] = start + lane
                count += 1
    return count


@subroutine
def _gather(stack: Floats, indices: Indices, start: int, out: Floats) -> None:
    for row in range(len(out)):
        for lane in range(WIDTH):
            entries = stack[indices[min(start + lane, len(indices) - 1)], row]
            for column in range(len(out)):
                out[row, column, lane] = entries[column]


@subroutine
def _multiply(A: Lanes, B: Lanes, out: Lanes, lower_only: bool) -> None:
    """Write A Bᵀ, in tiles of 2 × 2 so that each load serves two products."""
    size = len(A)
    for top in range(0, size, 2):
        bottom = min(top + 1, size - 1)
        for left in range(0, top + 1 if lower_only else size, 2):
            right = min(left + 1, size - 1)
            a = b = c = d = repeat(0.0)
            for k in range(size):
                a += A[top, k] * B[left, k]
                b += A[top, k] * B[right, k]
                c += A[bottom, k] * B[left, k]
                d += A[bottom, k] * B[right, k]
            out[top, left], out[top, right], out[bottom, left], out[bottom, right] = a, b, c, d
