"""Shortest paths in a whole geometry."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from geoclust.errors import PointError
from geoclust.geodesics.atlas import Atlas
from geoclust.geodesics.models import model_of
from geoclust.geodesics.piece import Piece
from geoclust.kernels import Floats, Indices
from geoclust.symbolic import Block, Geometry

Encoded = Sequence[Floats]
"""Points as (n, width) parameters, followed by their coordinates in each chart that is used."""
Pulls = Callable[[Encoded], tuple[Floats, list[Floats]]]
"""Gives points' squared distances to a centre, and for each piece minus half their gradients."""

# Below this length, rounding in the chart costs more digits than the midpoint rule does.
_NEAR = 1e-5
_CHART_ROUNDING = 1e-13


class Manifold:
    """The distance of a geometry's metric tensor, to the relative tolerance ``tol``.

    The blocks' squared distances add up, and each block has a closed form if one is recognised.
    """

    def __init__(self, geometry: Geometry, tol: float) -> None:
        self.shortest = Atlas(geometry, functools.partial(_shortest_piece, tol=tol))
        self.curves = self.shortest
        """The atlas of the curves whose lengths are the distances."""
        sizes = zip(self.shortest.pieces, self.shortest.columns, strict=True)
        self.grain = max(1, min(piece.grain // columns.shape[1] for piece, columns in sizes))

    def encode(self, theta: Floats) -> Encoded:
        """Validate (n, width) parameters, and put them into the charts."""
        self.shortest.geometry.check_points(theta)
        batches = self.shortest.encode(theta)
        for piece, batch in zip(self.shortest.pieces, batches, strict=True):
            if not (defined := piece.defined(batch)).all():
                reason = "lies where the metric tensor is not finite and positive definite"
                raise PointError(int(defined.argmin()), reason)
        return theta, *batches

    def distances(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        """Return the distance from each ``X[i[k]]`` to ``Y[j[k]]``."""
        lengths = self.lengths(X, Y, i, j)
        if lengths.min(initial=_NEAR) < _NEAR:
            near = np.flatnonzero(lengths < _NEAR)
            near = near[(X[0][i[near]] != Y[0][j[near]]).any(axis=1)]
            if len(near):
                a, b = X[0][i[near]], Y[0][j[near]]
                short = self.shortest.norms((a + b) / 2, b - a)
                agree = abs(short - lengths[near]) < _CHART_ROUNDING
                lengths[near[agree]] = short[agree]
        return lengths

    def shortest_lengths(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        """Return the lengths of the shortest paths, as measured in the charts."""
        parts = zip(self.shortest.pieces, X[1:], Y[1:], strict=False)
        return np.sqrt(functools.reduce(np.add, (p.squares(x, y, i, j) for p, x, y in parts)))

    def lengths(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        """Return the lengths of the `curves`, as measured in the charts."""
        return self.shortest_lengths(X, Y, i, j)

    def pulls_on(self, centre: Floats) -> Pulls:
        """Return the function that gives the pulls on ``centre``: here, the logarithms."""
        located = list(self.shortest.each(centre))

        def pulls(X: Encoded) -> tuple[Floats, list[Floats]]:
            logs = [p.logs(x, batch) for (p, _, (x,)), batch in zip(located, X[1:], strict=True)]
            return functools.reduce(np.add, (np.einsum("pkc,pkc->p", u, u) for u in logs)), logs

        return pulls


def _shortest_piece(block: Block, tol: float) -> Piece:
    if (model := model_of(block)) is not None:
        return model
    # Closed forms start sooner without the solver's modules.
    from geoclust.geodesics.arc import Arc
    from geoclust.geodesics.flow import Flow
    from geoclust.geodesics.solved import Solved

    return (Arc if len(block.coordinates) == 1 else Solved)(Flow(block, 0.0), tol)
