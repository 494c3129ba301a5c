"""Gaussians as vectors: the mean, and then the lower triangle of the covariance by rows."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from geoclust.errors import PointError
from geoclust.kernels import Floats, from_triangles
from geoclust.metric.compounds import Gaussian
from geoclust.metric.validation import as_stack, each_point

# Asymmetry up to this size is taken for rounding, as in float32.
_ROUNDING = 1e-6


def triangles(points: list[Any]) -> Floats:
    """Return Gaussians as rows. Points that are rows already stay so."""
    return as_stack(each_point(_as_row, points), 1)


def as_gaussians(theta: Floats) -> Any:
    """Return the Gaussian of a row, or nested lists of those of several."""
    if theta.ndim > 1:
        return list(map(as_gaussians, theta))
    size = math.isqrt(2 * len(theta) + 2) - 1
    return Gaussian(theta[:size].copy(), from_triangles(theta[size:]))


class GaussianRows:
    """A batch of rows, each of which comes out as a Gaussian."""

    def __init__(self, rows: Floats) -> None:
        self.rows, self.shape = rows, rows.shape

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        rows = self.rows[index]
        return as_gaussians(rows) if rows.ndim == 1 else GaussianRows(rows)

    def __iter__(self) -> Iterator[Gaussian]:
        return map(as_gaussians, self.rows)


def _as_row(point: Any) -> Any:
    if not isinstance(point, Gaussian):
        return point
    try:
        mean, cov = (np.array(part, float, ndmin=1) for part in point)
    except (TypeError, ValueError):
        raise PointError(0, "needs a mean and a covariance of real numbers") from None
    cov = np.diag(cov) if cov.ndim == 1 else cov
    if mean.ndim > 1 or cov.shape != mean.shape * 2:
        raise PointError(
            0, f"has a mean of the shape {mean.shape}, but a covariance of {cov.shape}"
        )
    lower = np.tri(len(mean), dtype=bool)
    below, above = cov[lower], cov.T[lower]
    if (below != above).any():
        deviations = np.sqrt(abs(cov.diagonal()))
        if (abs(cov - cov.T) > _ROUNDING * deviations * deviations[:, None]).any():
            raise PointError(0, "has a covariance that is not symmetric")
    return np.concatenate((mean, below / 2 + above / 2))
