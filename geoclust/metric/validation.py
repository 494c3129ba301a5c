"""Turn what users pass into batches, naming the first point that is wrong."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geoclust.errors import InputError, PointError
from geoclust.kernels import Floats
from geoclust.metric.batches import Batch, Packed, Point, Ragged
from geoclust.metric.faults import all_within

_LEAST = -sys.float_info.max
_SHAPES = {1: "a vector", 2: "a two-dimensional array"}


def require(valid: NDArray[np.bool_] | np.bool_, reason: str) -> None:
    """Raise "Point i <reason>." for the first point whose entries are not all ``valid``."""
    if np.count_nonzero(valid) < valid.size:
        raise PointError(np.argwhere(~valid)[0, 0], reason)


def each_point(function: Callable[[Any], Point], points: Iterable[Any]) -> list[Point]:
    """Return a function of each point. An error that it raises gets the point's index."""
    results = []
    try:
        for point in points:
            results.append(function(point))
    except PointError as error:
        raise PointError(len(results), error.reason) from None
    except InputError as error:
        raise PointError(len(results), f"cannot be read: {error}") from None
    return results


def as_sequence(X: Any) -> Batch:
    """Return ``X`` as an array or a list with one item for each point."""
    if type(X) is np.ndarray and X.ndim and X.dtype.kind != "O":
        return X
    if type(X) is list:
        return X.copy()
    if isinstance(X, Packed):
        return as_sequence(X.points)
    if hasattr(X, "toarray"):
        raise InputError(
            "Sparse matrices are supported only as categorical distributions; pass X.toarray()."
        )
    if isinstance(X, np.ndarray) and hasattr(X, "mask") and X.ndim:
        require(~np.ma.getmaskarray(X), "has masked entries")
    if hasattr(X, "__array__") and (array := np.asarray(X)).ndim:
        return list(array) if array.dtype == object else array
    if isinstance(X, str | Mapping | np.ndarray) or not isinstance(X, Iterable):
        raise InputError(f"Expected a sequence of points, not {type(X).__name__} {X!r:.40}.")
    return list(X)


