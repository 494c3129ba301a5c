"""Measure many pairs of prepared points on all cores, and check the results."""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices, kernel, run_chunks, use_threads
from geoclust.metric.batches import Batch
from geoclust.metric.declarations import MetricBase, own, per_class, written
from geoclust.metric.faults import check_pairs, check_rows

MAX_MATRIX_BYTES = 16 << 30
# The indices and results of a chunk stay in the processor's cache.
_CHUNK_PAIRS = 1 << 16
# A batched metric gets through points of this many numbers in all without a noticeable wait.
_FIRST_NUMBERS = 4096
_FIRST_PAIRS = 256
_TILE = 32
_SLOW_SECONDS = 0.5


class Paths(NamedTuple):
    """The ways to measure that a class of metric has, beyond a Python call for each pair."""

    batched: bool
    by_blocks: bool
    one_pass: bool
    """Whether finding the nearest centre afresh costs less than keeping bounds."""
    bounds: bool
    whole: frozenset[str]
    """Which of ``paired`` and ``pairwise`` the author wrote."""
    beneath: dict[str, Any]
    """The newest batched method of each name. ``super().distance`` rests on it, outdated or not."""


@per_class
def paths_of(cls: type) -> Paths:
    """Return the ways in which a class of metric measures."""
    names, ways = written(cls), ("distances", "paired", "pairwise")
    beneath = {n: vars(base)[n] for base in reversed(cls.__mro__) for n in ways if own(base, n)}
    flags = (name in names for name in ("distances", "fill_matrix", "nearest", "lower_bounds"))
    return Paths._make([*flags, names & {"paired", "pairwise"}, beneath])


