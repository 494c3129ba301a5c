"""Categorical distributions that stay sparse. Their centres are ordinary, dense points."""

import math
from typing import Any, Self

import numpy as np

from geoclust.errors import InputError, PointError
from geoclust.geodesics.interpolation.jobs import Table
from geoclust.kernels import Floats, Indices, kernel, reduction, subroutine

# The radius of the sphere of square roots.
_RADIUS = 2.0
# A squared chord below this is summed term by term, since 2 − 2 a·b would have lost its digits.
_NEAR = 1e-4
_TABLE_ERROR = 1e-12


class SparseRoots:
    """Row i has the square roots ``values[starts[i]:stops[i]]``, at the sorted ``columns``."""

    def __init__(
        self, values: Floats, columns: Indices, starts: Indices, stops: Indices, width: int
    ) -> None:
        self.arrays, self.shape = (values, columns, starts, stops), (len(starts), width)

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Return the rows of a SciPy sparse matrix, each divided by its sum."""
        if matrix.ndim != 2:
            raise InputError("A sparse matrix needs a row for each point.")
        matrix = matrix.tocsr().astype(float)
        matrix.sum_duplicates()
        values, bounds = matrix.data, matrix.indptr.astype(np.intp)
        if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
            entry = f"p{matrix.indices[bad[0]] + 1} = {values[bad[0]]:g}"
            row = int(bounds.searchsorted(bad[0], "right")) - 1
            raise PointError(row, f"has {entry}, which must be finite and at least 0")
        if not (totals := matrix @ np.ones(matrix.shape[1])).all():
            raise PointError(int(totals.argmin()), "has no counts: it is all zero")
        roots, columns = (
            np.sqrt(values / totals.repeat(np.diff(bounds))),
            matrix.indices.astype(np.uint32),
        )
        return cls(roots, columns, bounds[:-1].copy(), bounds[1:].copy(), matrix.shape[1])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        values, columns, starts, stops = self.arrays
        if not isinstance(index, int | np.integer):
            return type(self)(
                values, columns, starts[index].copy(), stops[index].copy(), self.shape[1]
            )
        own = slice(starts[index], stops[index])
        return np.bincount(columns[own], values[own] ** 2, self.shape[1])

    def tocsr(self) -> Any:
        """Return the probabilities as a SciPy matrix."""
        from scipy.sparse import csr_array

        values, columns, starts, stops = self.arrays
        bounds = np.append(0, (sizes := stops - starts).cumsum())
        own = np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])
        return csr_array((values[own] ** 2, columns[own].astype(np.int32), bounds), self.shape)

    def times(self, matrix: Floats) -> Floats:
        """Return the product with a (width, k) matrix."""
        return _times(self.arrays, np.ascontiguousarray(matrix))

    def rough_mean(self, weights: Floats) -> Floats:
        """Return the point that is nearest in chords."""
        squares = _weighted_sum(self.arrays, weights, self.shape[1]) ** 2
        return np.asarray(squares / squares.sum())

    def summary(self, weights: Floats, centre: Floats) -> Floats:
        """Return the cost, the total weight and the sum of the logarithms, as for dense points."""
        rows, root = np.arange(len(self)), np.sqrt(centre)
        angles = _to_dense(self.arrays, root[None], rows, 0 * rows)
        pull = _weighted_sum(self.arrays, weights / np.sinc(angles / np.pi), len(root))
        tangent = _RADIUS * (pull - (pull @ root) * root)
        return np.concatenate(([weights @ (_RADIUS * angles) ** 2, weights.sum()], tangent))

    def table(self, roots: Floats) -> Table:
        """Return the squared distances to some dense points."""
        turned = np.ascontiguousarray(roots.T)

        def squares(rows: slice, columns: slice) -> Floats:
            return np.asarray(
                (_RADIUS * np.arccos(np.minimum(self[rows].times(turned[:, columns]), 1))) ** 2
            )

        return Table(squares, _TABLE_ERROR)


def sparse_distances(X: Any, Y: Any, i: Indices, j: Indices) -> Floats:
    """Return the distances of pairs between two batches, of which one may be `Encoded`."""
    if not isinstance(X, SparseRoots):
        return sparse_distances(Y, X, j, i)
    if isinstance(Y, SparseRoots):
        return _RADIUS * _between(X.arrays, Y.arrays, i, j, X.shape[1])
    return _RADIUS * _to_dense(X.arrays, Y.charted[0].reshape(len(Y.theta), -1), i, j)


@kernel
def _times(X: Any, matrix: Floats) -> Floats:
    values, columns, starts, stops = X
    out = np.zeros((len(starts), matrix.shape[1]))
    for row in range(len(out)):
        total = out[row]
        for at in range(np.uintp(starts[row]), np.uintp(stops[row])):
            value, line = values[at], matrix[columns[at]]
            for k in range(len(total)):
                total[k] += value * line[k]
    return out


@kernel
def _weighted_sum(X: Any, weights: Floats, width: int) -> Floats:
    (values, columns, starts, stops), total = X, np.zeros(width)
    for row in range(len(starts)):
        for at in range(np.uintp(starts[row]), np.uintp(stops[row])):
            total[columns[at]] += weights[row] * values[at]
    return total


@kernel
def _to_dense(X: Any, roots: Floats, i: Indices, j: Indices) -> Floats:
    angles = np.empty(len(i))
    for k in range(len(i)):
        angles[k] = _angle(X, i[k], roots[j[k]])
    return angles


@kernel
def _between(X: Any, Y: Any, i: Indices, j: Indices, width: int) -> Floats:
    """The row that stays the same from pair to pair is laid out densely."""
    angles, dense, held = np.empty(len(i)), np.zeros(width), -1
    if len(i) > 1 and i[0] == i[1]:
        X, Y, i, j = Y, X, j, i
    values, columns, starts, stops = Y
    for k in range(len(i)):
        if j[k] != held:
            for at in range(starts[held], stops[held]):
                dense[columns[at]] = 0.0
            held = j[k]
            for at in range(starts[held], stops[held]):
                dense[columns[at]] = values[at]
        angles[k] = _angle(X, i[k], dense)
    return angles


@subroutine
def _angle(X: Any, row: int, root: Floats) -> float:
    values, columns, starts, stops = X
    own = slice(starts[row], stops[row])
    square = 2 - 2 * _gathered_dot(values[own], columns[own], root)
    if square < _NEAR:
        square, start = 0.0, 0
        for at in range(starts[row], stops[row]):
            square += (
                _squared_norm(root[start : columns[at]]) + (values[at] - root[columns[at]]) ** 2
            )
            start = columns[at] + 1
        square += _squared_norm(root[start:])
    return 2 * math.asin(math.sqrt(square) / 2)


@reduction
def _gathered_dot(values: Floats, columns: Indices, dense: Floats) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k] * dense[columns[k]]
    return total


@reduction
def _squared_norm(values: Floats) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k] * values[k]
    return total
