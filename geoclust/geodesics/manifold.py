"""Shortest paths in a whole geometry."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from geoclust.errors import PointError
from geoclust.geodesics.atlas import Atlas
from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import Roots
from geoclust.geodesics.closed_forms.recognition import closed_form_of
from geoclust.geodesics.closed_forms.spherical import Spherical
from geoclust.geodesics.interpolation import jobs
from geoclust.geodesics.interpolation.chebyshev import MOST_AXES
from geoclust.geodesics.sparse import SparseRoots, sparse_distances
from geoclust.kernels import Floats, Indices
from geoclust.symbolic import Block, Geometry
from geoclust.symbolic.geometry import Model


@dataclass
class Encoded:
    """A batch of points, in each set of coordinates that is used."""

    theta: Floats
    """The (n, width) parameters."""
    charted: list[Floats]
    """Their coordinates in the chart of each factor of `Manifold.shortest`."""
    rows: dict[str, Floats]
    """For α-geodesics, all blocks' coordinates side by side, by the way that they are measured."""

    def __getitem__(self, points: Indices | slice) -> "Encoded":
        """Return some of the points."""

        def some(x: Floats) -> Floats:
            return x[points] if isinstance(points, slice) else x.take(points, axis=0)

        rows = {way: some(x) for way, x in self.rows.items()}
        return Encoded(some(self.theta), list(map(some, self.charted)), rows)


class Gradients(NamedTuple):
    """Points' squared distances to a centre, and for each factor minus half their gradients."""

    of: Callable[[Encoded], tuple[Floats, list[Floats]]]
    grain: int
    """The number of points that take half a millisecond or so."""


class Term(NamedTuple):
    """A part of the squared distance that is a smooth function of a few coordinates."""

    coordinates: Callable[[Encoded], Floats]
    squares: jobs.Solver
    tensor: jobs.Tensor


INTERPOLATED_GRAIN = 1 << 13
# Below this length, rounding in the chart costs more digits than the midpoint rule does.
_NEAR = 1e-5
_CHART_ROUNDING = 1e-13


