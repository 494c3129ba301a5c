"""k-means for landmark shapes, with each landmark as a normal distribution."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from geoclust.cluster import FrechetKMeans
from geoclust.cluster.arguments import check_counts
from geoclust.errors import InputError, unknown_name
from geoclust.kernels import Floats, Indices, use_threads
from geoclust.metric import Batch, Kind, Metric, get_metric
from geoclust.metric.parameters import declared_parameters
from geoclust.metric.registry import metric_class
from geoclust.shapes.alignment import align
from geoclust.shapes.deviations import VARIANCES, Spread
from geoclust.shapes.mirrors import warn_of_mirrors
from geoclust.shapes.rounds import MOVING, Centres, Round, alternate, search


@dataclass(eq=False, repr=False)
class ShapeKMeans(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster (n, landmarks, d) configurations by shape (Oikonomou and De Sanctis 2020).

    The configurations are aligned, and each coordinate becomes the mean of a normal distribution.
    Fits of `FrechetKMeans` on those distributions alternate with updates of their deviations.

    :param variances: ``"constant"`` is one deviation for all coordinates (the paper's Type 0);
        ``"pooled"`` is one for each, shared by all clusters (Type I); ``"per-cluster"`` is one for
        each coordinate of each cluster (Type II).
    :param deviation: The deviation of ``"constant"``, in the input's units. If size is removed, it
        holds for a specimen of the median size. By default it is estimated.
    :param metric: ``"fisher-rao"``, ``"alpha-geodesic"`` or ``"bures-wasserstein"``.
    :param alpha: The α of ``"alpha-geodesic"``.
    :param solver: Its solver, ``"exact"`` (the default) or ``"taylor"``.
    :param keep_size: Whether size counts as a difference.
    :param reflect: Whether mirror images count as the same shape.
    :param n_init: The number of k-means++ starts.
    :param max_rounds: The most fits for each kind of variances and metric on the way.

    :ivar labels\\_: The cluster of each shape.
    :ivar cluster_centers\\_: The (n_clusters, landmarks, d) mean shapes, in the aligned frame.
    :ivar deviations\\_: The deviations of the aligned shapes within clusters, in the same form.
    :ivar alignment\\_: The `~geoclust.shapes.Alignment`, which holds the aligned ``shapes``.
    :ivar inertia\\_: The sum of the squared distances to the centres.
    :ivar n_iter\\_: The iterations of the last k-means fit.
    """

    n_clusters: int = 2
    _: KW_ONLY
    variances: str = "pooled"
    deviation: float | None = None
    metric: str = "fisher-rao"
    alpha: float | None = None
    solver: str | None = None
    keep_size: bool = False
    reflect: bool = False
    n_init: int = 10
    max_rounds: int = 10
    random_state: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: None = None) -> Self:
        """Align and cluster the configurations ``X``."""
        self._check_parameters()
        self.metric_ = _normal_metric(self.metric, alpha=self.alpha, solver=self.solver)
        self.alignment_ = align(X, keep_size=self.keep_size, reflect=self.reflect)
        aligned = self.alignment_.shapes
        if not self.reflect:
            warn_of_mirrors(aligned)
        with use_threads(self.n_jobs):
            last = self._cluster(aligned.reshape(len(aligned), -1))
        self._engine, self._centres = last.engine, last.centres
        self.labels_ = last.engine.labels_
        self.inertia_, self.n_iter_ = last.engine.inertia_, last.engine.n_iter_
        deviations = self._deviations(last.spread, self.variances)
        self.cluster_centers_, self.deviations_ = (
            np.array(rows).reshape(-1, *aligned.shape[1:])
            for rows in np.broadcast_arrays(last.centres.means, deviations)
        )
        return self

    def predict(self, X: Any) -> Indices:
        """Return each configuration's nearest centre, after aligning it as `fit` did."""
        with use_threads(self.n_jobs):
            points = self._points(X)
            return np.asarray(self._engine.predict(points))

    def transform(self, X: Any) -> Floats:
        """Return the (len(X), n_clusters) distances from the configurations to the centres."""
        with use_threads(self.n_jobs):
            points = self._points(X)
            return self._engine.transform(points)

    def score(self, X: Any, y: None = None) -> float:
        """Return minus the inertia of ``X`` at the fitted centres."""
        return -float(np.sum(self.transform(X).min(axis=1) ** 2))

    def _points(self, X: Any) -> Batch:
        check_is_fitted(self, "cluster_centers_")
        aligned = self.alignment_.transform(X).reshape(-1, self._centres.means.shape[1])
        return self._centres.points(self.metric_, aligned)

    def _cluster(self, shapes: Floats) -> Round:
        """Go from the simplest model to the one asked for, each starting where the last ended."""
        metric = self.metric_ if self.alpha is None else _normal_metric("fisher-rao")
        shared = "constant" if self.variances == "constant" else "pooled"
        # Between Gaussians with equal deviations, W2 does not depend on what those are.
        standardise = shared == "pooled" and metric.kind == Kind.DISTRIBUTION
        plain = FrechetKMeans(
            self.n_clusters,
            n_init=self.n_init,
            # Of two centres, swapping one is no better than another start.
            local_search=self.n_clusters > 2,
            tol=MOVING,
            random_state=self.random_state,
        )
        spread = search(plain.fit_predict, shapes, self.n_clusters, standardise=standardise)
        rounds = self.max_rounds if self.deviation is None else 1
        deviations = self._deviations(spread, shared)
        # The averages, as wide as Fisher–Rao means are to second order: σ² + variance / 2.
        widths = np.sqrt(1 + spread.variances / (2 * deviations**2))
        last = alternate(metric, shapes, Centres(spread.means, widths, deviations), shared, rounds)
        if self.variances != shared:
            start = replace(last.centres, deviations=last.spread.deviations(self.variances))
            last = alternate(metric, shapes, start, self.variances, rounds)
        if metric is not self.metric_:
            last = alternate(self.metric_, shapes, last.centres, self.variances, rounds)
        return last

    def _deviations(self, spread: Spread, variances: str) -> Floats:
        if self.deviation is None:
            return spread.deviations(variances)
        unit = 1.0 if self.keep_size else np.median(self.alignment_.sizes)
        return np.full((1, spread.means.shape[1]), self.deviation / unit)

    def _check_parameters(self) -> None:
        check_counts(self, "n_clusters", "n_init", "max_rounds")
        if self.variances not in VARIANCES:
            raise unknown_name("kind of variances", self.variances, VARIANCES)
        if self.deviation is None:
            return
        if self.variances != "constant":
            raise InputError(
                f"deviation goes with constant variances; {self.variances} ones are estimated."
            )
        if not (isinstance(self.deviation, Real) and 0 < self.deviation < math.inf):
            raise InputError(f"deviation must be a positive number, not {self.deviation!r}.")


def _normal_metric(name: str, **options: Any) -> Metric:
    """Return the registered metric between diagonal normals, with those options that are set."""
    cls = metric_class(name) if isinstance(name, str) else None
    if cls is None or cls.kind not in (Kind.DISTRIBUTION, Kind.GAUSSIAN):
        raise InputError(
            "metric must name a distance between normal distributions, such as 'fisher-rao', "
            f"'alpha-geodesic' or 'bures-wasserstein', not {name!r}."
        )
    given = {option: value for option, value in options.items() if value is not None}
    for option in sorted(given.keys() - declared_parameters(cls).keys()):
        raise InputError(f"The metric {name!r} would ignore {option}; use 'alpha-geodesic'.")
    if cls.kind == Kind.DISTRIBUTION:
        given["family"] = "diagonal-normal"
    return get_metric(name, **given)
