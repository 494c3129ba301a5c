"""Fréchet k-means."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from geoclust.cluster.clustering import Clustering
from geoclust.cluster.estimator import CentreEstimator, as_generator, check_count
from geoclust.cluster.lloyd import lloyd
from geoclust.cluster.part import Part
from geoclust.cluster.seeding import greedy_seeds, random_seeds
from geoclust.errors import GeoclustWarning
from geoclust.kernels import use_threads
from geoclust.metric import as_weights


class FrechetKMeans(CentreEstimator):
    """k-means under any metric."""

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        local_search: bool = True,
        max_iter: int = 300,
        tol: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.n_init = n_init
        self.local_search = local_search
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the points ``X``."""
        check_count("n_clusters", self.n_clusters)
        metric, rng = self._resolve(X), as_generator(self.random_state)
        X = metric.prepare(X)
        part = Part(metric, X, as_weights(sample_weight, len(X)))
        self._check_size(len(X))
        metric.review(X)
        with use_threads(self.n_jobs):
            if isinstance(self.init, str):
                seed = random_seeds if self.init == "random" else greedy_seeds
                count = self.n_init if isinstance(self.n_init, int) else 5
                starts = [[X[i] for i in seed(part, self.n_clusters, rng)] for _ in range(count)]
            else:
                starts = [list(metric.prepare(self.init))]
            runs = (
                lloyd(Clustering.start(metric, part, start), self.max_iter, 0, thorough=False)
                for start in starts
            )
            best = min(runs, key=lambda state: state.inertia)
            best = lloyd(best, self.max_iter - best.n_iter, 0, thorough=True)
        self._keep_centres(best.centres, X)
        self.labels_, self.inertia_, self.n_iter_ = best.data.labels, best.inertia, best.n_iter
        if not best.tally.mass.all():
            warnings.warn("There are fewer distinct points than clusters.", GeoclustWarning, 2)
        return self
