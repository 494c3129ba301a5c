"""The decorators that compile kernels and keep them in the cache.

Numba's own cache misses a change to a callee in another file, and two processes can confuse its
index. Ours keys each kernel by the sources of everything that it can call.
"""

import contextlib
import functools
import inspect
import logging
import pickle
from collections.abc import Callable, Iterator
from numbers import Number
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.extending import is_jitted, lower_builtin, register_jitable, type_callable

from geoclust.kernels import cache
from geoclust.kernels.compiler.linking import LinkOnlyCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# The remaining fastmath flags would drop the checks for NaN and infinity.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "nsz"}}
_VECTORISED = {"fastmath": {"contract", "nsz", "reassoc", "arcp"}}

_subroutines: set[Callable[..., Any]] = set()


def kernel(function: Function) -> Function:
    """Compile ``function`` on its first call, release the GIL while it runs, and cache it."""
    _name_closure(function)
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    compiled._cache = KernelCache(function, function.__module__)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Make ``function`` callable from kernels. From Python it runs as plain Python.

    A subroutine compiles faster than a kernel and counts no references, which threads would
    contend for. In return it must not allocate, copy a slice with ``=``, or return an array.
    """
    return _register(function, OPTIONS)


def reduction(function: Function) -> Function:
    """Make a `subroutine` whose sums may be reordered, so that they use vector instructions."""
    return _register(function, OPTIONS | _VECTORISED)


def inlined(function: Function) -> Function:
    """Make a `reduction` that is copied into each caller, where constant arguments shape it."""
    return _register(function, OPTIONS | _VECTORISED | {"forceinline": True})


def intrinsic(emit: Callable[..., Any], typer: Callable[..., Any]) -> Any:
    """Return an operation for kernels, whose code ``emit(context, builder, sig, values)`` writes.

    ``typer`` maps the arguments' types to the result's type or a signature, or to None to refuse.
    """
    type_callable(emit)(lambda _: typer)
    return lower_builtin(emit, numba.types.VarArg(numba.types.Any))(emit)


def _register(function: Function, options: dict[str, Any]) -> Function:
    _name_closure(function)
    _subroutines.add(function)
    options = options | {"_nrt": False, "no_cfunc_wrapper": True}
    register_jitable(pipeline_class=LinkOnlyCompiler, **options)(function)
    return function


def _name_closure(function: Callable[..., Any]) -> None:
    """Tell apart closures of one definition, whose cached code would have the same symbols."""
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    if values:
        names = [(v.__module__, v.__qualname__) if callable(v) else _constant(v) for v in values]
        function.__qualname__ += f"_{cache.digest(names)}"


def _constant(value: object) -> object:
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


class KernelCache(NullCache):  # type: ignore[misc]
    """Numba's cache interface over `geoclust.kernels.cache`."""

    def __init__(self, function: Callable[..., Any], title: str, source: str = "") -> None:
        self._function, self._title, self._source = function, title, source
        self._name = function.__module__, function.__qualname__

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        entry = cache.load(key := self._key(signature, context.codegen()))
        # An entry imports its kernel's module by name, and a script that was run by path has none.
        with contextlib.suppress(ImportError):
            if entry is not None:
                return CompileResult._rebuild(context, *pickle.loads(entry))
        # Symbols are made from this name, and must not meet those of an earlier definition.
        self._function.__qualname__ = f"{self._name[1]}_{key}"
        _announce(self._title)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:
            cache.store(self._key(signature, compiled.codegen), dumps(compiled._reduce()))

    def _key(self, signature: Any, codegen: Any) -> str:
        sources = sorted(set(_ingredients(self._function, set())))
        own = cache.file_digest(__file__)
        target = codegen.magic_tuple(), bool(numba.config.BOUNDSCHECK)
        return cache.digest(self._name, self._source, str(signature), target, own, sources)


@functools.cache
def _announce(title: str) -> None:
    logging.getLogger("geoclust").warning("Compiling %s (first use only)", title)


def _ingredients(function: Callable[..., Any], seen: set[Any]) -> Iterator[str]:
    """Yield a digest of each source file and constant that ``function`` is compiled from."""
    seen.add(function)
    yield _source_digest(function.__code__)
    names = _names(function.__code__)
    values = [(name, function.__globals__[name]) for name in names & function.__globals__.keys()]
    # A lazy package, such as geoclust.kernels, has its names in dir() but not in vars().
    modules = [value for _, value in values if inspect.ismodule(value)]
    values += [(name, getattr(m, name)) for m in modules for name in names.intersection(dir(m))]
    for name, value in [*values, *inspect.getclosurevars(function).nonlocals.items()]:
        if is_jitted(value) or (inspect.isfunction(value) and value in _subroutines):
            callee = getattr(value, "py_func", value)
            if callee not in seen:
                yield from _ingredients(callee, seen)
        elif inspect.isfunction(definition := getattr(value, "_defn", value)):
            yield _source_digest(definition.__code__)  # an intrinsic, or an overloaded function
        elif isinstance(value, Number | str | tuple | np.generic | np.ndarray):
            yield cache.digest(name, _constant(value))


def _source_digest(code: CodeType) -> str:
    if Path(code.co_filename).is_file():
        return cache.file_digest(code.co_filename)
    return cache.digest(code.co_code, code.co_names, code.co_consts)


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