def measure(metric: MetricBase, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Return the distance from ``X[i[k]]`` to ``Y[j[k]]`` for each k."""
    values = _in_chunks(metric, metric.distances, _threaded(metric), X, Y, i, j)
    check_pairs(values, X, Y, i, j)
    return values


def floors(metric: MetricBase, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Return the metric's lower bounds for the pairs of `measure`."""
    return _in_chunks(metric, metric.lower_bounds, metric.thread_safe, X, Y, i, j)


def matrix(metric: MetricBase, X: Batch, Y: Batch) -> Floats:
    """Return all distances from ``X`` to ``Y``; only half are computed where symmetry allows."""
    if (size := 8 * len(X) * len(Y)) > MAX_MATRIX_BYTES:
        raise InputError(
            f"A {len(X):,} × {len(Y):,} matrix of distances needs {size / 2**30:,.0f} GiB, over "
            f"the limit of {MAX_MATRIX_BYTES >> 30} GiB; compute it in blocks of rows."
        )
    result = np.empty((len(X), len(Y)))
    if size and paths_of(type(metric)).by_blocks:
        _fill_by_rows(metric, X, Y, result)
    elif size:
        metric.fill_matrix(X, Y, result)
    return result


def fill_by_pairs(metric: MetricBase, X: Batch, Y: Batch, out: Floats) -> None:
    """Fill a matrix through `Metric.distances`."""
    mirrored = X is Y and "symmetry" in metric.axioms
    # Row r covers the first width + slope · r columns; pairs are numbered row after row.
    width, slope = (int("identity" not in metric.axioms), 1) if mirrored else (len(Y), 0)
    if mirrored:
        out.reshape(-1)[:: len(X) + 1] = 0.0

    def work(start: int, stop: int) -> None:
        i, j = np.empty(stop - start, np.intp), np.empty(stop - start, np.intp)
        _number_pairs(width, slope, start, i, j)
        values = np.ascontiguousarray(metric.distances(X, Y, i, j), np.float64)
        check_pairs(values, X, Y, i, j)
        _store_rows(values, width, slope, i, j, out)

    count = len(X) * width + slope * math.comb(len(X), 2)
    _spread(_threaded(metric), work, count, metric.quick_pairs(X), _CHUNK_PAIRS)
    if mirrored:
        run_chunks(lambda start, stop: _mirror(out, start, stop), -(-len(out) // _TILE), first=16)


def each(metric: MetricBase, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Return ``function`` of each item, of which the first should be the slowest.

    Ctrl-C waits for other threads' items, so slow ones are taken in turn, and may thread inside.
    """
    began = perf_counter()
    results = [function(item) for item in items[:1]]
    seconds = perf_counter() - began
    if len(items) < 3 or not metric.thread_safe or seconds > _SLOW_SECONDS:
        return results + [function(item) for item in items[1:]]
    results *= len(items)

    def work(start: int, stop: int) -> None:
        results[start + 1 : stop + 1] = map(function, items[start + 1 : stop + 1])

    run_chunks(work, len(items) - 1, spent=seconds)
    return results


def _spread(
    threaded: bool, work: Callable[[int, int], object], count: int, first: int, most: int
) -> None:
    """Run ``work`` over chunks of ``range(count)``, on one thread unless ``threaded``."""
    if threaded:
        return run_chunks(work, count, first=first, most=most)
    with use_threads(1):
        return run_chunks(work, count, first=first, most=most)


def _in_chunks(
    metric: MetricBase, method: Any, threaded: bool, X: Batch, Y: Batch, i: Indices, j: Indices
) -> Floats:
    i, j = np.ascontiguousarray(i, np.intp), np.ascontiguousarray(j, np.intp)
    result = np.empty(len(i))
    if (first := metric.quick_pairs(X)) >= len(i) > 0 and threaded:
        result[:] = method(X, Y, i, j)
        return result

    def work(start: int, stop: int) -> None:
        result[start:stop] = method(X, Y, i[start:stop], j[start:stop])

    _spread(threaded, work, len(i), first, _CHUNK_PAIRS)
    return result


def _threaded(metric: MetricBase) -> bool:
    return metric.thread_safe or metric.compiled_distance is not None


def quick_pairs(metric: MetricBase, X: Batch) -> int:
    """Guess from the size of the points how many pairs are quick: one, unless surely more."""
    if (paths := paths_of(type(metric))).one_pass:
        return _CHUNK_PAIRS
    shape: Any = getattr(X, "shape", (0, None))[1:]
    if None in shape or not paths.batched:
        return 1
    return min(_FIRST_NUMBERS // (math.prod(shape) + 1) + 1, _FIRST_PAIRS)


def _fill_by_rows(metric: MetricBase, X: Batch, Y: Batch, out: Floats) -> None:
    def work(start: int, stop: int) -> None:
        metric.fill_matrix(X[start:stop], Y, block := out[start:stop])
        check_rows(block, X, Y, start)

    if len(X) <= (rows := max(2 * _CHUNK_PAIRS // len(Y), 2 * _TILE)) and metric.thread_safe:
        metric.fill_matrix(X, Y, out)
        return check_rows(out, X, Y)
    return _spread(metric.thread_safe, work, len(X), rows, rows)


@kernel
def _number_pairs(width: int, slope: int, start: int, i: Indices, j: Indices) -> None:
    """List the pairs from number ``start`` on, row after row."""
    at, (row, column) = 0, (0, start) if slope else divmod(start, width)
    while column >= width + slope * row:
        row, column = row + 1, column - (width + slope * row)
    while at < len(i):
        stop = at + width + slope * row - column
        rows, columns = i[at:stop], j[at:stop]
        for k in range(len(rows)):
            rows[k], columns[k] = row, column + k
        at, row, column = stop, row + 1, 0


@kernel
def _store_rows(
    values: Floats, width: int, slope: int, i: Indices, j: Indices, out: Floats
) -> None:
    at = 0
    while at < len(values):
        source, target = values[at : at + width + slope * i[at] - j[at]], out[i[at], j[at] :]
        for k in range(len(source)):
            target[k] = source[k]
        at += len(source)


@kernel
def _mirror(out: Floats, first: int, last: int) -> None:
    """Copy bands of the lower triangle to the upper; a band keeps both sides in the cache."""
    for band in range(first * _TILE, last * _TILE, _TILE):
        for column in range(min(band + _TILE, len(out))):
            for row in range(max(band, column + 1), min(band + _TILE, len(out))):
                out[column, row] = out[row, column]
