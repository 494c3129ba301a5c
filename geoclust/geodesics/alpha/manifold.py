"""The α-distance: the Fisher length of an α-geodesic, or of the Taylor curve that stands for it."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import NDArray

from geoclust.errors import PointError
from geoclust.geodesics.alpha.exact import EXACT
from geoclust.geodesics.alpha.lines import line_of
from geoclust.geodesics.alpha.taylor import TAYLOR, Taylor
from geoclust.geodesics.atlas import Atlas
from geoclust.geodesics.charts import Chart
from geoclust.geodesics.interpolation import jobs
from geoclust.geodesics.interpolation.chebyshev import MOST_AXES
from geoclust.geodesics.manifold import INTERPOLATED_GRAIN, Encoded, Gradients, Manifold, Term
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
        self._method = TAYLOR if taylor else EXACT
        counts = [columns.shape[1] for columns in self.curves.columns]
        self._edges = np.cumsum([0, *counts])
        self.grain = max(1, 32 // sum(counts))
        lines = {} if taylor else {block: line_of(block, alpha) for block in self.curves.blocks}
        self._lines = {block: line for block, line in lines.items() if line and all(lines.values())}
        self._products: dict[float | None, BlockRow] = {}

    def _retune(self, tol: float, detours: bool) -> None:
        curves = self.curves.tuned(tol, detours)
        super()._retune(tol, detours)
        self.curves, self._products = curves, {}

    @property
    def _each_block(self) -> list[NumericGeometry]:
        parts = zip(
            cast(list[NumericGeometry], self.curves.factors), np.diff(self._edges), strict=True
        )
        return [factor for factor, copies in parts for _ in range(copies)]

    def encode(self, theta: Floats) -> Encoded:
        charted, rows = super().encode(theta).charted, self._rows(theta)
        if not (inside := np.isfinite(rows["solver"]).all(axis=1)).all():
            reason = "lies on an edge of the family, which only fisher-rao can measure from"
            raise PointError(int(inside.argmin()), reason)
        return Encoded(theta, charted, rows)

    def lengths(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> Floats:
        ends = {way: rows[:, None] for way, rows in Y.rows.items()}
        return self._measure(X, ends, i, j, 0.3 * self.tol)[0]

    def terms(self) -> list[Term] | None:
        """An α-length is no sum over blocks, so it is one term of all the coordinates."""
        blocks = self._each_block
        few = sum(factor.flow.d for factor in blocks) <= MOST_AXES
        if not (few and self._method is EXACT and all(factor.smooth for factor in blocks)):
            return None

        def squares(x: Floats, y: Floats, i: Indices, j: Indices, tol: float) -> Floats:
            every = np.arange(len(i))
            return self.tuned(tol).lengths(self._at(x[i]), self._at(y[j]), every, every) ** 2

        return [Term(lambda X: X.rows["solver"], squares, self._tensor)]

    def gradients_at(self, centre: Floats, X: Encoded, weights: Floats | None) -> Gradients:
        """Return the gradients at ``centre``, for any of the points ``X``."""
        shapes = [x.shape for _, _, (x,) in self.shortest.each(centre)]
        differences = functools.cache(lambda tol: self.tuned(tol)._differences(centre))

        def solve(x: Floats, tol: float) -> Floats:
            squares, slopes = differences(tol)(self._at(x))
            return np.column_stack((squares, *(part.reshape(len(x), -1) for part in slopes)))

        def interpolated(some: Encoded) -> tuple[Floats, list[Floats]]:
            assert quick is not None
            rows = quick(some.rows["solver"])
            parts = np.split(rows[:, 1:], np.cumsum([*map(math.prod, shapes)])[:-1], axis=1)
            return rows[:, 0], [
                p.reshape(-1, *s).copy() for p, s in zip(parts, shapes, strict=True)
            ]

        quick = (
            jobs.gradients(solve, self._tensor, X.rows["solver"], weights, self.tol)
            if self.terms()
            else None
        )
        if quick is not None:
            return Gradients(interpolated, INTERPOLATED_GRAIN)
        return Gradients(self._differences(centre), self.grain)

    def _tensor(self, x: Floats) -> Floats:
        blocks = self._each_block
        return blocks[0].tensor(x) if len(blocks) == 1 else np.eye(len(x))

    def _at(self, x: Floats) -> Encoded:
        """Return the points that have these coordinates in the solver's charts."""
        parts = zip(self.curves.factors, self.curves.columns, strict=True)
        shapes = [(columns.shape[1], len(factor.chart.forward)) for factor, columns in parts]
        pieces = np.split(x, np.cumsum([*map(math.prod, shapes)])[:-1], axis=1)
        batches = [p.reshape(-1, *s).swapaxes(1, 2) for p, s in zip(pieces, shapes, strict=True)]
        return Encoded(theta := self.curves.decode(batches), [], self._rows(theta))

    def closed_squares(self, X: Encoded, Y: Encoded, i: Indices, j: Indices) -> list[Floats]:
        return []

    def _differences(self, centre: Floats) -> Callable[[Encoded], tuple[Floats, list[Floats]]]:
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
        changes = np.empty((len(i), ends["solver"].shape[1] - 1, self._edges[-1]))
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
            self._products[accuracy] = block_row(problems, periods * bool(accuracy), self.tol)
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
