"""A few columns that stand for a large symmetric matrix, by adaptive cross approximation.

Bebendorf (2000), "Approximation of boundary element matrices". Each batch of columns first tests
the approximation so far, and its residual then supplies the next pivots.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from geoclust.kernels.arrays import Floats, Indices
from geoclust.kernels.compiler.jit import kernel

_BATCH = 8


class Skeleton(NamedTuple):
    """The rows of an (n, n) matrix are about mixtures of those of some pivots."""

    pivots: Indices
    basis: Floats
    """(pivots, n): each row is 1 at its own pivot, and 0 at all earlier ones."""
    columns: Floats
    """Those of the earlier pivots, by which the rest were found."""
    error: float
    """The greatest that those earlier pivots left in the last batch."""

    def weights(self, rank: int) -> Floats:
        """Return the (n, rank) mixtures of the first pivots' rows."""
        basis = self.basis[:rank]
        return np.asarray(solve_triangular(basis[:, self.pivots[:rank]], basis).T)


def skeletons(
    count: int, columns_at: Callable[[Indices], Floats], noise: float, random: int = 1
) -> Iterator[Skeleton]:
    """Yield ever better skeletons, until no more is left than the ``noise`` in the entries.

    Each batch has at least so many ``random`` columns.
    """
    rng, gained = np.random.default_rng(0), _BATCH
    basis, known, pivots = np.empty((0, count)), np.empty((count, 0)), np.empty(0, np.intp)
    while gained:
        fresh = pivots[known.shape[1] :]
        trials = rng.integers(count, size=max(_BATCH - len(fresh), random))
        found = columns_at(np.concatenate((fresh, trials)))
        known, residuals = np.hstack((known, found[:, : len(fresh)])), found.T.copy()
        if len(pivots):
            residuals -= solve_triangular(basis[:, pivots], found[pivots], "T").T @ basis
        error = float(abs(residuals).max())
        rows, places = np.empty((_BATCH, count)), np.empty(_BATCH, np.intp)
        gained = _eliminate(residuals, noise, rows, places)
        basis, pivots = np.vstack((basis, rows[:gained])), np.append(pivots, places[:gained])
        yield Skeleton(pivots, basis, known, error)


@kernel
def _eliminate(residuals: Floats, noise: float, rows: Floats, places: Indices) -> int:
    """Take steps of Gaussian elimination with complete pivoting, and count them."""
    for step in range(len(rows)):
        greatest, source = noise, -1
        for r in range(len(residuals)):
            for i in range(residuals.shape[1]):
                if abs(residuals[r, i]) > greatest:
                    greatest, source, places[step] = abs(residuals[r, i]), r, i
        if source < 0:
            return step
        for i in range(residuals.shape[1]):
            rows[step, i] = residuals[source, i] / residuals[source, places[step]]
        for r in range(len(residuals)):
            share = residuals[r, places[step]]
            for i in range(residuals.shape[1]):
                residuals[r, i] -= share * rows[step, i]
    return len(rows)
