"""What all estimators share: checking parameters, and using the fitted centres."""

import copy
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from geoclust.errors import InputError
from geoclust.kernels import Floats, use_threads
from geoclust.metric import Batch, Metric, Point, as_weights, resolve_metric
from geoclust.metric.pairs import matrix


class CentreEstimator(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A clustering in which each point belongs to its nearest centre."""

    n_clusters: int
    metric: Any
    metric_params: Mapping[str, Any] | None
    random_state: Any
    n_jobs: int | None

    def predict(self, X: Any) -> Any:
        """Return the index of each point's nearest centre; the lowest index wins a tie."""
        with use_threads(self.n_jobs):
            return self.metric_.nearest(*self._with_centres(X))[0]

    def transform(self, X: Any) -> Floats:
        """Return the (len(X), n_clusters) distances from the points to the centres."""
        with use_threads(self.n_jobs):
            batches = self._with_centres(X)
            return matrix(self.metric_, *batches)

    def score(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the inertia of ``X`` at the fitted centres."""
        with use_threads(self.n_jobs):
            batches = self._with_centres(X)
            distances = self.metric_.nearest(*batches)[1]
        return -float(as_weights(sample_weight, len(distances)) @ distances**2)

    def _resolve(self, X: Any) -> Metric:
        self.metric_ = resolve_metric(self.metric, self.metric_params, X)
        self.mean_kind_ = self.metric_.mean_kind
        return self.metric_

    def _with_centres(self, X: Any) -> tuple[Batch, Batch]:
        check_is_fitted(self, "cluster_centers_")
        X, centres = self.metric_.prepare(X), self.metric_.prepare(self.cluster_centers_)
        self.metric_.check_comparable(X, centres)
        return X, centres

    def _keep_centres(self, centres: list[Point], like: Batch) -> None:
        """Store copies of the centres: as one array if the points are one, or else as a list."""
        points = getattr(like, "points", like)
        stacked = isinstance(points, np.ndarray) and len({np.shape(c) for c in centres}) == 1
        self.cluster_centers_ = np.array(centres) if stacked else copy.deepcopy(centres)

    def _check_size(self, count: int) -> None:
        if self.n_clusters > count:
            raise InputError(
                f"Cannot make {self.n_clusters} clusters from {count} points "
                f"(n_samples={count}); ask for at most {count}."
            )


def check_count(name: str, value: object) -> None:
    """Raise unless a parameter is a positive whole number."""
    if not isinstance(value, Integral) or isinstance(value, bool) or value < 1:
        raise InputError(f"{name} must be a positive whole number, not {value!r}.")


def as_generator(random_state: Any) -> np.random.Generator:
    """Return the generator meant by a seed, a RandomState, a Generator or None."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be None, a generator or a whole number ≥ 0, not {random_state!r}."
        ) from error
