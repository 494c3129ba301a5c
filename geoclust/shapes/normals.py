"""Aligned shapes as products of normal distributions, in the form that a metric takes."""

from typing import Any

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust.metric import Batch, Gaussian, Kind, Metric, Point


def to_points(metric: Metric, means: Floats, deviations: Floats) -> Batch:
    """Return (n, m) means with their deviations as a batch of Gaussians or of parameter vectors."""
    deviations = np.broadcast_to(deviations, means.shape)
    if metric.kind == Kind.GAUSSIAN:
        return metric.prepare(list(map(Gaussian, means, deviations**2)))
    return metric.prepare(np.hstack([means, deviations]))


def from_points(metric: Metric, points: Any) -> tuple[Floats, Floats]:
    """Undo `to_points`."""
    pairs = np.array(list(points)).reshape(len(points), 2, -1)
    return pairs[:, 0], np.sqrt(pairs[:, 1]) if metric.kind == Kind.GAUSSIAN else pairs[:, 1]


class CentreScaled(Metric):
    """The distance between normals when a shape takes the deviations of the centre it meets.

    A point is a (3, m) array of means μ, widths w and deviations σ. Measured against a centre, it
    is the normal with means μ and deviations w · σ(centre). A shape has w = 1, and a Fréchet centre
    is wider. A centre keeps its σ while it moves.
    """

    axioms = frozenset({"identity"})
    kind = Kind.MATRIX
    thread_safe = True
    inner: Metric  # type: ignore[assignment]  # Stored models have it under this name.

    def __init__(self, inner: Metric) -> None:
        self.inner = inner

    def distances(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        return self.inner.distances(*self._pairs(X, Y, i, j))

    def lower_bounds(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        return self.inner.lower_bounds(*self._pairs(X, Y, i, j))

    @property
    def has_lower_bound(self) -> bool:
        return self.inner.has_lower_bound

    def summarize(self, X: Floats, weights: Floats, centre: Floats) -> Floats:
        shapes = to_points(self.inner, X[:, 0], X[:, 1] * centre[2])
        return self.inner.summarize(shapes, weights, self._normal(centre))

    def step(self, summary: Floats, centre: Floats, size: float = 1.0) -> Floats:
        moved = self.inner.step(summary, self._normal(centre), size)
        means, deviations = from_points(self.inner, [moved])
        return np.vstack([means, deviations / centre[2], centre[2]])

    def _normal(self, centre: Floats) -> Point:
        return to_points(self.inner, centre[:1], centre[1] * centre[2])[0]

    def _pairs(
        self, X: Floats, Y: Floats, i: Indices, j: Indices
    ) -> tuple[Batch, Batch, Indices, Indices]:
        used, j = np.unique(j, return_inverse=True)
        means, widths, deviations = Y[used].swapaxes(0, 1)
        shapes = to_points(self.inner, X[i, 0], X[i, 1] * deviations[j])
        return shapes, to_points(self.inner, means, widths * deviations), np.arange(len(i)), j
