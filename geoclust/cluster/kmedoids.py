"""k-medoids."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from geoclust.cluster import arguments, precomputed
from geoclust.cluster.data.in_memory import Part, cluster_sums
from geoclust.cluster.estimator import CentreEstimator
from geoclust.cluster.pam import best_of, faster_pam
from geoclust.cluster.precomputed import Precomputed, is_precomputed, metric_and_points
from geoclust.cluster.progress import progress
from geoclust.cluster.seeding import Seeding, nearest_rows
from geoclust.errors import InputError
from geoclust.inputs.labelled import Seen
from geoclust.inputs.seeds import as_generator
from geoclust.kernels import Indices, use_threads
from geoclust.metric import Batch, Metric, as_weights, take
from geoclust.metric.faults import naming_pairs

# All distances between so many points take 200 MB.
_WHOLE = 5000
_SAMPLE = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class FrechetKMedoids(CentreEstimator):
    """Choose k input points that minimise Σ wᵢ d(xᵢ, nearest of them), by FasterPAM.

    Distances are not squared, so outliers weigh less than in `FrechetKMeans`. See Schubert and
    Rousseeuw (2021), "Fast and eager k-medoids clustering".

    :param n_clusters: The number of clusters, k.
    :param metric: A `Metric`, a name, a function of two points, or ``"precomputed"``, for which
        ``X[i, j]`` is the distance from point i to fitted point j.
    :param metric_params: The parameters of a metric given by name.
    :param init: ``"k-means++"``, ``"random"``, or k points (row numbers, if precomputed).
    :param n_init: The number of starts, of which the best is kept.
    :param sample_size: Of more points than this, each start searches a sample that holds the best
        medoids so far, and is judged on all. By default up to 5,000 points, or any precomputed
        matrix, are searched whole, and more in samples of max(1,000, 20 k).
    :param max_iter: The most passes over the points in one start.
    :param random_state: A seed or a generator.
    :param n_jobs: The number of threads; all cores by default. It does not change the result.
    :param verbose: Whether to show progress; by default, on long fits that someone watches.

    A fit sets ``medoid_indices_``, ``cluster_centers_``, ``labels_``, ``inertia_`` (the sum above),
    ``n_iter_`` and ``metric_``.
    """

    n_init: int = 5
    sample_size: int | None = None
    max_iter: int = 100
    _power = 1

    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the points ``X``."""
        arguments.check_counts(self, "n_clusters", "n_init", "max_iter")
        metric, batch = metric_and_points(self.metric, self.metric_params, X, seen := Seen())
        part = Part(metric, batch, as_weights(sample_weight, len(batch)), seen=seen)
        arguments.check_size(self.n_clusters, len(batch))
        metric.review(batch)
        with use_threads(self.n_jobs), progress("k-medoids", self.verbose), naming_pairs(batch):
            self.medoid_indices_, self.n_iter_ = self._search(part)
            self.labels_, distances = metric.nearest(batch, take(batch, self.medoid_indices_))
        self.inertia_ = float(part.weights @ distances)
        self._note_input(X, seen)
        self._keep(metric, part.points(self.medoid_indices_), batch)
        self.mean_kind_ = "medoid"
        if isinstance(metric, Precomputed):
            self.metric_, self.cluster_centers_ = "precomputed", None
        arguments.warn_of_empty(cluster_sums(self.labels_, part.weights, self.n_clusters))
        return self

    def _search(self, part: Part) -> tuple[Indices, int]:
        """Return the best medoids of all starts, and the passes that their search took."""
        rng, init = as_generator(self.random_state), self._seeding(part)
        size, k = self._sample_size(part), self.n_clusters
        if size < len(part.X):
            start = init(part, k, rng) if callable(init) else init
            return self._search_samples(part, start, size, rng)
        table = precomputed.from_centres(part.metric, part.X)
        indexed = Part(Precomputed(table.T), np.arange(len(table)), part.weights)
        starts = [init(indexed, k, rng) for _ in range(self.n_init)] if callable(init) else [init]
        return best_of(table, part.weights, starts, self.max_iter)

    def _search_samples(
        self, part: Part, best: Indices, size: int, rng: np.random.Generator
    ) -> tuple[Indices, int]:
        """Search samples drawn by cost, so that small and distant groups are not missed."""
        metric, X, weights = part.metric, part.X, part.weights
        distances, passes = metric.nearest(X, take(X, best))[1], 1
        for _ in range(self.n_init):
            if (least := weights @ distances) == 0:
                break
            odds = weights * (1 / weights.sum() + distances / least) / 2
            chances = np.minimum(odds * (size - len(best)), 1.0)
            chances[best] = 1.0
            rows = (rng.random(len(X)) < chances).nonzero()[0]
            table = precomputed.from_centres(metric, take(X, rows))
            shares = weights[rows] / chances[rows]
            _, found, taken = faster_pam(table, shares, rows.searchsorted(best), self.max_iter)
            offered = metric.nearest(X, take(X, rows[found]))[1]
            if weights @ offered < least:
                best, distances, passes = rows[found], offered, taken
        return best, passes

    def _sample_size(self, part: Part) -> int:
        if self.sample_size is None:
            whole = len(part.X) <= _WHOLE or isinstance(part.metric, Precomputed)
            return len(part.X) if whole else max(_SAMPLE, 20 * self.n_clusters)
        arguments.check_counts(self, "sample_size")
        if self.sample_size <= self.n_clusters < len(part.X):
            raise InputError(f"sample_size must exceed n_clusters, which is {self.n_clusters}.")
        return self.sample_size

    def _seeding(self, part: Part) -> Seeding | Indices:
        """Return the way to seed, or the input points that are nearest to the given ones."""
        rows_only = isinstance(part.metric, Precomputed)
        like = replace(part, seen={}) if rows_only else part
        init = arguments.as_init(self.init, like, self.n_clusters)
        if not isinstance(init, list):
            return init
        if not rows_only:
            return nearest_rows(part, init)
        rows = np.array(init)
        if rows.ndim != 1 or rows.min() < 0 or rows.max() >= len(part.X):
            raise InputError(f"With metric='precomputed', init lists rows below {len(part.X)}.")
        return rows

    def _with_centres(self, X: Any) -> tuple[Metric, Batch, Batch]:
        if not is_precomputed(getattr(self, "metric_", None)):
            return super()._with_centres(X)
        table = precomputed.as_table(X, dict(self._seen), len(self.labels_))
        return Precomputed(table), np.arange(len(table)), self.medoid_indices_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed(self.metric)
        return tags
