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
_PACKAGE = Path(__file__).parent.parent


def remembered(key: object, derive: Callable[[], Result], module: str = __name__) -> Result:
    """Return what ``derive`` returned before under a key with this ``repr``, or call it.

    Any edit to the folder of ``module``, or to the folders that all derivations use, outdates it.
    """
    folders = "kernels", "symbolic", module.split(".")[1]
    name = cache.digest([_sources(_PACKAGE / folder) for folder in folders], key)
    entry = cache.load(name)
    if entry is None:
        entry = dumps(derive())
        cache.store(name, entry)
    return pickle.loads(entry)  # type: ignore[no-any-return]


def memoised(function: Callable[..., Result]) -> Callable[..., Result]:
    """Keep a function's results on disk. Its arguments have a ``key``, or a faithful `repr`."""

    @functools.wraps(function)
    def recall(*arguments: object) -> Result:
        key = function.__module__, function.__name__, [getattr(a, "key", a) for a in arguments]
        return remembered(key, lambda: function(*arguments), function.__module__)

    return recall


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
def _sources(folder: Path) -> str:
    return cache.digest(*(cache.file_digest(str(path)) for path in sorted(folder.rglob("*.py"))))
