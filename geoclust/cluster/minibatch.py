"""Fréchet k-means from small batches, after Sculley (2010), "Web-scale k-means clustering"."""

import copy
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from geoclust.cluster import arguments
from geoclust.cluster.data.in_memory import Part, cluster_sums
from geoclust.cluster.estimator import CentreEstimator
from geoclust.cluster.kmeans.lloyd import converge, lloyd
from geoclust.cluster.kmeans.search import Search, sample_size
from geoclust.cluster.kmeans.state import Clustering, joined
from geoclust.cluster.kmeans.updates import repair
from geoclust.cluster.progress import progress, tick
from geoclust.cluster.seeding import Seeding
from geoclust.inputs.seeds import as_generator
from geoclust.kernels import Floats, Indices, use_threads
from geoclust.metric import Batch, Metric, Point, measure, take
from geoclust.metric.faults import naming_pairs
from geoclust.metric.means.choice import mean_of
from geoclust.metric.means.karcher import cost, pack_centres
from geoclust.metric.means.medoid import thinned

# The past points that stand for a cluster whose centre is a medoid.
_REMEMBERED = 256
_FIRST_ITERATIONS = 100
_QUIET_BATCHES = 2
# `fit` begins again for this share of the inertia, or if a centre rests on so few points.
_WORTHWHILE, _FEW_POINTS = 0.01, 10


