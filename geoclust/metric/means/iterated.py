"""A mean that is reached by repeating the author's `Metric.improve_mean`."""

import copy

from geoclust.kernels import Floats
from geoclust.metric.batches import Batch, Point, take
from geoclust.metric.declarations import written
from geoclust.metric.means.closed_form import Mean
from geoclust.metric.means.karcher import COST_NOISE, MAX_STEPS, cost
from geoclust.metric.means.medoid import thinned

# A mean that only competes with a warm one is sought on at most so many points.
_FRESH_POINTS = 1024


class Iterated(Mean):
    """It may have local minima, so a centre's own descent competes with a fresh one."""

    gradual, complete = True, False

    @property
    def brisk(self) -> bool:  # type: ignore[override]
        return "finish_mean" in written(type(self.metric))

    def finish(self, X: Batch, weights: Floats, start: Point) -> Point:
        if self.metric.exact_mean:
            return self.metric.mean(X, weights)
        rows, shares = thinned(weights, _FRESH_POINTS)
        fresh = self.metric.mean(take(X, rows), shares)
        warm, least = self._descend(X, weights, start)
        if cost(self.metric, X, weights, fresh) >= least:
            return warm
        return fresh if len(rows) == len(X) else self._settle(X, weights, fresh)

    def _settle(self, X: Batch, weights: Floats, start: Point) -> Point:
        return self._descend(X, weights, start)[0]

    def _descend(self, X: Batch, weights: Floats, centre: Point) -> tuple[Point, float]:
        """Return the centre at which `Metric.improve_mean` stops gaining, and its cost."""
        least = cost(self.metric, X, weights, centre)
        # The mean of n points is uncertain by 1/n of the cost, and far finer gains take long.
        negligible = COST_NOISE if len(X) <= _FRESH_POINTS else 1e-3 / len(X)
        for _ in range(MAX_STEPS):
            candidate = self.metric.improve_mean(X, weights, copy.deepcopy(centre))
            gain = least - (after := cost(self.metric, X, weights, candidate))
            if gain >= 0:
                centre, least = candidate, after
            if gain <= negligible * least:
                break
        return centre, least
