"""Eigenvalues of small symmetric matrices, one matrix in each lane.

Householder reduction and the explicitly shifted QL iteration (Golub and Van Loan, "Matrix
Computations", section 8.3). The errors are about ε times the trace, for traces within
`SAFE_RANGE`. A lane that has converged is left untouched, so no result depends on its neighbours.
"""

from geoclust.kernels.compiler import simd
from geoclust.kernels.compiler.jit import subroutine
from geoclust.kernels.compiler.simd import Lanes, copysign, hypot, repeat, sqrt, where

SAFE_RANGE = 1e60
_EPSILON = 2.0**-52
# Added to a pivot, this spares every reflection and rotation the case 0 / 0.
_NUDGE = 1e-100
_MAX_SWEEPS = 60


@subroutine
def diagonalise(A: Lanes, values: Lanes, vectors: Lanes, width: int, work: Lanes) -> None:
    """Find the eigenvalues of a positive semidefinite A from its lower triangle, destroying it.

    The rows of ``vectors`` get the first ``width`` entries of the eigenvectors; 0 saves that work.
    """
    size = len(A)
    trace = repeat(0.0)
    for row in range(size):
        trace += A[row, row]
        for column in range(width):
            vectors[row, column] = repeat(1.0 if row == column else 0.0)
    for row in range(size - 1, 1, -1):
        _reflect(A, row, vectors, width, work)
    for row in range(size):
        values[row] = A[row, row]
        work[row] = A[row + 1, row] if row + 1 < size else repeat(0.0)
    for first in range(size - 1):
        for _ in range(_MAX_SWEEPS):
            active = simd.below(repeat(_EPSILON) * trace, copysign(work[first], trace))
            if not simd.any_lane(active):
                break
            _sweep(values, work, vectors, width, first, active)


@subroutine
def _reflect(A: Lanes, row: int, vectors: Lanes, width: int, p: Lanes) -> None:
    """Zero ``A[row, :row - 1]`` by the similarity I − β v vᵀ, where v is kept in that row."""
    last = row - 1
    A[row, last] += copysign(repeat(_NUDGE), A[row, last])
    squares = repeat(0.0)
    for k in range(row):
        squares += A[row, k] * A[row, k]
    norm = copysign(sqrt(squares), A[row, last])
    A[row, last] += norm
    beta = repeat(1.0) / (norm * A[row, last])
    for k in range(row):
        v = A[row, k]
        total = A[k, k] * v
        for m in range(k):
            total += A[k, m] * A[row, m]
            p[m] += A[k, m] * v
        p[k] = total
    along = repeat(0.0)
    for k in range(row):
        along += p[k] * A[row, k]
    along = repeat(0.5) * beta * along
    for k in range(row):
        v = A[row, k]
        p[k] = q = beta * (p[k] - along * v)
        for m in range(k + 1):
            A[k, m] -= v * p[m] + q * A[row, m]
    for column in range(width):
        along = repeat(0.0)
        for k in range(row):
            along += A[row, k] * vectors[k, column]
        along = beta * along
        for k in range(row):
            vectors[k, column] -= along * A[row, k]
    A[row, last] = repeat(0.0) - norm


@subroutine
def _sweep(
    diagonal: Lanes, beside: Lanes, vectors: Lanes, width: int, first: int, active: Lanes
) -> None:
    """Take one QL step with Wilkinson's shift on the tridiagonal matrix from row ``first`` on."""
    gap, corner = repeat(0.5) * (diagonal[first + 1] - diagonal[first]), beside[first]
    shift = diagonal[first] - corner * corner / (gap + copysign(hypot(gap, corner), gap))
    pivot = diagonal[len(diagonal) - 1] - shift
    cos, sin = repeat(1.0), repeat(0.0)
    for k in range(len(diagonal) - 2, first - 1, -1):
        pivot += copysign(repeat(_NUDGE), pivot)
        shifted, coupling, settled = diagonal[k] - shift, cos * beside[k], cos * pivot
        radius = hypot(pivot, beside[k])
        beside[k + 1] = where(active, sin * radius, beside[k + 1])
        inverse = repeat(1.0) / radius
        cos = where(active, pivot * inverse, repeat(1.0))
        sin = where(active, beside[k] * inverse, repeat(0.0))
        pivot = cos * shifted - sin * coupling
        settled += sin * (cos * coupling + sin * shifted)
        diagonal[k + 1] = where(active, settled + shift, diagonal[k + 1])
        for column in range(width):
            upper, lower = vectors[k, column], vectors[k + 1, column]
            vectors[k, column] = cos * upper - sin * lower
            vectors[k + 1, column] = sin * upper + cos * lower
    beside[first] = sin * pivot
    diagonal[first] = where(active, cos * pivot + shift, diagonal[first])