@dataclass(eq=False, repr=False, kw_only=True)
class MiniBatchFrechetKMeans(CentreEstimator):
    """Approximate `FrechetKMeans` from batches, for data that are large or come as a stream.

    The first batch is clustered in full. Afterwards a centre that has gathered the weight W, and
    gets w more, moves the fraction w / (W + w) of the way to the new points' mean. `fit` begins
    again if labelling all points shows a rare, distant group that the batches missed.

    :param n_clusters: The number of clusters, k.
    :param metric: A `Metric`, a registered name, or a function of two points.
    :param metric_params: The parameters of a metric given by name.
    :param init: ``"k-means++"``, ``"random"``, or k points, which are not swapped.
    :param n_init: The number of starts on the first batch.
    :param local_search: Whether to try swapping centres on the first batch.
    :param batch_size: The points in each batch of `fit`.
    :param max_iter: The most passes that `fit` makes over the data.
    :param tol: `fit` stops when batches keep moving the centres by less than this: the mean
        squared shift, as a share of the mean squared distance.
    :param random_state: A seed or a generator.
    :param n_jobs: The number of threads; all cores by default. It does not change the result.
    :param verbose: Whether to show progress; by default, on long fits that someone watches.

    Besides what `FrechetKMeans` sets, ``cluster_weights_`` holds each centre's gathered weight and
    ``n_steps_`` the number of batches. ``labels_`` and ``inertia_`` are of the last data given.
    """

    n_init: int = 1
    local_search: bool = True
    batch_size: int = 1024
    max_iter: int = 10
    tol: float = 1e-4

    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster ``X`` afresh from random batches, and then label all of it."""
        part, tol = self._prepare(X, sample_weight, first=True), arguments.as_tolerance(self.tol)
        rng = as_generator(self.random_state)
        order = rng.permutation(part.weights.nonzero()[0])
        with use_threads(self.n_jobs), progress("k-means", self.verbose), naming_pairs(part.X):
            first = part.subset(order[: max(self.batch_size, sample_size(self.n_clusters))])
            self._begin(first, rng)
            seen = self._follow(first, part, order, tol)
            if len(first.X) == len(order):
                self._label(part)
            elif (sample := self._label_or_begin_again(part, rng)) is not None:
                seen += self._follow(sample, part, order, tol)
                self._label(part)
        self.n_iter_ = min(math.ceil(seen / len(order)), self.max_iter)
        arguments.warn_of_empty(cluster_sums(self.labels_, part.weights, self.n_clusters))
        return self

    def partial_fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Update the centres with one batch. The first needs k points, unless ``init`` has them."""
        first = not hasattr(self, "cluster_weights_")
        part = self._prepare(X, sample_weight, first=first)
        with use_threads(self.n_jobs), naming_pairs(part.X):
            if first:
                self._begin(part, as_generator(self.random_state))
            # A given centre may be waiting for points that come later in the stream.
            self._absorb(part, reseed=isinstance(self.init, str))
            self._label(part)
        self.n_iter_ = 1
        return self

    def _prepare(self, X: Any, weights: ArrayLike | None, *, first: bool) -> Part:
        arguments.check_counts(self, "n_clusters", "n_init", "batch_size", "max_iter")
        if not first:
            return arguments.as_part(self.metric_, X, weights, self._seen)
        metric = arguments.with_centres(self.metric, self.metric_params, X)
        part = arguments.as_part(metric, X, weights)
        self._note_input(X, part.seen or {})
        if isinstance(self.init, str):
            arguments.check_size(self.n_clusters, len(part.X))
        metric.review(part.X)
        return part

    def _begin(self, part: Part, rng: np.random.Generator) -> None:
        """Take the first centres from ``init``, or from clustering the first batch."""
        centres = arguments.as_start(self.init, part, self.n_clusters)
        if not isinstance(centres, list):
            centres = _settled(self._search(centres, part, rng).run(part, *part.extent())).centres
        self._start_from(centres, part)

    def _follow(self, first: Part, part: Part, order: Indices, tol: float) -> int:
        """Absorb the first batch, then others until they move nothing; count the points seen."""
        # A given centre may be waiting for a rare group.
        reseed = isinstance(self.init, str) or len(first.X) == len(order)
        self._absorb(first, reseed=reseed)
        seen, size, quiet = len(first.X), min(self.batch_size, len(order)), 0
        while seen < self.max_iter * len(order) and quiet < _QUIET_BATCHES:
            rows = order.take(np.arange(seen, seen := seen + size), mode="wrap")
            shift, inertia = self._absorb(part.subset(rows), reseed=reseed)
            quiet = quiet + 1 if shift <= tol * inertia else 0
            tick()
        return seen

    def _label_or_begin_again(self, part: Part, rng: np.random.Generator) -> Part | None:
        """Label all points. If that shows a group that the batches missed, return a new first one.

        A sample that is drawn by cost holds such a group, and a second one judges the new centres.
        """
        metric, mass = part.metric, part.extent()[1]
        search = self._search(list(self.cluster_centers_), part, rng)
        whole, best = search.on_samples(part, mass)
        self.labels_, self.inertia_ = whole.in_memory.labels, whole.in_memory.power_sum(2)
        if best is None:
            return None
        judges = search.draw_by_cost(whole, mass, self.inertia_)
        state = _settled(best.exactly(metric, alone=False))
        old, new = (Clustering.start(metric, judges, s.centres).inertia for s in (whole, state))
        usual = mass / np.count_nonzero(part.weights)
        barely_seen = self.cluster_weights_ < np.minimum(whole.tally.mass, _FEW_POINTS * usual)
        if new > old * (1 - _WORTHWHILE) and not barely_seen.any():
            return None
        self._start_from(state.centres, part)
        # A point of the sample stands for many or for few. A centre's gathered weight says how well
        # it is known, so each cluster counts as the points that were drawn from it.
        sample, (masses, sizes, _) = state.in_memory, state.tally
        scales = usual * sizes / np.where(masses > 0, masses, 1)
        return Part(metric, sample.X, sample.weights * scales[sample.labels])

    def _search(self, init: Seeding | list[Point], part: Part, rng: np.random.Generator) -> Search:
        swaps = self.local_search and isinstance(self.init, str)
        return Search(
            part.metric, self.n_clusters, init, self.n_init, swaps, _FIRST_ITERATIONS, rng
        )

    def _start_from(self, centres: list[Point], part: Part) -> None:
        self._keep(part.metric, centres, part.X)
        self.cluster_weights_, self.n_steps_ = np.zeros(self.n_clusters), 0
        self._remembered: dict[int, tuple[Batch, Floats]] = {}

    def _absorb(self, part: Part, *, reseed: bool) -> tuple[float, float]:
        """Move the centres by one batch; return the weighted squared shifts, and its cost."""
        metric, before = part.metric, list(self.cluster_centers_)
        state = Clustering.start(metric, part, before)
        if reseed:
            state = repair(state, self.cluster_weights_)
        mass = state.tally.mass
        if mean_of(metric).summed:
            sizes = mass / np.where(mass > 0, self.cluster_weights_ + mass, 1)
            summaries = state.summarized().items()
            changes = {j: metric.step(s, state.centres[j], float(sizes[j])) for j, s in summaries}
        else:
            clusters = state.members(state.occupied(mass > 0))
            changes = {j: self._merge(j, state.centres[j], new) for j, new in clusters.items()}
        centres, batch, _ = state.replaced(changes)
        every = np.arange(len(centres))
        shifts = measure(metric, pack_centres(metric, before, part.stacked), batch, every, every)
        self._keep(metric, centres, part.X)
        self.cluster_weights_ = self.cluster_weights_ + mass
        self.n_steps_ += 1
        return float(mass @ shifts**2), state.inertia

    def _merge(self, j: int, centre: Point, new: Part) -> Point:
        """Return a step to the mean of new points and of what stands for the cluster's past."""
        metric: Metric = self.metric_
        past = [self._remembered[j]] if j in self._remembered else []
        if not past and self.cluster_weights_[j] > 0:
            packed = pack_centres(metric, [centre], new.stacked)
            past = [(packed, self.cluster_weights_[j : j + 1])]
        both = joined(metric, [*past, (new.X, new.weights)])
        if metric.mean_kind == "medoid":
            # A medoid with all the past weight on itself could never move.
            rows, shares = thinned(both.weights, _REMEMBERED)
            self._remembered[j] = copy.deepcopy(take(both.X, rows)), shares
        proposal = metric.improve_mean(both.X, both.weights, copy.deepcopy(centre))
        return min(centre, proposal, key=lambda point: cost(metric, both.X, both.weights, point))

    def _label(self, part: Part) -> None:
        centres = pack_centres(part.metric, list(self.cluster_centers_), part.stacked)
        self.labels_, distances = part.metric.nearest(part.X, centres)
        self.inertia_ = float(part.weights @ distances**2)


def _settled(state: Clustering) -> Clustering:
    """Bring the first batch to rest. Summed steps alone would never leave a saddle."""
    if state.mean.summed and not state.metric.exact_mean:
        return converge(state, _FIRST_ITERATIONS, 0.01)[0]
    return lloyd(state, _FIRST_ITERATIONS, 0.01)
