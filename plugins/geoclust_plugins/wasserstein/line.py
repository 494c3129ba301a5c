"""Barycenters on a line for p = 2, whose quantile function is the mean of the inputs'."""

import numpy as np

from geoclust.kernels import Floats, Indices, kernel
from geoclust_plugins.wasserstein.measures import Measures, one_measure

# Levels of the cumulative mass that are closer than this differ by rounding alone.
_SAME_LEVEL = 1e-13
_LLOYD_STEPS = 100


def quantile_barycenter(X: Measures, shares: Floats) -> Measures:
    """Return the exact barycenter: it steps wherever the quantile function of an input does."""
    levels, jumps, owners = _steps(X.values, X.starts, X.stops, shares)
    order = levels.argsort()
    atoms = _quantiles(X.values, X.starts, shares, levels[order], jumps[order], owners, order)
    return one_measure(atoms[:, :1], atoms[:, 1])


@kernel
def _steps(
    atoms: Floats, starts: Indices, stops: Indices, shares: Floats
) -> tuple[Floats, Floats, Indices]:
    """Return the level at which a measure moves on to each next atom, its jump, and the measure."""
    count, at = (stops - starts - 1).sum(), 0
    levels, jumps, owners = np.empty(count), np.empty(count), np.empty(count, np.intp)
    for k in range(len(starts)):
        level = 0.0
        for row in range(starts[k], stops[k] - 1):
            level += atoms[row, 1]
            levels[at], owners[at] = level, k
            jumps[at], at = shares[k] * (atoms[row + 1, 0] - atoms[row, 0]), at + 1
    return levels, jumps, owners


@kernel
def _quantiles(
    atoms: Floats,
    starts: Indices,
    shares: Floats,
    levels: Floats,
    jumps: Floats,
    owners: Indices,
    order: Indices,
) -> Floats:
    """Return the atoms between the sorted steps.

    Adding up outwards from near zero keeps huge positions out of the small ones' digits.
    """
    rows, middle, position = starts.copy(), 0, 0.0
    for k in range(len(rows)):
        position += shares[k] * atoms[rows[k], 0]
    while middle < len(jumps) and position + jumps[middle] / 2 < 0:
        rows[owners[order[middle]]] += 1
        position, middle = position + jumps[middle], middle + 1
    result, offset = np.empty((len(jumps) + 1, 2)), 0.0
    for k in range(len(rows)):
        offset += shares[k] * (atoms[rows[k], 0] - atoms[rows[0], 0])
    result[middle, 0] = 0.0
    for step in range(middle - 1, -1, -1):
        result[step, 0] = result[step + 1, 0] - jumps[step]
    for step in range(middle, len(jumps)):
        result[step + 1, 0] = result[step, 0] + jumps[step]
    anchor, count, below = atoms[rows[0], 0] + offset, 0, 0.0
    for step in range(len(result)):
        level = levels[step] if step < len(levels) else 1.0
        result[count, 0], result[count, 1] = anchor + result[step, 0], level - below
        count, below = count + (level - below > _SAME_LEVEL), level
    return result[:count]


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
