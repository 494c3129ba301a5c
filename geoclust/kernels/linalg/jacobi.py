"""One-sided Jacobi rotations (Hestenes 1958), which keep the digits of small singular values.

Rows that are nearly orthogonal already take only a sweep or two.
"""

import math

from geoclust.kernels.arrays import Floats
from geoclust.kernels.compiler.jit import inlined, reduction

_MAX_SWEEPS = 40


@reduction
def orthogonalise(rows: Floats, width: int, squares: Floats, tol: float) -> None:
    """Rotate whole rows until their first ``width`` entries are orthogonal; write their squares.

    The last sweep meets no cosine above ``tol``, and leaves about its square.
    """
    for _ in range(_MAX_SWEEPS):
        worst = 0.0
        for i in range(len(rows)):
            squares[i] = _dot(rows, i, i, width)
        # Pairs in a run share no row, so that the processor can overlap their rotations.
        for total in range(1, 2 * len(rows) - 2):
            for i in range(max(0, total - len(rows) + 1), (total + 1) // 2):
                j = total - i
                product, scale = _dot(rows, i, j, width), abs(squares[i] * squares[j])
                if product * product > 1e-32 * scale:
                    worst = max(worst, product * product - tol * tol * scale)
                    half = 0.5 * (squares[j] - squares[i])
                    radius = math.sqrt(half * half + product * product)
                    tangent = product / (half + math.copysign(radius, half))
                    _rotate(rows, i, j, tangent)
                    squares[i] -= tangent * product
                    squares[j] += tangent * product
        if not worst > 0:
            break
    for i in range(len(rows)):
        squares[i] = _dot(rows, i, i, width)


@inlined
def _dot(rows: Floats, i: int, j: int, width: int) -> float:
    a, b, total = rows[i], rows[j], 0.0
    for k in range(width):
        total += a[k] * b[k]
    return total


@inlined
def _rotate(rows: Floats, i: int, j: int, tangent: float) -> None:
    a, b, cos = rows[i], rows[j], 1 / math.sqrt(1 + tangent * tangent)
    sin = cos * tangent
    for k in range(len(a)):
        a[k], b[k] = cos * a[k] - sin * b[k], sin * a[k] + cos * b[k]
