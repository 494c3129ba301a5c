"""A function of two points as a metric."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from geoclust.errors import unknown_name
from geoclust.kernels.compiler.user_functions import is_compiled
from geoclust.metric.batches import Point
from geoclust.metric.contract import Metric
from geoclust.metric.distances.compiled import Compiled, bind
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

    @functools.cached_property
    def compiled_distance(self) -> Compiled | None:
        return bind(self.function, self.arguments or {}) if is_compiled(self.function) else None

    def distance(self, a: Point, b: Point) -> float:
        compiled = self.compiled_distance
        return compiled(a, b) if compiled else self.function(a, b, **self.arguments or {})
