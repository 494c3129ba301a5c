"""A matrix of distances as a metric, so that estimators need no second way to measure."""

from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.inputs.labelled import Seen, arrange
from geoclust.kernels import Floats, Indices, kernel
from geoclust.metric import Batch, Metric, admit, as_stack, require, resolve_metric
from geoclust.metric.distances.tables import matrix
from geoclust.metric.kinds import Vectors

# The root of a rounding error in single precision.
_ROUNDING = 1e-3
_TILE = 128


class Precomputed(Metric):
    """Points are row and column numbers, and d(i, j) = ``table[i, j]``."""

    thread_safe = True

    def __init__(self, table: Floats) -> None:
        self.table = table

    def prepare(self, X: Any) -> Indices:
        return np.asarray(X, np.intp)

    def distances(self, X: Indices, Y: Indices, i: Indices, j: Indices) -> Floats:
        return self.table[X[i], Y[j]]

    def quick_pairs(self, X: Indices) -> int:
        return 1 << 16

    def fill_matrix(self, X: Indices, Y: Indices, out: Floats) -> None:
        out[:] = self.table[X[:, None], Y]


def is_precomputed(metric: Any) -> bool:
    """Return whether ``metric=`` says that the data are distances."""
    return isinstance(metric, str) and metric == "precomputed"


def as_table(X: Any, seen: Seen, columns: int | None = None) -> Floats:
    """Return a checked matrix of distances, which is square unless ``columns`` is given."""
    if columns is None and hasattr(X, "iloc") and {*X.index} == {*getattr(X, "columns", ())}:
        arrange(X.index, seen)  # The columns then follow the rows.
    table = as_stack(Vectors().unlabel(X, seen), 1)
    require(table >= 0, "has a distance below 0. Negative values in data are no distances")
    if table.shape[1] != (expected := len(table) if columns is None else columns):
        raise InputError(
            f"X has {table.shape[1]} features, but FrechetKMedoids is expecting {expected} "
            "features as input: with metric='precomputed', one column for each fitted point."
            if columns is not None
            else f"With metric='precomputed', X must be square, but its shape is {table.shape}."
        )
    if columns is None and np.count_nonzero(own := table.diagonal()):
        require(
            own <= _ROUNDING * table.max(),
            "is not at distance 0 from itself. If these are similarities, turn them into "
            "distances, as by 1 - X; otherwise put zeros on the diagonal",
        )
    return table


def metric_and_points(metric: Any, parameters: Any, X: Any, seen: Seen) -> tuple[Metric, Batch]:
    """Return the metric that is meant, "precomputed" included, and the prepared points."""
    if is_precomputed(metric):
        table = as_table(X, seen)
        seen["shape"] = (len(table),)
        return Precomputed(table), np.arange(len(table))
    resolved = resolve_metric(metric, parameters, X)
    return resolved, admit(resolved, X, seen, first=True)


def from_centres(metric: Metric, X: Batch) -> Floats:
    """Return the matrix whose row c holds every point's distance to ``X[c]``.

    A table of all points that is symmetric but for rounding is returned as it is, and not copied.
    """
    if isinstance(metric, Precomputed) and len(X) == len(metric.table):
        return metric.table if _is_symmetric(metric.table) else metric.table.T.copy()
    table = matrix(metric, X, X)
    return table if "symmetry" in metric.axioms else np.ascontiguousarray(table.T)


@kernel
def _is_symmetric(table: Floats) -> bool:
    """Compare the two triangles, in tiles that stay in the cache."""
    for top in range(0, len(table), _TILE):
        for left in range(0, top + 1, _TILE):
            tile, mirror = table[top : top + _TILE, left:], table[left : left + _TILE, top:]
            differences = 0
            for row in range(len(tile)):
                for column in range(len(mirror)):
                    ours = tile[row, column]
                    differences += abs(ours - mirror[column, row]) > 1e-12 * ours
            if differences:
                return False
    return True
