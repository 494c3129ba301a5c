"""Shrinkage: each group is fitted together with some observations' worth of all the data."""

import numpy as np

from geoclust.kernels import Floats
from geoclust.symbolic.domains import Space
from geoclust.symbolic.fitting.samples import Samples, bounds_of

# While the groups times the distinct observations exceed this, a pool of one variable is condensed.
_WORK = 1 << 22
_RUNS, _EXTREMES = 1024, 256


def pooled(space: Space, samples: Samples, shrinkage: float) -> Samples:
    """Return all observations as one group of the weight ``shrinkage``."""
    flags = np.zeros(len(samples.X)) if samples.censored is None else samples.censored
    rows, places = np.unique(np.column_stack((flags, samples.X)), axis=0, return_inverse=True)
    table: Floats = np.column_stack((rows, np.bincount(places.ravel(), samples.weights))).astype(
        float
    )
    many = len(table) * len(samples.sizes) > _WORK
    if many and table.shape[1] == 3 and space[0].domain.shape != "integers":
        table = np.vstack([_condensed(table[table[:, 0] == flag]) for flag in (0, 1)])
    censored = None if samples.censored is None else table[:, 0] == 1
    weights = table[:, -1] * (shrinkage / table[:, -1].sum())
    return Samples(table[:, 1:-1], bounds_of([len(table)]), censored, weights)


def with_pool(samples: Samples, pool: Samples) -> Samples:
    """Return each group followed by the pool."""
    own, extra, count = len(samples.X), len(pool.X), len(samples.sizes)
    assert pool.weights is not None
    weights = np.append(np.ones(own) if samples.weights is None else samples.weights, pool.weights)
    flags = None
    if samples.censored is not None and pool.censored is not None:
        flags = np.append(samples.censored, pool.censored)
    both = Samples(np.vstack((samples.X, pool.X)), pool.bounds, flags, weights)
    rows = np.insert(
        np.arange(own), samples.bounds[1:].repeat(extra), np.tile(own + np.arange(extra), count)
    )
    return both.regrouped(rows, bounds_of(samples.sizes + extra))


def _condensed(table: Floats) -> Floats:
    """Replace each run of sorted values by the two that share its first three moments (Gauss)."""
    if len(table) <= 4 * (_RUNS + _EXTREMES):
        return table
    flags, x, w = table[_EXTREMES:-_EXTREMES].T
    # Runs are short in the tails, where the values lie far apart.
    starts = np.unique(
        (len(x) * np.sin(np.linspace(0, np.pi / 2, _RUNS + 1)[:-1]) ** 2).astype(int)
    )
    sizes, mass = np.diff(starts, append=len(x)), np.add.reduceat(w, starts)
    mean = np.add.reduceat(w * x, starts) / mass
    offsets = x - mean.repeat(sizes)
    deviation = np.sqrt(np.add.reduceat(w * offsets**2, starts) / mass) + 1e-300
    skew = np.add.reduceat(w * (offsets / deviation.repeat(sizes)) ** 3, starts) / mass
    z = skew / 2 + np.array([[-1], [1]]) * np.sqrt(1 + skew**2 / 4)
    nodes = np.broadcast_arrays(flags[0], mean + deviation * z, mass / (1 + z**2))
    return np.vstack((table[:_EXTREMES], np.reshape(nodes, (3, -1)).T, table[-_EXTREMES:]))
