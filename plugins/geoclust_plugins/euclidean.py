"""The Euclidean distance between vectors."""

import math
from collections.abc import Mapping
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from geoclust import Kind, Metric
from geoclust.kernels import (
    ROOM,
    TILE,
    Floats,
    Indices,
    aligned,
    fill_gaps,
    kernel,
    run_chunks,
    search_tile,
    squared_gap,
    take_roots,
    transpose_tile,
)
from geoclust.metric import COST, REST, WEIGHT, Embedding, over_batches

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
        fill_gaps(X, Y, X.shape[1], out)

    def nearest(self, X: Floats, centres: Floats) -> tuple[Indices, Floats]:
        labels, distances = np.empty(len(X), np.intp), np.empty(len(X))

        def work(start: int, stop: int) -> None:
            scratch = aligned(X.shape[1] + 1, ROOM)
            _nearest(X[start:stop], centres, scratch, labels[start:stop], distances[start:stop])

        run_chunks(work, len(X), first=max(TILE, (1 << 20) // centres.size))
        # Squares that overflow get their error from the general search.
        overflowed = distances.max(initial=0) == math.inf
        return super().nearest(X, centres) if overflowed else (labels, distances)

    def exp(self, a: ArrayLike, v: ArrayLike) -> Floats:
        return over_batches(np.add, 1, a, v)

    def log(self, a: ArrayLike, b: ArrayLike) -> Floats:
        return over_batches(lambda A, B: B - A, 1, a, b)

    def inner(self, a: ArrayLike, u: ArrayLike, v: ArrayLike) -> Any:
        return over_batches(lambda _, U, V: np.vecdot(U, V), 1, a, u, v)

    def embedding_at(self, base: Floats, X: Floats) -> Embedding:
        return Embedding(lambda points: points - base, lambda vectors: list(vectors + base))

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


@kernel
def _nearest(X: Floats, centres: Floats, scratch: Floats, labels: Indices, least: Floats) -> None:
    for start in range(0, len(X), TILE):
        best, label = least[start : start + TILE], labels[start : start + TILE]
        transpose_tile(X[start : start + TILE], scratch)
        # Two squares can differ and yet share a root. Only then are the slower roots compared.
        if search_tile(centres, X.shape[1], scratch, scratch[-1], best, label, False):
            search_tile(centres, X.shape[1], scratch, scratch[-1], best, label, True)
        else:
            take_roots(best)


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
