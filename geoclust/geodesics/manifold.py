"""Shortest paths in a whole geometry."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from geoclust.errors import PointError
from geoclust.geodesics.atlas import Atlas
from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.closed_forms.recognition import closed_form_of
from geoclust.kernels import Floats, Indices
from geoclust.symbolic import Block, Geometry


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


Gradients = Callable[[Encoded], tuple[Floats, list[Floats]]]
"""Gives points' squared distances to a centre, and for each factor minus half their gradients."""

# Below this length, rounding in the chart costs more digits than the midpoint rule does.
_NEAR = 1e-5
_CHART_ROUNDING = 1e-13


class Manifold:
    """The distance of a geometry's metric tensor, to the relative tolerance ``tol``.

    The blocks' squared distances add up, and each block has a closed form if one is recognised.
    """

    def __init__(self, geometry: Geometry, tol: float) -> None:
        self.shortest = Atlas(geometry, functools.partial(_shortest_paths, tol=tol))
        self.curves = self.shortest
        """The atlas of the curves whose lengths are the distances."""
        sizes = zip(self.shortest.factors, self.shortest.columns, strict=True)
        self.grain = max(1, min(factor.grain // columns.shape[1] for factor, columns in sizes))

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
        lengths = self.lengths(X, Y, i, j)
        if lengths.min(initial=_NEAR) < _NEAR:
            near = np.flatnonzero(lengths < _NEAR)
            near = near[(X.theta[i[near]] != Y.theta[j[near]]).any(axis=1)]
            if len(near):
                a, b = X.theta[i[near]], Y.theta[j[near]]
                short = self.shortest.norms((a + b) / 2, b - a)
                agree = abs(short - lengths[near]) < _CHART_ROUNDING
                lengths[near[agree]] = short[agree]
        return lengths

    def shortest_lengths(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        """Return the lengths of the shortest paths, as measured in the charts."""
        parts = zip(self.shortest.factors, X.charted, Y.charted, strict=True)
        return np.sqrt(functools.reduce(np.add, [p.squares(x, y, i, j) for p, x, y in parts]))

    lengths = shortest_lengths
    """Those of the `curves`."""

    def gradients_at(self, centre: Floats) -> Gradients:
        """Return the function that gives the gradients at ``centre``: here, the logarithms."""
        located = [(factor, x) for factor, _, (x,) in self.shortest.each(centre)]

        def gradients(X: Encoded) -> tuple[Floats, list[Floats]]:
            logs = [p.logs(x, batch) for (p, x), batch in zip(located, X.charted, strict=True)]
            return functools.reduce(np.add, (np.einsum("pkc,pkc->p", u, u) for u in logs)), logs

        return gradients


def _shortest_paths(block: Block, tol: float) -> BlockGeometry:
    if (model := closed_form_of(block)) is not None:
        return model
    # Closed forms start sooner without the solver's modules.
    from geoclust.geodesics.solver.arc import Arc
    from geoclust.geodesics.solver.flow import Flow
    from geoclust.geodesics.solver.numeric import NumericGeometry

    return (Arc if len(block.coordinates) == 1 else NumericGeometry)(Flow(block, 0.0), tol)
