"""Objects whose constructor arguments are their parameters, as in scikit-learn."""

import inspect
import reprlib
from typing import Any, Self

import numpy as np

from geoclust.errors import InputError, unknown_name


def declared_parameters(cls: Any) -> dict[str, inspect.Parameter]:
    """Return the named arguments of a constructor."""
    arguments = inspect.signature(cls).parameters.items()
    return {name: p for name, p in arguments if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


class Parameterised:
    """Compares, prints and clones by the attributes named like its constructor's arguments."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments by name."""
        names = declared_parameters(type(self))
        for name in names:
            if not hasattr(self, name):
                raise InputError(f"{type(self).__name__} must store {name!r} as self.{name}.")
        return {name: getattr(self, name) for name in names}

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters by constructing anew, so that they are validated again."""
        current = self.get_params()
        for name in parameters.keys() - current.keys():
            raise unknown_name(f"{type(self).__name__} parameter", name, current)
        self.__dict__ = type(self)(**current | parameters).__dict__
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parameterised) or type(other) is not type(self):
            return NotImplemented
        return same(self.get_params(), other.get_params())

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        names = [name for name in declared_parameters(type(self)) if hasattr(self, name)]
        arguments = ", ".join(f"{name}={reprlib.repr(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({arguments})"


def same(a: Any, b: Any) -> bool:
    """Return whether two values are equal, looking inside containers and arrays."""
    if a is b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        inexact = all(isinstance(x, np.ndarray) and x.dtype.kind == "f" for x in (a, b))
        return np.array_equal(a, b, equal_nan=inexact)
    return bool(a == b) or (a != a and b != b)
