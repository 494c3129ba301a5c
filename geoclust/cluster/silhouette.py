"""The silhouette under any metric (Rousseeuw 1987)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust.cluster.precomputed import metric_and_points
from geoclust.errors import InputError
from geoclust.inputs.seeds import as_generator
from geoclust.kernels import Floats, Indices, kernel, use_threads
from geoclust.metric import Batch, Metric, take
from geoclust.metric.distances.tables import blocks_of
from geoclust.metric.faults import naming_pairs

_BLOCK = 512
# The fewest points that stand for a cluster in a sample.
_WITNESSES = 2


def silhouette_samples(
    X: Any,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """Return each point's silhouette (b − a) / max(a, b), which is 0 alone in a cluster.

    a is the mean distance to the rest of its cluster, and b the least mean distance to another
    cluster. ``metric`` is as for the estimators, or ``"precomputed"``. The time grows with the
    square of the number of points; the memory does not.
    """
    resolved, X = metric_and_points(metric, metric_params, X, {})
    with use_threads(n_jobs), naming_pairs(X):
        return silhouettes(resolved, X, _as_codes(labels, len(X)))


def silhouette_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_size: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Return the mean of `silhouette_samples`, within a random sample if given its size."""
    resolved, X = metric_and_points(metric, metric_params, X, {})
    codes, rows = _as_codes(labels, len(X)), sample_rows(len(X), sample_size, random_state)
    with use_threads(n_jobs), naming_pairs(X):
        both = with_every_cluster(rows, codes)
        return float(silhouettes(resolved, take(X, both), codes[both])[: len(rows)].mean())


def sample_rows(count: int, size: int | None, random_state: Any) -> Indices:
    """Return ``size`` random rows in order, or all."""
    if size is not None and not (isinstance(size, int | np.integer) and size >= 2):
        raise InputError(f"sample_size must be a whole number of at least 2, not {size!r}.")
    if size is None or size >= count:
        return np.arange(count)
    return np.sort(as_generator(random_state).choice(count, size, replace=False))


def with_every_cluster(rows: Indices, labels: Indices) -> Indices:
    """Return a sample's rows, followed by members of the clusters that it has all but missed.

    They do not count towards the mean, but the silhouettes of the others are measured against them.
    """
    drawn = np.bincount(labels[rows], minlength=labels.max() + 1)
    left = np.setdiff1d((drawn[labels] < _WITNESSES).nonzero()[0], rows)
    left = np.random.default_rng(0).permutation(left)
    found = (left[labels[left] == j][: _WITNESSES - drawn[j]] for j in np.unique(labels[left]))
    return np.concatenate((rows, *found))


def silhouettes(metric: Metric, X: Batch, labels: Indices) -> Floats:
    """Return the silhouettes of prepared points; zeros if they are all in one cluster."""
    sizes = np.bincount(labels)
    if np.count_nonzero(sizes) < 2:
        return np.zeros(len(X))
    sums, own = _distance_sums(metric, X, labels), (np.arange(len(X)), labels)
    with np.errstate(invalid="ignore", divide="ignore"):
        a = sums[own] / (sizes[labels] - 1)
        sums[own] = np.inf
        b = (sums / sizes)[:, sizes > 0].min(axis=1)
        return np.asarray(np.nan_to_num((b - a) / np.maximum(a, b), nan=0.0))


def _distance_sums(metric: Metric, X: Batch, labels: Indices) -> Floats:
    """Return each point's summed distance to the other points of each cluster."""
    sums, symmetric = np.zeros((len(X), labels.max() + 1)), "symmetry" in metric.axioms
    spans = [slice(start, min(start + _BLOCK, len(X))) for start in range(0, len(X), _BLOCK)]
    block = blocks_of(metric, X)
    for r, rows in enumerate(spans):
        for columns in spans[: r + 1] if symmetric else spans:
            table = block(rows, columns)
            if rows is columns:
                np.fill_diagonal(table, 0.0)
            both = symmetric and rows is not columns
            _add_up(table, labels[rows], labels[columns], sums[rows], sums[columns], both)
    return sums


@kernel
def _add_up(
    table: Floats, rows: Indices, columns: Indices, forth: Floats, back: Floats, both: bool
) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            forth[i, columns[j]] += table[i, j]
            if both:
                back[j, rows[i]] += table[i, j]


def _as_codes(labels: ArrayLike, count: int) -> Indices:
    if np.shape(labels) != (count,) or np.ma.is_masked(labels):
        raise InputError(f"Expected {count} labels, one for each point, and none masked.")
    try:
        names, codes = np.unique(np.asarray(labels), return_inverse=True)
    except TypeError:
        raise InputError("The labels must be all numbers or all text, with none missing.") from None
    if len(names) < 2:
        raise InputError(f"A silhouette needs at least 2 clusters, but there are {len(names)}.")
    return codes
