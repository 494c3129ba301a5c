"""All squared distances between two batches, for less than a solve of each pair."""

import functools

import numpy as np

from geoclust.geodesics.interpolation import jobs
from geoclust.geodesics.manifold import Encoded, Manifold
from geoclust.geodesics.sparse import SparseRoots
from geoclust.kernels import Floats

# A table of closed forms is quicker than bounds for so few centres of so few numbers in all, for a
# small job, and where bounds would be too many to keep.
_FEW_CENTRES, _FEW_NUMBERS, _SMALL_JOB, _HUGE_JOB = 32, 512, 1 << 18, 1 << 24
# The squares of closed forms have lost this much, in the charts, if the points are very near.
_ROUNDING = 1e-16


def squares_table(
    manifold: Manifold, X: Encoded | SparseRoots, Y: Encoded | SparseRoots, accuracy: float
) -> jobs.Table | None:
    """Return the table from interpolants or, given an ``accuracy``, from closed forms too."""
    if isinstance(Y, SparseRoots):
        return None
    if isinstance(X, SparseRoots):
        return X.table(Y.charted[0][:, :, 0])
    if not manifold.solved:
        (k, width), count = Y.theta.shape, len(X.theta)
        few = k * width <= _FEW_NUMBERS and (k <= _FEW_CENTRES or count * k > _HUGE_JOB)
        few = few or count * k * width <= _SMALL_JOB
        if not (accuracy and few):
            return None
    if (terms := manifold.terms()) is None:
        return None
    tables = []
    for coordinates, solver, tensor in terms:
        x = coordinates(X)
        if not (
            table := jobs.table(
                solver, tensor, x, x if X is Y else coordinates(Y), manifold.tol, accuracy
            )
        ):
            return None
        tables.append(table)
    has_closed_forms = not all(factor.solved for factor in manifold.curves.factors)

    def squares(rows: slice, columns: slice) -> Floats:
        parts = [table.squares(rows, columns) for table in tables]
        if has_closed_forms:
            shape = rows.stop - rows.start, columns.stop - columns.start
            closed = manifold.closed_squares(X[rows], Y[columns], *_all_pairs(*shape))
            parts += [part.reshape(shape) for part in closed]
        return functools.reduce(np.add, parts)

    return jobs.Table(squares, sum(table.error for table in tables) + _ROUNDING)


@functools.lru_cache(maxsize=2)
def _all_pairs(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(rows).repeat(columns), np.tile(np.arange(columns), rows)
