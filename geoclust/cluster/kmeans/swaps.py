"""Local search: take a centre from where it is least missed, and split the cluster that gains most.

After Ismkhan (2018), "I-k-means−+". A cluster is split by a small k-means of its own, so that both
new centres start as means: a lone input point, set among means, would attract almost nothing.
"""

import itertools
from typing import NamedTuple

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, Tally, cluster_sums
from geoclust.cluster.kmeans.lloyd import iterations, lloyd
from geoclust.cluster.kmeans.state import Clustering
from geoclust.cluster.seeding import greedy_seeds
from geoclust.kernels import Floats, Indices
from geoclust.metric import Point, take
from geoclust.metric.distances.pairs import matrix

# The search ends after 2 (k − 1) failures in a row, but at most so many.
_PATIENCE = 16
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


class Losses:
    """What each cluster's points would pay to go to their next centre: at least, until measured."""

    def __init__(self, part: Assigned) -> None:
        self.part, self.measured = part, np.full(len(part.centres), part.bounds is None)
        if (bounds := part.bounds) is None:
            table = matrix(part.metric, part.X, part.centres)
        else:
            own = part.distances()[:, None]
            table = np.maximum(bounds.lower, bounds.gaps[part.labels] - own)
        self.values = self._paid(np.arange(len(part.X)), table)

    def measure(self, j: int) -> None:
        """Replace the bound for one cluster by its value."""
        part, rows = self.part, (self.part.labels == j).nonzero()[0]
        table = matrix(part.metric, take(part.X, rows), part.centres)
        self.values[j], self.measured[j] = self._paid(rows, table)[j], True

    def _paid(self, rows: Indices, table: Floats) -> Floats:
        labels, own = self.part.labels[rows], self.part.upper[rows]
        table[np.arange(len(rows)), labels] = np.inf
        extra = np.maximum(table.min(axis=1) ** 2 - own**2, 0)
        return cluster_sums(labels, self.part.weights[rows] * extra, len(self.measured))


def swap_centres(
    state: Clustering, rng: np.random.Generator, max_iter: int, tol: float
) -> Clustering:
    """Try the most promising swaps, each followed by Lloyd's iteration, while they help."""
    k = len(state.centres)
    splits: dict[int, Split] = {}
    failed, losses = np.zeros((k, k)), Losses(state.in_memory)
    while failed.sum() < min(2 * (k - 1), _PATIENCE):
        # No split saves more than its cluster's whole cost, so clear clusters end the search here.
        if _RELIEF * losses.values.min() >= state.costs.max():
            break
        splits = {j: splits.get(j) or _split(state, j, rng, tol) for j in range(k)}
        split, removed = _most_promising(splits, losses, failed)
        changes = dict(zip((split, removed), splits[split].centres, strict=True))
        trial = _settle(state.moved(changes), state.inertia, max_iter, tol)
        failed[split, removed] += 1
        del splits[split]  # If it fails, the fault may be that of its random start.
        if trial.inertia < state.inertia * (1 - _PROGRESS):
            failed[:] = 0
        if trial.inertia < state.inertia:
            traffic = Tally(*trial.in_memory.tally(state.in_memory.labels)).traffic
            splits = {j: splits[j] for j in splits if traffic[j] <= _TURNOVER * state.tally.mass[j]}
            state, losses = trial, Losses(trial.in_memory)
    return state


def _split(state: Clustering, j: int, rng: np.random.Generator, tol: float) -> Split:
    if state.costs[j] == 0:
        return Split(0.0, [state.centres[j]] * 2)
    part = state.in_memory.cluster(j)
    halves = Clustering.start(state.metric, part, part.as_centres(greedy_seeds(part, 2, rng)))
    halves = lloyd(halves, _SPLIT_ITERATIONS, tol)
    return Split(max(state.costs[j] - halves.inertia, 0.0), halves.centres)


def _most_promising(splits: dict[int, Split], losses: Losses, failed: Floats) -> tuple[int, int]:
    """Return the clusters to split and to remove. Each failure counts against both."""
    doubt = failed + failed.sum(axis=0) / 4 + failed.sum(axis=1, keepdims=True) / 2
    gains = np.array([[split.gain] for split in splits.values()]) * 0.5**doubt
    while True:
        with np.errstate(divide="ignore", invalid="ignore"):
            promise = np.nan_to_num(gains / losses.values)
        np.fill_diagonal(promise, -1.0)
        split, removed = divmod(int(promise.argmax()), len(gains))
        if losses.measured[removed]:
            return split, removed
        losses.measure(removed)


def _settle(trial: Clustering, target: float, max_iter: int, tol: float) -> Clustering:
    trial.n_iter = 0
    for following in itertools.islice(iterations(trial, tol), max_iter):
        gain, trial = trial.inertia - following.inertia, following
        if trial.inertia - _HOPE * gain > target:
            break
    return trial
