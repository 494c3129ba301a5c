"""The state of k-means: centres here, and the assignment to them wherever the data are."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, Holder, Part, Sample, Tally
from geoclust.kernels import Floats
from geoclust.metric import Batch, Metric, Point
from geoclust.metric.distances.nearest import Mask
from geoclust.metric.faults import finite_cost
from geoclust.metric.means.choice import mean_of
from geoclust.metric.means.closed_form import Mean
from geoclust.metric.means.karcher import COST, pack_centres
from geoclust.metric.means.summed import add_up

# The most points of a cluster that are fetched from workers.
_MEMBERS = 2048


@dataclass(eq=False, repr=False)
class Clustering:
    """Centres, with every point assigned to its nearest."""

    metric: Metric
    data: Holder
    mean: Mean
    centres: list[Point]
    tally: Tally
    stale: Mask
    """The clusters whose centre is due a step towards their mean."""
    unfinished: Mask
    """The clusters whose centre is not known to be their converged mean."""
    summaries: dict[int, Floats]
    """Those known, of the present clusters at their present centres."""
    step_size: float = 1.0
    n_iter: int = 0
    guessed: bool = False
    """Whether the labels are still a model's, until `updates.finish` has found their means."""

    @classmethod
    def start(
        cls, metric: Metric, data: Holder, centres: list[Point], certain: bool = True
    ) -> Clustering:
        """Assign the data to the first centres; see `Part.assign`."""
        data = data.update(Part.assign, pack_centres(metric, centres, data.stacked), certain)
        everything = np.ones(len(centres), bool)
        tally = Tally(*total(data, Assigned.tally))
        at_hand = isinstance(data, Part) or tally.sizes.max() <= _MEMBERS
        mean = mean_of(metric, at_hand=at_hand)
        return cls(metric, data, mean, centres, tally, everything, everything, {})

    def moved(
        self, changes: Mapping[int, Point], offered: Holder | None = None, summarize: bool = False
    ) -> Clustering:
        """Replace some centres and assign anew, reusing distances if the centres were offered."""
        centres, batch, moved = self.replaced(changes)
        data = (offered or self.data).update(Assigned.move, batch, moved)
        reports = data.collect(Assigned.report, changes if summarize else {})
        tallies, found = zip(*reports, strict=True)
        tally = Tally(*functools.reduce(operator.add, tallies))
        changed = moved | (tally.traffic > 0)
        kept = {j: summary for j, summary in self.summaries.items() if not changed[j]}
        due = self.stale | changed, self.unfinished | changed
        known = tally, *due, kept | add_up(found)
        return Clustering(self.metric, data, self.mean, centres, *known, n_iter=self.n_iter)

    def replaced(self, changes: Mapping[int, Point]) -> tuple[list[Point], Batch, Mask]:
        """Return the centres after some changes, their batch, and which of them changed."""
        centres = [changes.get(j, centre) for j, centre in enumerate(self.centres)]
        changed = np.array([j in changes for j in range(len(centres))])
        return centres, pack_centres(self.metric, centres, self.data.stacked), changed

    def unmoved(self) -> Clustering:
        """Return the state after an iteration that found no better centre."""
        tally = self.tally._replace(traffic=np.zeros(len(self.centres)))
        return replace(self, tally=tally, stale=np.zeros_like(self.stale))

    def at_rest(self, tol: float) -> bool:
        """Whether at most the share ``tol`` of the weight just moved, and nothing else is due."""
        mass, _, traffic = self.tally
        # A point that moves counts in the traffic of two clusters.
        return traffic.sum() <= 2 * tol * mass.sum() and not (self.stale & (traffic == 0)).any()

    def occupied(self, among: Mask) -> list[int]:
        """Return those of the marked clusters that have points."""
        return (among & (self.tally.mass > 0)).nonzero()[0].tolist()

    @property
    def in_memory(self) -> Assigned:
        """The data, for callers that know them to be in this process."""
        assert isinstance(self.data, Assigned)
        return self.data

    def members(self, clusters: list[int]) -> dict[int, Part]:
        """Return each cluster's points: all of those in memory, a weighted sample from workers."""
        mass, sizes, _ = self.tally
        limit = np.inf if isinstance(self.data, Part) else _MEMBERS
        rates = {j: np.inf if sizes[j] <= limit else limit / mass[j] for j in clusters}
        found = self.data.collect(Assigned.members, rates)
        return {j: joined(self.metric, (part[j] for part in found)) for j in clusters}

    def summaries_at(self, centres: Mapping[int, Point]) -> dict[int, Floats]:
        """Return the summaries of some clusters at the given points."""
        return add_up(self.data.collect(Assigned.summaries, centres)) if centres else {}

    def summarized(self) -> dict[int, Floats]:
        """Return the summary of each cluster that has points, at its centre."""
        missing = [j for j, mass in enumerate(self.tally.mass) if mass and j not in self.summaries]
        self.summaries |= self.summaries_at({j: self.centres[j] for j in missing})
        return self.summaries

    @functools.cached_property
    def costs(self) -> Floats:
        """Each cluster's Σ w d². Summaries hold it, which saves measuring."""
        if not self.mean.summed:
            return total(self.data, Assigned.costs)
        found = self.summarized()
        return np.array([found[j][COST] if j in found else 0.0 for j in range(len(self.centres))])

    @functools.cached_property
    def inertia(self) -> float:
        """The cost of all clusters."""
        return finite_cost(self.costs.sum())


def total(data: Holder, function: Callable[..., Floats], *arguments: Any) -> Floats:
    """Return the sum of a function over all parts."""
    return functools.reduce(operator.add, data.collect(function, *arguments))


def joined(metric: Metric, samples: Iterable[Sample]) -> Part:
    """Return weighted samples as one part."""
    samples = list(samples)
    batches, weights = zip(*([s for s in samples if len(s[1])] or samples[:1]), strict=True)
    if len(batches) == 1:
        return Part(metric, batches[0], weights[0])
    if all(isinstance(batch, np.ndarray) for batch in batches):
        return Part(metric, np.concatenate(batches), np.concatenate(weights))
    points = [point for batch in batches for point in batch]
    return Part(metric, metric.prepare(points), np.concatenate(weights))