def as_numbers(item: Any) -> Floats:
    """Return a JSON value as floats. Unlike NumPy, this takes no text or null for a number."""
    try:
        array = np.asarray(item)
    except ValueError:
        raise PointError(0, "has lists of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise PointError(0, "holds something that is not a real number, such as text or null")
    return array.astype(float, copy=False)


def as_stack(X: Any, ndim: int) -> Floats:
    """Return finite points of one shape, each with ``ndim`` axes, as one contiguous array."""
    points = X if type(X) is list else as_sequence(X)
    stack = _floats(points)
    if stack is None or stack.ndim != ndim + 1:
        if len(points) == 0:
            return np.empty((0,) * (ndim + 1))
        shapes = [_as_array(i, point, ndim).shape for i, point in enumerate(points)]
        raise _odd_one_out(dict(enumerate(shapes)), "shape")
    if stack.size == 0 and len(stack):
        found = f"0 feature(s) (shape={stack.shape}) while a minimum of 1 is required"
        raise PointError(0, f"has no coordinates: {found}")
    if not _all_finite(stack := _for_kernels(stack)):
        require(np.isfinite(stack), "contains NaN or infinity")
    return stack


def over_batches(function: Callable[..., Floats], ndim: int, *arguments: Any) -> Floats:
    """Call a function of stacks, such as a logarithm, on points of ``ndim`` axes or on batches.

    A single point comes as a stack of one, which serves every point of a batch. If all arguments
    are single, so is the result.
    """
    single = [not _has_more_axes(argument, ndim) for argument in arguments]
    if all(single):
        return cast(Floats, function(*as_stack(list(arguments), ndim)[:, None])[0])
    stacks = [as_stack([a] if one else a, ndim) for a, one in zip(arguments, single, strict=True)]
    if len({stack.shape[1:] for stack in stacks}) > 1 or len({*map(len, stacks)} - {1}) > 1:
        shapes = " and ".join(str(s.shape[one:]) for s, one in zip(stacks, single, strict=True))
        raise InputError(f"Points and batches of the shapes {shapes} do not go together.")
    return function(*stacks)


def _has_more_axes(value: Any, ndim: int) -> bool:
    if isinstance(value, list | tuple) and value:
        return ndim == 0 or _has_more_axes(value[0], ndim - 1)
    return bool(getattr(value, "ndim", 0) > ndim)


def as_ragged(X: Any) -> Ragged:
    """Return finite (m, d) arrays as one batch. m bare numbers are m rows with d = 1."""
    usual = type(X) is Ragged and X.values.ndim == 2 and X.values.dtype == np.float64
    if usual and _all_finite(X.values):
        return cast(Ragged, X)
    points = as_sequence(X)
    if isinstance(points, np.ndarray) and points.ndim == 3:
        count, size, width = points.shape
        values = as_stack(points, 2) if points.size else np.empty(0)
        return Ragged.from_sizes(values.reshape(count * size, width), np.full(count, size))
    try:
        sizes: Iterator[int] = map(len, points)
        values = np.concatenate(points, dtype=np.float64)
        if values.ndim != 2:
            raise ValueError("the points are not all two-dimensional")
    except (TypeError, ValueError, OverflowError):
        values, sizes = _join_rows(points)
    batch = Ragged.from_sizes(_for_kernels(values), np.fromiter(sizes, np.intp, len(points)))
    if not _all_finite(batch.values):
        require(np.array([np.isfinite(rows).all() for rows in batch]), "contains NaN or infinity")
    return batch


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


def as_weights(weights: ArrayLike | None, count: int) -> Floats:
    """Return ``count`` finite weights that are not negative and not all zero."""
    if count == 0:
        raise InputError("There are no points; at least one is needed.")
    if weights is None:
        return np.ones(count)
    array = _floats(as_sequence(weights) if hasattr(weights, "mask") else weights)
    if array is None or array.shape != (count,):
        raise InputError(f"Expected {count} weights, one number for each point.")
    require(np.isfinite(array) & (array >= 0), "has a weight that is negative, NaN or infinite")
    if not array.any():
        raise InputError("The weights are all zero; at least one must be positive.")
    return _for_kernels(array)


def _all_finite(array: Floats) -> bool:
    return all_within(array.ravel(), _LEAST)


def _for_kernels(array: Floats) -> Floats:
    """A strided or read-only array would have each kernel compiled again."""
    return array if array.flags.carray else array.copy()


def _floats(numbers: Any) -> Floats | None:
    try:
        array = np.asarray(numbers)
        return None if array.dtype.kind in "cmM" else array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        return None


class _NoNumbersError(PointError, TypeError):
    """scikit-learn expects a TypeError for such input, and the messages below use its phrases."""


def _as_array(index: int, point: Point, ndim: int) -> Floats:
    try:
        if np.iscomplexobj(point):
            raise TypeError("Complex data not supported")
        if np.asarray(point).dtype.kind in "mM":
            raise TypeError("convert dates and durations to numbers in a unit of your choice")
        array = np.asarray(point, np.float64)
    except TypeError as error:
        raise _NoNumbersError(index, f"is not an array of real numbers ({error})") from None
    except OverflowError:
        raise PointError(index, "has a number that is too large for a float") from None
    except ValueError:
        raise PointError(index, "is not a rectangular array of real numbers") from None
    if array.ndim != ndim:
        advice = "" if array.ndim else ". Reshape your data so that the first axis counts points"
        raise PointError(index, f"has shape {array.shape}, but must be {_SHAPES[ndim]}{advice}")
    return array


def _join_rows(points: Batch) -> tuple[Floats, Iterator[int]]:
    """Return the rows and sizes of points that may be bare numbers, empty, or wrong."""
    arrays = [_as_rows(i, point) for i, point in enumerate(points)]
    widths = {i: array.shape[1] for i, array in enumerate(arrays) if len(array)}
    if len(set(widths.values())) > 1:
        raise _odd_one_out(widths, "dimension")
    filled = [arrays[i] for i in widths]
    return np.concatenate(filled or arrays[:1] or [np.empty((0, 1))]), map(len, arrays)


def _as_rows(index: int, point: Point) -> Floats:
    array = _floats(list(point) if isinstance(point, Set) else point)
    if array is not None and array.ndim == 1:
        return array.reshape(-1, 1)
    return array if array is not None and array.ndim == 2 else _as_array(index, point, 2)


def _odd_one_out(values: Mapping[int, object], what: str) -> PointError:
    usual = Counter(values.values()).most_common(1)[0][0]
    index = next(i for i, value in values.items() if value != usual)
    return PointError(index, f"has {what} {values[index]}, but the others have {what} {usual}")
