"""What a point can be. Readers and pictures go by a metric's kind, never by its class or name."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from geoclust.kernels import Floats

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


def random_points(kind: str, rng: np.random.Generator, count: int) -> list[Point]:
    """Return small random points of a kind; vectors, where the kind says no more."""

    def rows(least: int) -> Floats:
        return rng.normal(size=(rng.integers(least, 7), 2))

    draws: dict[str, Callable[[], Point]] = {
        Kind.MATRIX: lambda: np.cov(rng.normal(size=(3, 8))),
        Kind.SHAPE: lambda: rng.normal(size=(5, 2)),
        Kind.SET: lambda: rows(0),
        Kind.SERIES: lambda: rows(2),
        Kind.MEASURE: lambda: Measure(points := rows(1), rng.uniform(0.1, 1, len(points))),
        Kind.GAUSSIAN: lambda: Gaussian(rng.normal(size=3), np.cov(rng.normal(size=(3, 8)))),
    }
    draw = draws.get(kind, lambda: rng.normal(size=3))
    return [draw() for _ in range(count)]
