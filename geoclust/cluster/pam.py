"""FasterPAM: swap medoids for other points while the total cost falls.

Schubert and Rousseeuw (2021), "Fast and eager k-medoids clustering". With each point's nearest and
second-nearest medoid known, one pass prices a candidate against all k medoids, and a swap that
helps is made at once.
"""

import numpy as np

from geoclust.cluster.progress import tick
from geoclust.kernels import Floats, Indices, heed_abandonment, kernel, reduction, subroutine
from geoclust.metric.distances.pairs import each

# The costs read in one call of the kernel, between which Ctrl-C is heard.
_CALL_PAIRS = 1 << 24
# A gain below this share of the total is rounding, and following it could cycle.
_ROUNDING = 1e-12
# Neighbours add to different copies of the sums, so that none waits for the last.
_COPIES = 4


def best_of(
    costs: Floats, weights: Floats, starts: list[Indices], max_iter: int
) -> tuple[Indices, int]:
    """Return the best medoids that `faster_pam` reaches from some starts, and its passes."""
    runs = each(
        lambda start: faster_pam(costs, weights, start, max_iter), starts, costs.size > 1 << 16
    )
    _, medoids, passes = min(runs, key=lambda run: run[0])
    return medoids, passes


def faster_pam(
    costs: Floats, weights: Floats, medoids: Indices, max_iter: int
) -> tuple[float, Indices, int]:
    """Return the total cost, the medoids and the number of passes.

    ``costs[c, i]`` is the cost of point i with the medoid c. Points without weight are no medoids.
    """
    count, medoids = len(weights), medoids.copy()
    ranks, best = np.zeros((2, count), np.intp), np.empty((3, count))
    changes, size = np.empty((_COPIES, len(medoids))), _CALL_PAIRS // count + 1
    tried = idle = 0
    while idle < count and tried < max_iter * count:
        stop = min(tried + size, max_iter * count)
        heed_abandonment()
        tried, idle = _swap(costs, weights, medoids, ranks, best, changes, tried, stop, idle)
        tick()
    return float(weights @ best[0]), medoids, -(-tried // count)


@kernel
def _swap(
    costs: Floats,
    weights: Floats,
    medoids: Indices,
    ranks: Indices,
    best: Floats,
    changes: Floats,
    tried: int,
    stop: int,
    idle: int,
) -> tuple[int, int]:
    """Try candidates in a circle until ``stop``, or until all have been ``idle``."""
    slot = -1
    total = _rank(costs, weights, medoids, ranks, best, slot)
    while tried < stop and idle < len(weights):
        candidate = tried % len(weights)
        tried, idle = tried + 1, idle + 1
        if weights[candidate] > 0:
            slot = _price(costs[candidate], weights, ranks[0], best, changes)
            if changes[0, slot] < -_ROUNDING * total:
                medoids[slot], idle = candidate, 0
                total = _rank(costs, weights, medoids, ranks, best, slot)
    return tried, idle


@subroutine
def _price(offer: Floats, weights: Floats, nearest: Indices, best: Floats, changes: Floats) -> int:
    """Find what putting a candidate in each medoid's place changes; return the best place."""
    shared, slot, extras = _split_changes(offer, weights, best[0], best[1], best[2]), 0, best[2]
    for copy in range(_COPIES):
        for m in range(changes.shape[1]):
            changes[copy, m] = 0.0
    for i in range(len(offer)):
        changes[np.uintp(i) % np.uintp(_COPIES), np.uintp(nearest[i])] += extras[i]
    for m in range(changes.shape[1]):
        for copy in range(1, _COPIES):
            changes[0, m] += changes[copy, m]
        changes[0, m] += shared
        if changes[0, m] < changes[0, slot]:
            slot = m
    return slot


@reduction
def _split_changes(
    offer: Floats, weights: Floats, first: Floats, second: Floats, extras: Floats
) -> float:
    """Return the gain in any place, and write what each point pays more if its medoid goes."""
    shared = 0.0
    for i in range(len(offer)):
        least = min(offer[i], first[i])
        shared += weights[i] * (least - first[i])
        extras[i] = weights[i] * (min(offer[i], second[i]) - least)
    return shared


@subroutine
def _rank(
    costs: Floats, weights: Floats, medoids: Indices, ranks: Indices, best: Floats, new: int
) -> float:
    """Renew each point's two nearest medoids after the one in slot ``new`` changed, or all."""
    total = 0.0
    for i in range(len(weights)):
        if new < 0 or new in (ranks[0, i], ranks[1, i]) or costs[medoids[new], i] < best[1, i]:
            best[0, i] = best[1, i] = np.inf
            for m in range(len(medoids)):
                cost = costs[medoids[m], i]
                if cost < best[0, i]:
                    ranks[1, i], best[1, i] = ranks[0, i], best[0, i]
                    ranks[0, i], best[0, i] = m, cost
                elif cost < best[1, i]:
                    ranks[1, i], best[1, i] = m, cost
        total += weights[i] * best[0, i]
    return total
