"""What a metric declares, and which of the optional methods its author wrote."""

import functools
import inspect
from collections.abc import Callable, Set
from typing import Any, TypeVar

from geoclust.kernels import Floats
from geoclust.metric.batches import Batch, Point
from geoclust.metric.kinds import Kind, PointKind
from geoclust.metric.parameters import Parameterised

Class = TypeVar("Class", bound=type)
Value = TypeVar("Value")


class MetricBase(Parameterised):
    """A `Metric` as distances and means see it. The contract builds its defaults on those."""

    axioms: Set[str] = frozenset()
    """Any of "symmetry", "triangle" and "identity" (a point is at distance 0 from itself)."""
    kind: str | type[PointKind] = Kind.OBJECT
    """A `Kind`, or a `PointKind` of your own: how points are validated, read and drawn."""
    thread_safe: bool = False
    """Whether several threads may call the metric at once."""
    exact_mean: bool = False
    """Whether `mean` finds the global minimum, and not only a local one."""
    compiled_distance: Any = None
    """The Numba function that was given as `distance`, if one was."""

    prepare: Callable[..., Batch]
    distance: Callable[..., float]
    lower_bound: Callable[..., float]
    distances: Callable[..., Floats]
    lower_bounds: Callable[..., Floats]
    summarize: Callable[..., Floats]
    fill_matrix: Callable[..., None]
    estimate_squares: Callable[..., Any]
    looseness: Callable[..., float]
    quick_pairs: Callable[..., int]
    mean: Callable[..., Point]
    initial_mean: Callable[..., Point]
    improve_mean: Callable[..., Point]
    step: Callable[..., Point]
    exp: Callable[..., Point]
    log: Callable[..., Any]
    has_lower_bound: Any


def defaults(cls: Class) -> Class:
    """Mark the methods of a class as those that stand in for an author's own."""
    for method in filter(inspect.isfunction, vars(cls).values()):
        vars(method)["is_default"] = True
    return cls


def own(cls: type, name: str) -> bool:
    """Return whether this very class has such a member, and it is no default."""
    return name in vars(cls) and not hasattr(vars(cls)[name], "is_default")


def per_class(function: Callable[[type], Value]) -> Callable[[type], Value]:
    """Decide something once for each class of metric."""
    return functools.cache(function)


@per_class
def written(cls: type) -> frozenset[str]:
    """Return the names of the members that an author gave to a class or to its parents."""
    members = {name: base for base in reversed(cls.__mro__) for name in vars(base)}
    return frozenset(name for name, base in members.items() if own(base, name))
