"""OSPA and the barycenter of Baum et al. as one would write them with SciPy."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def matched(a, b, cutoff):
    """Return the squared OSPA distance of order 2, and the pairs within the cutoff."""
    costs = np.minimum(cdist(a, b, "sqeuclidean"), cutoff**2)
    rows, columns = linear_sum_assignment(costs)
    paid = costs[rows, columns]
    square = (paid.sum() + cutoff**2 * abs(len(a) - len(b))) / max(len(a), len(b), 1)
    near = paid < cutoff**2
    return square, rows[near], columns[near]


def ospa(a, b, cutoff, p=2):
    """Return the OSPA distance between sets that are not both empty."""
    if p == 2:
        costs = np.minimum(cdist(a, b, "sqeuclidean"), cutoff**2)
    else:
        costs = np.minimum(cdist(a, b), cutoff) ** p
    total = costs[linear_sum_assignment(costs)].sum() + cutoff**p * abs(len(a) - len(b))
    return (total / max(len(a), len(b))) ** (1 / p)


def alternate(sets, cutoff, centre):
    """Return the cost and the centre that matching and averaging settle on."""
    before = np.inf
    while True:
        cost, sums, masses = 0.0, np.zeros_like(centre), np.zeros((len(centre), 1))
        for points in sets:
            square, ours, theirs = matched(centre, points, cutoff)
            larger = max(len(centre), len(points), 1)
            cost += square
            sums[ours] += points[theirs] / larger
            masses[ours] += 1 / larger
        if cost >= before * (1 - 1e-12):
            return cost, centre
        before, centre = cost, np.divide(sums, masses, out=centre.copy(), where=masses > 0)


def barycenter(sets, cutoff):
    """Return the best centre from each set, cut or continued by the next ones to each size."""
    starts = (
        np.concatenate(sets[i:] + sets[:i])[:size]
        for i in range(len(sets))
        for size in range(max(map(len, sets)) + 1)
    )
    return min((alternate(sets, cutoff, start) for start in starts), key=lambda found: found[0])[1]
