"""Tell a positive definite matrix from a singular one that rounding has made definite."""

import math

import numpy as np

from geoclust import PointError
from geoclust.kernels import Floats, blocks, kernel, subroutine
from geoclust.metric import Batch

REMEDY = (
    "Drop a variable that depends on the others, as after an average reference, shrink the matrix "
    "towards its diagonal, or use bures-wasserstein"
)
# The errors of a correlation. In float32 it is a long sum; in float16 it was only rounded.
_FLOAT32, _FLOAT16 = 2.0**-20, 2.0**-10
# Below this condition, no eigenvalue is that small.
SAFE_CONDITION = 100.0
# Numbers with fewer digits were typed, and are exact. Those of float32 are written with up to 9.
_LEAST_DIGITS, _FLOAT32_DIGITS, _MOST_DIGITS = 4, 9, 15


def refuse_rounded(given: Batch, stack: Floats, conditions: Floats) -> None:
    """Refuse a matrix whose correlations have an eigenvalue that rounding could have made of 0.

    ``given`` are the points in their own types, and ``conditions`` are from `cholesky`.
    """
    errors, size = _rounding_errors(stack, conditions), stack.shape[1]
    if not len(rounded := errors.nonzero()[0]):
        return
    for row in rounded.tolist():
        dtype = np.asarray(given[row]).dtype
        least = _FLOAT16 if dtype == np.float16 else _FLOAT32 if dtype == np.float32 else 0.0
        errors[row] = max(errors[row], least)
    # The condition is at least 1 / λ, for the least eigenvalue λ.
    doubtful = (conditions * errors > size**-0.5).nonzero()[0]
    for block in blocks(len(doubtful), size**2):
        rows = doubtful[block]
        deviations = np.sqrt(stack[rows].diagonal(axis1=1, axis2=2))[:, None]
        values = np.linalg.eigvalsh(stack[rows] / deviations / deviations.mT)
        for row in rows[values[:, 0] <= errors[rows] * np.sqrt((values**2).mean(axis=1))]:
            name = {_FLOAT16: "float16", _FLOAT32: "float32"}.get(errors[row], "its decimal digits")
            cause = f"it is singular to the precision of {name}"
            raise PointError(row, f"is not positive definite: {cause}. {REMEDY}")


@kernel
def _rounding_errors(stack: Floats, conditions: Floats) -> Floats:
    """Return the errors that the numbers themselves show, since a cast or a file hides their type.

    That is 0 for a safe matrix and for one of float64, and next to 0 for exact short numbers.
    """
    errors = np.zeros(len(stack))
    for k in range(len(stack)):
        if conditions[k] >= SAFE_CONDITION:
            errors[k] = max(_binary_error(stack[k]), _decimal_error(stack[k]))
    return errors


@subroutine
def _binary_error(A: Floats) -> float:
    """Rounded to float32, all numbers fit in 24 bits, and unlike 0.75 or 12 most need over 12."""
    long = short = 0
    for row in range(len(A)):
        for column in range(row + 1):
            fraction = math.frexp(A[row, column])[0]
            if fraction * 2**24 % 1:
                return 0.0
            long += fraction * 2**12 % 1 != 0
            short += fraction * 2**12 % 1 == 0 and fraction != 0
    return _FLOAT32 if long >= short else 1e-300


@subroutine
def _decimal_error(A: Floats) -> float:
    """Return the last place of numbers written with so many digits or decimals, beside a variance.

    Whole numbers are exact, and so is a matrix in which fewer than three numbers are long.
    """
    most, finest, long, previous = 0, 0, 0, 0.0
    for row in range(len(A)):
        for column in range(row + 1):
            x = abs(A[row, column])
            if x < 1e-290:
                continue
            place = math.floor(math.log10(x)) + 1 - _MOST_DIGITS
            scaled = x / 10.0 ** float(place)
            whole, digits = int(scaled + 0.5), _MOST_DIGITS
            if abs(scaled - whole) > 4.5e-16 * scaled:
                return 0.0
            while whole % 10 == 0:
                whole, digits, place = whole // 10, digits - 1, place + 1
            most, finest = max(most, digits), min(finest, place)
            if digits >= _LEAST_DIGITS - 1 and x != previous:
                long, previous = long + 1, x
    if most < _LEAST_DIGITS or long < 3 or finest == 0:
        return 0.0
    error = _FLOAT32 if most <= _FLOAT32_DIGITS else 0.0
    for k in range(len(A)):
        place = max(math.floor(math.log10(A[k, k])) + 1 - most, finest)
        error = max(error, 2 * 10.0 ** float(place) / A[k, k])
    return min(error, 0.99 * _FLOAT16)
