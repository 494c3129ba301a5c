"""Cholesky's factorisation A = Rᵀ R, and products and solves with the upper triangular R.

A (d, d) matrix lies row after row in a flat array, from the index ``at``. A vector is every
``stride``-th entry of its array from ``first`` on, and is overwritten by the result.
"""

import functools
import math

import numpy as np

from geoclust.kernels.arrays import Floats, Indices
from geoclust.kernels.compiler.jit import inlined, kernel, reduction, subroutine


@inlined
def factorise(d: int, A: Floats, at: int) -> None:
    """Turn the upper triangle of A into R. It holds NaN if A is not positive definite."""
    for i in range(d):
        row = at + i * d
        for k in range(i):
            multiple = A[np.uintp(at + k * d + i)]
            for j in range(i, d):
                A[np.uintp(row + j)] -= multiple * A[np.uintp(at + k * d + j)]
        pivot = math.sqrt(A[row + i])
        for j in range(i, d):
            A[np.uintp(row + j)] /= pivot


@inlined
def multiply(d: int, R: Floats, at: int, vector: Floats, first: int, stride: int) -> None:
    """Replace a vector v by R v."""
    for i in range(d):
        total = 0.0
        for j in range(i, d):
            total += R[np.uintp(at + i * d + j)] * vector[np.uintp(first + j * stride)]
        vector[np.uintp(first + i * stride)] = total


@inlined
def solve(d: int, R: Floats, at: int, vector: Floats, first: int, stride: int) -> None:
    """Replace a vector v by R⁻¹ v."""
    for i in range(d - 1, -1, -1):
        total = vector[np.uintp(first + i * stride)]
        for j in range(i + 1, d):
            total -= R[at + i * d + j] * vector[np.uintp(first + j * stride)]
        vector[np.uintp(first + i * stride)] = total / R[at + i * d + i]


@inlined
def solve_both(d: int, R: Floats, at: int, vector: Floats, first: int) -> None:
    """Replace a contiguous vector v by A⁻¹ v = R⁻¹ R⁻ᵀ v."""
    for i in range(d):
        for k in range(i):
            vector[first + i] -= R[at + k * d + i] * vector[first + k]
        vector[first + i] /= R[at + i * d + i]
    solve(d, R, at, vector, first, 1)


@kernel
def cholesky(stack: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Factor the symmetric part of each (d, d) matrix.

    Return R, R⁻ᵀ, the condition and the asymmetry. The last two ignore the units of the variables:
    the condition is Σ Aₖₖ (A⁻¹)ₖₖ, infinite unless A is positive definite, and the asymmetry is the
    largest ``|Aₖₘ − Aₘₖ| / √(Aₖₖ Aₘₘ)``.
    """
    count, d = stack.shape[:2]
    roots, whiteners = np.zeros(stack.shape), np.zeros(stack.shape)
    conditions, asymmetries, flat = np.empty(count), np.empty(count), roots.reshape(-1)
    for k in range(count):
        asymmetries[k] = _symmetrise(stack[k], roots[k])
        factorise(d, flat, k * d * d)
        condition = _invert(stack[k], roots[k], whiteners[k])
        conditions[k] = condition if condition >= 0 else math.inf
    return roots, whiteners, conditions, asymmetries


@subroutine
def _symmetrise(A: Floats, upper: Floats) -> float:
    """Write the upper triangle of (A + Aᵀ) / 2, and return the asymmetry."""
    worst = 0.0
    for row in range(len(A)):
        for column in range(row, len(A)):
            upper[row, column] = 0.5 * (A[row, column] + A[column, row])
            if A[row, column] != A[column, row]:
                scale = math.sqrt(abs(A[row, row])) * math.sqrt(abs(A[column, column]))
                worst = max(worst, abs(A[row, column] - A[column, row]) / scale)
    return worst


@reduction
def _invert(A: Floats, R: Floats, W: Floats) -> float:
    """Turn the zeros of W into R⁻ᵀ, and return the condition."""
    condition = 0.0
    for row in range(len(A)):
        W[row, row] = 1.0
        for above in range(row):
            multiple = R[above, row]
            for column in range(row):
                W[row, column] -= multiple * W[above, column]
        for column in range(row + 1):
            W[row, column] /= R[row, row]
            condition += W[row, column] ** 2 * A[column, column]
    return condition


def from_triangles(entries: Floats) -> Floats:
    """Return the symmetric matrices whose lower triangles lie along the last axis, row by row."""
    return entries.take(_places(math.isqrt(2 * entries.shape[-1])), axis=-1)


@functools.lru_cache(maxsize=16)
def _places(size: int) -> Indices:
    low, high = np.sort(np.indices((size, size)), axis=0)
    return np.asarray(high * (high + 1) // 2 + low)
