"""Barycenters on a line for p = 2, whose quantile function is the mean of the inputs'."""

import numpy as np

from geoclust.kernels import Floats
from geoclust_plugins.wasserstein.measures import Measures, one_measure

# Levels of the cumulative mass that are closer than this differ by rounding alone.
_SAME_LEVEL = 1e-13
_LLOYD_STEPS = 100


def quantile_barycenter(X: Measures, shares: Floats) -> Measures:
    """Return the exact barycenter: it steps wherever the quantile function of an input does."""
    positions, masses = X.values[X.rows()].T
    owners, lasts = np.repeat(np.arange(len(X)), X.sizes), np.cumsum(X.sizes) - 1
    # Taking 1 away after each measure keeps the running sum small, and so its rounding.
    masses[lasts] -= 1
    levels = np.cumsum(masses)
    levels -= np.append(0, levels[lasts[:-1]])[owners]
    # At each step, one measure moves on from this atom to its next.
    steps = np.delete(np.arange(len(levels)), lasts)
    steps = steps[levels[steps].argsort(kind="stable")]
    jumps = shares[owners[steps]] * (positions[steps + 1] - positions[steps])
    # Adding up outwards from near zero keeps huge positions out of the small ones' digits.
    firsts = lasts + 1 - X.sizes
    middle = np.abs(np.cumsum(np.append(shares @ positions[firsts], jumps))).argmin()
    there = positions[firsts + np.bincount(owners[steps[:middle]], minlength=len(X))]
    offsets = np.r_[-jumps[:middle][::-1].cumsum()[::-1], 0, jumps[middle:].cumsum()]
    quantiles = there[0] + shares @ (there - there[0]) + offsets
    widths = np.diff(levels[steps], prepend=0, append=1)
    kept = widths > _SAME_LEVEL
    return one_measure(quantiles[kept, None], widths[kept])


def quantised(measure: Measures, size: int) -> Measures:
    """Return a measure of at most ``size`` atoms close to a batch of one, by Lloyd's iteration."""
    positions, masses = measure.values.T
    if len(positions) <= size:
        return measure
    # At the optimum, atoms have the density f^(1/3) (Panter and Dite 1951).
    claims = np.cumsum(np.cbrt(masses[1:] + masses[:-1]) * np.cbrt(np.diff(positions)) ** 2)
    firsts = np.append(0, claims.searchsorted(claims[-1] * np.arange(1, size) / size) + 1)
    # Where one wide gap draws several cuts, the others move on to the gaps beside it.
    ranks = np.arange(size)
    firsts = np.minimum(np.maximum.accumulate(firsts - ranks), len(positions) - size) + ranks
    moments = masses * positions
    for _ in range(_LLOYD_STEPS):
        cells = np.add.reduceat(masses, firsts)
        centres = np.add.reduceat(moments, firsts) / cells
        borders = positions[:-1].searchsorted((centres[1:] + centres[:-1]) / 2)
        before, firsts = firsts, np.union1d(0, borders)
        if np.array_equal(before, firsts):
            break
    return one_measure(centres[:, None], cells)
