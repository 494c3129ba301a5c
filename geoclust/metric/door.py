"""The way in for all points: every method that takes them has them unlabelled first."""

import functools
import inspect
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.inputs.labelled import Seen, are_flat
from geoclust.metric.batches import Batch, Packed, Prepared, Ragged, Unlabelled
from geoclust.metric.compounds import Compound
from geoclust.metric.declarations import Class, MetricBase
from geoclust.metric.embedding import is_inner_product
from geoclust.metric.kinds import kind_of
from geoclust.metric.validation import as_sequence

_ARRAY, _FLOAT = np.ndarray, np.dtype(float)
_ONE, _MANY, _WEIGHTS = range(3)
# What the leading arguments of each method are.
_ARGUMENTS = {
    **dict.fromkeys(("lower_bound", "log", "exp"), (_ONE, _ONE)),
    "inner": (_ONE, _ONE, _ONE),
    **dict.fromkeys(("paired", "pairwise"), (_MANY, _MANY)),
    "mean": (_MANY, _WEIGHTS),
    "improve_mean": (_MANY, _WEIGHTS, _ONE),
}


def prepared(metric: MetricBase, X: Any, seen: Seen) -> Batch:
    """Return the metric's batch of points, whose names are matched to those ``seen``."""
    if type(X) is _ARRAY and X.dtype is _FLOAT:
        return metric.prepare(X)
    if hasattr(metric.prepare, "takes_seen"):
        return metric.prepare(X, _seen=seen)
    return metric.prepare(kind_of(metric).unlabel(X, seen))


def admit(metric: MetricBase, X: Any, seen: Seen, *, first: bool = False) -> Batch:
    """Prepare points that must be like those ``seen`` or, if they are the ``first``, note how.

    An array or a frame fixes the shape of points, whatever the metric, and a list does not.
    """
    kind = kind_of(metric)
    batch = prepared(metric, X, seen)
    shape: Any = getattr(batch, "shape", (0, None))[1:]
    if first and len(batch) and None not in shape:
        if kind.axes == 1 or (hasattr(X, "ndim") and getattr(X, "dtype", None) != np.dtype(object)):
            seen["shape"] = shape
    elif len(batch) and (fixed := seen.get("shape", shape)) != shape:
        for found in [shape] if None not in shape else (np.array(x, object).shape for x in batch):
            if found != fixed:
                raise _other_shape(found, fixed)
    return batch


def guarded(cls: Class) -> Class:
    """Put the door before each method of this very class that takes points."""
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not hasattr(method, "is_default"):
            if name in _ARGUMENTS and (name != "inner" or is_inner_product(method)):
                setattr(cls, name, _unlabelling(method, _ARGUMENTS[name]))
            elif name == "prepare":
                setattr(cls, name, _stamping(method))
    return cls


def _is_bare(value: Any) -> bool:
    """Return whether a value is an array of floats, or a list of arrays or numbers."""
    if type(value) is Unlabelled:
        return True
    if type(value) is list:
        return are_flat(map(type, value))
    return value is None or (type(value) is _ARRAY and value.dtype is _FLOAT)


def _stamping(method: Callable[..., Batch]) -> Callable[..., Batch]:
    @functools.wraps(method)
    def prepare(self: MetricBase, X: Any, *rest: Any, _seen: Any = None, **options: Any) -> Batch:
        if not (type(X) is _ARRAY and X.dtype is _FLOAT) and not _is_bare(X):
            if isinstance(X, Prepared):
                if X.packer is vars(self):
                    return X
                if isinstance(X, Packed) and hasattr(X.points, "tocsr"):
                    X = X.points.tocsr()
                elif isinstance(X, Packed) or X.packer is not None or type(X) is not Ragged:
                    X = as_sequence(X)
            X = kind_of(self).unlabel(X, {} if _seen is None else _seen)
        batch = method(self, X, *rest, **options) if rest or options else method(self, X)
        if type(batch) is not _ARRAY and isinstance(batch, Prepared):
            batch.packer = vars(self)
        return batch

    vars(prepare)["takes_seen"] = True
    return prepare


def _unlabelling(method: Callable[..., Any], roles: tuple[int, ...]) -> Callable[..., Any]:
    keywords = list(inspect.signature(method).parameters)[1:]
    of_batches = method.__name__ in ("log", "exp", "inner")

    @functools.wraps(method)
    def unlabelled(self: MetricBase, *given: Any, **options: Any) -> Any:
        if not options and all(map(_is_bare, given)):
            return method(self, *given)
        arguments, seen = list(given), Seen()
        for k, role in enumerate(roles):
            holder: Any = arguments if k < len(given) else options
            key: Any = k if k < len(given) else keywords[k] if k < len(keywords) else None
            value = given[k] if k < len(given) else options.get(key)
            if value is None or (type(value) is np.ndarray and value.dtype.kind != "O"):
                continue
            if role == _WEIGHTS:
                holder[key] = as_sequence(value) if np.ma.isMaskedArray(value) else value
            elif role == _ONE and not (of_batches and _is_table(self, value)):
                (holder[key],) = kind_of(self).unlabel([value], seen)
            elif k and given and value is given[0]:
                holder[key] = arguments[0]  # pairwise(X, X) may then use symmetry.
            else:
                holder[key] = kind_of(self).unlabel(value, seen)
        return method(self, *arguments, **options)

    return unlabelled


def _is_table(metric: MetricBase, value: Any) -> bool:
    """Return whether what stands for a vector is a frame of them, or a list of labelled ones."""
    labelled = type(value) is list and value and not isinstance(value[0], Number | list | tuple)
    labelled = labelled or (type(value) is list and value and isinstance(value[0], Compound))
    return kind_of(metric).axes == 1 and bool(labelled or hasattr(value, "columns"))


def _other_shape(found: tuple[int, ...], fixed: tuple[int, ...]) -> InputError:
    cause = f"Points of the shapes {found} and {fixed} cannot be compared"
    if len(found) == len(fixed) == 1:  # In the words that scikit-learn's checks look for.
        cause += f": X has {found[0]} features, but fit is expecting {fixed[0]} features as input"
    return InputError(f"{cause}. If points may differ in size, fit on a list of them.")
