"""The α-distance: the Fisher length of an α-geodesic, or of the Taylor curve that stands for it."""

import itertools
from typing import cast

import numpy as np
from numpy.typing import NDArray

from geoclust.geodesics.alpha.exact import EXACT
from geoclust.geodesics.alpha.lines import line_of
from geoclust.geodesics.alpha.taylor import TAYLOR, Taylor
from geoclust.geodesics.atlas import Atlas
from geoclust.geodesics.charts import Chart
from geoclust.geodesics.manifold import Encoded, Gradients, Manifold
from geoclust.geodesics.solver.collocation import Problem
from geoclust.geodesics.solver.explicit import STRAIGHT
from geoclust.geodesics.solver.features import gauge_routine
from geoclust.geodesics.solver.flow import Flow
from geoclust.geodesics.solver.lengths import BlockRow, block_row, measure
from geoclust.geodesics.solver.numeric import NumericGeometry
from geoclust.geodesics.status import Unsolved
from geoclust.kernels import NAMES, Floats, Indices, compile_routine
from geoclust.symbolic import Block, Geometry

# The gradient is a difference over this Fisher length, of curves placed far more accurately.
_NUDGE = 2e-6
_GRADIENT_ACCURACY = 1e-12


class AlphaManifold(Manifold):
    """The lengths of α-geodesics. Means step along shortest paths, down the true gradient."""

    def __init__(self, geometry: Geometry, alpha: float, taylor: bool, tol: float) -> None:
        super().__init__(geometry, tol)
        solver = Taylor if taylor else NumericGeometry
        self.curves = Atlas(geometry, lambda block: solver(Flow(block, alpha, own=taylor), tol))
        solved = cast(list[NumericGeometry], self.curves.factors)
        self._method, self._tol = TAYLOR if taylor else EXACT, tol
        counts = [columns.shape[1] for columns in self.curves.columns]
        self._each_block = [p for p, n in zip(solved, counts, strict=True) for _ in range(n)]
        self._edges = np.cumsum([0, *counts])
        self.grain = max(1, 32 // sum(counts))
        lines = {} if taylor else {block: line_of(block, alpha) for block in self.curves.blocks}
        self._lines = {block: line for block, line in lines.items() if line and all(lines.values())}
        self._products: dict[float | None, BlockRow] = {}

    def encode(self, theta: Floats) -> Encoded:
        return Encoded(theta, super().encode(theta).charted, self._rows(theta))

    def lengths(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        ends = {way: rows[:, None] for way, rows in Y.rows.items()}
        return self._measure(X, ends, i, j, 0.3 * self._tol)[0]

    def gradients_at(self, centre: Floats) -> Gradients:
        """Return the function that gives the gradients at ``centre``, by finite differences."""
        located = [(factor, x) for factor, _, (x,) in self.shortest.each(centre)]
        axes = _NUDGE * np.eye(max(len(x) for _, x in located))[..., None]
        moved = [np.array([p.exp(x, axis[: len(x)] + 0 * x) for axis in axes]) for p, x in located]
        nearby = self._rows(np.vstack((centre, self.shortest.decode(moved))))
        ends = {way: rows[None] for way, rows in nearby.items()}

        def gradients(X: Encoded) -> tuple[Floats, list[Floats]]:
            rows = np.arange(len(X.theta))
            lengths, changes = self._measure(X, ends, rows, np.zeros_like(rows), _GRADIENT_ACCURACY)
            slopes = (_NUDGE**2 - changes) * (lengths > 0)[:, None, None] / (2 * _NUDGE)
            spans = zip(located, itertools.pairwise(self._edges), strict=True)
            return lengths**2, [slopes[:, : len(x), a:b].copy() for (_, x), (a, b) in spans]

        return gradients

    def _rows(self, theta: Floats) -> dict[str, Floats]:
        """Return each point in the solver's coordinates and, if there are any, in affine ones.

        Those are NaN where they lose digits, as μ² + σ² does if μ is far larger than σ.
        """
        rows = _side_by_side(self.curves.encode(theta))
        if not self._lines:
            return {"solver": rows}
        charts = [chart for chart, _ in self._lines.values()]
        batches = self.curves.encode(theta, charts)
        for chart, batch, columns in zip(charts, batches, self.curves.columns, strict=True):
            batch[~_faithful(chart, batch, theta[:, columns])] = np.nan
        return {"solver": rows, "affine": _side_by_side(batches)}

    def _measure(
        self, X: Encoded, ends: dict[str, Floats], i: Indices, j: Indices, accuracy: float
    ) -> tuple[Floats, Floats]:
        """Measure along straight lines where both ends allow it, and by the solver elsewhere."""
        if not self._lines:
            product = self._product(accuracy)
            return measure(self._method, product, X.rows["solver"], ends["solver"], i, j)
        straight = np.isfinite(X.rows["affine"][i].sum(axis=1) + ends["affine"][j].sum(axis=(1, 2)))
        lengths = np.empty(len(i))
        changes = np.empty((len(i), ends["solver"].shape[1] - 1, len(self._each_block)))
        ways = ("solver", ~straight, self._method, accuracy), ("affine", straight, STRAIGHT, None)
        for way, pairs, method, setting in ways:
            if len(k := np.flatnonzero(pairs)):
                product = self._product(setting)
                try:
                    found = measure(method, product, X.rows[way], ends[way], i[k], j[k])
                except Unsolved as failure:
                    failure.item = int(k[failure.item])
                    raise
                lengths[k], changes[k] = found
        return lengths, changes

    def _product(self, accuracy: float | None) -> BlockRow:
        """Return the blocks for the solver at this accuracy or, given None, for straight lines."""
        if accuracy not in self._products:
            if accuracy is None:
                lines = {block: _straight(block, *line) for block, line in self._lines.items()}
                problems = [lines[p.flow.block] for p in self._each_block]
            else:
                problems = [factor.problem(accuracy) for factor in self._each_block]
            periods = np.concatenate([factor.periods for factor in self._each_block])
            self._products[accuracy] = block_row(problems, periods * bool(accuracy), self._tol)
        return self._products[accuracy]


def _straight(block: Block, chart: Chart, source: str) -> Problem:
    speed = compile_routine(source, NAMES, "the speed along straight lines")
    return Problem(speed, 0, len(block.coordinates), gauge_routine(block, chart))


def _side_by_side(batches: list[Floats]) -> Floats:
    return np.hstack([x.swapaxes(1, 2).reshape(len(x), x.shape[1] * x.shape[2]) for x in batches])


def _faithful(chart: Chart, batch: Floats, theta: Floats) -> NDArray[np.bool_]:
    """Return, for each point, whether its parameters come back from the chart intact."""
    back = chart.decode(batch.swapaxes(0, 1)).swapaxes(0, 1)
    return np.asarray((abs(back - theta) <= 1e-11 * abs(theta)).all(axis=(1, 2)))
