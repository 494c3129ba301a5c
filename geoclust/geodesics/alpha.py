"""The α-distance: the Fisher length of an α-geodesic, or of the Taylor curve that stands for it."""

import itertools

import numpy as np
from numpy.typing import NDArray

from geoclust.geodesics.atlas import Atlas
from geoclust.geodesics.charts import Chart
from geoclust.geodesics.collocated import EXACT
from geoclust.geodesics.collocation import Problem
from geoclust.geodesics.curves import Product, measure, product_of
from geoclust.geodesics.explicit import STRAIGHT
from geoclust.geodesics.flow import Flow
from geoclust.geodesics.lines import line_of
from geoclust.geodesics.manifold import Encoded, Manifold, Pulls
from geoclust.geodesics.solved import Solved
from geoclust.geodesics.status import Unsolved
from geoclust.geodesics.taylor import TAYLOR, Taylor
from geoclust.kernels import NAMES, Floats, Indices, compile_routine
from geoclust.symbolic import Block, Geometry

# The gradient is a difference over this Fisher length, of curves placed far more accurately.
_NUDGE = 2e-6
_GRADIENT_ACCURACY = 1e-12


class AlphaManifold(Manifold):
    """The lengths of α-geodesics. Means step along shortest paths, down the true gradient."""

    def __init__(self, geometry: Geometry, alpha: float, taylor: bool, tol: float) -> None:
        super().__init__(geometry, tol)
        solved: dict[Block, Solved] = {}

        def make_piece(block: Block) -> Solved:
            solved[block] = (Taylor if taylor else Solved)(Flow(block, alpha, own=taylor), tol)
            return solved[block]

        self.curves = Atlas(geometry, make_piece)
        self._method, self._tol = TAYLOR if taylor else EXACT, tol
        counts = [columns.shape[1] for columns in self.curves.columns]
        self._each_block = [
            p for p, n in zip(solved.values(), counts, strict=True) for _ in range(n)
        ]
        self._edges = np.cumsum([0, *counts])
        self.grain = max(1, 32 // sum(counts))
        lines = {} if taylor else {block: line_of(block, alpha) for block in solved}
        self._lines = {block: line for block, line in lines.items() if line and all(lines.values())}
        self._products: dict[float | None, Product] = {}

    def encode(self, theta: Floats) -> Encoded:
        return *super().encode(theta), *self._rows(theta)

    def lengths(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        return self._measure(X, [rows[:, None] for rows in Y[-2:]], i, j, 0.3 * self._tol)[0]

    def pulls_on(self, centre: Floats) -> Pulls:
        """Return the function that gives the pulls on ``centre``, by moving it along each axis."""
        located = [(piece, x) for piece, _, (x,) in self.shortest.each(centre)]
        axes = _NUDGE * np.eye(max(len(x) for _, x in located))[..., None]
        moved = [np.array([p.exp(x, axis[: len(x)] + 0 * x) for axis in axes]) for p, x in located]
        ends = [rows[None] for rows in self._rows(np.vstack((centre, self.shortest.decode(moved))))]

        def pulls(X: Encoded) -> tuple[Floats, list[Floats]]:
            rows = np.arange(len(X[0]))
            lengths, changes = self._measure(X, ends, rows, np.zeros_like(rows), _GRADIENT_ACCURACY)
            slopes = (_NUDGE**2 - changes) * (lengths > 0)[:, None, None] / (2 * _NUDGE)
            spans = zip(located, itertools.pairwise(self._edges), strict=True)
            return lengths**2, [slopes[:, : len(x), a:b].copy() for (_, x), (a, b) in spans]

        return pulls

    def _rows(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return each point as a row of the solver's coordinates, and as one of affine ones.

        The second is NaN where it loses digits, as μ² + σ² does if μ is far larger than σ.
        """
        rows = _side_by_side(self.curves.encode(theta))
        if not self._lines:
            return rows, np.full((len(theta), 1), np.nan)
        charts = [chart for chart, _ in self._lines.values()]
        batches = self.curves.encode(theta, charts)
        for chart, batch, columns in zip(charts, batches, self.curves.columns, strict=True):
            batch[~_faithful(chart, batch, theta[:, columns])] = np.nan
        return rows, _side_by_side(batches)

    def _measure(
        self, X: Encoded, ends: list[Floats], i: Indices, j: Indices, accuracy: float
    ) -> tuple[Floats, Floats]:
        """Measure along straight lines where both ends allow it, and by the solver elsewhere."""
        if not self._lines:
            return measure(self._method, self._product(accuracy), X[-2], ends[0], i, j)
        straight = np.isfinite(X[-1][i].sum(axis=1) + ends[1][j].sum(axis=(1, 2)))
        lengths = np.empty(len(i))
        changes = np.empty((len(i), ends[0].shape[1] - 1, len(self._each_block)))
        for way, method, setting in ((0, self._method, accuracy), (1, STRAIGHT, None)):
            if len(k := np.flatnonzero(straight == way)):
                try:
                    found = measure(
                        method, self._product(setting), X[way - 2], ends[way], i[k], j[k]
                    )
                except Unsolved as failure:
                    failure.item = int(k[failure.item])
                    raise
                lengths[k], changes[k] = found
        return lengths, changes

    def _product(self, accuracy: float | None) -> Product:
        """Return the blocks for the solver at this accuracy or, given None, for straight lines."""
        if accuracy not in self._products:
            if accuracy is None:
                speeds = {
                    block: compile_routine(source, NAMES, "the speed along straight lines")
                    for block, (_, source) in self._lines.items()
                }
                problems = [Problem(speeds[p.flow.block], 0, p.flow.d) for p in self._each_block]
            else:
                problems = [piece.problem(accuracy) for piece in self._each_block]
            periods = np.concatenate([piece.periods for piece in self._each_block])
            self._products[accuracy] = product_of(
                problems, periods * (accuracy is not None), self._tol
            )
        return self._products[accuracy]


def _side_by_side(batches: list[Floats]) -> Floats:
    return np.hstack([x.swapaxes(1, 2).reshape(len(x), x.shape[1] * x.shape[2]) for x in batches])


def _faithful(chart: Chart, batch: Floats, theta: Floats) -> NDArray[np.bool_]:
    """Return, for each point, whether its parameters come back from the chart intact."""
    back = chart.decode(batch.swapaxes(0, 1)).swapaxes(0, 1)
    return np.asarray((abs(back - theta) <= 1e-11 * abs(theta)).all(axis=(1, 2)))
