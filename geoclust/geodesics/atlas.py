"""A geometry as a product of factors, and the way between its parameters and their charts."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from geoclust.errors import InputError
from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import Chart
from geoclust.geodesics.status import AT_EDGE, LEFT_DOMAIN, Unsolved
from geoclust.kernels import Floats, Indices
from geoclust.symbolic import Block, Factor, Geometry

_WHOLE = Block((), (), (), None, None)


class Atlas:
    """A `BlockGeometry` for each distinct block; identical blocks are its copies."""

    def __init__(
        self,
        geometry: Geometry,
        make_factor: Callable[[Block], BlockGeometry],
        derived: bool = True,
    ) -> None:
        """Unless it is to be ``derived``, the geometry is one block without formulas."""
        copies: dict[Block, list[tuple[int, ...]]] = {}
        whole = Factor(_WHOLE, tuple(range(len(geometry.names))))
        for block, columns, implied in geometry.factors if derived else [whole]:
            copies.setdefault(block, []).append(columns + implied)
        self.geometry, self.blocks = geometry, list(copies)
        self.columns = [np.array(rows).T.copy() for rows in copies.values()]
        self.factors = [make_factor(block) for block in self.blocks]

    def tuned(self, tol: float, detours: bool) -> "Atlas":
        """Return the atlas of each factor's `BlockGeometry.tuned`."""
        other = copy.copy(self)
        other.factors = [factor.tuned(tol, detours) for factor in self.factors]
        return other

    def encode(self, theta: Floats, charts: Sequence[Chart] = ()) -> list[Floats]:
        """Return (n, width) parameters as a batch for each factor, in its chart or ``charts``."""
        charts = charts or [factor.chart for factor in self.factors]
        parts = (theta.take(columns, axis=1).swapaxes(0, 1) for columns in self.columns)
        coordinates = (chart.encode(part) for chart, part in zip(charts, parts, strict=True))
        return [np.ascontiguousarray(x.swapaxes(0, 1)) for x in coordinates]

    def decode(self, batches: Sequence[Floats]) -> Floats:
        """Return the (n, width) parameters of a batch for each factor, if they are valid."""
        theta = np.empty((len(batches[0]), len(self.geometry.names)))
        parts = zip(self.blocks, self.factors, self.columns, batches, strict=True)
        for block, factor, columns, batch in parts:
            x = batch.swapaxes(0, 1)
            values = factor.chart.decode(x)
            # Beyond its edge a chart may fold back, as a square root does.
            if not (abs(factor.chart.encode(values) - x) <= 1e-6 * (1 + abs(x))).all():
                raise Unsolved(0, LEFT_DOMAIN)
            for circle in (region for region in block.regions if region.shape == "circle"):
                angles, period = values[circle.positions[0]], circle.upper - circle.lower
                angles -= period * np.floor((angles - circle.lower) / period)
            theta.T[columns] = values.swapaxes(1, 2)
        try:
            self.geometry.check_points(theta)
        except InputError as error:
            raise Unsolved(0, LEFT_DOMAIN) from error
        return theta

    def decode_one(self, coordinates: Iterable[Floats]) -> Floats:
        """Return the parameters of one point from its coordinates in each factor."""
        return self.decode([x[None] for x in coordinates]).reshape(-1)

    def each(self, *points: Floats) -> Iterator[tuple[BlockGeometry, Indices, list[Floats]]]:
        """Yield each factor with its columns, and with the coordinates of single points in it."""
        for factor, columns in zip(self.factors, self.columns, strict=True):
            yield factor, columns, [factor.chart.encode(point[columns]) for point in points]

    def inner(self, theta: Floats, u: Floats, v: Floats) -> Floats:
        """Return g(u, v) for each row of parameters and velocities."""
        products = np.zeros(len(theta))
        for factor, _, (at, *velocities) in self._as_copies(theta, u, v):
            x = factor.chart.encode(at)
            p, q = (factor.to_frame(x, factor.chart.push(at, each)) for each in velocities)
            products += (p * q).reshape(-1, len(theta)).sum(axis=0)
        return products

    def log(self, a: Floats, b: Floats) -> Floats:
        """Return the velocity at ``a`` that reaches ``b`` at time 1, for one pair or for rows."""
        velocities, at_edge = np.empty(a.shape), self.geometry.on_edge(a).any()
        for factor, columns, ends in self._as_copies(a, b):
            x, y = map(factor.chart.encode, ends)
            found = factor.chart.pull(x, charted := factor.from_frame(x, factor.log(x, y)))
            if at_edge and not np.allclose(factor.chart.push(ends[0], found), charted):
                raise Unsolved(0, AT_EDGE)
            velocities.T[columns] = found.reshape(*columns.shape, *a.shape[:-1])
        return velocities

    def exp(self, a: Floats, velocities: Floats) -> Floats:
        """Return for each row the point at time 1 of the geodesic with this first velocity."""
        batches = []
        for factor, columns, (at, v) in self._as_copies(a, velocities):
            x = factor.chart.encode(at)
            ends = factor.exp(x, factor.to_frame(x, factor.chart.push(at, v)))
            batches.append(ends.reshape(len(x), columns.shape[1], len(a)).transpose(2, 0, 1))
        return self.decode(batches)

    def _as_copies(self, *arrays: Floats) -> Iterator[tuple[BlockGeometry, Indices, list[Floats]]]:
        """Yield each factor's part of (n, width) arrays, as one point of n times the copies."""
        for factor, columns in zip(self.factors, self.columns, strict=True):
            yield factor, columns, [rows.T[columns].reshape(len(columns), -1) for rows in arrays]

    def geodesic(self, a: Floats, b: Floats, times: Floats) -> Floats:
        """Return the (times, width) points of the geodesic from ``a``, at 0, to ``b``, at 1."""
        return self.decode([factor.between(x, y, times) for factor, _, (x, y) in self.each(a, b)])
