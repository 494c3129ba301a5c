"""Replace each sample of a file by the distribution that fits it best."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

import geoclust
from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.io.settings import Names
from geoclust.metric import Gaussian, Kind, as_ragged


class Sample(NamedTuple):
    """(m, d) observations, and which of them are only lower bounds."""

    observations: Any
    censored: Any = None


def variable_names(metric: Any, width: int) -> Names | None:
    """Return the names of the variables that observations of this width would be fitted as."""
    if metric.kind != Kind.DISTRIBUTION:
        return None
    return tuple(map(str, _family(metric, width).variables))


def fit_samples(samples: Dataset, metric: Any, drop_failed: bool) -> Dataset:
    """Return the maximum-likelihood points of a dataset of `Sample`."""
    with samples.naming_points():
        groups = list(as_ragged([sample.observations for sample in samples.points]))
    censored = [sample.censored for sample in samples.points]
    flags = None if censored[0] is None else censored
    if metric.kind == Kind.GAUSSIAN:
        if flags is not None:
            raise InputError("--censored needs a metric with a family, such as fisher-rao.")
        return dataclasses.replace(samples, points=list(map(_moments, groups)))
    family = _family(metric, max(group.shape[1] for group in groups))
    if len(family.variables) == 1:
        groups = [group[:, 0] if group.shape[1] == 1 else group for group in groups]
    with samples.naming_points():
        fits = family.fit_many(groups, censored=flags, drop_failed=True)
    failures = [f"  {samples.ids[i]!r} {reason}." for i, reason in fits.failures.items()]
    if not failures:
        return dataclasses.replace(samples, points=fits.parameters)
    if not (drop_failed and len(fits)):
        remedy = "; pass --drop-failed to leave them out" if len(fits) else ""
        raise InputError(
            "\n".join([f"{len(failures)} of {len(groups)} fits failed{remedy}:", *failures])
        )
    kept = samples.subset(fits.kept.tolist(), fits.parameters)
    return dataclasses.replace(kept, left_out=[samples.ids[i] for i in fits.failures])


def _family(metric: Any, variables: int) -> Any:
    """Return the metric's family. One that is given by name takes the samples' dimension."""
    if not isinstance(metric.family, str):
        return metric.family
    family = geoclust.get_family(metric.family)
    if len(family.variables) not in (1, variables):
        return geoclust.get_family(metric.family, dimension=variables)
    return family


def _moments(observations: Any) -> Gaussian:
    return Gaussian(observations.mean(axis=0), np.atleast_2d(np.cov(observations.T, bias=True)))
