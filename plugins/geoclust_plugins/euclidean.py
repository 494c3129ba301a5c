"""The Euclidean distance between vectors."""

import math
from collections.abc import Mapping
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from geoclust import Kind, Metric
from geoclust.kernels import Floats, Indices, kernel, run_chunks, squared_gap, subroutine
from geoclust.metric import COST, REST, WEIGHT

# So many points, transposed, fill the vector registers and stay in the first-level cache.
_TILE = 256
# Sums are taken over blocks of a fixed size, so that threads do not change their rounding.
_BLOCK = 1 << 14


class Euclidean(Metric):
    """d(a, b) = ‖a − b‖ between (d,) vectors. The mean is the weighted average."""

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.VECTOR
    thread_safe = True
    exact_mean = True

    def distance(self, a: ArrayLike, b: ArrayLike) -> float:
        # Plain float vectors skip the packing; anything else goes where errors are explained.
        if _is_vector(a) and _is_vector(b) and len(a) == len(b) > 0:
            length = _length(a, b)
            return length if length < math.inf else super().distance(a, b)
        return super().distance(a, b)

    def distances(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        result = np.empty(len(i))
        _distances(X, Y, i, j, result)
        return result

    def fill_matrix(self, X: Floats, Y: Floats, out: Floats) -> None:
        _fill_matrix(X, Y, np.empty((X.shape[1], min(len(Y), _TILE))), out)

    def nearest(self, X: Floats, centres: Floats) -> tuple[Indices, Floats]:
        labels, distances = np.empty(len(X), np.intp), np.empty(len(X))

        def work(start: int, stop: int) -> None:
            scratch = np.empty((X.shape[1] + 1, _TILE))
            _nearest(X[start:stop], centres, scratch, labels[start:stop], distances[start:stop])

        run_chunks(work, len(X), first=max(_TILE, (1 << 20) // centres.size))
        # Squares that overflow get their error from the general search.
        overflowed = distances.max(initial=0) == math.inf
        return super().nearest(X, centres) if overflowed else (labels, distances)

    def exp(self, a: ArrayLike, v: ArrayLike) -> Floats:
        return np.asarray(self.prepare([a, v]).sum(axis=0))

    def log(self, a: ArrayLike, b: ArrayLike) -> Floats:
        return np.asarray(np.subtract(*self.prepare([b, a])))

    def initial_mean(self, X: Floats, weights: Floats) -> Floats:
        return np.asarray(weights @ X / weights.sum())

    def summarize(self, X: Floats, weights: Floats, centre: Floats) -> Floats:
        origin, sums = np.array(centre, float).reshape(1, X.shape[1]), np.zeros((1, X.shape[1] + 2))
        _summarize(X, weights, np.zeros(len(X), np.intp), origin, sums)
        return sums.ravel()

    def summarize_clusters(
        self, X: Floats, weights: Floats, labels: Indices, centres: Mapping[int, Floats]
    ) -> dict[int, Floats]:
        origins = np.full((max(centres) + 1, X.shape[1]), np.nan)
        origins[list(centres)] = list(centres.values())
        sums = np.zeros((len(X) // _BLOCK + 1, len(origins), X.shape[1] + 2))

        def work(start: int, stop: int) -> None:
            for block in range(start, stop):
                rows = slice(block * _BLOCK, (block + 1) * _BLOCK)
                _summarize(X[rows], weights[rows], labels[rows], origins, sums[block])

        run_chunks(work, len(sums))
        totals = sums.sum(axis=0)
        return {j: totals[j] for j in centres}

    def step(self, summary: Floats, centre: Floats, size: float = 1.0) -> Floats:
        return np.asarray(centre + size * summary[REST] / summary[WEIGHT])


def _is_vector(a: object) -> TypeGuard[Floats]:
    return type(a) is np.ndarray and a.ndim == 1 and a.dtype == np.float64 and a.flags.carray


@kernel
def _length(a: Floats, b: Floats) -> float:
    return math.sqrt(squared_gap(a, b))


@kernel
def _distances(X: Floats, Y: Floats, i: Indices, j: Indices, out: Floats) -> None:
    for k in range(len(i)):
        out[k] = math.sqrt(squared_gap(X[i[k]], Y[j[k]]))


@subroutine
def _transpose(X: Floats, tile: Floats) -> None:
    for axis in range(X.shape[1]):
        for i in range(len(X)):
            tile[axis, i] = X[i, axis]


@subroutine
def _squares(a: Floats, tile: Floats, out: Floats) -> None:
    """Write the squared distances from ``a`` to the first columns of ``tile``."""
    for i in range(len(out)):
        out[i] = 0.0
    whole = len(a) - len(a) % 4
    for axis in range(0, whole, 4):
        p, q, r, s = tile[axis], tile[axis + 1], tile[axis + 2], tile[axis + 3]
        w, x, y, z = a[axis], a[axis + 1], a[axis + 2], a[axis + 3]
        for i in range(len(out)):
            out[i] = out[i] + (p[i] - w) ** 2 + (q[i] - x) ** 2 + (r[i] - y) ** 2 + (s[i] - z) ** 2
    for axis in range(whole, len(a)):
        p, w = tile[axis], a[axis]
        for i in range(len(out)):
            out[i] += (p[i] - w) ** 2


@subroutine
def _roots(values: Floats) -> None:
    for i in range(len(values)):
        values[i] = math.sqrt(values[i])


@kernel
def _fill_matrix(X: Floats, Y: Floats, tile: Floats, out: Floats) -> None:
    for start in range(0, len(Y), _TILE):
        _transpose(Y[start : start + _TILE], tile)
        for i in range(len(X)):
            _squares(X[i], tile, out[i, start : start + _TILE])
            _roots(out[i, start : start + _TILE])


@kernel
def _nearest(X: Floats, centres: Floats, scratch: Floats, labels: Indices, least: Floats) -> None:
    for start in range(0, len(X), _TILE):
        best, label = least[start : start + _TILE], labels[start : start + _TILE]
        _transpose(X[start : start + _TILE], scratch)
        # Two squares can differ and yet share a root. Only then are the slower roots compared.
        if _search(centres, scratch, best, label, False):
            _search(centres, scratch, best, label, True)
        else:
            _roots(best)


@subroutine
def _search(centres: Floats, tile: Floats, best: Floats, label: Indices, roots: bool) -> int:
    """Find the nearest centres of a tile, and count the wins that rounding could undo."""
    found, narrow = tile[-1, : len(best)], 0
    for i in range(len(best)):
        best[i], label[i] = np.inf, 0
    for j in range(len(centres)):
        _squares(centres[j], tile, found)
        if roots:
            _roots(found)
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


@kernel
def _summarize(X: Floats, weights: Floats, labels: Indices, origins: Floats, out: Floats) -> None:
    for i in range(len(X)):
        j, weight, square = np.uintp(labels[i]), weights[i], 0.0
        if j < np.uintp(len(origins)):
            for axis in range(X.shape[1]):
                offset = X[i, axis] - origins[j, axis]
                out[j, axis + 2] += weight * offset
                square += offset * offset
            out[j, COST] += weight * square
            out[j, WEIGHT] += weight
