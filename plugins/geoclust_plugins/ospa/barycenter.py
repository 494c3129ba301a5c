"""Searches for the barycenter among the many local minima of its cost."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from operator import attrgetter

import numpy as np

from geoclust_plugins.ospa.descent import Elements, Objective
from geoclust_plugins.ospa.matching import ORDER

# While searching, descents stop when the spread falls by less than this share.
_COARSE = 3e-4
# The search runs on at most this many sets, and its result descends on all of them.
_SEARCHED_SETS = 256
# It ends after this effort, less for large sets, or once so many trials in a row have come back.
_EFFORT, _COSTS, _RETURNS = 1400, 1 << 27, 15
_EFFORT_PER_START, _EDITED_STARTS = 50, 3
_SPLICES = 4
_ANNEALING_STEPS, _HEAT, _OVERSHOOT = 30, 0.2, 1.8
_spread = attrgetter("spread")


def search(objective: Objective) -> Elements:
    """Return the best centre that descents reach from input sets, and from changes to the best."""
    _, sample = objective.sample(_SEARCHED_SETS)
    if objective.large:
        start = _best_set(sample)
        if objective.rule[ORDER] < 2:
            # A point that starts on its partner would weigh too much ever to leave it.
            start = sample.quadratic().descend(start).centre
        return objective.descend(start).centre
    budget = min(_EFFORT, _COSTS // sample.costs_per_pass)
    starts = _starts(sample, budget // _EFFORT_PER_START + _EDITED_STARTS)
    best = min((sample.descend(start, _COARSE) for start in starts), key=_spread)
    returns = 0
    for change in cycle(_changes()):
        if sample.effort >= budget or returns == _RETURNS or best.spread == 0:
            break
        trial = sample.descend(change(sample, best.centre), _COARSE)
        returns = returns + 1 if abs(trial.spread / best.spread - 1) < _COARSE else 0
        best = min(best, trial, key=_spread)
    return objective.descend(best.centre).centre


def paper(objective: Objective) -> Elements:
    """Return the best result of Algorithm 2 of Baum et al., from every set at every size.

    A set is cut short to the size, or filled up from the sets after it.
    """
    pool, sizes = np.concatenate(_sets(objective)), objective.sizes
    largest = min(sizes.max(), objective.max_size)
    starts = (
        pool.take(first + np.arange(size), axis=0, mode="wrap")
        for size in range(0 if objective.resizable else largest, largest + 1)
        for first in sizes.cumsum() - sizes
    )
    return min((objective.descend(start, edits=False) for start in starts), key=_spread).centre


def _sets(objective: Objective) -> list[Elements]:
    return list(map(objective.points, range(len(objective.X))))


def _best_set(objective: Objective) -> Elements:
    """Return the best of a few input sets and the empty set."""
    starts = _sets(objective.sample(_EDITED_STARTS)[1])
    starts += [starts[0][:0]] * objective.resizable
    return min(map(objective.fit, starts), key=_spread).centre


def _starts(objective: Objective, count: int) -> Iterator[Elements]:
    """Yield the empty set, and the best few results of Algorithm 2 from ``count`` sets."""
    if objective.resizable:
        yield objective.points(0)[:0]
    _, sample = objective.sample(count)
    fits = (objective.descend(start, _COARSE, edits=False) for start in _sets(sample))
    yield from (fit.centre for fit in sorted(fits, key=_spread)[:_EDITED_STARTS])


def _changes() -> Iterator[Callable[[Objective, Elements], Elements]]:
    for growth in (0, 1, -1):
        yield from [_spliced] * _SPLICES
        yield partial(_annealed, growth=growth)


def _spliced(objective: Objective, centre: Elements) -> Elements:
    """Return the centre with its points around a random one replaced by those of a random set."""
    rng, donor = objective.rng, objective.random_set()
    both = np.concatenate((centre, donor))
    if not len(both):
        return both
    gaps = objective.gaps(both, int(rng.integers(len(both))))
    ours, theirs = gaps[: len(centre)], gaps[len(centre) :]
    radius = gaps[rng.integers(len(both))]
    given = np.count_nonzero(theirs <= radius)
    resized = objective.resizable and rng.random() < 0.5
    dropped = np.count_nonzero(ours <= radius) if resized else given
    outer, inner = ours.argsort(kind="stable")[dropped:], theirs.argsort(kind="stable")[:given]
    return np.concatenate((centre[outer], donor[inner]))


def _annealed(objective: Objective, centre: Elements, growth: int) -> Elements:
    """Return the centre, grown by −1, 0 or 1 points, after steps under ever less random weights.

    Under a loose cutoff the cost has many shallow minima, which this noise steps over.
    """
    rng = objective.rng
    if objective.resizable:
        more = rng.permutation(objective.random_set())[:1]
        centre = np.concatenate((rng.permutation(centre), more))[: max(len(centre) + growth, 0)]
    for heat in np.linspace(_HEAT, 0, _ANNEALING_STEPS, endpoint=False):
        luck = rng.gamma(1 / (len(objective.X) * heat**2), size=len(objective.X))
        centre = objective.averaged(objective.fit(centre, objective.weights * luck), _OVERSHOOT)
    return centre
