"""Derivations, kept on disk for as long as the code that made them is unchanged."""

import functools
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from geoclust.kernels import cache

Result = TypeVar("Result")


def remembered(key: object, derive: Callable[[], Result]) -> Result:
    """Return what ``derive`` returned before under a key with this ``repr``, or call it."""
    name = cache.digest(_sources(), key)
    entry = cache.load(name)
    if entry is None:
        entry = pickle.dumps(derive())
        cache.store(name, entry)
    # SymPy may reorder what it unpickles, so the first result takes the same way as later ones.
    return pickle.loads(entry)  # type: ignore[no-any-return]


@functools.cache
def _sources() -> list[str]:
    folder = Path(__file__).parent
    paths = sorted([*folder.glob("*.py"), *folder.glob("routes/*.py")])
    return [cache.file_digest(str(path)) for path in paths]
