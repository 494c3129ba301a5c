"""A geometry as a product of factors, and the way between its parameters and their charts."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from geoclust.errors import InputError
from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import Chart
from geoclust.geodesics.status import LEFT_DOMAIN, Unsolved
from geoclust.kernels import Floats, Indices
from geoclust.symbolic import Block, Geometry


class Atlas:
    """A `BlockGeometry` for each distinct block; identical blocks are its copies."""

    def __init__(self, geometry: Geometry, make_factor: Callable[[Block], BlockGeometry]) -> None:
        copies: dict[Block, list[tuple[int, ...]]] = {}
        for block, columns, implied in geometry.factors:
            copies.setdefault(block, []).append(columns + implied)
        self.geometry, self.blocks = geometry, list(copies)
        self.columns = [np.array(rows).T.copy() for rows in copies.values()]
        self.factors = [make_factor(block) for block in self.blocks]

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

    def norms(self, theta: Floats, velocities: Floats) -> Floats:
        """Return √g(v, v) for each row of parameters and velocities."""
        squares = np.zeros(len(theta))
        for factor, columns in zip(self.factors, self.columns, strict=True):
            at, v = (rows.T[columns].reshape(len(columns), -1) for rows in (theta, velocities))
            u = factor.to_frame(factor.chart.encode(at), factor.chart.push(at, v))
            squares += (u**2).reshape(-1, len(theta)).sum(axis=0)
        return np.sqrt(squares)

    def log(self, a: Floats, b: Floats) -> Floats:
        """Return the velocity at ``a`` of the geodesic that is at ``b`` at time 1."""
        velocity = np.empty(len(a))
        for factor, columns, (x, y) in self.each(a, b):
            velocity[columns] = factor.chart.pull(x, factor.from_frame(x, factor.log(x, y)))
        return velocity

    def exp(self, a: Floats, velocity: Floats) -> Floats:
        """Return the point at time 1 of the geodesic that leaves ``a`` with this velocity."""
        return self.decode_one(
            factor.exp(x, factor.to_frame(x, factor.chart.push(a[columns], velocity[columns])))
            for factor, columns, (x,) in self.each(a)
        )

    def geodesic(self, a: Floats, b: Floats, times: Floats) -> Floats:
        """Return the (times, width) points of the geodesic from ``a``, at 0, to ``b``, at 1."""
        return self.decode([factor.between(x, y, times) for factor, _, (x, y) in self.each(a, b)])
