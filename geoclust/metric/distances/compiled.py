"""Run a distance written as a Numba function over many pairs, with no Python call for each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust.kernels.compiler.user_functions import bounds_checked, extra_arguments, pair_loop
from geoclust.metric.batches import Batch, Point, Ragged


class Compiled(NamedTuple):
    """A Numba function ``function(a, b, *arguments)``.

    It may take both points to have one shape, so for any others its bounds are checked.
    """

    function: Any
    arguments: tuple[Any, ...]

    def __call__(self, a: Point, b: Point) -> float:
        a, b = (np.asarray(point) if isinstance(point, list) else point for point in (a, b))
        alike = getattr(a, "shape", None) == getattr(b, "shape", None)
        function = self.function if alike else bounds_checked(self.function)
        return float(function(a, b, *self.arguments))

    def distances(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats | None:
        """Return the distances, or None if the points are no arrays or the function fails."""
        if not (isinstance(X, np.ndarray | Ragged) and isinstance(Y, np.ndarray | Ragged)):
            return None
        (read_x, x), (read_y, y) = _reader(X), _reader(Y)
        alike = X.shape[1:] == Y.shape[1:] and None not in X.shape
        function = self.function if alike else bounds_checked(self.function)
        result = np.empty(len(i))
        try:
            pair_loop(function, read_x, read_y)(x, y, i, j, self.arguments, result)
        except Exception:
            return None  # Calls from Python find the pair.
        return result


def bind(function: Any, values: Mapping[str, Any]) -> Compiled:
    """Fill the arguments after the two points by name, or else with their defaults."""
    extras = extra_arguments(function)
    return Compiled(function, tuple(values.get(name, default) for name, default in extras))


def _reader(X: Batch) -> tuple[Any, Any]:
    if isinstance(X, Ragged):
        return _ragged_point, (X.values, X.starts, X.stops)
    return _stacked_point, X


def _stacked_point(X: Any, i: int) -> Any:
    return X[i]


def _ragged_point(X: Any, i: int) -> Any:
    return X[0][X[1][i] : X[2][i]]
