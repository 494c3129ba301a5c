"""The layout of the state that a flow routine writes, and the linear algebra of its frame."""

from geoclust.kernels import Floats, inlined, subroutine
from geoclust.kernels.linalg import triangular

SPEED, GROWTH, ACCELERATION = range(3)


@subroutine
def state_size(d: int) -> int:
    """Return the number of entries in the state of a block with d coordinates."""
    return ACCELERATION + d + d * d


@inlined
def complete(d: int, v: Floats, alpha: float, skew: Floats, state: Floats) -> None:
    """Finish a state that holds Γ(0)(v, v, ·) in place of the acceleration, and g as the frame."""
    frame = ACCELERATION + d
    triangular.factorise(d, state, frame)
    speed = cubic = 0.0
    for i in range(d):
        force, component = -state[ACCELERATION + i], 0.0
        if alpha != 0:
            force += 0.5 * alpha * skew[i]
            cubic += skew[i] * v[i]
        for j in range(i, d):
            component += state[frame + i * d + j] * v[j]
        state[ACCELERATION + i] = force
        speed += component * component
    state[SPEED] = speed
    state[GROWTH] = 0.5 * alpha * cubic / speed if cubic != 0 else 0.0
    triangular.solve_both(d, state, frame, state, ACCELERATION)
    for i in range(d):
        state[ACCELERATION + i] -= state[GROWTH] * v[i]


@inlined
def enframe(d: int, state: Floats, vector: Floats, first: int, stride: int) -> None:
    """Replace a vector, strided in its array, by its orthonormal components F·vector."""
    triangular.multiply(d, state, ACCELERATION + d, vector, first, stride)


@inlined
def unframe(d: int, state: Floats, vector: Floats, first: int, stride: int) -> None:
    """Undo `enframe`."""
    triangular.solve(d, state, ACCELERATION + d, vector, first, stride)
