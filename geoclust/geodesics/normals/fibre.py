"""The distance between normals, as the least over a fibre in SPD(2d + 1).

Geodesics of normals are images of those there (Eriksen 1987; Kobayashi 2023). Whiten, so that one
normal is N(0, I) and the other N(m, D²) with D diagonal. The lifts of the second are numbered by
skew matrices K. Their singular values come in reciprocal pairs, and are fixed by those σ of

    C = [((I − K + m mᵀ/2) D⁻¹ − D) / 2, m / √2],

so that d² = min 2 Σ asinh² σᵢ. With W = Uᵀ C orthogonal rows and h = 4 asinh σ / (σ √(1 + σ²)), the
derivative in C is G = U h W. K is found by Newton's method, with conjugate gradients.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices, kernel, reduction, subroutine
from geoclust.kernels.linalg.jacobi import orthogonalise

_MAX_STEPS, _TRIAL_STEPS = 1000, 6
# Beyond this σ², rounding in the largest row has reached the others, which are formed once more.
_LARGE = 1e8
# Beyond this squared distance, a second start may lead to a shorter geodesic.
_AMBIGUOUS = 150.0


class Work(NamedTuple):
    """Scratch memory for one pair."""

    whitened: Floats
    """Rows of Qᵀ [L_a⁻¹ L_b, Δμ, I], whose first part is orthogonal."""
    rows: Floats
    """Those of [W, Uᵀ]."""
    vectors: Floats
    matrices: Floats


_M, _D, _INVERSE, _SQUARES, _H, _TURNED, _VECTORS = range(7)
_K, _FIRST, _TRIAL, _G, _GRADIENT, _STEP, _RESIDUAL, _DIRECTION, _IMAGE, _SCALES = range(10)
_W, _WT, _UT, _SLOPES, _A, _B, _C, _MATRICES = range(10, 18)


@kernel
def solve(pairs: tuple[Floats, Floats, Indices, Indices], d: int, tol: float, out: Floats) -> int:
    """Write each pair's squared distance and, if there is room, its orthonormal logarithm.

    A point is a mean and a triangular root. Return the first pair that fails, or −1.
    """
    X, Y, i, j = pairs
    logs = out.shape[1] > 1
    whitened, rows = np.empty((d, d + 1 + d * logs)), np.empty((d, 2 * d + 1))
    work = Work(whitened, rows, np.empty((_VECTORS, d)), np.empty((_MATRICES, d, d)))
    for pair in range(len(i)):
        _whiten(X[i[pair]], Y[j[pair]], work)
        out[pair, 0] = _least(work, tol * tol if logs else 0.1 * tol)
        if not out[pair, 0] < math.inf:
            return pair
        if logs:
            _logarithm(work, out[pair, 1:])
    return -1


@kernel
def embedded_squares(X: Floats, Y: Floats, i: Indices, j: Indices, d: int) -> Floats:
    """Return the squared distances in SPD(d + 1), which are smaller (Calvo and Oller 1990)."""
    rows, squares, out = np.zeros((d + 1, d + 1)), np.empty(d + 1), np.zeros(len(i))
    for pair in range(len(i)):
        _divide(X[i[pair]], Y[j[pair]], d, rows)
        for k in range(d + 1):
            rows[d, k] = k == d
        orthogonalise(rows, d + 1, squares, 1e-5)
        for square in squares:
            out[pair] += 0.5 * math.log(square) ** 2
    return out


@subroutine
def _divide(a: Floats, b: Floats, d: int, rows: Floats) -> None:
    """Write L_a⁻¹ [L_b, μ_b − μ_a]."""
    for r in range(d):
        row, start = rows[r], d + r * (r + 1) // 2
        for k in range(d):
            row[k] = b[start + k] if k <= r else 0.0
        row[d] = b[r] - a[r]
        for earlier in range(r):
            factor, other = a[start + earlier], rows[earlier]
            for k in range(d + 1):
                row[k] -= factor * other[k]
        for k in range(d + 1):
            row[k] /= a[start + r]


@subroutine
def _whiten(a: Floats, b: Floats, work: Work) -> None:
    rows, vectors, d = work.whitened, work.vectors, len(work.rows)
    _divide(a, b, d, rows)
    for r in range(d):
        for k in range(rows.shape[1] - d - 1):
            rows[r, d + 1 + k] = k == r
    orthogonalise(rows, d, vectors[_D], 1e-7)
    for r in range(d):
        vectors[_M, r], vectors[_D, r] = rows[r, d], math.sqrt(vectors[_D, r])
        vectors[_INVERSE, r] = 1 / vectors[_D, r]
        for k in range(d):
            work.matrices[_K, r, k], work.rows[r, d + 1 + k] = 0.0, k == r


@subroutine
def _least(work: Work, tol: float) -> float:
    """Descend from K = 0 and, for a far pair, from the K that clears the heavier half of m mᵀ."""
    K, first, m, D = work.matrices[_K], work.matrices[_FIRST], work.vectors[_M], work.vectors[_D]
    value = _minimise(work, tol, _MAX_STEPS)
    if value < _AMBIGUOUS:
        return value
    moved = False
    for r in range(len(K)):
        for k in range(len(K)):
            first[r, k] = K[r, k]
            K[r, k] = 0.5 * m[r] * m[k] * (int(D[r] > D[k]) - int(D[r] < D[k]))
            moved |= abs(K[r, k]) > 10
    if not (moved and _minimise(work, tol, _TRIAL_STEPS) < value):
        _combine(first, 0.0, first, K)
    return _minimise(work, tol, _MAX_STEPS)


@subroutine
def _minimise(work: Work, tol: float, steps: int) -> float:
    """Return the least value, or NaN. A step that promises less than ``tol`` of it is the last."""
    matrices, d = work.matrices, len(work.rows)
    K, trial, step = matrices[_K], matrices[_TRIAL], matrices[_STEP]
    value, previous = _evaluate(work, K, 1e-5), math.inf
    for _ in range(steps):
        _differentiate(work)
        gain = _newton_step(work, value, tol)
        # Gains that stop shrinking are rounding.
        if not gain > tol * value + 1e-32 or previous < 4 * gain < 1e-12 * value:
            return value - gain / 2 if gain >= 0 or d == 1 else math.nan
        previous, size = gain, 1.0
        while True:
            _combine(K, size, step, trial)
            found = _evaluate(work, trial, min(1e-5, max(gain / value, 1e-8)))
            if found < value - 0.1 * size * gain or (gain < 1e-9 * value and found < math.inf):
                break
            size *= 0.3
            if size * gain < 1e-13 * value:
                # Rounding hides any further gain.
                return _settled(work)
        _combine(K, size, step, K)
        value = found
    return value if steps < _MAX_STEPS else math.nan


@subroutine
def _settled(work: Work) -> float:
    value = _evaluate(work, work.matrices[_K], 1e-8)
    _differentiate(work)
    return value


@subroutine
def _evaluate(work: Work, K: Floats, tol: float) -> float:
    """Turn C by the last U, make its rows orthogonal, and return 2 Σ asinh² σ."""
    rows, vectors, d = work.rows, work.vectors, len(work.rows)
    m, D, inverse, squares = vectors[_M], vectors[_D], vectors[_INVERSE], vectors[_SQUARES]
    turn, turned = work.matrices[_UT], work.matrices[_A]
    for _ in range(2):
        _columns(rows, d + 1, turn)
        _multiply(turn, K, turned)
        for r in range(d):
            along = 0.0
            for k in range(d):
                along += turn[r, k] * m[k]
            for k in range(d):
                mixed = (0.5 * along * m[k] - turned[r, k]) * inverse[k]
                rows[r, k] = 0.5 * (mixed + turn[r, k] * (inverse[k] - D[k]))
            rows[r, d] = along * math.sqrt(0.5)
        orthogonalise(rows, d + 1, squares, tol)
        total = largest = 0.0
        for r in range(d):
            sigma, largest = math.sqrt(squares[r]), max(largest, squares[r])
            angle = math.asinh(sigma)
            vectors[_H, r] = 4 * angle / (sigma * math.sqrt(1 + squares[r])) if sigma > 0 else 4.0
            total += 2 * angle * angle
        if largest < _LARGE:
            break
    return total


@subroutine
def _differentiate(work: Work) -> None:
    """Write G, the gradient, and the divided differences of h in σ²."""
    M, h, z, d = work.matrices, work.vectors[_H], work.vectors[_SQUARES], len(work.rows)
    _columns(work.rows, 0, M[_W])
    _columns(work.rows, d + 1, M[_UT])
    for r in range(d):
        for k in range(d):
            M[_WT, k, r], M[_A, r, k] = M[_W, r, k], h[r] * M[_W, r, k]
            gap, mean = z[r] - z[k], 0.5 * (z[r] + z[k])
            if abs(gap) > 1e-5 * (1 + mean):
                M[_SLOPES, r, k] = (h[r] - h[k]) / gap
            elif mean > 1e-5:
                M[_SLOPES, r, k] = (2 - 0.25 * (h[r] + h[k]) * (1 + 2 * mean)) / (mean + mean**2)
            else:
                M[_SLOPES, r, k] = -8 / 3
    _pull_back(work, M[_A], M[_G], M[_GRADIENT])


@subroutine
def _precondition(work: Work) -> None:
    """Write the inverse Hessian at m = 0, which is diagonal, times what m does to a bound on it."""
    M, h, D, d = work.matrices, work.vectors[_H], work.vectors[_D], len(work.rows)
    logs, plain, own = M[_A, 0], M[_B, 0], M[_C, 0]
    for r in range(d):
        own[r], logs[r], s = 0.0, math.log(D[r]), D[r] * D[r]
        plain[r] = 16 * logs[r] * s / (s - 1 / s) if abs(logs[r]) > 1e-6 else 4.0
        for k in range(d):
            own[r] += s * h[k] * M[_UT, k, r] ** 2
        for k in range(r + 1):
            y, delta = (D[r] * D[k]) ** 2, logs[r] + logs[k]
            exact = 4 * delta / (y - 1) if abs(delta) > 1e-6 else 2.0
            M[_SCALES, r, k] = M[_SCALES, k, r] = (plain[r] + plain[k]) / (own[r] + own[k]) / exact


@subroutine
def _pull_back(work: Work, turned: Floats, G: Floats, out: Floats) -> None:
    """Turn a derivative in Uᵀ C into G, and that into the derivative in K."""
    inverse = work.vectors[_INVERSE]
    _multiply(work.matrices[_UT].T, turned, G)
    for r in range(len(G)):
        for k in range(len(G)):
            out[r, k] = 0.5 * (G[k, r] * inverse[r] - G[r, k] * inverse[k])


@subroutine
def _hessian_times(work: Work, direction: Floats, out: Floats) -> None:
    M, h, inverse, d = work.matrices, work.vectors[_H], work.vectors[_INVERSE], len(out)
    E, Y, S, slopes = M[_A], M[_B], M[_C], M[_SLOPES]
    _multiply(M[_UT], direction, E)
    for r in range(d):
        for k in range(d):
            E[r, k] *= -0.5 * inverse[k]
    _multiply(E, M[_WT], Y)
    for r in range(d):
        for k in range(d):
            S[r, k] = slopes[r, k] * (Y[r, k] + Y[k, r])
    _multiply(S, M[_W], Y)
    for r in range(d):
        for k in range(d):
            Y[r, k] += h[r] * E[r, k]
    _pull_back(work, Y, S, out)


@subroutine
def _newton_step(work: Work, value: float, tol: float) -> float:
    """Write Newton's step, and return minus the slope along it."""
    M, d = work.matrices, len(work.rows)
    step, residual, direction, image = M[_STEP], M[_RESIDUAL], M[_DIRECTION], M[_IMAGE]
    gain, last = 0.0, math.inf
    _precondition(work)
    for r in range(d):
        for k in range(d):
            step[r, k] = direction[r, k] = 0.0
            residual[r, k] = -M[_GRADIENT, r, k]
    for _ in range(4 * d + 8):
        for r in range(d):
            for k in range(d):
                image[r, k] = M[_SCALES, r, k] * residual[r, k]
        # The farther the pair, the more the residual can hide.
        square, floor = _dot(residual, image), tol * value / (100 + (value / 10) ** 4)
        if not square > max(1e-3 * min(100 * gain / value, 1.0) * gain, floor, 1e-300):
            break
        _combine(image, square / last, direction, direction)
        _hessian_times(work, direction, image)
        curvature, last = _dot(direction, image), square
        # Where the value is not convex, go as far as would gain a tenth of it.
        size = square / max(curvature, 10 * square * square / value)
        _combine(step, size, direction, step)
        gain += size * square
        if size * curvature < 0.999 * square:
            break
        _combine(residual, -size, image, residual)
    return gain


