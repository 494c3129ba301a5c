"""Fréchet k-means."""

import warnings
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from geoclust.cluster import arguments
from geoclust.cluster.data.in_memory import Holder, Part
from geoclust.cluster.data.on_dask import Partitions, is_dask
from geoclust.cluster.estimator import CentreEstimator
from geoclust.cluster.kmeans.boundaries import hasten
from geoclust.cluster.kmeans.lloyd import converge
from geoclust.cluster.kmeans.search import Search
from geoclust.cluster.kmeans.state import Clustering, joined
from geoclust.cluster.progress import progress, stage
from geoclust.errors import GeoclustWarning, InputError
from geoclust.inputs.seeds import as_generator
from geoclust.kernels import use_threads
from geoclust.metric.faults import naming_pairs

_TOL = 1e-4
_REVIEWED = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class FrechetKMeans(CentreEstimator):
    """Find k centres that minimise the inertia Σ wᵢ d(xᵢ, nearest centre)², under any metric.

    Lloyd's iteration alternates between assigning points and moving each centre towards its
    cluster's Fréchet mean. ``X`` is any sequence of points, or a Dask array or bag of them.

    :param n_clusters: The number of clusters, k.
    :param metric: A `Metric`, a registered name, or a function of two points.
    :param metric_params: The parameters of a metric given by name.
    :param init: ``"k-means++"`` (the greedy kind), ``"random"``, or a sequence of k points.
    :param n_init: The number of starts; ``"auto"`` is 3 with local search, or 8 where they are
        cheap, and 10 without. Given points are one start.
    :param local_search: Whether to try swapping centres after the best start. Without it, this is
        Algorithm 3 of Baum et al. (2015), "OSPA barycenters for clustering set-valued data".
    :param max_iter: The most iterations of one run.
    :param tol: Stop when at most this share of the weight changes cluster. By default 0 from
        given points, and otherwise 1e-4, which under 10,000 points is also none.
    :param random_state: A seed or a generator.
    :param n_jobs: The number of threads; all cores by default. It does not change the result.
    :param verbose: Whether to show progress; by default, on long fits that someone watches.

    A fit sets ``labels_``, ``cluster_centers_`` (an array if the points have one shape, or else a
    list), ``inertia_``, ``n_iter_`` (of the run that was kept), ``metric_`` and ``mean_kind_``,
    which is ``"exact"``, ``"local"`` or ``"medoid"``.
    """

    n_init: int | str = "auto"
    local_search: bool = True
    max_iter: int = 300
    tol: float | None = None

    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the points ``X``. For a Dask collection, ``labels_`` is a Dask array."""
        arguments.check_counts(self, "n_clusters", "max_iter")
        metric = arguments.with_centres(self.metric, self.metric_params, X)
        with use_threads(self.n_jobs), progress("k-means", self.verbose):
            if is_dask(X):
                data = Partitions.pack(metric, X, sample_weight)
                like = Part(metric, data.head, np.ones(len(data.head)), seen=data.seen)
                state, settled = self._fit(data, like)
                self.labels_ = cast(Partitions, state.data).labels()
            else:
                like = arguments.as_part(metric, X, sample_weight)
                with naming_pairs(like.X):
                    state, settled = self._fit(like, like)
                self.labels_ = state.in_memory.labels
        self.inertia_, self.n_iter_ = state.inertia, state.n_iter
        self._note_input(X, like.seen or {})
        self._keep(metric, state.centres, like.X)
        arguments.warn_of_empty(state.tally.mass)
        if not settled:
            advice = f"k-means had not settled after max_iter={self.max_iter} iterations."
            warnings.warn(advice, GeoclustWarning, stacklevel=2)
        return self

    def _fit(self, data: Holder, like: Part) -> tuple[Clustering, bool]:
        count, mass = map(sum, zip(*data.collect(Part.extent), strict=True))
        if mass == 0:
            raise InputError("There are no points that have weight; at least one is needed.")
        arguments.check_size(self.n_clusters, count)
        metric, search = like.metric, self._search(like)
        usual = 0.0 if isinstance(search.init, list) else _TOL
        tol = usual if self.tol is None else arguments.as_tolerance(self.tol)
        if isinstance(data, Part):
            metric.review(data.X)
        else:
            metric.review(joined(metric, data.collect(Part.draw_by_weight, _REVIEWED / mass, 0)).X)
        state = search.run(data, count, mass)
        stage("finishing")
        if not search.is_plain:
            state = hasten(state, self.max_iter, tol)
        return converge(state, self.max_iter, tol)

    def _search(self, like: Part) -> Search:
        n_init = None
        if self.n_init != "auto":
            arguments.check_counts(self, "n_init")
            n_init = int(self.n_init)
        metric, init = like.metric, arguments.as_start(self.init, like, self.n_clusters)
        rng = as_generator(self.random_state)
        return Search(metric, self.n_clusters, init, n_init, self.local_search, self.max_iter, rng)
