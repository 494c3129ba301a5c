"""Check the parameters that estimators share."""

import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from geoclust.cluster.data.in_memory import Part
from geoclust.cluster.data.on_dask import is_dask
from geoclust.cluster.precomputed import is_precomputed
from geoclust.cluster.seeding import Seeding, greedy_seeds, random_seeds
from geoclust.errors import GeoclustWarning, InputError, PointError, unknown_name
from geoclust.inputs.labelled import Seen, copied
from geoclust.kernels import Floats
from geoclust.metric import Metric, Point, admit, as_weights, resolve_metric

_SEEDINGS = {"k-means++": greedy_seeds, "random": random_seeds}


def check_counts(estimator: object, *names: str) -> None:
    """Raise unless the named parameters are positive whole numbers."""
    for name in names:
        value = getattr(estimator, name)
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
            raise InputError(f"{name} must be a positive whole number, not {value!r}.")


def as_tolerance(tol: object) -> float:
    """Return ``tol``, which must be a number that is not negative."""
    if not (isinstance(tol, Real) and float(tol) >= 0):
        raise InputError(f"tol must be a number that is not negative, not {tol!r}.")
    return float(tol)


def check_size(n_clusters: int, count: int) -> None:
    """Raise if there are more clusters than points."""
    if n_clusters > count:
        points = "1 sample point" if count == 1 else f"{count} points"
        raise InputError(
            f"Cannot make {n_clusters} clusters from {points}; ask for at most {count}."
        )


def with_centres(metric: Any, parameters: Mapping[str, Any] | None, X: Any) -> Metric:
    """Return the metric that is meant, which must have points to take means of."""
    if is_precomputed(metric):
        raise InputError("k-means needs the points themselves; use FrechetKMedoids on distances.")
    return resolve_metric(metric, parameters, None if is_dask(X) else X)


def as_init(init: Any, part: Part, n_clusters: int) -> Seeding | list[Point]:
    """Return the named way to seed, or the given centres, which must suit a part's points."""
    if isinstance(init, str):
        if init not in _SEEDINGS:
            raise unknown_name("init", init, _SEEDINGS)
        return _SEEDINGS[init]
    try:
        centres = admit(part.metric, init, copied(part.seen or {}))
    except PointError as error:
        raise InputError(f"Centre {error.index} of init {error.reason}.") from error
    except InputError as error:
        raise InputError(f"init does not suit the points. {error}") from error
    if len(centres) != n_clusters:
        raise InputError(f"init has {len(centres)} centres, but n_clusters is {n_clusters}.")
    part.metric.check_comparable(part.X, centres)
    return list(centres)


def as_start(init: Any, part: Part, n_clusters: int) -> Seeding | list[Point]:
    """Return `as_init` for k-means, whose given centres must obey the metric's limits."""
    start = as_init(init, part, n_clusters)
    return list(map(part.metric.as_centre, start)) if isinstance(start, list) else start


def as_part(metric: Metric, X: Any, weights: Any, fitted: Seen | None = None) -> Part:
    """Return points and their weights, prepared like those that were ``fitted`` if any were."""
    batch = admit(metric, X, seen := copied(fitted or {}), first=fitted is None)
    return Part(metric, batch, as_weights(weights, len(batch)), seen=seen)


def warn_of_empty(mass: Floats) -> None:
    """Warn if clusters stayed empty, which happens only for want of distinct points."""
    if not mass.all():
        warnings.warn(
            f"Only {np.count_nonzero(mass)} of the {len(mass)} clusters have points, because there "
            "are no more distinct points than that, as far as centres can tell them apart.",
            GeoclustWarning,
            stacklevel=3,
        )