class Manifold:
    """The distance of a geometry's metric tensor, to the relative tolerance ``tol``.

    The blocks' squared distances add up, and each block has a closed form if one is recognised.
    """

    def __init__(self, geometry: Geometry, tol: float) -> None:
        if (model := geometry.model) is None:
            self.shortest = Atlas(
                geometry, functools.partial(_shortest_paths, tol=tol, fisher=bool(geometry.parts))
            )
        else:
            self.shortest = Atlas(geometry, lambda _: _of_model(model, tol), derived=False)
        self.curves = self.shortest
        """The atlas of the curves whose lengths are the distances."""
        self.tol = tol
        self._tuned: dict[tuple[float, bool], Self] = {}
        sizes = zip(self.shortest.factors, self.shortest.columns, strict=True)
        self.grain = max(1, min(factor.grain // columns.shape[1] for factor, columns in sizes))

    @property
    def solved(self) -> bool:
        """Whether any distance takes a solver."""
        return any(factor.solved for factor in self.curves.factors)

    @property
    def bounded(self) -> bool:
        """Whether `lower_bounds` are worth their time."""
        return all(factor.bounded for factor in self.shortest.factors)

    def tuned(self, tol: float, detours: bool = True) -> Self:
        """Return the manifold at another tolerance, which takes the same batches."""
        if (tol, detours) not in self._tuned:
            other = copy.copy(self)
            other._retune(tol, detours)
            self._tuned[tol, detours] = other
        return self._tuned[tol, detours]

    def _retune(self, tol: float, detours: bool) -> None:
        self.tol, self._tuned = tol, {}
        self.curves = self.shortest = self.shortest.tuned(tol, detours)

    def encode(self, theta: Floats) -> Encoded:
        """Validate (n, width) parameters, and put them into the charts."""
        self.shortest.geometry.check_points(theta)
        batches = self.shortest.encode(theta)
        for factor, batch in zip(self.shortest.factors, batches, strict=True):
            if not (defined := factor.defined(batch)).all():
                reason = "lies where the metric tensor is not finite and positive definite"
                raise PointError(int(defined.argmin()), reason)
        return Encoded(theta, batches, {})

    def distances(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        """Return the distance from each ``X[i[k]]`` to ``Y[j[k]]``."""
        if isinstance(X, SparseRoots) or isinstance(Y, SparseRoots):
            return sparse_distances(X, Y, i, j)
        lengths = self.lengths(X, Y, i, j)
        if lengths.min(initial=_NEAR) < _NEAR:
            near = np.flatnonzero(lengths < _NEAR)
            near = near[(X.theta[i[near]] != Y.theta[j[near]]).any(axis=1)]
            if len(near):
                a, b = X.theta[i[near]], Y.theta[j[near]]
                short = np.sqrt(self.shortest.inner((a + b) / 2, b - a, b - a))
                agree = abs(short - lengths[near]) < _CHART_ROUNDING
                lengths[near[agree]] = short[agree]
        return lengths

    def shortest_lengths(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        """Return the lengths of the shortest paths, as measured in the charts."""
        parts = zip(self.shortest.factors, X.charted, Y.charted, strict=True)
        return np.sqrt(functools.reduce(np.add, [p.squares(x, y, i, j) for p, x, y in parts]))

    def lower_bounds(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        """Return at most the distances."""
        parts = (
            zip(self.shortest.factors, X.charted, Y.charted, strict=True) if self.bounded else ()
        )
        return np.sqrt(sum((p.lower_squares(x, y, i, j) for p, x, y in parts), np.zeros(len(i))))

    lengths = shortest_lengths
    """Those of the `curves`."""

    def terms(self) -> list[Term] | None:
        """Return what must be solved of the squared distance, if all of it can be interpolated."""
        terms = []
        for k, (factor, columns) in enumerate(
            zip(self.curves.factors, self.curves.columns, strict=True)
        ):
            if factor.solved and not _interpolable(factor):
                return None
            squares = functools.partial(_copy_squares, factor)
            for c in range(columns.shape[1] * factor.solved):
                terms.append(
                    Term(functools.partial(_copy_coordinates, k, c), squares, factor.tensor)
                )
        return terms

    def closed_squares(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> list[Floats]:
        """Return the parts of the squared distances that are not among the `terms`."""
        parts = zip(self.curves.factors, X.charted, Y.charted, strict=True)
        return [factor.squares(x, y, i, j) for factor, x, y in parts if not factor.solved]

    def logs_at(self, centre: Floats, X: Encoded, weights: Floats | None) -> Gradients:
        """Return the logarithms of shortest paths at ``centre``, for any of the points ``X``."""
        located = zip(self.shortest.each(centre), X.charted, strict=True)
        parts = [
            _block_logs(factor, x, batch, weights, self.tol) for (factor, _, (x,)), batch in located
        ]

        def logs(some: Encoded) -> tuple[Floats, list[Floats]]:
            found = [part(batch) for (part, _), batch in zip(parts, some.charted, strict=True)]
            return functools.reduce(np.add, (squares for squares, _ in found)), [
                u for _, u in found
            ]

        return Gradients(logs, max(1, min(grain for _, grain in parts)))

    gradients_at = logs_at
    """Those of the lengths of the `curves`."""


def _interpolable(factor: BlockGeometry) -> bool:
    return factor.smooth and len(factor.chart.forward) <= MOST_AXES


def _copy_coordinates(k: int, c: int, X: Encoded) -> Floats:
    return np.ascontiguousarray(X.charted[k][:, :, c])


def _copy_squares(
    factor: BlockGeometry, x: Floats, y: Floats, i: Indices, j: Indices, tol: float
) -> Floats:
    return factor.tuned(tol).squares(x[:, :, None], y[:, :, None], i, j)


def _block_logs(
    factor: BlockGeometry, centre: Floats, X: Floats, weights: Floats | None, tol: float
) -> tuple[Callable[[Floats], tuple[Floats, Floats]], int]:
    """Return the function that gives one factor's squares and logarithms, and its grain."""

    def direct(batch: Floats) -> tuple[Floats, Floats]:
        logs = factor.logs(centre, batch)
        return np.einsum("pkc,pkc->p", logs, logs), logs

    def solve(c: int, x: Floats, tol: float) -> Floats:
        logs = factor.tuned(tol).logs(centre[:, [c]].copy(), x[:, :, None])[:, :, 0]
        return np.column_stack((np.vecdot(logs, logs), logs))

    def interpolated(batch: Floats) -> tuple[Floats, Floats]:
        rows = np.stack([each(batch[:, :, c]) for c, each in enumerate(copies)], axis=2)
        return rows[:, 0].sum(axis=1), np.ascontiguousarray(rows[:, 1:])

    copies = []
    for c in range(X.shape[2] * _interpolable(factor)):
        x = np.ascontiguousarray(X[:, :, c])
        if (
            found := jobs.gradients(functools.partial(solve, c), factor.tensor, x, weights, tol)
        ) is None:
            break
        copies.append(found)
    if len(copies) == X.shape[2]:
        return interpolated, INTERPOLATED_GRAIN // X.shape[2]
    return direct, factor.grain // X.shape[2]


def _of_model(model: Model, tol: float) -> BlockGeometry:
    if model.space == "simplex":
        return Spherical(Roots(), model.size, convex=True)
    from geoclust.geodesics.normals.geometry import Normals

    return Normals(int(model.size), tol)


def _shortest_paths(block: Block, tol: float, fisher: bool) -> BlockGeometry:
    if (model := closed_form_of(block)) is not None:
        return model
    # Closed forms start sooner without the solver's modules.
    from geoclust.geodesics.edges.geometry import WithEdges
    from geoclust.geodesics.solver.arc import Arc
    from geoclust.geodesics.solver.flow import Flow
    from geoclust.geodesics.solver.numeric import NumericGeometry

    flow = Flow(block, 0.0)
    if fisher and WithEdges.suits(flow):
        return WithEdges(flow, tol)
    return (Arc if flow.d == 1 else NumericGeometry)(flow, tol)
