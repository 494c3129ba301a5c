"""Closed forms for zero curvature."""

import numpy as np

from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import Chart
from geoclust.kernels import Floats, Indices


class Flat(BlockGeometry):
    """Euclidean space, in a chart where the metric is the identity."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart

    def squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        offsets = X.take(i, axis=0) - Y.take(j, axis=0)
        return np.asarray(np.einsum("pkc,pkc->p", offsets, offsets))

    def logs(self, centre: Floats, X: Floats) -> Floats:
        return X - centre

    def exp(self, x: Floats, u: Floats) -> Floats:
        return x + u

    def to_frame(self, x: Floats, v: Floats) -> Floats:
        return v

    def from_frame(self, x: Floats, u: Floats) -> Floats:
        return u
