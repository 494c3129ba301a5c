"""Derivations, kept on disk for as long as the code that made them is unchanged."""

import functools
import io
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import sympy

from geoclust.kernels import cache

Result = TypeVar("Result")


def remembered(key: object, derive: Callable[[], Result]) -> Result:
    """Return what ``derive`` returned before under a key with this ``repr``, or call it."""
    name = cache.digest(_sources(), key)
    entry = cache.load(name)
    if entry is None:
        entry = dumps(derive())
        cache.store(name, entry)
    return pickle.loads(entry)  # type: ignore[no-any-return]


def dumps(value: object) -> bytes:
    """Pickle formulas so that loading them skips SymPy's evaluation, which they have had."""
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, sympy.Add | sympy.Mul | sympy.Pow | sympy.Function):
            return _unevaluated, (type(value), value.args)
        return NotImplemented


def _unevaluated(kind: Any, arguments: tuple[sympy.Basic, ...]) -> sympy.Basic:
    return kind(*arguments, evaluate=False)


@functools.cache
def _sources() -> list[str]:
    folder = Path(__file__).parent
    paths = sorted([*folder.glob("*.py"), *folder.glob("routes/*.py")])
    return [cache.file_digest(str(path)) for path in paths]
