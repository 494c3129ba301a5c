"""Local search: take a centre from where it is least missed, and split the cluster that gains most.

After Ismkhan (2018), "I-k-means−+". A cluster is split by a small k-means of its own, so that both
new centres start as means: a lone input point, set among means, would attract almost nothing.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, cluster_sums
from geoclust.cluster.kmeans.runs import Run, Runner
from geoclust.cluster.seeding import greedy_seeds
from geoclust.kernels import Floats, Indices
from geoclust.metric import Point, take
from geoclust.metric.distances.tables import matrix

# The search ends after 2 (k − 1) failures in a row, but at most so many.
_PATIENCE = 16
# A swap is progress if it gains this share of the inertia.
_PROGRESS = 1e-4
# So many trials run at once at most, since all after one that succeeds are in vain.
_AHEAD = 8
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

    def outweigh(self, costs: Floats) -> bool:
        """Whether no swap can help, since no split saves more than its cluster's whole cost."""
        return bool(_RELIEF * self.values.min() >= costs.max())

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


class Trial(NamedTuple):
    """Which cluster was split, which centre was removed for it, and how that ended."""

    swap: tuple[int, int]
    outcome: Run


def swap_centres(state: Run, runner: Runner, rng: np.random.Generator) -> Run:
    """Try the most promising swaps, each followed by Lloyd's iteration, while they help."""
    k = len(state.centres)
    splits: dict[int, Split] = {}
    failed = np.zeros((k, k))
    while True:
        losses, lots = Losses(state.in_memory), np.random.default_rng(rng.integers(2**63))
        if losses.outweigh(state.costs):
            return state
        missing = [j for j in range(k) if j not in splits]
        tasks = [functools.partial(_split, state, j, runner, lots.integers(2**63)) for j in missing]
        splits |= zip(missing, runner.each(tasks, len(tasks) or 1), strict=True)
        plan = _plan(state, runner, [splits[j] for j in range(k)], losses, failed.copy(), lots)
        trials = runner.each(plan, _AHEAD, functools.partial(_beats, state))
        if not (trials and _beats(state, trials[-1])):
            return state
        for swap, _ in trials:
            failed[swap] += 1
            splits.pop(swap[0], None)
        better = trials[-1].outcome
        if better.inertia < state.inertia * (1 - _PROGRESS):
            failed[:] = 0
        mass, _, traffic = better.in_memory.tally(state.in_memory.labels)
        splits = {j: splits[j] for j in splits if traffic[j] <= _TURNOVER * mass[j]}
        state = better


def are_clear(state: Run, factor: float) -> bool:
    """Return whether no swap could help, even if the clusters cost so many times as much."""
    return len(state.centres) == 1 or Losses(state.in_memory).outweigh(factor * state.costs)


def _beats(state: Run, trial: Trial) -> bool:
    return trial.outcome.inertia < state.inertia


def _plan(
    state: Run,
    runner: Runner,
    splits: list[Split],
    losses: Losses,
    failed: Floats,
    lots: np.random.Generator,
) -> Iterator[Callable[[], Trial]]:
    """Yield the trials that are due one after the other, if each fails."""

    def attempt(swap: tuple[int, int], seed: Any) -> Trial:
        halves = splits[swap[0]] if seed is None else _split(state, swap[0], runner, seed)
        return Trial(swap, runner.trial(state, dict(zip(swap, halves.centres, strict=True))))

    gains, tried = np.array([split.gain for split in splits]), set()
    while failed.sum() < min(2 * (len(splits) - 1), _PATIENCE):
        swap = _most_promising(gains, losses, failed)
        # A split that has failed is found anew, as the fault may be that of its random start.
        yield functools.partial(attempt, swap, lots.integers(2**63) if swap[0] in tried else None)
        failed[swap] += 1
        tried.add(swap[0])


def _split(state: Run, j: int, runner: Runner, seed: Any) -> Split:
    if state.costs[j] == 0:
        return Split(0.0, [state.centres[j]] * 2)
    part = state.in_memory.cluster(j)
    seeds = greedy_seeds(part, 2, np.random.default_rng(seed))
    halves = runner.run(part, part.as_centres(seeds), _SPLIT_ITERATIONS)
    return Split(max(state.costs[j] - halves.inertia, 0.0), list(halves.centres))


def _most_promising(gains: Floats, losses: Losses, failed: Floats) -> tuple[int, int]:
    """Return the clusters to split and to remove. Each failure counts against both."""
    doubt = failed + failed.sum(axis=0) / 4 + failed.sum(axis=1, keepdims=True) / 2
    hopes = gains[:, None] * 0.5**doubt
    while True:
        promise = hopes / (losses.values + 1e-100 * gains.max() + 1e-300)
        np.fill_diagonal(promise, -1.0)
        split, removed = divmod(int(promise.argmax()), len(gains))
        if losses.measured[removed]:
            return split, removed
        losses.measure(removed)
