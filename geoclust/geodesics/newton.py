"""Newton's step towards a mean, from sums over the points.

The gradient of d²/2 is minus the logarithm u. Under the curvature −c², the Hessian of d²/2 is 1
along u and h = c‖u‖ coth(c‖u‖) across it; without that, steps overshoot on widely spread points.
"""

import math

import numpy as np

from geoclust.kernels import Floats, kernel, subroutine


def summary_size(shape: tuple[int, ...], curvature: float) -> int:
    """Return the length of `add_up`'s result for points of the shape (coordinates, copies)."""
    return math.prod(shape) * (1 + shape[0] * (curvature < 0))


def add_up(logs: Floats, weights: Floats, curvature: float) -> Floats:
    """Return Σ w u and then, if the curvature is negative, the excess of the Hessian over Σ w."""
    size, copies = logs.shape[1:]
    total_log = weights @ logs.reshape(len(logs), size * copies)
    if curvature >= 0:
        return total_log
    excess = np.zeros((size, size, copies))
    _add_hessians(logs, weights, -curvature, excess, np.empty((2, copies)))
    return np.concatenate((total_log, excess.ravel()))


def step(summary: Floats, total: float, shape: tuple[int, ...]) -> Floats:
    """Return the step, of the given shape, from what `add_up` gave and the total weight."""
    size, copies = shape
    total_log, excess = summary[: size * copies].reshape(shape), summary[size * copies :]
    if not len(excess):
        return total_log / total
    hessians = excess.reshape(size, size, copies).T + total * np.eye(size)
    return np.asarray(np.linalg.solve(hessians, total_log.T[..., None])[..., 0].T)


@kernel
def _add_hessians(logs: Floats, weights: Floats, c2: float, out: Floats, scratch: Floats) -> None:
    for point in range(len(logs)):
        _add_hessian(logs, point, weights[point], c2, out, scratch)


@subroutine
def _add_hessian(
    logs: Floats, at: int, weight: float, c2: float, out: Floats, scratch: Floats
) -> None:
    """Add w (h − 1)(I − u uᵀ/‖u‖²), with a rational function that is within 2% of h²."""
    size, copies = logs.shape[1:]
    for c in range(copies):
        scratch[0, c] = 0.0
    for k in range(size):
        for c in range(copies):
            scratch[0, c] += logs[at, k, c] ** 2
    for c in range(copies):
        z = c2 * scratch[0, c]
        slope = (10 + 3 * z) / (15 + 3 * z)
        scratch[1, c] = weight * c2 * slope / (1 + math.sqrt(1 + z * slope))
    for k in range(size):
        for m in range(size):
            for c in range(copies):
                across = (k == m) * scratch[0, c] - logs[at, k, c] * logs[at, m, c]
                out[k, m, c] += scratch[1, c] * across
