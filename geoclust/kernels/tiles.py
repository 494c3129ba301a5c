"""Squared distances between vectors, with a tile of points transposed into the vector registers.

The squares along the first ``positive`` axes are added, and those along any others subtracted, as
in a pseudo-Euclidean space. Where that leaves less than zero, its size is taken.
"""

import math

import numpy as np

from geoclust.kernels.arrays import Floats, Indices, aligned
from geoclust.kernels.compiler.jit import kernel, subroutine

TILE = 256
"""So many points, transposed, fill the vector registers and stay in the first-level cache."""
ROOM = TILE + 8
"""The length of a tile's rows. At a power of two, a column would fall into few cache sets."""


@subroutine
def transpose_tile(X: Floats, tile: Floats) -> None:
    """Copy points into the first columns of a tile."""
    for first in range(0, len(X), 8):
        for axis in range(X.shape[1]):
            for i in range(first, min(first + 8, len(X))):
                tile[axis, np.uintp(i)] = X[np.uintp(i), axis]


@subroutine
def take_roots(values: Floats) -> None:
    for i in range(len(values)):
        values[i] = math.sqrt(values[i])


def fill_gaps(X: Floats, Y: Floats, positive: int, out: Floats) -> None:
    """Write the distance from each ``X[i]`` to each ``Y[j]``."""
    few = len(Y) < TILE
    _fill_gaps(X, Y, positive, np.empty(Y.shape[::-1]) if few else aligned(Y.shape[1], ROOM), out)


@kernel
def _fill_gaps(X: Floats, Y: Floats, positive: int, tile: Floats, out: Floats) -> None:
    for start in range(0, len(Y), TILE):
        transpose_tile(Y[start : start + TILE], tile)
        for i in range(len(X)):
            _squares(X[i], positive, tile, out[i, start : start + TILE])
            take_roots(out[i, start : start + TILE])


@subroutine
def search_tile(
    centres: Floats,
    positive: int,
    tile: Floats,
    scratch: Floats,
    best: Floats,
    label: Indices,
    roots: bool,
) -> int:
    """Find the nearest centres of a tile, and count the wins that rounding could undo.

    ``best`` gets squares, or their ``roots``.
    """
    found, narrow = scratch[: len(best)], 0
    for i in range(len(best)):
        best[i], label[i] = np.inf, 0
    for j in range(len(centres)):
        _squares(centres[j], positive, tile, found)
        if roots:
            take_roots(found)
        for i in range(len(best)):
            nearer = found[i] < best[i]
            narrow += nearer & (found[i] > best[i] * (1 - 1e-15))
            # Conditional stores are slow. Counting the centres since the last win, and the abs,
            # keep the compiler from making any.
            label[i] = 0 if nearer else label[i] + 1
            best[i] = min(abs(best[i]), found[i])
    for i in range(len(best)):
        label[i] = max(len(centres) - 1 - label[i], 0)
    return narrow


@subroutine
def _squares(a: Floats, positive: int, tile: Floats, out: Floats) -> None:
    """Write the squared distances from ``a`` to the first columns of ``tile``."""
    for i in range(len(out)):
        out[i] = 0.0
    if positive < len(a):
        _add_squares(a, positive, len(a), tile, out)
        for i in range(len(out)):
            out[i] = -out[i]
    _add_squares(a, 0, positive, tile, out)
    for i in range(len(out) * (positive < len(a))):
        out[i] = abs(out[i])


@subroutine
def _add_squares(a: Floats, first: int, last: int, tile: Floats, out: Floats) -> None:
    whole = last - (last - first) % 4
    for axis in range(first, whole, 4):
        p, q, r, s = tile[axis], tile[axis + 1], tile[axis + 2], tile[axis + 3]
        w, x, y, z = a[axis], a[axis + 1], a[axis + 2], a[axis + 3]
        for i in range(len(out)):
            out[i] = out[i] + (p[i] - w) ** 2 + (q[i] - x) ** 2 + (r[i] - y) ** 2 + (s[i] - z) ** 2
    for axis in range(whole, last):
        p, w = tile[axis], a[axis]
        for i in range(len(out)):
            out[i] += (p[i] - w) ** 2