@subroutine
def _logarithm(work: Work, out: Floats) -> None:
    """Write μ′ = (G D⁻¹ m + √2 g) / 4 and Σ′ = (U h σ² Uᵀ − G D⁻¹) / 2; g is G's last column."""
    M, vectors, d = work.matrices, work.vectors, len(work.rows)
    h, inverse, G, turn, B = vectors[_H], vectors[_INVERSE], M[_G], M[_UT], M[_B]
    for r in range(d):
        for k in range(d):
            M[_A, r, k] = h[r] * vectors[_SQUARES, r] * turn[r, k]
    _multiply(turn.T, M[_A], B)
    for r in range(d):
        speed = 0.0
        for k in range(d):
            speed += G[r, k] * inverse[k] * vectors[_M, k]
            speed += math.sqrt(2.0) * turn[k, r] * h[k] * work.rows[k, d]
            B[r, k] = 0.5 * B[r, k] - 0.25 * (G[r, k] * inverse[k] + G[k, r] * inverse[r])
        vectors[_TURNED, r] = speed / 4
    _columns(work.whitened, d + 1, turn)
    _multiply(B, turn, M[_A])
    _multiply(turn.T, M[_A], B)
    for r in range(d):
        out[r] = 0.0
        for k in range(d):
            out[r] += turn[k, r] * vectors[_TURNED, k]
        for k in range(r + 1):
            out[d + r * (r + 1) // 2 + k] = B[r, k] * (math.sqrt(0.5) if k == r else 1.0)


@subroutine
def _columns(rows: Floats, first: int, out: Floats) -> None:
    for r in range(len(out)):
        row = rows[r, first:]
        for k in range(len(out)):
            out[r, k] = row[k]


@reduction
def _multiply(A: Floats, B: Floats, out: Floats) -> None:
    d = len(out)
    for r in range(d):
        row = out[r]
        for k in range(d):
            row[k] = 0.0
        for m in range(0, d - 3, 4):
            a, b, c, e = A[r, m], A[r, m + 1], A[r, m + 2], A[r, m + 3]
            for k in range(d):
                row[k] += a * B[m, k] + b * B[m + 1, k] + c * B[m + 2, k] + e * B[m + 3, k]
        for m in range(d - d % 4, d):
            a = A[r, m]
            for k in range(d):
                row[k] += a * B[m, k]


@subroutine
def _combine(A: Floats, factor: float, B: Floats, out: Floats) -> None:
    for r in range(len(out)):
        for k in range(len(out)):
            out[r, k] = A[r, k] + factor * B[r, k]


@reduction
def _dot(A: Floats, B: Floats) -> float:
    """Each entry of a skew matrix counts once."""
    total = 0.0
    for r in range(len(A)):
        for k in range(r):
            total += A[r, k] * B[r, k]
    return total
