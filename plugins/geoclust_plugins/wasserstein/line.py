"""Barycenters on a line for p = 2, where the quantile function of the mean is the mean of theirs."""

import numpy as np

from geoclust.kernels import Floats
from geoclust_plugins.wasserstein.measures import Measures, one_measure

# Levels of the cumulative mass that are closer than this differ by rounding alone.
_SAME_LEVEL = 1e-13
_LLOYD_STEPS = 100


def quantile_barycenter(X: Measures, shares: Floats) -> Measures:
    """Return the exact barycenter: it steps wherever the quantile function of an input does."""
    positions, masses = X.values[X.rows()].T
    stops = np.cumsum(X.sizes)
    # Taking 1 away after each measure keeps the running sum small, and so its rounding.
    masses[stops - 1] -= 1
    levels = np.cumsum(masses)
    levels -= np.repeat(np.append(0, levels[stops[:-1] - 1]), X.sizes)
    jumps = np.diff(positions, append=0) * np.repeat(shares, X.sizes)
    levels, jumps = np.delete(levels, stops - 1), np.delete(jumps, stops - 1)
    order = np.argsort(levels)
    firsts = positions[stops - X.sizes]
    quantiles = np.cumsum(np.append(firsts[0] + shares @ (firsts - firsts[0]), jumps[order]))
    widths = np.diff(levels[order], prepend=0, append=1)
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
