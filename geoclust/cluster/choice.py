"""Choose the number of clusters."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust.cluster.arguments import check_size
from geoclust.cluster.data.on_dask import is_dask
from geoclust.cluster.kmeans.estimator import FrechetKMeans
from geoclust.cluster.kmedoids import FrechetKMedoids
from geoclust.cluster.precomputed import Precomputed, is_precomputed, metric_and_points
from geoclust.cluster.silhouette import sample_rows, silhouettes, with_every_cluster
from geoclust.errors import InputError
from geoclust.kernels import Floats, use_threads
from geoclust.metric import take
from geoclust.metric.distances.tables import matrix
from geoclust.metric.faults import naming_pairs


@dataclass(frozen=True, eq=False)
class Choice:
    """The mean silhouette, the inertia and the fitted model for each of ``ks``."""

    ks: list[int]
    silhouettes: Floats
    inertias: Floats
    models: list[Any] = field(repr=False)

    @property
    def best(self) -> int:
        """The k with the highest silhouette; the least among equals."""
        return self.ks[int(self.silhouettes.argmax())]

    @property
    def model(self) -> Any:
        """The fit with ``best`` clusters."""
        return self.models[self.ks.index(self.best)]

    def __str__(self) -> str:
        rows = zip(self.ks, self.silhouettes, self.inertias, strict=True)
        lines = [f"{k:>4} {s:>11.4f} {i:>13.6g}" + "  best" * (k == self.best) for k, s, i in rows]
        return "\n".join(["   k  silhouette       inertia", *lines])


def choose_n_clusters(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: ArrayLike | None = None,
    silhouette_size: int | None = 2000,
    estimator: type | None = None,
    **parameters: Any,
) -> Choice:
    """Fit each number of clusters in ``ks``, by default 2 to 10, and compare their silhouettes.

    All fits are judged on one matrix of distances between ``silhouette_size`` random points,
    each counting once; k = 1 scores 0. ``estimator`` is the class that takes the other
    ``parameters``: `FrechetKMeans`, or `FrechetKMedoids` if the metric is ``"precomputed"``.
    """
    if is_dask(X):
        raise InputError("choose_n_clusters works in memory; give it a sample of the collection.")
    resolved, batch = metric_and_points(metric, metric_params, X, {})
    counts = _as_counts(ks, len(batch))
    estimator = estimator or (FrechetKMedoids if is_precomputed(metric) else FrechetKMeans)
    data = batch if isinstance(X, Iterator) else X
    parameters["metric"] = metric if is_precomputed(metric) else resolved
    models = [estimator(k, **parameters).fit(data, sample_weight=sample_weight) for k in counts]
    rows = sample_rows(len(batch), silhouette_size, parameters.get("random_state"))
    samples = [with_every_cluster(rows, model.labels_) for model in models]
    used = np.unique(np.concatenate(samples))
    with use_threads(parameters.get("n_jobs")), naming_pairs(batch):
        table = Precomputed(matrix(resolved, sample := take(batch, used), sample))
        scores = [
            silhouettes(table, used.searchsorted(own), model.labels_[own])[: len(rows)].mean()
            for model, own in zip(models, samples, strict=True)
        ]
    return Choice(counts, np.array(scores), np.array([m.inertia_ for m in models]), models)


def _as_counts(ks: Iterable[int] | None, points: int) -> list[int]:
    if ks is None:
        ks = range(2, max(min(10, points - 1), 2) + 1)
    counts: list[int] = []
    for k in ks if isinstance(ks, Iterable) else ():
        if not isinstance(k, Integral) or k < 1:
            raise InputError(f"ks must hold positive whole numbers, not {k!r}.")
        check_size(k, points)
        counts.append(int(k))
    if not counts:
        raise InputError(f"ks must list numbers of clusters, such as range(2, 11), not {ks!r}.")
    return sorted(set(counts))
