"""Points in one process's memory, and all that the k-means loop asks of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from geoclust.inputs.labelled import Seen
from geoclust.kernels import Floats, Indices, kernel
from geoclust.metric import Batch, Metric, Point, measure, take
from geoclust.metric.distances.estimates import Screening, screen
from geoclust.metric.distances.nearest import Bounds, Mask, by_bounds, rescreen
from geoclust.metric.distances.pairs import paths_of
from geoclust.metric.distances.tables import to_own_centres

Result = TypeVar("Result")
Sample = tuple[Batch, Floats]
"""Points and their weights, as they travel: without the metric."""

# Bounds take 9 bytes for each point and centre. Past both limits, none are kept between iterations.
_BOUNDED_CENTRES = 32
_BOUNDED_PAIRS = 1 << 24
# Roughly, for a small point with its bounds.
_BYTES_EACH = 256


class Holder(Protocol):
    """Holds the data as one or more parts. It never changes, so a step is undone by dropping it."""

    @property
    def stacked(self) -> bool:
        """Whether the prepared points are one array."""

    def update(self, function: Callable[..., Part], *arguments: Any) -> Holder:
        """Return the holder of ``function(part, *arguments)`` for each part."""

    def collect(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Return ``function(part, *arguments)`` for each part."""


class Tally(NamedTuple):
    """For each cluster, figures that add up over parts."""

    mass: Floats
    sizes: Floats
    """The number of points that have weight."""
    traffic: Floats
    """The weight that came or left in the last assignment."""


