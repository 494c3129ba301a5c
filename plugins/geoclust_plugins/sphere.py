"""The great-circle distance between unit vectors."""

import math
from typing import Any

import numpy as np

from geoclust import InputError, Kind, Metric, PointError
from geoclust.kernels import Floats, Indices, kernel, reduction
from geoclust.metric import as_stack

# A length this close to 1 is that of a unit vector written with few digits.
_ROUNDING = 1e-3
# Closer to the antipode than this, rounding decides the direction.
_ANTIPODAL = 1e-14


class Sphere(Metric):
    """d(a, b) is the angle between (d,) unit vectors, in radians.

    The mean is Karcher's, and is the global minimum if the points lie within an open hemisphere
    (Afsari 2011, "Riemannian Lᵖ center of mass").
    """

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.VECTOR
    thread_safe = True

    def prepare(self, X: Any) -> Floats:
        stack = as_stack(X, 1)
        if stack.shape[1] == 1:
            raise PointError(0, "has one coordinate, but a point of a sphere needs two or more")
        if _are_unit(stack):
            return stack
        lengths = np.linalg.norm(stack, axis=1)
        for index in (abs(lengths - 1) > _ROUNDING).nonzero()[0]:
            raise PointError(index, f"has length {lengths[index]:.6g}, but must be a unit vector")
        return np.asarray(stack / lengths[:, None])

    def sample_points(self, rng: np.random.Generator, count: int) -> Floats:
        directions = rng.normal(loc=(0, 0, 1.5), size=(count, 3))
        return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))

    def distances(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        return _angles(X, Y, i, j)

    def exp(self, a: Floats, v: Floats) -> Floats:
        """Return a cos ‖v‖ + v sin ‖v‖ / ‖v‖, for v perpendicular to a."""
        (a,), (_, v) = self.prepare([a]), as_stack([a, v], 1)
        v = v - (v @ a) * a
        angle = math.sqrt(v @ v)
        return np.asarray(a * math.cos(angle) + v * (math.sin(angle) / angle if angle else 1))

    def log(self, a: Floats, b: Floats) -> Floats:
        """Return the vector perpendicular to a that points to b and has the length d(a, b)."""
        a, b = self.prepare([a, b])
        if np.abs(a + b).max() <= _ANTIPODAL:
            raise InputError(
                "The logarithm of opposite points is not unique: any direction will do."
            )
        return self.summarize(b[None], np.ones(1), a)[2:]

    def initial_mean(self, X: Floats, weights: Floats) -> Floats:
        """Return the direction of the average; if that nearly cancels, a central point."""
        average = weights @ X / weights.sum()
        if (length := math.sqrt(average @ average)) > 0.5:
            return np.asarray(average / length)
        return np.asarray(super().initial_mean(X, weights))

    def summarize(self, X: Floats, weights: Floats, centre: Floats) -> Floats:
        centres = self.prepare([centre])
        self.check_comparable(X, centres)
        summary = np.zeros(2 + X.shape[1])
        _add_logs(X, weights, centres[0], summary)
        summary[2:] -= (summary[2:] @ centres[0]) * centres[0]
        return summary

    def step(self, summary: Floats, centre: Floats, size: float = 1.0) -> Floats:
        return self.exp(centre, size * summary[2:] / summary[1])


@reduction
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for axis in range(len(a)):
        total += a[axis] * b[axis]
    return total


@reduction
def _chords(a: Floats, b: Floats) -> tuple[float, float]:
    """Return ‖b − a‖² and ‖b + a‖², which keep their digits where a · b is nearly ±1."""
    near = far = 0.0
    for axis in range(len(a)):
        near += (b[axis] - a[axis]) ** 2
        far += (b[axis] + a[axis]) ** 2
    return near, far


@reduction
def _angle(near: float, far: float) -> float:
    angle = 2 * math.asin(math.sqrt(min(near, far)) / 2)
    return angle if near <= far else math.pi - angle


@kernel
def _are_unit(X: Floats) -> bool:
    worst = 0.0
    for k in range(len(X)):
        worst = max(worst, abs(_dot(X[k], X[k]) - 1))
    return worst < 2e-15


@kernel
def _angles(X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
    angles = np.empty(len(i))
    for k in range(len(i)):
        a, b = X[i[k]], Y[j[k]]
        cosine = _dot(a, b)
        angles[k] = math.acos(cosine) if abs(cosine) < 0.9 else _angle(*_chords(a, b))
    return angles


@kernel
def _add_logs(X: Floats, weights: Floats, centre: Floats, summary: Floats) -> None:
    for k in range(len(X)):
        near, far = _chords(centre, X[k])
        angle, weight = _angle(near, far), weights[k]
        summary[0] += weight * angle**2
        summary[1] += weight
        if far <= _ANTIPODAL**2:
            # Every direction leads to the antipode; the part along the centre is dropped later.
            summary[2 if abs(centre[0]) < 0.7 else 3] += weight * angle
        elif near > 0:
            # x − c cos θ, from whichever of c and −c is nearer to x.
            side, scale = 1.0 if near <= far else -1.0, 2 * weight * angle / math.sqrt(near * far)
            for axis in range(len(centre)):
                pole = side * centre[axis]
                summary[2 + axis] += scale * (X[k, axis] - pole + pole * min(near, far) / 2)
