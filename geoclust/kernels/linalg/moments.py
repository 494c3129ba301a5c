"""The mean and covariance of each of many samples."""

import itertools
from typing import NamedTuple

import numpy as np

from geoclust.kernels.arrays import Floats, Indices
from geoclust.kernels.linalg.triangular import cholesky

SINGULAR = "has a singular covariance: too few observations, or variables that depend on each other"
# Rounding leaves a singular covariance a condition of 1e14 or more.
_CONDITION = 1e13


class Moments(NamedTuple):
    """The maximum-likelihood normals of groups, and the groups whose covariance is singular."""

    means: Floats
    covariances: Floats
    counts: Floats
    singular: list[int]


def normal_moments(X: Floats, bounds: Indices, weights: Floats | None, shrinkage: float) -> Moments:
    """Return the moments of the rows between bounds, each with so many observations of all rows."""
    weights = np.ones(len(X)) if weights is None else weights
    runs = [slice(*ends) for ends in itertools.pairwise(bounds.tolist())]
    found = [_moments(X[run], weights[run]) for run in runs]
    means, covariances, counts = map(np.array, zip(*found, strict=True))
    if shrinkage:
        mean, covariance, _ = _moments(X, weights)
        counts, offsets = counts + shrinkage, mean - means
        share = (shrinkage / counts)[:, None, None]
        between = share * (1 - share) * offsets[:, None] * offsets[:, :, None]
        means += share[:, 0] * offsets
        covariances = (1 - share) * covariances + share * covariance + between
    singular = np.flatnonzero(~(cholesky(covariances)[2] < _CONDITION))
    return Moments(means, covariances, counts, singular.tolist())


def _moments(X: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    """Offsets from the first row are exactly zero for a variable that is constant."""
    shares, offsets = weights / (total := weights.sum()), X - X[0]
    rows = (offsets - (shift := shares @ offsets)) * np.sqrt(shares)[:, None]
    return X[0] + shift, rows.T @ rows, total
