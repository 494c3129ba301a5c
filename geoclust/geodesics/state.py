"""The layout of the state that a flow routine writes, and the linear algebra of its frame."""

import math

import numpy as np

from geoclust.kernels import Floats, inlined, subroutine

SPEED, GROWTH, ACCELERATION = range(3)


@subroutine
def state_size(d: int) -> int:
    """Return the number of entries in the state of a block with d coordinates."""
    return ACCELERATION + d + d * d


@inlined
def complete(d: int, v: Floats, alpha: float, skew: Floats, state: Floats) -> None:
    """Finish a state that holds Γ(0)(v, v, ·) in place of the acceleration, and g as the frame."""
    frame = ACCELERATION + d
    speed = cubic = 0.0
    for i in range(d):
        row = frame + i * d
        force, component = -state[ACCELERATION + i], 0.0
        if alpha != 0:
            force += 0.5 * alpha * skew[i]
            cubic += skew[i] * v[i]
        # One row of the Cholesky factor, and of the forward substitution.
        for k in range(i):
            above = frame + k * d
            force -= state[above + i] * state[ACCELERATION + k]
            for j in range(i, d):
                state[row + j] -= state[above + i] * state[above + j]
        scale = 1.0 / math.sqrt(state[row + i])
        for j in range(i, d):
            state[row + j] *= scale
            component += state[row + j] * v[j]
        state[ACCELERATION + i] = force * scale
        speed += component * component
    state[SPEED] = speed
    state[GROWTH] = 0.5 * alpha * cubic / speed if cubic != 0 else 0.0
    unframe(d, state, state, ACCELERATION, 1)
    for i in range(d):
        state[ACCELERATION + i] -= state[GROWTH] * v[i]


@inlined
def enframe(d: int, state: Floats, vector: Floats, first: int, stride: int) -> None:
    """Replace a vector, strided in its array, by its orthonormal components F·vector."""
    for i in range(d):
        total = 0.0
        for j in range(i, d):
            total += (
                state[np.uintp(ACCELERATION + d + i * d + j)] * vector[np.uintp(first + j * stride)]
            )
        vector[np.uintp(first + i * stride)] = total


@inlined
def unframe(d: int, state: Floats, vector: Floats, first: int, stride: int) -> None:
    """Undo `enframe`."""
    for i in range(d - 1, -1, -1):
        row = ACCELERATION + d + i * d
        total = vector[np.uintp(first + i * stride)]
        for j in range(i + 1, d):
            total -= state[row + j] * vector[np.uintp(first + j * stride)]
        vector[np.uintp(first + i * stride)] = total / state[row + i]
