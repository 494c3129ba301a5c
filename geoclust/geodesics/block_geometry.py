"""The geometry of one block, for all its copies at once."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from geoclust.geodesics.charts import Chart
from geoclust.kernels import Floats, Indices


class BlockGeometry(ABC):
    """Geodesics in a chart. A point has the shape (coordinates, copies); a batch has one more axis.

    Velocities are given by their components in an orthonormal frame. A failure raises `Unsolved`.
    """

    chart: Chart
    curvature = 0.0
    """A typical sectional curvature, by which steps towards a mean are scaled."""
    convex = True
    """Whether two points have only one geodesic between them, as far as is known."""
    focus = 0.0
    """Otherwise, the least distance at which curvature can focus geodesics, or 0 if unknown."""
    grain = 1 << 14
    """The number of distances or logarithms that take half a millisecond or so."""

    solved = smooth = False
    """Whether distances take a solver, and whether a coarse grid then shows all their features."""

    looseness = 0.0
    """By how much, beyond the tolerance, a sum of distances may be off."""
    bounded = False
    """Whether `lower_squares` gives bounds that are cheaper than distances."""

    def tuned(self, tol: float, detours: bool = True) -> Self:
        """Return the geometry at another tolerance and, without ``detours``, of first geodesics."""
        return self

    @abstractmethod
    def logs(self, centre: Floats, X: Floats) -> Floats:
        """Return the velocities at ``centre`` that reach each point of ``X``."""

    @abstractmethod
    def exp(self, x: Floats, u: Floats) -> Floats:
        """Return the end of the geodesic that leaves ``x`` with the velocity ``u``."""

    @abstractmethod
    def to_frame(self, x: Floats, v: Floats) -> Floats:
        """Return the orthonormal components of the coordinate velocity ``v`` at ``x``."""

    @abstractmethod
    def from_frame(self, x: Floats, u: Floats) -> Floats:
        """Undo `to_frame`."""

    @abstractmethod
    def squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        """Return the squared distances from ``X[i]`` to ``Y[j]``, summed over the copies."""

    def lower_squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        """Return at most the `squares`."""
        return np.zeros(len(i))

    def step(self, x: Floats, u: Floats) -> Floats:
        """Return `exp` or, where that would pass an edge, a point near it: a step of a mean."""
        return self.exp(x, u)

    def tensor(self, x: Floats) -> Floats:
        """Return the metric at a point with these coordinates, or the identity if there is none."""
        frame = self.to_frame(np.tile(x[:, None], len(x)), np.eye(len(x)))
        return frame.T @ frame if np.isfinite(frame).all() else np.eye(len(x))

    def defined(self, X: Floats) -> NDArray[np.bool_]:
        """Return, for each point, whether the geometry can be evaluated there."""
        return np.asarray(np.isfinite(X).all(axis=(1, 2)))

    def log(self, a: Floats, b: Floats) -> Floats:
        """Return the velocity at ``a`` that reaches ``b``."""
        return np.asarray(self.logs(a, b[None])[0])

    def between(self, a: Floats, b: Floats, times: Floats) -> Floats:
        """Return the points of the geodesic that is at ``a`` at time 0 and at ``b`` at time 1."""
        u = self.log(a, b)
        return np.array([self.exp(a, t * u) for t in times])

    def average(self, X: Floats, weights: Floats) -> Floats:
        """Return a rough mean, from which Karcher's is found."""
        return np.tensordot(weights / weights.sum(), X, 1)
