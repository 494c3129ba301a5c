"""Run a distance written as a Numba function over many pairs, with no Python call for each."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import is_jitted

from geoclust.kernels import Floats, Indices
from geoclust.metric.batches import Batch, Ragged
from geoclust.metric.kinds import Point
from geoclust.metric.validation import as_sequence


class Compiled(NamedTuple):
    """A Numba function ``function(a, b, *arguments)``."""

    function: Any
    arguments: tuple[Any, ...]

    def __call__(self, a: Point, b: Point) -> float:
        a, b = (np.asarray(point) if isinstance(point, list) else point for point in (a, b))
        return self.function(a, b, *self.arguments)  # type: ignore[no-any-return]

    def distances(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats | None:
        """Return the distances, or None if the points are no arrays or the function fails."""
        if not (isinstance(X, np.ndarray | Ragged) and isinstance(Y, np.ndarray | Ragged)):
            return None
        (read_x, x), (read_y, y) = _reader(X), _reader(Y)
        result = np.empty(len(i))
        try:
            _loop(self.function, read_x, read_y)(x, y, i, j, self.arguments, result)
        except Exception:
            return None  # Calls from Python find the pair.
        return result


def is_compiled(function: object) -> bool:
    """Return whether ``function`` is a Numba function that needs no interpreter."""
    return bool(is_jitted(function) and function.targetoptions.get("nopython"))  # type: ignore[attr-defined]


def bind(function: Any, values: Mapping[str, Any]) -> Compiled:
    """Fill the arguments after the two points by name, or else with their defaults."""
    extras = _extra_arguments(function)
    return Compiled(function, tuple(values.get(name, default) for name, default in extras))


def as_numeric(X: Any) -> Batch:
    """Return numeric points as one array or, if their lengths differ, one `Ragged` batch."""
    if isinstance(X, Ragged):
        return X
    points = as_sequence(X)
    if isinstance(points, np.ndarray):
        return np.require(points, requirements=["C", "W"])
    try:
        arrays = [np.asarray(point) for point in points]
        if not arrays or any(array.dtype.kind not in "biufc" for array in arrays):
            return points
        if len({array.shape for array in arrays}) == 1:
            return np.array(arrays)
        values = np.concatenate([array for array in arrays if len(array)])
        return Ragged.from_sizes(values, np.array([len(array) for array in arrays]))
    except (TypeError, ValueError):
        return points


@functools.lru_cache(maxsize=64)
def _extra_arguments(function: Any) -> list[tuple[str, Any]]:
    parameters = list(inspect.signature(function.py_func).parameters.values())
    return [(parameter.name, parameter.default) for parameter in parameters[2:]]


@functools.lru_cache(maxsize=64)
def _loop(function: Any, read_x: Any, read_y: Any) -> Any:
    read_x, read_y = (numba.njit(inline="always")(read) for read in (read_x, read_y))

    def loop(X: Any, Y: Any, i: Indices, j: Indices, arguments: Any, out: Floats) -> None:
        for k in range(len(i)):
            out[k] = function(read_x(X, i[k]), read_y(Y, j[k]), *arguments)

    return numba.njit(nogil=True)(loop)


def _reader(X: Batch) -> tuple[Any, Any]:
    if isinstance(X, Ragged):
        return _ragged_point, (X.values, X.starts, X.stops)
    return _stacked_point, X


def _stacked_point(X: Any, i: int) -> Any:
    return X[i]


def _ragged_point(X: Any, i: int) -> Any:
    return X[0][X[1][i] : X[2][i]]
