"""All distances from one batch to another, as a matrix or block by block."""

import math
from collections.abc import Callable

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices, kernel, run_chunks
from geoclust.metric.batches import Batch, rows_by_label, take
from geoclust.metric.declarations import MetricBase
from geoclust.metric.distances import estimates
from geoclust.metric.distances.pairs import CHUNK_PAIRS, is_threaded, paths_of, spread
from geoclust.metric.faults import check_pairs, check_rows

MAX_MATRIX_BYTES = 16 << 30
_TILE = 32


def matrix(metric: MetricBase, X: Batch, Y: Batch) -> Floats:
    """Return all distances from ``X`` to ``Y``; only half are computed where symmetry allows."""
    if (size := 8 * len(X) * len(Y)) > MAX_MATRIX_BYTES:
        raise InputError(
            f"A {len(X):,} × {len(Y):,} matrix of distances needs {size / 2**30:,.0f} GiB, over "
            f"the limit of {MAX_MATRIX_BYTES >> 30} GiB; compute it in blocks of rows."
        )
    result = np.empty((len(X), len(Y)))
    if size and estimates.fill(metric, X, Y, result):
        if X is Y and "symmetry" in metric.axioms:
            _mirror_all(result)
    elif size and paths_of(type(metric)).by_blocks:
        _fill_by_rows(metric, X, Y, result)
    elif size:
        metric.fill_matrix(X, Y, result)
    return result


def blocks_of(metric: MetricBase, X: Batch) -> Callable[[slice, slice], Floats]:
    """Return a function that gives any block of the distances within a batch."""
    if (estimate := estimates.of(metric, X, X)) is not None:
        return lambda rows, columns: estimates.block(metric, X, X, estimate, rows, columns)
    every = np.arange(len(X))

    def block(rows: slice, columns: slice) -> Floats:
        ours = take(X, every[rows])
        return matrix(metric, ours, ours if rows == columns else take(X, every[columns]))

    return block


def to_own_centres(metric: MetricBase, X: Batch, centres: Batch, labels: Indices) -> Floats:
    """Return each point's distance to its centre, with a job for each cluster."""
    result = np.empty(len(labels))
    for j, rows in enumerate(rows_by_label(labels, len(centres))):
        result[rows] = matrix(metric, take(X, rows), take(centres, np.array([j])))[:, 0]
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
    spread(is_threaded(metric), work, count, metric.quick_pairs(X), CHUNK_PAIRS)
    if mirrored:
        _mirror_all(out)


def _mirror_all(out: Floats) -> None:
    run_chunks(lambda start, stop: _mirror(out, start, stop), -(-len(out) // _TILE), first=16)


def _fill_by_rows(metric: MetricBase, X: Batch, Y: Batch, out: Floats) -> None:
    def work(start: int, stop: int) -> None:
        metric.fill_matrix(X[start:stop], Y, block := out[start:stop])
        check_rows(block, X, Y, start)

    if len(X) <= (rows := max(2 * CHUNK_PAIRS // len(Y), 2 * _TILE)) and metric.thread_safe:
        metric.fill_matrix(X, Y, out)
        return check_rows(out, X, Y)
    return spread(metric.thread_safe, work, len(X), rows, rows)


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