@dataclass(eq=False, repr=False)
class Part:
    """Prepared points with their weights and, once assigned, their nearest centres.

    A part is also the `Holder` of data that fit in memory.
    """

    metric: Metric
    X: Batch
    weights: Floats
    _: KW_ONLY
    first: int = 0
    """The index of the first point among all the data."""
    seen: Seen | None = None
    """The names and the shape that the points came with."""
    guesses: Indices | None = None
    """The centres that are likely to be nearest, which `assign` then measures first."""

    @property
    def stacked(self) -> bool:
        return isinstance(self.X, np.ndarray)

    def update(self, function: Callable[..., Part], *arguments: Any) -> Part:
        return function(self, *arguments)

    def collect(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [function(self, *arguments)]

    def __sizeof__(self) -> int:
        """Dask reads this to judge whether a part is worth moving to an idle worker."""
        return _BYTES_EACH * len(self.X)

    def extent(self) -> tuple[int, float]:
        """Return the number of points and their total weight."""
        return len(self.X), float(self.weights.sum())

    def points(self, rows: Indices) -> list[Point]:
        return [self.X[i] for i in rows.tolist()]

    def as_centres(self, rows: Indices) -> list[Point]:
        """Return the centres that stand for some of the points."""
        return [self.metric.as_centre(point) for point in self.points(rows)]

    def subset(self, rows: Indices) -> Part:
        """Return the part of some of the points."""
        return Part(self.metric, take(self.X, rows), self.weights[rows], seen=self.seen)

    def draw(self, chances: Floats, seed: int) -> Sample:
        """Keep each point with its chance, weighted so that sums over the sample are unbiased."""
        lots = np.random.default_rng([seed, self.first]).random(len(chances))
        rows = (lots < chances).nonzero()[0]
        return take(self.X, rows), self.weights[rows] / np.minimum(chances[rows], 1)

    def draw_by_weight(self, rate: float, seed: int) -> Sample:
        """Return a sample that has ``rate`` points for each unit of weight."""
        return self.draw(self.weights * rate, seed)

    def assign(self, centres: Batch, certain: bool = True) -> Assigned:
        """Return the points with their nearest centres or, unless ``certain``, with near ones."""
        metric, k = self.metric, len(centres)
        metric.check_comparable(self.X, centres)
        fits = k <= _BOUNDED_CENTRES or k * len(self.X) <= _BOUNDED_PAIRS
        bounds = screening = None
        if paths_of(type(metric)).one_pass:
            labels, upper = metric.nearest(self.X, centres)
        elif screening := screen(metric, self.X, centres, certain):
            labels, upper = screening[:2]
        elif fits and not certain and self.guesses is not None:
            bounds = Bounds.unknown(len(self.X), np.zeros((k, k)))
            labels, upper = bounds[:2]
            labels[:] = self.guesses
        elif fits:
            bounds = Bounds.measured(metric, self.X, centres, self.guesses)
            labels, upper = bounds[:2]
        else:
            labels, upper = by_bounds(metric, self.X, centres)
        found = labels, labels, upper, bounds, screening
        return Assigned(metric, self.X, self.weights, centres, *found, first=self.first)


@dataclass(eq=False, repr=False)
class Assigned(Part):
    """A part whose points know their nearest centres."""

    centres: Batch
    labels: Indices
    former: Indices
    """The labels before the centres last moved."""
    upper: Floats
    bounds: Bounds | None = None
    screening: Screening | None = None
    offers: tuple[Indices, Floats] | None = None
    """Points, and their distances to the centres that were last tried on their clusters."""

    def distances(self) -> Floats:
        """Return each point's distance to its centre, measuring those that were only bounded."""
        if self.screening is not None and self.upper is self.screening.distances:
            self.upper = to_own_centres(self.metric, self.X, self.centres, self.labels)
        if self.bounds is not None and len(rows := self.bounds.loose()):
            self.bounds.record(rows, self._measure(self.centres, rows))
        return self.upper

    def tally(self, former: Indices | None = None) -> Floats:
        """Return the rows of a `Tally`, with the traffic since the last or the given labels."""
        totals = np.zeros((3, len(self.centres)))
        _tally(self.labels, self.former if former is None else former, self.weights, totals)
        return totals

    def costs(self) -> Floats:
        """Return each cluster's Σ w d²."""
        return cluster_sums(self.labels, self.weights * self.distances() ** 2, len(self.centres))

    def rough_cost(self) -> float:
        """Return about Σ w d², from estimates where there are any."""
        return float(self.weights @ self._rough_distances() ** 2)

    def power_sum(self, power: int) -> float:
        """Return Σ w d^power."""
        return float(self.weights @ self.distances() ** power)

    def summaries(self, centres: Mapping[int, Point]) -> dict[int, Floats]:
        """Return the summaries of some clusters at the given points."""
        if not (centres and len(self.X)):
            return {}
        return self.metric.summarize_clusters(self.X, self.weights, self.labels, centres)

    def report(self, centres: Mapping[int, Point]) -> tuple[Floats, dict[int, Floats]]:
        """Return the tally and some summaries together, which saves a trip to the workers."""
        return self.tally(), self.summaries(centres)

    def cluster(self, j: int) -> Part:
        """Return the points of one cluster that have weight."""
        return self.subset(((self.labels == j) & (self.weights > 0)).nonzero()[0])

    def members(self, rates: Mapping[int, float]) -> dict[int, Sample]:
        """Return some clusters' points: all at an infinite rate, or else a sample by weight.

        The lots are the same each time, so that a cluster that stays keeps its sample.
        """
        found = {}
        for j, rate in rates.items():
            if rate == np.inf:
                cluster = self.cluster(j)
                found[j] = cluster.X, cluster.weights
            else:
                found[j] = self.draw((self.labels == j) * self.weights * rate, 0)
        return found

    def draw_by_cost(self, rates: Floats, cost_rate: float, seed: int) -> Sample:
        """Return a sample with ``rates[j]`` points for each unit of cluster j's weight, plus
        ``cost_rate`` for each unit of cost."""
        odds = rates[self.labels] + cost_rate * self._rough_distances() ** 2
        return self.draw(self.weights * odds, seed)

    def runners_up(self) -> tuple[Indices, Floats] | None:
        """Return each point's second centre and about how much farther it is, if that is known."""
        if self.screening is not None:
            return self.screening.rivals, self.screening.margins
        return None if self.bounds is None else self.bounds.runners_up()

    def farthest(self) -> tuple[float, Point]:
        """Return the greatest distance from a point to its centre, and that point."""
        if not self.weights.any():
            return 0.0, None
        distances = np.where(self.weights > 0, self.distances(), 0.0)
        return float(distances.max()), self.X[int(distances.argmax())]

    def offer(self, centres: Batch, tried: Mask, known: list[Floats]) -> Assigned:
        """Measure the points of the clusters marked ``tried`` against other centres.

        The distances of each such `cluster` may be ``known`` already.
        """
        if not known:
            rows = tried[self.labels].nonzero()[0]
            return replace(self, offers=(rows, self._measure(centres, rows)))
        rows = (tried[self.labels] & (self.weights > 0)).nonzero()[0]
        rows = rows[self.labels[rows].argsort(kind="stable")]
        return replace(self, offers=(rows, np.concatenate(known)))

    def offered_costs(self) -> Floats:
        """Return the costs of the centres that were offered."""
        assert self.offers is not None
        rows, distances = self.offers
        return cluster_sums(self.labels[rows], self.weights[rows] * distances**2, len(self.centres))

    def move(self, centres: Batch, moved: Mask) -> Assigned:
        """Return the assignment to ``centres``, of which only those marked ``moved`` are new."""
        if self.screening is not None and (
            kept := rescreen(self.metric, self.X, self.screening, self.centres, centres, moved)
        ):
            state = kept.labels, self.labels, kept.distances, None, kept
            return Assigned(self.metric, self.X, self.weights, centres, *state, first=self.first)
        if self.bounds is None:
            return replace(self.assign(centres), former=self.labels)
        bounds = self.bounds.loosened(self.metric, self.centres, centres, moved)
        if self.offers is not None:
            rows, distances = self.offers
            taken = moved[self.labels[rows]]
            bounds.record(rows[taken], distances[taken])
        bounds.resolve(self.metric, self.X, centres)
        found = bounds.labels, self.labels, bounds.upper, bounds
        return Assigned(self.metric, self.X, self.weights, centres, *found, first=self.first)

    def _rough_distances(self) -> Floats:
        return self.distances() if self.screening is None else self.screening.distances

    def _measure(self, centres: Batch, rows: Indices) -> Floats:
        if self.screening is not None:
            return to_own_centres(self.metric, take(self.X, rows), centres, self.labels[rows])
        return measure(self.metric, self.X, centres, rows, self.labels[rows])


def cluster_sums(labels: Indices, values: Floats, k: int) -> Floats:
    """Return the sum of the values of each of k labels."""
    return np.bincount(labels, values, k).astype(np.float64, copy=False)


@kernel
def _tally(labels: Indices, former: Indices, weights: Floats, totals: Floats) -> None:
    mass, sizes, traffic = totals[0], totals[1], totals[2]
    for i in range(len(labels)):
        mass[labels[i]] += weights[i]
        sizes[labels[i]] += weights[i] > 0
        if labels[i] != former[i]:
            traffic[labels[i]] += weights[i]
            traffic[former[i]] += weights[i]
