"""Users' own Numba functions of two points, and compiled loops that call them."""

import functools
import inspect
from typing import Any

import numba
from numba.extending import is_jitted

from geoclust.kernels.arrays import Floats, Indices


def is_compiled(function: Any) -> bool:
    """Return whether ``function`` is a Numba function that needs no interpreter."""
    return bool(is_jitted(function) and function.targetoptions.get("nopython"))


@functools.lru_cache(maxsize=64)
def extra_arguments(function: Any) -> list[tuple[str, Any]]:
    """Return the name and the default of each argument after the two points."""
    parameters = list(inspect.signature(function.py_func).parameters.values())
    return [(parameter.name, parameter.default) for parameter in parameters[2:]]


@functools.lru_cache(maxsize=64)
def bounds_checked(function: Any) -> Any:
    """Return the function compiled so that it raises where it would read past an array's end."""
    options = function.targetoptions | {"boundscheck": True}
    return numba.jit(locals=function.locals, **options)(function.py_func)


@functools.lru_cache(maxsize=64)
def pair_loop(function: Any, read_x: Any, read_y: Any) -> Any:
    """Return a loop that applies the function to ``read_x(X, i[k])`` and ``read_y(Y, j[k])``."""
    read_x, read_y = (numba.njit(inline="always")(read) for read in (read_x, read_y))

    def loop(X: Any, Y: Any, i: Indices, j: Indices, arguments: Any, out: Floats) -> None:
        for k in range(len(i)):
            out[k] = function(read_x(X, i[k]), read_y(Y, j[k]), *arguments)

    return numba.njit(nogil=True)(loop)
