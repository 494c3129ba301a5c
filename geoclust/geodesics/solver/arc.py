"""A block with one parameter, whose distance is an arc length."""

import numpy as np

from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import both_ways
from geoclust.geodesics.solver.explicit import STRAIGHT
from geoclust.geodesics.solver.lengths import block_row, measure
from geoclust.geodesics.solver.numeric import NumericGeometry
from geoclust.geodesics.status import Unsolved
from geoclust.kernels import Floats, Indices


class Arc(NumericGeometry):
    """d(a, b) = |∫ √g dθ|, the shorter way round if the parameter is an angle."""

    grain = 512
    log, between = BlockGeometry.log, BlockGeometry.between

    def squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        return np.asarray((self._signed_lengths(X[i], Y[j]) ** 2).sum(axis=(1, 2)))

    def logs(self, centre: Floats, X: Floats) -> Floats:
        return self._signed_lengths(np.broadcast_to(centre, X.shape), X)

    def _signed_lengths(self, a: Floats, b: Floats) -> Floats:
        ways = [self._integral(a, end) for end in both_ways(a, b, self.periods[0])]
        return np.where(abs(ways[0]) <= abs(ways[-1]), ways[0], ways[-1])

    def _integral(self, a: Floats, b: Floats) -> Floats:
        product = block_row([self.problem(self.tol)], np.zeros(1), self.tol)
        rows = np.arange(a.size)
        starts, ends = np.array(a).reshape(-1, 1), np.array(b).reshape(-1, 1, 1)
        try:
            lengths = measure(STRAIGHT, product, starts, ends, rows, rows)[0]
        except Unsolved as failure:
            failure.item //= a.shape[2]
            raise
        return np.copysign(lengths.reshape(a.shape), b - a)
