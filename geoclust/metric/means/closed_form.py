"""What estimators ask of a mean. By default each answer is the author's own `Metric.mean`."""

import copy

from geoclust.kernels import Floats
from geoclust.metric.batches import Batch, Point
from geoclust.metric.declarations import MetricBase
from geoclust.metric.means.karcher import karcher, weighted_only

Finished = tuple[Point, Floats]
"""A converged mean, and the distances of its points to it."""


class Mean:
    """A metric's way to its Fréchet mean. This one gets there at once, from a cluster's points."""

    summed = False
    """Whether centres move by summaries, and not by the points themselves."""
    gradual = False
    """Whether a step may gain again on the same points."""
    complete = True
    """Whether one step gives all that `finish` would."""
    brisk = False
    """Whether the metric's own `Metric.finish_mean` gets there in about the time of a step."""

    def __init__(self, metric: MetricBase) -> None:
        self.metric = metric

    @property
    def on_points(self) -> "Mean | None":
        """The mean that works on a cluster's points themselves, if there is one."""
        return self

    def of(self, X: Batch, weights: Floats) -> Point:
        """Return the mean, for a metric that has not written it out."""
        X, weights = weighted_only(X, weights)
        return self._settle(X, weights, copy.deepcopy(self.metric.initial_mean(X, weights)))

    def step(self, X: Batch, weights: Floats, start: Point) -> Point:
        """Return a better centre than ``start``, for a metric that has no step of its own."""
        return self.metric.mean(X, weights)

    def finish(self, X: Batch, weights: Floats, start: Point) -> Point:
        """Return the converged mean, which the last centre ``start`` may help to find."""
        return self.metric.mean(X, weights)

    def _settle(self, X: Batch, weights: Floats, start: Point) -> Point:
        return karcher(self.metric, X, weights, start)
