"""Measure many pairs of prepared points on all cores, and check the results."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from geoclust.errors import GeoclustError, InputError
from geoclust.kernels import Floats, Indices, run_chunks, use_threads
from geoclust.metric.batches import Batch
from geoclust.metric.kinds import Point

if TYPE_CHECKING:
    from geoclust.metric.contract import Metric

MAX_MATRIX_BYTES = 16 << 30


def measure(metric: Metric, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Return the distance from ``X[i[k]]`` to ``Y[j[k]]`` for each k."""
    i, j = np.ascontiguousarray(i, np.intp), np.ascontiguousarray(j, np.intp)
    result = np.empty(len(i))

    def work(start: int, stop: int) -> None:
        result[start:stop] = _checked(metric, X, Y, i[start:stop], j[start:stop])

    spread(metric, work, len(i))
    return result


def floors(metric: Metric, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Return the metric's lower bounds for the pairs of `measure`."""
    i, j = np.ascontiguousarray(i, np.intp), np.ascontiguousarray(j, np.intp)
    result = np.empty(len(i))

    def work(start: int, stop: int) -> None:
        result[start:stop] = metric.lower_bounds(X, Y, i[start:stop], j[start:stop])

    spread(metric, work, len(i))
    return result


def matrix(metric: Metric, X: Batch, Y: Batch) -> Floats:
    """Return all distances from ``X`` to ``Y``; only half are computed where symmetry allows."""
    if (size := 8 * len(X) * len(Y)) > MAX_MATRIX_BYTES:
        raise InputError(
            f"A {len(X):,} × {len(Y):,} matrix of distances needs {size / 2**30:,.0f} GiB, over "
            f"the limit of {MAX_MATRIX_BYTES >> 30} GiB; compute it in blocks of rows."
        )
    result = np.zeros((len(X), len(Y)))
    mirrored = X is Y and "symmetry" in metric.axioms
    # Row r covers the columns from 0 up to widths[r]; pairs are numbered row after row.
    widths = np.full(len(X), len(Y))
    if mirrored:
        widths = np.arange(len(X)) + ("identity" not in metric.axioms)
    stops = np.cumsum(widths)
    starts = stops - widths

    def work(start: int, stop: int) -> None:
        first, last = stops.searchsorted((start, stop - 1), side="right")
        rows = slice(first, last + 1)
        counts = np.minimum(stops[rows], stop) - np.maximum(starts[rows], start)
        i = np.repeat(np.arange(first, last + 1), counts)
        j = np.arange(start, stop) - np.repeat(starts[rows], counts)
        values = _checked(metric, X, Y, i, j)
        if mirrored:
            result[i, j] = result[j, i] = values
        else:
            result.reshape(-1)[start:stop] = values

    spread(metric, work, int(widths.sum()))
    return result


def spread(metric: Metric, work: Callable[[int, int], object], count: int) -> None:
    """Run ``work`` over chunks of ``range(count)``, on several threads if the metric allows."""
    with use_threads(None if metric.thread_safe else 1):
        run_chunks(work, count, most=1 << 15)


def each(metric: Metric, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Return ``function`` of each item, on several threads if the metric allows."""
    results: list[Any] = [None] * len(items)

    def work(start: int, stop: int) -> None:
        results[start:stop] = map(function, items[start:stop])

    spread(metric, work, len(items))
    return results


def one_by_one(
    function: Callable[[Point, Point], float], X: Batch, Y: Batch, i: Indices, j: Indices
) -> Floats:
    """Call a Python function of two points on each pair, naming the pair if it raises."""
    result = np.empty(len(i))
    for k, (row, column) in enumerate(zip(i.tolist(), j.tolist(), strict=True)):
        try:
            result[k] = function(X[row], Y[column])
        except Exception as error:
            if isinstance(error, GeoclustError) and not isinstance(error, InputError):
                raise
            cause = f"raised {type(error).__name__}: {error}"
            raise InputError(f"The distance from point {row} to point {column} {cause}") from error
    return result


def _checked(metric: Metric, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    values = np.asarray(metric.distances(X, Y, i, j), dtype=np.float64)
    if not (values.min() >= 0 and values.max() < math.inf):
        k = np.argmin(np.isfinite(values) & (values >= 0))
        raise InputError(
            f"The distance from point {i[k]} to point {j[k]} is {values[k]}, "
            "but a distance must be finite and not negative."
        )
    return values
