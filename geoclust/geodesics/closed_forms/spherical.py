"""Closed forms for constant positive curvature."""

import math

import numpy as np

from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import Chart
from geoclust.geodesics.status import NOT_UNIQUE, Unsolved
from geoclust.kernels import Floats, Indices, kernel, reduction


class Spherical(BlockGeometry):
    """A sphere of some radius R, or a convex part of it, with unit vectors as coordinates.

    d(a, b) = 2R atan2(‖a − b‖, ‖a + b‖), which keeps its digits at every angle.
    """

    def __init__(self, chart: Chart, radius: float, convex: bool) -> None:
        self.chart, self.radius, self.convex = chart, radius, convex
        self.curvature = radius**-2

    def squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        return np.asarray(self.radius**2 * (_angles(X, Y, i, j) ** 2).sum(axis=1))

    def logs(self, centre: Floats, X: Floats) -> Floats:
        rows = np.arange(len(X))
        angles = _angles(X, centre[None], rows, np.zeros_like(rows))[:, None]
        offsets = X - centre
        tangents = offsets - centre * (offsets * centre).sum(axis=1, keepdims=True)
        sines = np.linalg.norm(tangents, axis=1, keepdims=True)
        return np.asarray(self.radius * angles * tangents / np.where(sines > 0, sines, 1))

    def log(self, a: Floats, b: Floats) -> Floats:
        if np.linalg.norm(a + b, axis=0).min() < 1e-12:
            raise Unsolved(0, NOT_UNIQUE)
        return super().log(a, b)

    def exp(self, x: Floats, u: Floats) -> Floats:
        tangent = (u - x * (u * x).sum(axis=0)) / self.radius
        angle = np.linalg.norm(tangent, axis=0)
        end = np.cos(angle) * x + np.sinc(angle / np.pi) * tangent
        return np.asarray(end / np.linalg.norm(end, axis=0))

    def step(self, x: Floats, u: Floats) -> Floats:
        if (end := self.exp(x, u)).min() >= 0 or not self.convex:
            return end
        return np.asarray((inside := np.maximum(end, 0)) / np.linalg.norm(inside, axis=0))

    def to_frame(self, x: Floats, v: Floats) -> Floats:
        return self.radius * v

    def from_frame(self, x: Floats, u: Floats) -> Floats:
        return u / self.radius

    def average(self, X: Floats, weights: Floats) -> Floats:
        inside = super().average(X, weights)
        return np.asarray(inside / np.linalg.norm(inside, axis=0))


@kernel
def _angles(X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
    size, copies = X.shape[1:]
    flat_x, flat_y = X.reshape(len(X), size * copies), Y.reshape(len(Y), size * copies)
    angles = np.empty((len(i), copies))
    for pair in range(len(i)):
        for c in range(copies):
            angles[pair, c] = _angle(flat_x, flat_y, i[pair], j[pair], c, copies)
    return angles


@reduction
def _angle(X: Floats, Y: Floats, i: int, j: int, copy: int, copies: int) -> float:
    apart = together = 0.0
    for k in range(X.shape[1] // copies):
        at = np.uintp(k * copies + copy)
        apart += (X[i, at] - Y[j, at]) ** 2
        together += (X[i, at] + Y[j, at]) ** 2
    return 2 * math.atan(math.sqrt(apart / together))
