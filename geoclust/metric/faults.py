"""Catch distances that are NaN, negative or infinite, or that raise, and name the pair."""

import contextlib
import math
import reprlib
from collections.abc import Iterator

import numpy as np

from geoclust.errors import GeoclustError, InputError
from geoclust.kernels import Floats, Indices, kernel
from geoclust.metric.batches import Batch, Point
from geoclust.metric.parameters import same

REFUSALS = (GeoclustError, ValueError, ArithmeticError, AssertionError)
"""What an author's methods raise for a velocity that is not tangent, or that leaves the space."""


class PairError(InputError):
    """The distance between two ``points`` failed. ``indices`` are None for what is no input."""

    def __init__(
        self, points: tuple[Point, ...], cause: str, indices: tuple[int | None, ...] = (None, None)
    ) -> None:
        super().__init__(points, cause, indices)
        self.points, self.cause, self.indices = points, cause, indices

    def __str__(self) -> str:
        a, b = (
            " ".join(reprlib.repr(point).split()) if index is None else f"point {index}"
            for point, index in zip(self.points, self.indices, strict=True)
        )
        return f"The distance from {a} to {b} {self.cause.rstrip('.')}."


def invalid(value: float) -> str:
    """Return the cause of a `PairError` for a number that is no distance."""
    return f"is {value}, but a distance must be finite and not negative"


def check_pairs(values: Floats, X: Batch, Y: Batch, i: Indices, j: Indices) -> None:
    """Raise unless each ``values[k]``, from ``X[i[k]]`` to ``Y[j[k]]``, is a distance."""
    if not all_within(values, 0.0):
        k = _first_invalid(values)
        raise _fault(values[k], X, Y, int(i[k]), int(j[k]))


def check_rows(values: Floats, X: Batch, Y: Batch, first: int = 0) -> None:
    """Raise unless the rows of a matrix, from ``X[first]`` on, hold distances to ``Y``."""
    if not all_within(flat := values.ravel(), 0.0):
        row, column = divmod(_first_invalid(flat), len(Y))
        raise _fault(values[row, column], X, Y, first + row, column)


def finite_cost(cost: float) -> float:
    """Return a sum of weighted squared distances, which must not have overflowed."""
    if not cost < math.inf:
        raise InputError("The weighted squared distances overflow; rescale the points or weights.")
    return float(cost)


@contextlib.contextmanager
def naming_pairs(X: Batch, first: int = 0) -> Iterator[None]:
    """Number a failing pair as in ``X``, whatever sample or cluster of it was being measured."""
    try:
        yield
    except PairError as error:
        places = (
            next((first + i for i, other in enumerate(X) if same(point, other)), None)
            for point in error.points
        )
        raise PairError(error.points, error.cause, tuple(places)) from error.__cause__


def _fault(value: float, X: Batch, Y: Batch, i: int, j: int) -> PairError:
    return PairError((X[i], Y[j]), invalid(value), (i, j))


def _first_invalid(values: Floats) -> int:
    return int(np.argmin((values >= 0) & (values < math.inf)))


@kernel
def all_within(values: Floats, least: float) -> bool:
    """Return whether all of a flat array is from ``least`` up, and below infinity."""
    valid = 0
    for k in range(len(values)):
        valid += (values[k] >= least) & (values[k] < math.inf)
    return valid == len(values)
