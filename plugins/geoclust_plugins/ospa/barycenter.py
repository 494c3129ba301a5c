"""Searches for the barycenter among the many local minima of its cost."""

import math
from collections.abc import Iterator

import numpy as np

from geoclust.kernels import Floats
from geoclust_plugins.ospa.descent import Fit, Problem

FINE = 1e-13
_COARSE = 3e-4
# The search runs on at most this many sets, and its result descends on all of them.
_SEARCHED_SETS = 256
_PASSES = 500
_COSTS = 1 << 26
_STARTS = 4


def search(problem: Problem) -> Floats:
    """Return the best centre that descents from input sets and from splices with them reach."""
    _, sample = problem.sample(_SEARCHED_SETS)
    budget = min(_PASSES, _COSTS // sample.costs_per_pass)
    best = min((sample.descend(start, _COARSE) for start in _starts(sample)), key=_spread)
    while sample.passes < budget and best.spread > 0:
        best = min(best, sample.descend(_spliced(sample, best.centre), _COARSE), key=_spread)
    return problem.descend(best.centre, FINE).centre


def _starts(problem: Problem) -> Iterator[Floats]:
    if problem.rule[0] < math.inf:
        yield np.empty((0, problem.dimension))
    yield from problem.sample(_STARTS)[1].X


def _spliced(problem: Problem, centre: Floats) -> Floats:
    donor = problem.X[problem.weights.cumsum()[:-1].searchsorted(problem.rng.random())]
    both = np.concatenate((centre, donor))
    if not len(both):
        return both
    gaps = np.abs(both - both[problem.rng.integers(len(both))]).max(axis=1)
    if problem.rule[0] == math.inf or problem.rng.random() < 0.5:
        k = problem.rng.integers(min(len(centre), len(donor)) + 1)
        outer = gaps[: len(centre)].argsort()[k + 1 :]
        inner = gaps[len(centre) :].argsort()[: k + 1]
        return np.concatenate((centre[outer], donor[inner]))
    inside = gaps <= gaps[problem.rng.integers(len(both))]
    inside[: len(centre)] ^= True
    return both[inside]


def paper(problem: Problem) -> Floats:
    """Return the best result of Algorithm 2 of Baum et al., from every set at every size.

    A set is cut short to the size, or filled up from the sets after it.
    """
    pool = problem.X.values[problem.X.rows()]
    sizes = problem.sizes
    largest = min(sizes.max(), problem.max_size)
    starts = (
        pool.take(first + np.arange(size), axis=0, mode="wrap")
        for size in range(largest if problem.rule[0] == math.inf else 0, largest + 1)
        for first in sizes.cumsum() - sizes
    )
    return min((problem.descend(start, FINE, edits=False) for start in starts), key=_spread).centre


def _spread(fit: Fit) -> float:
    return fit.spread
