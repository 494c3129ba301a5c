"""Newton's step towards a mean, from sums over the points.

The gradient of d²/2 is minus the logarithm u. Under the curvature −c², the Hessian of d²/2 is 1
along u and h = c‖u‖ coth(c‖u‖) across it; without that, steps overshoot on widely spread points.
"""

import math

import numpy as np

from geoclust.kernels import Floats, kernel, reduction

_TILE = 256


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
    _add_hessians(logs, weights, -curvature, excess, np.empty((size + 1, min(len(logs), _TILE))))
    return np.concatenate((total_log, excess.ravel()))


def least_hessian(logs: Floats, weights: Floats, focus: float) -> Floats:
    """Return Σ w θ cot θ for each copy, with θ = π ‖u‖ / focus: a bound from below (Rauch)."""
    angles = np.minimum(np.linalg.norm(logs, axis=1) / focus, 1 - 1e-9) * math.pi + 1e-9
    return np.asarray(weights @ (angles / np.tan(angles)))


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
    for start in range(0, len(logs), _TILE):
        for c in range(logs.shape[2]):
            _add_tile(logs[start : start + _TILE], weights[start:], c, c2, out, scratch)


@reduction
def _add_tile(logs: Floats, weights: Floats, c: int, c2: float, out: Floats, u: Floats) -> None:
    """Add Σ w (h − 1)(I − u uᵀ/‖u‖²) for one copy, with a rational function within 2% of h²."""
    count, size = logs.shape[:2]
    factors = u[size]
    for p in range(count):
        factors[p] = 0.0
    for k in range(size):
        for p in range(count):
            u[k, p] = logs[p, k, c]
        for p in range(count):
            factors[p] += u[k, p] ** 2
    trace = 0.0
    for p in range(count):
        z = c2 * factors[p]
        slope = (10 + 3 * z) / (15 + 3 * z)
        factor = weights[p] * c2 * slope / (1 + math.sqrt(1 + z * slope))
        trace, factors[p] = trace + factor * factors[p], factor
    for k in range(size):
        out[k, k, c] += trace
        for m in range(k + 1):
            moment = 0.0
            for p in range(count):
                moment += factors[p] * u[k, p] * u[m, p]
            out[k, m, c] -= moment
            out[m, k, c] = out[k, m, c]
