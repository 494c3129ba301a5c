"""What a point can be. Readers and pictures go by a metric's kind, never by its class or name."""

from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

Point: TypeAlias = Any


class Kind(StrEnum):
    """The kinds of point that a metric can declare."""

    OBJECT = "object"
    """Anything; the metric receives points as they were given."""
    VECTOR = "vector"
    """A (d,) array."""
    DISTRIBUTION = "distribution"
    """A (d,) array of the parameters of the metric's ``family``."""
    HISTOGRAM = "histogram"
    """A (bins,) array of counts at the metric's ``support``."""
    MATRIX = "matrix"
    """A (d, d) array."""
    SHAPE = "shape"
    """A (landmarks, d) array."""
    SET = "set"
    """An (m, d) array whose rows have no order; m varies and may be 0."""
    SERIES = "series"
    """An (m, d) array whose rows are in order; m varies."""
    MEASURE = "measure"
    """A `Measure`, or an (m, d) array of equal masses."""
    GAUSSIAN = "gaussian"
    """A `Gaussian`."""
    NODE = "node"
    """A node of the metric's ``graph``."""
    TUPLE = "tuple"
    """One point for each of the metric's ``factors``."""


class Measure(NamedTuple):
    """A discrete measure: ``weights[i]`` at ``points[i]``. Weights are divided by their sum."""

    points: ArrayLike
    weights: ArrayLike | None = None


class Gaussian(NamedTuple):
    """A normal distribution with a (d,) mean and a (d, d) covariance, which may be singular."""

    mean: ArrayLike
    cov: ArrayLike
