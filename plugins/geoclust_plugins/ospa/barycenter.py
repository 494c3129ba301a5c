"""Searches for the barycenter among the many local minima of its cost."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import cycle

import numpy as np

from geoclust.kernels import Floats
from geoclust_plugins.ospa.descent import Fit, Problem
from geoclust_plugins.ospa.pulls import shifted

# Descents stop when the spread falls by less than these shares: at the end, and while searching.
_FINE, _COARSE = 1e-13, 3e-4
_WARM_ROUNDS = 2
# The search runs on at most this many sets, and its result descends on all of them.
_SEARCHED_SETS = 256
_STARTS = 4
# It ends after this effort, less for large sets, or once so many trials in a row have come back.
_EFFORT, _COSTS, _RETURNS = 1300, 1 << 27, 15
_SPLICES = 4
_ANNEALING_STEPS, _HEAT, _OVERSHOOT = 30, 0.2, 1.8


def search(problem: Problem) -> Floats:
    """Return the best centre that descents reach from a few sets, and from changes to the best."""
    _, sample = problem.sample(_SEARCHED_SETS)
    budget = min(_EFFORT, _COSTS // sample.costs_per_pass)
    best = min((sample.descend(start, _COARSE) for start in _starts(sample)), key=_spread)
    changes = cycle(
        change
        for by in (0, 1, -1)
        for change in (*[_spliced] * _SPLICES, partial(_annealed, growth=by))
    )
    returns = 0
    while sample.effort < budget and returns < _RETURNS and best.spread > 0:
        trial = sample.descend(next(changes)(sample, best.centre), _COARSE)
        returns = returns + 1 if abs(trial.spread / best.spread - 1) < _COARSE else 0
        best = min(best, trial, key=_spread)
    return problem.descend(best.centre, _FINE).centre


def improved(problem: Problem, start: Floats, *, edits: bool) -> Floats:
    """Return the centre after a few steps from ``start``, which is all that k-means needs."""
    return problem.descend(start, _FINE, _WARM_ROUNDS, edits=edits).centre


def _starts(problem: Problem) -> Iterator[Floats]:
    if problem.rule[0] < math.inf:
        yield np.empty((0, problem.dimension))
    yield from problem.sample(_STARTS)[1].X


def _spliced(problem: Problem, centre: Floats) -> Floats:
    """Return the centre with its points in a random cube replaced by those of a random set."""
    rng, donor = problem.rng, problem.random_set()
    both = np.concatenate((centre, donor))
    if not len(both):
        return both
    gaps = np.abs(both - both[rng.integers(len(both))]).max(axis=1)
    ours, theirs = gaps[: len(centre)], gaps[len(centre) :]
    radius = gaps[rng.integers(len(both))]
    given = np.count_nonzero(theirs <= radius)
    same_size = problem.rule[0] == math.inf or rng.random() < 0.5
    dropped = given if same_size else np.count_nonzero(ours <= radius)
    return np.concatenate((centre[ours.argsort()[dropped:]], donor[theirs.argsort()[:given]]))


def _annealed(problem: Problem, centre: Floats, growth: int) -> Floats:
    """Return the centre, grown by −1, 0 or 1 points, after steps under ever less random weights.

    Under a loose cutoff the cost has many shallow minima, which this noise steps over.
    """
    rng = problem.rng
    if problem.rule[0] < math.inf:
        more = rng.permutation(problem.random_set())[:1]
        centre = np.concatenate((rng.permutation(centre), more))[: max(len(centre) + growth, 0)]
    for heat in np.linspace(_HEAT, 0, _ANNEALING_STEPS, endpoint=False):
        luck = rng.gamma(1 / (len(problem.X) * heat**2), size=len(problem.X))
        pulls = problem.fit(centre, problem.weights * luck).pulls
        centre = shifted(centre, pulls, problem.rule[1], _OVERSHOOT)
    return centre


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
    return min((problem.descend(start, _FINE, edits=False) for start in starts), key=_spread).centre


def _spread(fit: Fit) -> float:
    return fit.spread
