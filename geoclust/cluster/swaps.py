"""Local search: take a centre from where it is least missed, and split the cluster that gains most.

After Ismkhan (2018), "I-k-means−+". A cluster is split by a small k-means of its own, so that both
new centres start as means: a lone input point, set among means, would attract almost nothing.
"""

import itertools
from typing import NamedTuple

import numpy as np

from geoclust.cluster.clustering import Clustering
from geoclust.cluster.lloyd import iterations, lloyd
from geoclust.cluster.seeding import greedy_seeds
from geoclust.kernels import Floats
from geoclust.metric import Point

# The search ends after k failures in a row, but at most so many.
_PATIENCE = 12
# A swap is progress if it gains this share of the inertia.
_PROGRESS = 1e-4
# A trial is given up if so many iterations like its last would not make it the best.
_HOPE = 4
# Once the neighbours have moved, a removal costs about half of what its points pay at first.
_RELIEF = 0.5
_SPLIT_ITERATIONS = 3
# A split is found anew when this share of its cluster has come or left.
_TURNOVER = 0.2


class Split(NamedTuple):
    """Two centres for one cluster, and what they save."""

    gain: float
    centres: list[Point]


def swap_centres(
    state: Clustering, rng: np.random.Generator, max_iter: int, tol: float
) -> Clustering:
    """Try the most promising swaps, each followed by Lloyd's iteration, while they help."""
    k = len(state.centres)
    splits: dict[int, Split] = {}
    failed = np.zeros((k, k))
    while failed.sum() < min(k, _PATIENCE):
        losses = state.in_memory.removal_costs()
        # No split saves more than its cluster's whole cost, so clear clusters end the search here.
        if _RELIEF * losses.min() >= state.costs.max():
            break
        splits = {j: splits.get(j) or _split(state, j, rng, tol) for j in range(k)}
        split, removed = _most_promising(splits, losses, failed)
        changes = dict(zip((split, removed), splits[split].centres, strict=True))
        trial = _settle(state.moved(changes), state.inertia, max_iter, tol)
        failed[split, removed] += 1
        if trial.inertia < state.inertia * (1 - _PROGRESS):
            failed[:] = 0
        if trial.inertia < state.inertia:
            traffic = trial.in_memory.tally(state.in_memory.labels)[2]
            splits = {j: splits[j] for j in splits if traffic[j] <= _TURNOVER * state.tally.mass[j]}
            state = trial
    return state


def _split(state: Clustering, j: int, rng: np.random.Generator, tol: float) -> Split:
    if state.costs[j] == 0:
        return Split(0.0, [state.centres[j]] * 2)
    part = state.in_memory.cluster(j)
    halves = Clustering.start(state.metric, part, part.points(greedy_seeds(part, 2, rng)))
    halves = lloyd(halves, _SPLIT_ITERATIONS, tol)
    return Split(max(state.costs[j] - halves.inertia, 0.0), halves.centres)


def _most_promising(splits: dict[int, Split], losses: Floats, failed: Floats) -> tuple[int, int]:
    """Return the clusters to split and to remove. Each failure counts against both."""
    gains = np.array([split.gain for split in splits.values()])
    doubt = 2 * failed + (failed.sum(axis=0) + failed.sum(axis=1)[:, None]) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        promise = np.nan_to_num(gains[:, None] / losses) * 0.5**doubt
    np.fill_diagonal(promise, -1.0)
    return divmod(int(promise.argmax()), len(losses))


def _settle(trial: Clustering, target: float, max_iter: int, tol: float) -> Clustering:
    trial.n_iter = 0
    for following in itertools.islice(iterations(trial, tol), max_iter):
        gain, trial = trial.inertia - following.inertia, following
        if trial.inertia - _HOPE * gain > target:
            break
    return trial
