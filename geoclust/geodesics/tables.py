"""All squared distances between two batches, for less than a solve of each pair."""

import functools

import numpy as np

from geoclust.geodesics.interpolation import jobs
from geoclust.geodesics.manifold import Encoded, Manifold
from geoclust.kernels import Floats

# Closed forms are quicker than bounds on them while a point takes so many numbers of the centres,
# or the whole job so many.
_FEW_NUMBERS, _SMALL_JOB = 512, 1 << 20
# The squares of closed forms have lost this much, in the charts, if the points are very near.
_ROUNDING = 1e-16


def squares_table(manifold: Manifold, X: Encoded, Y: Encoded, accuracy: float) -> jobs.Table | None:
    """Return the table from interpolants or, given an ``accuracy``, from closed forms too."""
    if not manifold.solved:
        few = Y.theta.size <= _FEW_NUMBERS or len(X.theta) * Y.theta.size <= _SMALL_JOB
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
