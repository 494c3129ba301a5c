"""A flat model of sparse categorical distributions, such as the words of documents."""

import numpy as np

from geoclust.geodesics import SparseRoots
from geoclust.kernels import Floats
from geoclust.metric import Embedding, Packed

# So many axes are found by so many power iterations (Halko, Martinsson and Tropp 2011).
_AXES, _POWERS = 48, 2
# What the axes leave out is mostly each document's own noise, which adds alike to all distances.
_TOLERANCE = np.inf


def principal_axes(base: Floats, X: SparseRoots) -> Embedding:
    """Return the square roots' offsets from ``base``, along the axes in which ``X`` varies most."""
    origin, roots = np.sqrt(base), X.tocsr().sqrt()
    mixtures = np.random.default_rng(0).standard_normal((len(X), min(_AXES, *X.shape)))
    for _ in range(_POWERS):
        axes = roots.T @ mixtures - np.outer(origin, mixtures.sum(axis=0))
        mixtures = _orthonormal(X.times(axes) - origin @ axes)
    axes = _orthonormal(roots.T @ mixtures - np.outer(origin, mixtures.sum(axis=0)))

    def to_vectors(points: Packed) -> Floats:
        rows = points.points
        along = rows.times(axes) if isinstance(rows, SparseRoots) else np.sqrt(rows) @ axes
        return np.asarray(2 * (along - origin @ axes))

    def to_points(vectors: Floats) -> list[Floats]:
        squares = np.maximum(origin + vectors @ axes.T / 2, 0) ** 2
        return list(squares / squares.sum(axis=1, keepdims=True))

    return Embedding(to_vectors, to_points, _TOLERANCE)


def _orthonormal(columns: Floats) -> Floats:
    squares, turn = np.linalg.eigh(columns.T @ columns)
    kept = squares > 1e-10 * squares.max(initial=0)
    return np.asarray(columns @ (turn[:, kept] / np.sqrt(squares[kept])))
