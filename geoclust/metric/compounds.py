"""The points that consist of two arrays."""

from typing import NamedTuple

from numpy.typing import ArrayLike


class Measure(NamedTuple):
    """A discrete measure: ``weights[i]`` at ``points[i]``. Weights are divided by their sum."""

    points: ArrayLike
    weights: ArrayLike | None = None


class Gaussian(NamedTuple):
    """A normal distribution with a (d,) mean and a (d, d) covariance, which may be singular."""

    mean: ArrayLike
    cov: ArrayLike


Compound = Measure | Gaussian
