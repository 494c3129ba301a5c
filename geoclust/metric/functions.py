"""A function of two points as a metric."""

from collections.abc import Callable, Mapping
from typing import Any

from geoclust.errors import unknown_name
from geoclust.metric.compiled import Compiled, bind, is_compiled
from geoclust.metric.contract import Metric
from geoclust.metric.kinds import Point
from geoclust.metric.parameters import declared_parameters


class FunctionMetric(Metric):
    """``function(a, b, **arguments)``, with no axioms assumed and the medoid as its mean."""

    def __init__(
        self, function: Callable[..., float], arguments: Mapping[str, Any] | None = None
    ) -> None:
        self.function, self.arguments = function, arguments
        if arguments and is_compiled(function):
            declared = declared_parameters(function)
            for name in sorted(arguments.keys() - declared.keys()):
                raise unknown_name("parameter", name, declared)

    @property
    def compiled_distance(self) -> Compiled | None:  # type: ignore[override]
        return bind(self.function, self.arguments or {}) if is_compiled(self.function) else None

    def distance(self, a: Point, b: Point) -> float:
        return self.function(a, b, **self.arguments or {})
