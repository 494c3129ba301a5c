"""What all estimators share: scikit-learn's conventions, and the use of fitted centres."""

import copy
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import base
from sklearn.utils.validation import check_is_fitted, validate_data

from geoclust.cluster.data.in_memory import Assigned, Part
from geoclust.cluster.data.on_dask import Partitions, is_dask
from geoclust.inputs.labelled import Seen, copied
from geoclust.kernels import Floats, use_threads
from geoclust.metric import Batch, Metric, Packed, Point, admit, as_weights
from geoclust.metric.distances.nearest import nearest_labels
from geoclust.metric.distances.tables import matrix
from geoclust.metric.faults import naming_pairs
from geoclust.metric.means.karcher import pack_centres


@dataclass(eq=False, repr=False)
class CentreEstimator(
    base.ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    base.ClusterMixin,  # type: ignore[misc]
    base.TransformerMixin,  # type: ignore[misc]
    base.BaseEstimator,  # type: ignore[misc]
):
    """A clustering in which each point belongs to its nearest centre."""

    n_clusters: int = 8
    _: KW_ONLY
    metric: Any = "euclidean"
    metric_params: Mapping[str, Any] | None = None
    init: Any = "k-means++"
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool | None = None
    metric_: Any = field(init=False)
    cluster_centers_: Any = field(init=False)
    _power = 2
    """The power of the distances in the inertia."""
    _seen: Seen = field(init=False)
    """The names and the shape of the fitted points."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1.0 stored only scikit-learn's record of the columns."""
        if "_seen" not in state and "n_features_in_" in state:
            names, width = state.get("feature_names_in_", ()), state["n_features_in_"]
            state["_seen"] = {"names": tuple(names), "shape": (width,)}
        super().__setstate__({"_seen": {}} | state if "metric_" in state else state)

    def predict(self, X: Any) -> Any:
        """Return the index of each point's nearest centre; the lowest index wins a tie.

        For a Dask array or bag the result is a Dask array.
        """
        if is_dask(X):
            return self._assign_partitions(X, None).labels()
        metric, X, centres = self._with_centres(X)
        with use_threads(self.n_jobs), naming_pairs(X):
            return nearest_labels(metric, X, centres)

    def transform(self, X: Any) -> Floats:
        """Return the (len(X), n_clusters) distances from the points to the centres."""
        metric, X, centres = self._with_centres(X)
        with use_threads(self.n_jobs), naming_pairs(X):
            return matrix(metric, X, centres)

    def score(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the inertia of ``X`` at the fitted centres."""
        if is_dask(X):
            data = self._assign_partitions(X, sample_weight)
            return -sum(data.collect(Assigned.power_sum, self._power))
        metric, X, centres = self._with_centres(X)
        with use_threads(self.n_jobs), naming_pairs(X):
            distances = metric.nearest(X, centres)[1]
        return -float(as_weights(sample_weight, len(X)) @ distances**self._power)

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. ``metric__cutoff`` also reaches a metric that is given by name."""
        if not isinstance(parameters.get("metric", self.metric), Metric):
            nested = [name for name in parameters if name.startswith("metric__")]
            if nested:
                given = dict(parameters.get("metric_params", self.metric_params) or {})
                given |= {name.removeprefix("metric__"): parameters.pop(name) for name in nested}
                parameters["metric_params"] = given
        super().set_params(**parameters)
        return self

    def _keep(self, metric: Metric, centres: list[Point], like: Batch) -> None:
        """Store copies of the centres: as one array if the points are one, or else as a list."""
        self.metric_, self.mean_kind_, self._n_features_out = metric, metric.mean_kind, len(centres)
        points = like.points if isinstance(like, Packed) else like
        arrays = isinstance(points, np.ndarray) or hasattr(points, "tocsr")
        stacked = arrays and len({np.shape(c) for c in centres}) == 1
        self.cluster_centers_ = np.array(centres) if stacked else copy.deepcopy(centres)

    def _with_centres(self, X: Any) -> tuple[Metric, Batch, Batch]:
        check_is_fitted(self, "cluster_centers_")
        metric: Metric = self.metric_
        batch = admit(metric, X, copied(self._seen))
        centres = pack_centres(metric, list(self.cluster_centers_), isinstance(batch, np.ndarray))
        metric.check_comparable(batch, centres)
        return metric, batch, centres

    def _assign_partitions(self, X: Any, weights: ArrayLike | None) -> Partitions:
        check_is_fitted(self, "cluster_centers_")
        data = Partitions.pack(self.metric_, X, weights, self._seen)
        centres = pack_centres(self.metric_, list(self.cluster_centers_), data.stacked)
        return data.update(Part.assign, centres)

    def _note_input(self, X: Any, seen: Seen) -> None:
        """Keep what later points are matched to, and scikit-learn's record of the columns."""
        self._seen = seen
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True)
        elif len(shape := seen.get("shape", ())) == 1:
            self.n_features_in_ = shape[0]
