"""The orthogonal Procrustes problem: the rotation R that brings x R nearest to y.

R maximises the overlap tr(Rᵀ xᵀ y). Kernels take each configuration as one flat row, landmark
after landmark.
"""

import math

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices, kernel, reduction, squared_gap, subroutine

# The d × d matrices in a kernel's scratch space.
_CROSS, _LEFT, _RIGHT, _ROTATION = range(4)
_SWEEPS = 40
# Below this share of ‖x‖² + ‖y‖², the residual taken from the overlap has lost four digits.
_NEAR = 1e-4
# Below this share it is rounding, which a mean of equal shapes would chase for ever.
_SAME = 1e-29


def rotate_onto(X: Floats, target: Floats, *, reflect: bool = False) -> Floats:
    """Return each centred (landmarks, d) configuration of ``X`` rotated onto ``target``."""
    _check_match(X, target[None])
    rotated = _rotate_onto(_flat(X), _flat(target[None])[0], X.shape[2], bool(reflect))
    return rotated.reshape(X.shape)


def residuals(
    X: Floats, Y: Floats, i: Indices, j: Indices, *, reflect: bool = False, unit_size: bool = False
) -> Floats:
    """Return min ‖X[i[k]] R − Y[j[k]]‖ over rotations R, for centred configurations.

    Knowing that all are of ``unit_size`` saves a pass over each pair.
    """
    _check_match(X, Y)
    return _residuals(_flat(X), _flat(Y), i, j, X.shape[2], bool(reflect), bool(unit_size))


def _check_match(X: Floats, Y: Floats) -> None:
    if X.shape[1:] != Y.shape[1:]:
        raise InputError(
            f"Shapes of {X.shape[1]} landmarks in {X.shape[2]}-D cannot be aligned with shapes of "
            f"{Y.shape[1]} landmarks in {Y.shape[2]}-D."
        )


def _flat(X: Floats) -> Floats:
    return np.ascontiguousarray(X, np.float64).reshape(len(X), X.shape[1] * X.shape[2])


@kernel
def _rotate_onto(X: Floats, target: Floats, d: int, reflect: bool) -> Floats:
    rotated, scratch = np.empty(X.shape), np.empty((4, d, d))
    for i in range(len(X)):
        _best_rotation(X[i], target, reflect, scratch)
        _apply(X[i], scratch[_ROTATION], rotated[i])
    return rotated


@kernel
def _residuals(
    X: Floats, Y: Floats, i: Indices, j: Indices, d: int, reflect: bool, unit_size: bool
) -> Floats:
    result, rotated, scratch = np.empty(len(i)), np.empty(X.shape[1]), np.empty((4, d, d))
    for k in range(len(i)):
        x, y = X[i[k]], Y[j[k]]
        norms = 2.0 if unit_size else _sum_of_squares(x, y)
        square = norms - 2 * _best_rotation(x, y, reflect, scratch)
        if square < _NEAR * norms:
            _apply(x, scratch[_ROTATION], rotated)
            square = squared_gap(rotated, y)
        result[k] = 0.0 if square < _SAME * norms else math.sqrt(square)
    return result


@reduction
def _sum_of_squares(x: Floats, y: Floats) -> float:
    total = 0.0
    for k in range(len(x)):
        total += x[k] * x[k] + y[k] * y[k]
    return total


@subroutine
def _apply(x: Floats, rotation: Floats, out: Floats) -> None:
    d = len(rotation)
    for start in range(0, len(x), d):
        for column in range(d):
            total = 0.0
            for row in range(d):
                total += x[start + row] * rotation[row, column]
            out[start + column] = total


@subroutine
def _best_rotation(x: Floats, y: Floats, reflect: bool, scratch: Floats) -> float:
    """Put R in the scratch space, and return the overlap that it reaches."""
    d = scratch.shape[1]
    if d == 2:
        return _planar_rotation(x, y, reflect, scratch[_ROTATION])
    for row in range(d):
        for column in range(d):
            total = 0.0
            for start in range(0, len(x), d):
                total += x[start + row] * y[start + column]
            scratch[_CROSS, row, column] = total
            scratch[_LEFT, row, column] = scratch[_RIGHT, row, column] = row == column
            scratch[_ROTATION, row, column] = 0.0
    _diagonalise(scratch[_CROSS], scratch[_LEFT], scratch[_RIGHT])
    return _assemble(scratch[_CROSS], scratch[_LEFT], scratch[_RIGHT], reflect, scratch[_ROTATION])


