"""From users' groups of observations to their fits, or to an error that names the failures."""

import math
from numbers import Real
from typing import Any

import numpy as np

from geoclust.errors import SHRINK, InputError
from geoclust.symbolic.fitting.results import Fits
from geoclust.symbolic.fitting.samples import keyed, pack, unusable


def fit_groups(
    family: Any, groups: Any, censored: Any, weights: Any, shrinkage: float, degrees: bool | None
) -> Fits:
    """Return the fits that exist, and why each other group has none."""
    if not (isinstance(shrinkage, Real) and 0 <= shrinkage < math.inf):
        raise InputError(f"shrinkage must be a number of observations, not {shrinkage!r}.")
    (groups, keys), space = keyed(groups), family.observed_space()
    samples = pack(space, groups, keyed(censored, keys)[0], keyed(weights, keys)[0], degrees)
    failures = {g: ("invalid data", reason) for g, reason in unusable(space, samples).items()}
    count = len(samples.sizes)
    usable = ~np.isin(np.arange(count), [*failures])
    parameters, errors = np.zeros((2, count, len(family.names)))
    if len(rows := usable.nonzero()[0]):
        parameters[rows], errors[rows], failed = family.estimates(samples.where(usable), shrinkage)
        failures |= {int(rows[g]): failure for g, failure in failed.items()}
    names = np.arange(count) if keys is None else np.fromiter(keys, object, count)
    kept, status, reasons = np.delete(np.arange(count), [*failures]), ["converged"] * count, {}
    for g, (status[g], reason) in sorted(failures.items()):
        remedy = SHRINK * (status[g] == "boundary" and count > 1 and not shrinkage)
        reasons[g if keys is None else keys[g]] = reason + remedy
    return Fits(parameters[kept], errors[kept], names[kept], tuple(status), reasons)
