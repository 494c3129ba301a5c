"""A block's shortest polygons, between points of its chart."""

import math
from typing import NamedTuple

import numpy as np

from geoclust.geodesics.edges import polygons
from geoclust.geodesics.edges.polygons import ERROR, LENGTH, MOMENTUM, TOUCHES, Space
from geoclust.geodesics.edges.shapes import shapes_of
from geoclust.geodesics.solver.flow import Flow
from geoclust.kernels import Floats, heed_abandonment

# A box ends so near its faces, where x is 23 from the pair.
_MARGIN = 1e-5
_NEAR_EDGE, _NEAR_FACE = 0.03, 0.01


class Paths(NamedTuple):
    """A row for each pair."""

    lengths: Floats
    errors: Floats
    touching: np.ndarray
    departures: Floats
    """The first velocities, in the block's orthonormal frame."""


class Polygons:
    """In the coordinates of `shapes` if the block has them, and otherwise in a box."""

    def __init__(self, flow: Flow) -> None:
        self.shapes, d = shapes_of(flow.block), flow.d
        bounds, edges = np.repeat([[-math.inf], [math.inf]], d, axis=1), np.zeros((2, d), bool)
        if (shapes := self.shapes) is not None:
            bounds[:, 0], edges[:, 0] = shapes.bounds, shapes.edges
            table = shapes.h.x, shapes.h.c.transpose(1, 2, 0).copy()
            self.space = Space(0, 0, *table, bounds, edges, _NEAR_EDGE, float(shapes.singular))
            return
        for _, (axis,), lower, upper in flow.block.regions:
            if math.isfinite(lower) or math.isfinite(upper):
                bounds[:, axis] = _MARGIN, math.pi / 2 - _MARGIN
                # A face is an edge if the speed towards it dies away.
                x = np.outer([-8, -12, 8, 12], np.eye(d)[axis])
                speeds = np.linalg.norm(flow.frames(x)[:, :, axis], axis=1)
                edges[:, axis] = speeds[1::2] < speeds[::2] / 3
        routines = flow.address, flow.quadrature
        self.space = Space(
            *routines, np.empty(0), np.empty((0, 0, 0)), bounds, edges, _NEAR_FACE, math.nan
        )

    @property
    def useful(self) -> bool:
        """Whether there is any edge or singular shape."""
        return bool(self.space.edges.any() or not math.isnan(self.space.singular))

    @np.errstate(all="ignore")
    def between(self, a: Floats, b: Floats, tol: float) -> Paths:
        """Return the shortest polygons found between rows of coordinates."""
        heed_abandonment()
        origins, d = (a + b) / 2, a.shape[1]
        if self.shapes is None:
            boxed = np.isfinite(self.space.bounds[1])
            A, B = (
                np.where(boxed, np.arctan(np.exp(x / 2)), x) for x in (a - origins, b - origins)
            )
            jacobians = np.where(boxed, np.sin(2 * A) / 4, 1)[:, None] * np.eye(d)
            inside = (
                (np.minimum(A, B) > self.space.bounds[0])
                & (np.maximum(A, B) < self.space.bounds[1])
            ).all(axis=1)
        else:
            (first, jacobians), (second, _) = map(self.shapes.encode, (a, b))
            # An isometry takes the first point to t = μ = 0.
            A, B = (first * [1, 0, 0])[:, :d].copy(), second - first * [0, 1, 1]
            B[:, 2] *= np.exp(-first[:, 1])
            B, inside = B[:, :d].copy(), self.shapes.covers(a) & self.shapes.covers(b)
        found = np.full((len(a), MOMENTUM + d), np.inf)
        departures = np.full(a.shape, np.nan)
        found[inside] = polygons.shortest(self.space, origins[inside], A[inside], B[inside], tol)
        if (k := np.isfinite(found[:, LENGTH] + found[:, MOMENTUM:].sum(axis=1))).any():
            roots, turns = self._frames(origins[k], A[k], jacobians[k])
            velocities = (turns.mT @ np.linalg.solve(roots.mT, found[k, MOMENTUM:, None]))[..., 0]
            departures[k] = (
                velocities * (found[k, LENGTH] / np.linalg.norm(velocities, axis=1))[:, None]
            )
        lost = ~np.isfinite(departures).all(axis=1)
        lengths, errors = (np.where(lost, np.inf, found[:, column]) for column in (LENGTH, ERROR))
        return Paths(lengths, errors, found[:, TOUCHES] == 1, departures)

    @np.errstate(all="ignore")
    def stepped(self, x: Floats, u: Floats) -> Floats:
        """Return rows of coordinates after a straight step in those of `shapes`."""
        assert self.shapes is not None
        (z, jacobians), d = self.shapes.encode(x), x.shape[1]
        roots, turns = self._frames(x, (z * [1, 0, 0])[:, :d].copy(), jacobians)
        moves = np.linalg.solve(roots, turns @ u[..., None])[..., 0]
        moves[:, 2:] *= np.exp(z[:, 1:2])
        z[:, :d] += moves
        return self.shapes.decode(z)

    def _frames(self, origins: Floats, z: Floats, jacobians: Floats) -> tuple[Floats, Floats]:
        """Return orthonormal frames in z, and the rotations from those of the chart to them."""
        values, axes = np.linalg.eigh(np.nan_to_num(polygons.metrics(self.space, origins, z)))
        roots = np.sqrt(np.maximum(values, 1e-300))[..., None] * axes.mT
        turns, frames = np.linalg.qr(roots @ jacobians)
        return roots, turns * np.where(frames.diagonal(axis1=1, axis2=2) < 0, -1, 1)[:, None]
