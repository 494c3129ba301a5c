"""Normals as a block: their coordinates, frames and exponential map."""

import copy
import math
from typing import Self

import numpy as np

from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import Chart
from geoclust.geodesics.normals import fibre
from geoclust.geodesics.status import TOO_FAR, Unsolved
from geoclust.kernels import Floats, Indices, cholesky, from_triangles, heed_abandonment


class MeanAndRoot(Chart):
    """The mean, and the lower triangle of L with Σ = L Lᵀ. Velocities stay in the parameters."""

    def __init__(self, d: int) -> None:
        super().__init__((), (), ())
        vars(self).update(d=d, cells=np.tril_indices(d))

    d: int
    cells: tuple[Indices, Indices]

    def split(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the means as columns and the roots, of coordinates along the first axis."""
        roots = np.zeros((*x.shape[:0:-1], self.d, self.d))
        roots[..., *self.cells] = x[self.d :].T
        return x[: self.d].T[..., None], roots

    def joined(self, columns: Floats, matrices: Floats) -> Floats:
        """Undo `split`."""
        return np.concatenate((columns[..., 0], matrices[..., *self.cells]), axis=-1).T

    def encode(self, theta: Floats) -> Floats:
        rows = theta.T.reshape(-1, len(theta))
        roots = cholesky(from_triangles(rows[:, self.d :]))[0].mT
        return self.joined(rows[:, : self.d, None], roots).T.reshape(theta.T.shape).T

    def decode(self, x: Floats) -> Floats:
        means, roots = self.split(x)
        return self.joined(means, roots @ roots.mT)

    def push(self, theta: Floats, velocity: Floats) -> Floats:
        return velocity

    def pull(self, x: Floats, velocity: Floats) -> Floats:
        return velocity


class Normals(BlockGeometry):
    """g = μ′ᵀ Σ⁻¹ μ′ + ½ tr (Σ⁻¹ Σ′)², with the frame in which the point is N(0, I)."""

    chart: MeanAndRoot
    solved = bounded = True

    def __init__(self, d: int, tol: float) -> None:
        self.d, self.tol, self.chart = d, tol, MeanAndRoot(d)
        self.grain = max(1, 8000 // (d**3 + 40))
        self._scales = np.where(np.eye(d), math.sqrt(0.5), 1.0)

    def tuned(self, tol: float, detours: bool = True) -> Self:
        other = copy.copy(self)
        other.tol = tol
        return other

    def squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        return self._solve(X, Y, i, j, 0)[:, 0]

    def lower_squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        squares = fibre.embedded_squares(X.reshape(len(X), -1), Y.reshape(len(Y), -1), i, j, self.d)
        return np.where(squares < np.inf, np.maximum(squares * (1 - 1e-6) - 1e-14, 0), 0.0)

    def logs(self, centre: Floats, X: Floats) -> Floats:
        rows = np.arange(len(X))
        return self._solve(centre[None], X, 0 * rows, rows, len(centre))[:, 1:, None].copy()

    def log(self, a: Floats, b: Floats) -> Floats:
        rows, exact = np.arange(a.shape[1]), self.tuned(min(self.tol, 1e-10))
        return exact._solve(a.T[..., None], b.T[..., None], rows, rows, len(a))[:, 1:].T

    @np.errstate(all="ignore")
    def exp(self, x: Floats, u: Floats) -> Floats:
        """Read Σ⁻¹ and Σ⁻¹ μ off the top of exp [[−Σ′, μ′, 0], [μ′ᵀ, 0, −μ′ᵀ], [0, −μ′, Σ′]]."""
        (shift, stretch), d = self._velocities(u), self.d
        A = np.zeros((len(shift), 2 * d + 1, 2 * d + 1))
        A[:, :d, :d], A[:, d + 1 :, d + 1 :] = -stretch, stretch
        A[:, d, :d], A[:, d + 1 :, d] = shift[..., 0], -shift[..., 0]
        if not abs(A).max() < 600:
            raise Unsolved(0, TOO_FAR)
        values, vectors = np.linalg.eigh(A)
        # With the largest rows first and the axes reversed, QR gives the inverse root accurately.
        halves = (vectors * np.exp(values / 2)[:, None]).mT[:, ::-1]
        R = np.asarray(np.linalg.qr(halves[:, :, [*range(d - 1, -1, -1), d]], mode="r"))[:, :d]
        R *= np.sign(R.diagonal(axis1=1, axis2=2))[..., None]
        root = np.linalg.inv(R[:, :, :d])[:, ::-1, ::-1]
        means, roots = self.chart.split(x)
        return self.chart.joined(means + roots @ root @ R[:, ::-1, d:], roots @ root)

    def to_frame(self, x: Floats, v: Floats) -> Floats:
        inverse = np.linalg.inv(self.chart.split(x)[1])
        stretch = inverse @ from_triangles(v[self.d :].T) @ inverse.mT
        return self.chart.joined(inverse @ v[: self.d].T[..., None], stretch * self._scales)

    def from_frame(self, x: Floats, u: Floats) -> Floats:
        (shift, stretch), roots = self._velocities(u), self.chart.split(x)[1]
        return self.chart.joined(roots @ shift, roots @ stretch @ roots.mT)

    def average(self, X: Floats, weights: Floats) -> Floats:
        """Widen the average root by a part of the spread of the means."""
        shares, (mean, root) = (
            weights / weights.sum(),
            self.chart.split(super().average(X, weights)),
        )
        offsets = X[:, : self.d, 0] - mean[..., 0]
        covariance = root @ root.mT + 0.25 * (offsets.T * shares) @ offsets
        return self.chart.encode(self.chart.joined(mean, covariance))

    def _velocities(self, u: Floats) -> tuple[Floats, Floats]:
        return u[: self.d].T[..., None], from_triangles(u[self.d :].T) / self._scales

    def _solve(self, X: Floats, Y: Floats, i: Indices, j: Indices, width: int) -> Floats:
        heed_abandonment()
        out, (X, Y) = (
            np.empty((len(i), 1 + width)),
            (np.ascontiguousarray(x[:, :, 0]) for x in (X, Y)),
        )
        if (failed := fibre.solve((X, Y, i, j), self.d, float(self.tol), out)) >= 0:
            raise Unsolved(failed, TOO_FAR)
        return out
