"""Measure many pairs of prepared points on all cores, and check the results."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from geoclust.errors import ConvergenceError
from geoclust.kernels import Floats, Indices, run_chunks, side_by_side, thread_count, use_threads
from geoclust.metric.batches import Batch
from geoclust.metric.declarations import MetricBase, own, per_class, written
from geoclust.metric.faults import check_pairs

# The indices and results of a chunk stay in the processor's cache.
CHUNK_PAIRS = 1 << 16
# A batched metric gets through points of this many numbers in all without a noticeable wait.
_FIRST_NUMBERS = 4096
_FIRST_PAIRS = 256


class Paths(NamedTuple):
    """The ways to measure that a class of metric has, beyond a Python call for each pair."""

    batched: bool
    by_blocks: bool
    one_pass: bool
    """Whether finding the nearest centre afresh costs less than keeping bounds."""
    bounds: bool
    estimates: bool
    whole: frozenset[str]
    """Which of ``paired`` and ``pairwise`` the author wrote."""
    beneath: dict[str, Any]
    """The newest batched method of each name. ``super().distance`` rests on it, outdated or not."""


@per_class
def paths_of(cls: type) -> Paths:
    """Return the ways in which a class of metric measures."""
    names, ways = written(cls), ("distances", "paired", "pairwise")
    beneath = {n: vars(base)[n] for base in reversed(cls.__mro__) for n in ways if own(base, n)}
    hooks = "distances", "fill_matrix", "nearest", "lower_bounds", "estimate_squares"
    flags = (name in names for name in hooks)
    return Paths._make([*flags, names & {"paired", "pairwise"}, beneath])


def measure(metric: MetricBase, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Return the distance from ``X[i[k]]`` to ``Y[j[k]]`` for each k."""
    values = _in_chunks(metric, metric.distances, is_threaded(metric), X, Y, i, j)
    check_pairs(values, X, Y, i, j)
    return values


def where_possible(metric: MetricBase, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Do what `measure` does, with NaN for the pairs that a solver fails on."""
    try:
        return measure(metric, X, Y, i, j)
    except ConvergenceError:
        if len(i) == 1:
            return np.full(1, np.nan)
    halves = zip(np.array_split(i, 2), np.array_split(j, 2), strict=True)
    return np.concatenate([where_possible(metric, X, Y, *half) for half in halves])


def floors(metric: MetricBase, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Return the metric's lower bounds for the pairs of `measure`."""
    return _in_chunks(metric, metric.lower_bounds, metric.thread_safe, X, Y, i, j)


def is_long(metric: MetricBase, X: Batch, pairs: float) -> bool:
    """Return whether tasks that measure so many pairs of such points gain from threads.

    Shorter ones are mostly Python, and would only wait for each other.
    """
    return metric.thread_safe and pairs > 4 * metric.quick_pairs(X)


def each(function: Callable[[Any], Any], items: Sequence[Any], threaded: bool) -> list[Any]:
    """Return ``function`` of each item. For threads, the slowest items should come first."""
    if not threaded or len(items) < 2 or thread_count() == 1:
        return list(map(function, items))
    return side_by_side((functools.partial(function, item) for item in items), len(items))


def spread(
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

    spread(threaded, work, len(i), first, CHUNK_PAIRS)
    return result


def is_threaded(metric: MetricBase) -> bool:
    return metric.thread_safe or metric.compiled_distance is not None


def quick_pairs(metric: MetricBase, X: Batch) -> int:
    """Guess from the size of the points how many pairs are quick: one, unless surely more."""
    if (paths := paths_of(type(metric))).one_pass:
        return CHUNK_PAIRS
    shape: Any = getattr(X, "shape", (0, None))[1:]
    if None in shape or not paths.batched:
        return 1
    return min(_FIRST_NUMBERS // (math.prod(shape) + 1) + 1, _FIRST_PAIRS)
