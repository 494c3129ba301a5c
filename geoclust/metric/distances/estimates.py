"""Take distances and nearest centres from a metric's estimates, and measure those in doubt."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices, kernel
from geoclust.metric.batches import Batch, take
from geoclust.metric.declarations import MetricBase
from geoclust.metric.distances.pairs import CHUNK_PAIRS, measure, paths_of, spread

# Two centres whose distances are within so many tolerances of each other are both measured.
_TIE = 10
# The accuracy that is asked for leaves about so many points in doubt, or is this for a mere guide.
_DOUBTFUL, _ROUGH = 150, 0.3
_LEAST_ROWS, _FEW_COLUMNS, _MANY_NEAR = 32, 256, 512


class Estimate(NamedTuple):
    """Squared distances from one batch to another that are quicker to get than to measure."""

    squares: Callable[[slice, slice], Floats]
    """Gives some rows and columns as a new array, with NaN where it has no value."""
    error: float
    """The most by which a square can be wrong."""
    tol: float
    """The relative error that the metric allows in a distance."""


class Screening(NamedTuple):
    """Each point's nearest centre, which is exact, and estimates of the rest."""

    labels: Indices
    distances: Floats
    rivals: Indices
    """The second nearest centre."""
    margins: Floats
    """At least how much farther any other centre is."""


def of(metric: MetricBase, X: Batch, Y: Batch, accuracy: float = 0.0) -> Estimate | None:
    """Return the metric's estimate for a job, if it has one."""
    offered = paths_of(type(metric)).estimates and len(X) and len(Y)
    return metric.estimate_squares(X, Y, accuracy) if offered else None


def fill(metric: MetricBase, X: Batch, Y: Batch, out: Floats) -> bool:
    """Write all distances or, if symmetry gives the rest, the lower triangle; or return False."""
    symmetric = "symmetry" in metric.axioms
    if symmetric and len(X) < len(Y):
        X, Y, out = Y, X, out.T
    if (estimate := of(metric, X, Y)) is None:
        return False

    # With few columns, the near pairs of all blocks are taken together.
    tall, near = len(Y) <= _FEW_COLUMNS and X is not Y, {}

    def work(rows: slice) -> None:
        columns = slice(0, rows.stop if symmetric and X is Y else len(Y))
        if tall:
            out[rows], *near[rows.start] = _roots(estimate, rows, columns)
        else:
            out[rows, columns] = block(metric, X, Y, estimate, rows, columns)

    _in_blocks(metric, work, len(X), len(Y))
    if tall:
        i, j = np.hstack([near[start] for start in sorted(near)])
        out[i, j] = _near_distances(metric, X, Y, i, j)
    return True


def block(
    metric: MetricBase, X: Batch, Y: Batch, estimate: Estimate, rows: slice, columns: slice
) -> Floats:
    """Return a block of distances."""
    table, i, j = _roots(estimate, rows, columns)
    ends = (Y, X, j, i) if "symmetry" in metric.axioms else (X, Y, i, j)
    table[i - rows.start, j - columns.start] = _near_distances(metric, *ends)
    return table


def _roots(estimate: Estimate, rows: slice, columns: slice) -> tuple[Floats, Indices, Indices]:
    """Return the roots of a block, and the near pairs for which the error is too much."""
    table = np.ascontiguousarray(estimate.squares(rows, columns))
    near = np.empty(table.size, np.intp)
    # An error in a square is half as large in its root, which leaves room for the solver's own.
    near = near[: _take_roots(table.reshape(-1), estimate.error / (1.5 * estimate.tol), near)]
    i, j = np.divmod(near, table.shape[1])
    return table, i + rows.start, j + columns.start


