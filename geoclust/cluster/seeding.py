"""Choose input points as first centres."""

import math
from collections.abc import Callable

import numpy as np

from geoclust.cluster.data.in_memory import Part
from geoclust.kernels import Floats, Indices
from geoclust.metric import Point, take
from geoclust.metric.distances.nearest import SLACK
from geoclust.metric.distances.pairs import floors, measure, paths_of
from geoclust.metric.distances.tables import matrix
from geoclust.metric.faults import finite_cost
from geoclust.metric.means.karcher import pack_centres

Seeding = Callable[[Part, int, np.random.Generator], Indices]


def random_seeds(part: Part, k: int, rng: np.random.Generator) -> Indices:
    """Return k different points, drawn by weight."""
    with np.errstate(divide="ignore"):
        order = np.argsort(rng.exponential(size=len(part.X)) / part.weights)
    return np.resize(order[: np.count_nonzero(part.weights)], k)


def greedy_seeds(part: Part, k: int, rng: np.random.Generator) -> Indices:
    """Return k points by greedy k-means++: each is the best of a few drawn by w·d²."""
    rows = np.arange(len(part.X))
    seeds = np.repeat(draw(part.weights, 1, rng), k)
    owners = np.zeros_like(rows)
    closest = measure(part.metric, part.X, part.X, rows, seeds[owners])
    for j in range(1, k):
        costs = part.weights * closest**2
        if not costs.any():
            break
        candidates = draw(costs, 2 + int(math.log(k)), rng)
        reach = _closest_with(part, candidates, seeds[:j], owners, closest)
        best = (reach**2 @ part.weights).argmin()
        owners[reach[best] < closest] = j
        seeds[j], closest = candidates[best], reach[best]
    return seeds


def nearest_rows(part: Part, centres: list[Point]) -> Indices:
    """Return the input point that is nearest to each centre."""
    batch = pack_centres(part.metric, centres, part.stacked)
    return np.asarray(matrix(part.metric, part.X, batch).argmin(axis=0))


def draw(odds: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Return indices drawn with replacement, in proportion to ``odds``."""
    cumulative = odds.cumsum()
    cumulative /= finite_cost(cumulative[-1])
    return cumulative.searchsorted(rng.random(count), side="right")


def _closest_with(
    part: Part, candidates: Indices, seeds: Indices, owners: Indices, closest: Floats
) -> Floats:
    """Return, for each candidate, the points' distances to the seeds once it is among them."""
    metric, X = part.metric, part.X
    if paths_of(type(metric)).by_blocks and "symmetry" in metric.axioms:
        return np.minimum(matrix(metric, take(X, candidates), X), closest)
    reach = np.tile(closest, (len(candidates), 1))
    hopeful = reach > 0
    if "triangle" in metric.axioms and "symmetry" in metric.axioms:
        c, s = np.divmod(np.arange(len(candidates) * len(seeds)), len(seeds))
        gaps = measure(metric, X, X, candidates[c], seeds[s]).reshape(len(candidates), -1)
        hopeful &= gaps[:, owners] * (1 - SLACK) <= 2 * closest
    c, i = hopeful.nonzero()
    if metric.has_lower_bound:
        kept = ~(floors(metric, X, X, i, candidates[c]) * (1 - SLACK) > closest[i])
        c, i = c[kept], i[kept]
    reach[c, i] = np.minimum(closest[i], measure(metric, X, X, i, candidates[c]))
    return reach