@subroutine
def _planar_rotation(x: Floats, y: Floats, reflect: bool, rotation: Floats) -> float:
    """In the plane the overlap is a sinusoid of the angle, with or without a reflection."""
    a, b, c, d = _planar_cross(x, y)
    cos, sin, hand = a + d, c - b, 1.0
    if reflect and a * d < b * c:
        cos, sin, hand = a - d, c + b, -1.0
    overlap = math.sqrt(cos * cos + sin * sin)
    cos, sin = (cos / overlap, sin / overlap) if overlap else (1.0, 0.0)
    rotation[0, 0], rotation[0, 1] = cos, -hand * sin
    rotation[1, 0], rotation[1, 1] = sin, hand * cos
    return overlap


@reduction
def _planar_cross(x: Floats, y: Floats) -> tuple[float, float, float, float]:
    a = b = c = d = 0.0
    for k in range(len(x) // 2):
        a += x[2 * k] * y[2 * k]
        b += x[2 * k] * y[2 * k + 1]
        c += x[2 * k + 1] * y[2 * k]
        d += x[2 * k + 1] * y[2 * k + 1]
    return a, b, c, d


@subroutine
def _diagonalise(M: Floats, left: Floats, right: Floats) -> None:
    """Turn M into the diagonal ``left · M · rightᵀ`` by Kogbetliantz's plane rotations.

    Both factors stay rotations whatever the rank of M, so flat shapes need no special care.
    """
    size = 0.0
    for p in range(len(M)):
        for q in range(len(M)):
            size += abs(M[p, q])
    for _ in range(_SWEEPS):
        settled = True
        for p in range(len(M)):
            for q in range(p + 1, len(M)):
                if abs(M[p, q]) + abs(M[q, p]) > 1e-15 * size:
                    _annihilate(M, left, right, p, q)
                    settled = False
        if settled:
            return


@subroutine
def _annihilate(M: Floats, left: Floats, right: Floats, p: int, q: int) -> None:
    """Zero M[p, q] and M[q, p]: one turn makes them equal, and Jacobi's removes them."""
    a, b, c, d = M[p, p], M[p, q], M[q, p], M[q, q]
    length = math.sqrt((a + d) ** 2 + (c - b) ** 2)
    cos, sin = ((a + d) / length, (c - b) / length) if length else (1.0, 0.0)
    off, gap = cos * b + sin * d, (cos * (a - d) + sin * (b + c)) / 2
    tan = off / (gap + math.copysign(math.sqrt(gap * gap + off * off), gap)) if off else 0.0
    jacobi_cos = 1 / math.sqrt(1 + tan * tan)
    cos, sin = jacobi_cos * (cos - sin * tan), jacobi_cos * (sin + cos * tan)
    for k in range(len(M)):
        M[p, k], M[q, k] = _turn(M[p, k], M[q, k], cos, sin)
        left[p, k], left[q, k] = _turn(left[p, k], left[q, k], cos, sin)
    cos, sin = jacobi_cos, jacobi_cos * tan
    for k in range(len(M)):
        M[k, p], M[k, q] = _turn(M[k, p], M[k, q], cos, sin)
        right[p, k], right[q, k] = _turn(right[p, k], right[q, k], cos, sin)


@subroutine
def _turn(u: float, v: float, cos: float, sin: float) -> tuple[float, float]:
    return cos * u + sin * v, cos * v - sin * u


@subroutine
def _assemble(D: Floats, left: Floats, right: Floats, reflect: bool, rotation: Floats) -> float:
    """R = leftᵀ · sign(D) · right; if that reflects and may not, the weakest axis gives way."""
    weakest, reflects = 0, False
    for k in range(len(D)):
        reflects ^= D[k, k] < 0
        if abs(D[k, k]) < abs(D[weakest, weakest]):
            weakest = k
    overlap = 0.0
    for k in range(len(D)):
        gives_way = reflects and not reflect and k == weakest
        sign = -1.0 if (D[k, k] < 0) != gives_way else 1.0
        overlap += sign * D[k, k]
        for row in range(len(D)):
            for column in range(len(D)):
                rotation[row, column] += sign * left[k, row] * right[k, column]
    return overlap