def _near_distances(metric: MetricBase, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
    """Measure some pairs. Many around one point are a smaller job, with a smaller error."""
    result, left = np.empty(len(i)), np.ones(len(i), bool)
    counts = np.bincount(j)
    for column in ((counts >= _MANY_NEAR) & (counts < len(X) / 2)).nonzero()[0]:
        out = np.empty((len(pairs := (j == column).nonzero()[0]), 1))
        if fill(metric, take(X, i[pairs]), take(Y, np.array([column])), out):
            result[pairs], left[pairs] = out[:, 0], False
    result[left] = measure(metric, X, Y, i[left], j[left])
    return result


def rough_squares(metric: MetricBase, X: Batch, Y: Batch, accuracy: float) -> Floats | None:
    """Return a rough estimate of all squared distances, if the metric has one."""
    if (estimate := of(metric, X, Y, accuracy)) is None:
        return None
    table = estimate.squares(slice(0, len(X)), slice(0, len(Y)))
    i, j = (~np.isfinite(table)).nonzero()
    table[i, j] = measure(metric, X, Y, i, j) ** 2
    return table


def screen(
    metric: MetricBase, X: Batch, centres: Batch, certain: bool = True, among: int = 0
) -> Screening | None:
    """Return the nearest centres, if the metric can estimate its way to them.

    Unless they must be ``certain``, only the points that have no estimate are measured. They may
    be the doubtful ones ``among`` more.
    """
    accuracy = min(_DOUBTFUL / (among or len(X) or 1), _ROUGH / 10) if certain else _ROUGH
    if (estimate := of(metric, X, centres, accuracy)) is None:
        return None
    found = Screening._make(np.empty(len(X), kind) for kind in (np.intp, float) * 2)
    factor, error = 1 + 2 * _TIE * estimate.tol, estimate.error

    def work(rows: slice) -> None:
        table = np.ascontiguousarray(estimate.squares(rows, slice(0, len(centres))))
        part = Screening._make(x[rows] for x in found)
        _rank(table, factor, error, part)
        doubtful = (~(part.margins > 0) if certain else np.isnan(part.margins)).nonzero()[0]
        if len(doubtful):
            squares = table[doubtful]
            limits = (np.fmin.reduce(squares, axis=1, keepdims=True) + error) * factor + error
            i, j = (~(limits < squares) | np.isinf(squares)).nonzero()
            exact = np.full(squares.shape, np.inf)
            exact[i, j] = measure(metric, X, centres, rows.start + doubtful[i], j)
            part.labels[doubtful], part.distances[doubtful] = exact.argmin(1), exact.min(1)
            floors = np.sqrt(np.fmax(squares - error, 0) / factor)
            floors[i, j] = exact[i, j] / math.sqrt(factor)
            floors[np.arange(len(exact)), part.labels[doubtful]] = np.inf
            part.rivals[doubtful] = floors.argmin(axis=1)
            part.margins[doubtful] = floors.min(axis=1) - part.distances[doubtful]

    _in_blocks(metric, work, len(X), len(centres))
    return found


def _in_blocks(metric: MetricBase, work: Callable[[slice], None], count: int, width: int) -> None:
    """Run ``work`` on blocks of rows whose bounds no thread changes, and so no rounding."""
    size = max(CHUNK_PAIRS // width, _LEAST_ROWS)

    def some(first: int, last: int) -> None:
        for start in range(first * size, last * size, size):
            work(slice(start, min(start + size, count)))

    spread(metric.thread_safe, some, -(-count // size), 1, CHUNK_PAIRS)


@kernel
def _take_roots(squares: Floats, least: float, near: Indices) -> int:
    """Replace squares by their roots, and list and count those that are not above ``least``."""
    count = 0
    for k in range(len(squares)):
        if not least < squares[k] < math.inf:
            near[count] = k
            count += 1
    for k in range(len(squares)):
        squares[k] = math.sqrt(squares[k])
    return count


@kernel
def _rank(table: Floats, factor: float, error: float, out: Screening) -> None:
    """Find each row's two least entries. The margin is NaN if any entry is unknown."""
    labels, distances, rivals, margins = out
    for i in range(len(table)):
        best, second, label, rival, total = math.inf, math.inf, 0, 0, 0.0
        for j in range(table.shape[1]):
            value = table[i, j]
            rival = label if value < best else j if value < second else rival
            label = j if value < best else label
            second, best, total = min(second, max(best, value)), min(best, value), total + value
        labels[i], rivals[i], distances[i], margins[i] = (
            label,
            rival,
            best,
            second + (total - total),
        )
    for i in range(len(table)):
        floor, ceiling = margins[i] - error, abs(distances[i] + error) * factor
        margins[i] = math.sqrt(0.0 if floor < 0 else floor) - math.sqrt(ceiling)
        distances[i] = math.sqrt(abs(distances[i]))
