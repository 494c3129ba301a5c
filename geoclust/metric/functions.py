"""A function of two points as a metric."""

from collections.abc import Callable

from geoclust.metric.contract import Metric
from geoclust.metric.kinds import Point


class FunctionMetric(Metric):
    """The distance ``function(a, b)``, with no axioms assumed and the medoid as its mean."""

    def __init__(self, function: Callable[[Point, Point], float]) -> None:
        self.function = function

    def distance(self, a: Point, b: Point) -> float:
        return float(self.function(a, b))
