"""Put the distance methods that an author wrote to work, and check what they return."""

import functools
import inspect
import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from geoclust.errors import ConvergenceError, InputError
from geoclust.inputs.labelled import are_plain
from geoclust.kernels import Floats, Indices
from geoclust.kernels.compiler.user_functions import is_compiled
from geoclust.metric.batches import Batch, Point, stack_alike, take
from geoclust.metric.declarations import MetricBase, own
from geoclust.metric.distances import compiled
from geoclust.metric.distances.pairs import paths_of
from geoclust.metric.faults import PairError, check_pairs, check_rows, invalid
from geoclust.metric.kinds import kind_of
from geoclust.metric.validation import as_sequence

_UNCHECKED: dict[Any, Callable[..., float]] = {}
PAIR = np.array([0]), np.array([1])
# The metric whose own pairwise or paired is running. If that calls super(), it is not called back.
_running: ContextVar[MetricBase | None] = ContextVar("running", default=None)


def check_results(cls: Any) -> None:
    """Wrap the distance methods of a new class, so that no caller receives NaN from them."""
    if own(cls, "distance"):
        _adopt_distance(cls, vars(cls)["distance"])
    for name in ("paired", "pairwise"):
        if own(cls, name) and inspect.isfunction(method := vars(cls)[name]):
            setattr(cls, name, _checked_batch(method, name))


def one_pair(metric: MetricBase, both: Batch) -> float:
    """Return the distance within a batch of two points, by a batched method of the author's."""
    beneath = paths_of(type(metric)).beneath
    if "distances" in beneath:
        values = beneath["distances"](metric, both, both, *PAIR)
    elif beneath and _running.get() is not metric:
        method = beneath.get("paired") or beneath["pairwise"]
        values = method(metric, *(stack_alike(take(both, index)) for index in PAIR))
    else:
        raise InputError(f"{type(metric).__name__} must define distance(a, b).")
    if not 0 <= (value := float(np.asarray(values).item())) < math.inf:
        raise PairError((both[0], both[1]), invalid(value), (0, 1))
    return value


def distances(metric: MetricBase, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Return the distances of the given pairs, by the fastest method that the author gave."""
    function = metric.compiled_distance
    if function is not None and (values := function.distances(X, Y, i, j)) is not None:
        return np.asarray(values)
    if uses_own(metric, "paired"):
        return _own_batch(metric, "paired", X, Y, i, j)
    if not uses_own(metric, "pairwise"):
        return one_by_one(_unchecked(metric), X, Y, i, j)
    result = np.empty(len(i))
    for column in np.unique(j)[:, None]:
        wanted = j == column
        result[wanted] = _own_batch(metric, "pairwise", X, Y, i[wanted], column)[:, 0]
    return result


def uses_own(metric: MetricBase, name: str) -> bool:
    """Return whether the author's ``pairwise`` or ``paired`` can be called from here."""
    return name in paths_of(type(metric)).whole and _running.get() is not metric


def own_matrix(metric: MetricBase, X: Batch, Y: Batch) -> Floats:
    """Return the author's ``pairwise`` of two batches."""
    return _own_batch(metric, "pairwise", X, Y, np.arange(len(X)), np.arange(len(Y)))


def one_by_one(
    function: Callable[[Point, Point], float], X: Batch, Y: Batch, i: Indices, j: Indices
) -> Floats:
    """Call a Python function of two points on each pair, naming the pair if it raises."""
    values: list[float] = []
    try:
        for row, column in zip(i.tolist(), j.tolist(), strict=True):
            values.append(float(function(X[row], Y[column])))
    except Exception as error:
        points, indices = (X[row], Y[column]), (row, column)
        if isinstance(error, PairError):
            raise PairError(points, error.cause, indices) from None
        if isinstance(error, ConvergenceError):
            raise
        raise PairError(points, f"raised {type(error).__name__}: {error}", indices) from error
    return np.array(values, np.float64)


def _own_batch(metric: MetricBase, name: str, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Call the author's batched method on some points; if it fails, name the pair as here."""
    try:
        method: Callable[..., Floats] = getattr(metric, name)
        return method(stack_alike(take(X, i)), stack_alike(take(Y, j)))
    except PairError as error:
        row, column = error.indices
        indices = (None, None) if row is None or column is None else (int(i[row]), int(j[column]))
        raise PairError(error.points, error.cause, indices) from error.__cause__
    except Exception:
        if not hasattr(metric.distance, "is_default"):
            rows, columns = (i, j) if name == "paired" else np.meshgrid(i, j)
            one_by_one(metric.distance, X, Y, rows.ravel(), columns.ravel())
        raise


def _adopt_distance(cls: Any, written: Any) -> None:
    function = getattr(written, "__func__", written)
    if is_compiled(function):
        cls.compiled_distance = property(lambda self: compiled.bind(function, vars(self)))
        cls.distance = _checked_distance(lambda self, a, b: self.compiled_distance(a, b))
    elif isinstance(written, staticmethod):
        cls.distance = _checked_distance(lambda _, a, b: function(a, b))
    elif inspect.isfunction(written):
        cls.distance = _checked_distance(written)


def _unchecked(metric: MetricBase) -> Callable[[Point, Point], float]:
    """Return the author's distance, for callers that have prepared the points and check results."""
    method = _UNCHECKED.get(getattr(metric.distance, "__func__", None))
    return functools.partial(method, metric) if method else metric.distance


def _checked_distance(method: Callable[..., float]) -> Any:
    @functools.wraps(method)
    def distance(self: MetricBase, a: Point, b: Point, *rest: Any, **options: Any) -> float:
        form = type(a) if type(a) is type(b) else None
        if not (form is np.ndarray or (form is list and are_plain(map(type, a + b)))):
            a, b = kind_of(self).unlabel([a, b], {})
        found = method(self, a, b, *rest, **options) if rest or options else method(self, a, b)
        if 0 <= (value := float(found)) < math.inf:
            return value
        raise PairError((a, b), invalid(value))

    _UNCHECKED[distance] = method
    return distance


def _checked_batch(method: Callable[..., Any], name: str) -> Any:
    @functools.wraps(method)
    def batched(self: MetricBase, X: Any, Y: Any = None, **options: Any) -> Floats:
        # Dask pickles this closure by value, which `_running` would not survive.
        return _run_batch(method, name, self, X, Y, options)

    return batched


def _run_batch(
    method: Callable[..., Any], name: str, metric: MetricBase, X: Any, Y: Any, options: Any
) -> Floats:
    token = _running.set(metric)
    try:
        values = np.require(method(metric, X, X if Y is None else Y, **options), float, ["C", "W"])
    finally:
        _running.reset(token)
    X, Y = as_sequence(X), as_sequence(X if Y is None else Y)
    shape = (len(X), len(Y)) if name == "pairwise" else (len(X),)
    if values.shape != shape:
        title = type(metric).__name__
        raise InputError(f"{title}.{name} must return the shape {shape}, not {values.shape}.")
    if name == "pairwise":
        check_rows(values, X, Y)
    else:
        check_pairs(values, X, Y, rows := np.arange(len(X)), rows)
    return values
