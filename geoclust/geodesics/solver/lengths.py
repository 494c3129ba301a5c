"""The length of a curve in a product of blocks, and its gradient in the curve's end.

The blocks' speeds add in squares under the integral, L = ∫ √(Σ σ_b(t)²) dt, so that only shortest
paths have lengths that add in squares. Each block's curve is found alone, and the integral is
taken on panels that are halved until the speed is resolved.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from geoclust.geodesics.solver import spectral
from geoclust.geodesics.solver.attempts import with_retry
from geoclust.geodesics.solver.boundary import Solution
from geoclust.geodesics.solver.collocation import Problem, Work, cancelled
from geoclust.geodesics.solver.numeric import Pairs
from geoclust.geodesics.solver.spectral import COUNTS, integral, tail
from geoclust.geodesics.status import LEFT_DOMAIN, SOLVED, UNRESOLVED
from geoclust.kernels import Floats, Indices, kernel, subroutine

PANEL = 5
NODES = int(COUNTS[PANEL])
_STATUS, _LENGTH, _CHANGES = range(3)
_FLOW, _QUADRATURE, _SIZE, _GAUGES, _FIRST = range(5)
_NARROWEST_FEATURE, _SMALLEST_PANEL = 2.0**-36, 2.0**-50


class BlockRow(NamedTuple):
    """Blocks side by side in one row of coordinates."""

    blocks: Indices
    """For each block its flow, its quadrature, its size, its gauges and its first coordinate."""
    periods: Floats
    alpha: float
    tol: float
    accuracy: float
    resolution: float


class Ends(NamedTuple):
    """The ends of one block's curve. Each variant after the first moves the end slightly."""

    start: Floats
    end: Floats
    periods: Floats
    variant: int
    last_end: Floats
    last_level: int
    """The end of the variant before this one, and the level at which it was solved."""


class Method(NamedTuple):
    """A kind of curve: a kernel made by `curve_kernel`, and the floats in one curve's record."""

    kernel: Callable[..., None]
    record_size: Callable[[int, int], int]


def block_row(problems: Sequence[Problem], periods: Floats, tol: float) -> BlockRow:
    """Return the product of blocks that share their settings."""
    firsts = np.cumsum([0, *(problem.d for problem in problems)])
    rows = [(*p[:_FIRST], first) for p, first in zip(problems, firsts, strict=False)]
    shared = problems[0]
    return BlockRow(np.array(rows), periods, shared.alpha, tol, shared.accuracy, shared.resolution)


def measure(
    method: Method, product: BlockRow, X: Floats, ends: Floats, i: Indices, j: Indices
) -> tuple[Floats, Floats]:
    """Return the lengths from ``X[i]`` to ``ends[j, 0]``, and how their squares change.

    ``ends[j, 1:]`` are nearby ends. The changes have the shape (pairs, nearby ends, blocks), and
    are those of moving that one block's end, to first order.
    """
    count, variants, d = len(product.blocks), ends.shape[1], product.blocks[:, _SIZE].max()

    def attempt(work: Work, pairs: Indices | slice) -> tuple[Floats, Floats]:
        out = np.zeros((len(i[pairs]), _CHANGES + (variants - 1) * count))
        records = np.empty((count, variants, method.record_size(d, work.top)))
        speeds = np.empty((count + 2, NODES))
        method.kernel(product, work, (X, ends, i[pairs], j[pairs]), records, speeds, out)
        return out, out[:, _STATUS]

    out = with_retry(attempt, d, any(product.blocks[:, _QUADRATURE]))
    return out[:, _LENGTH], out[:, _CHANGES:].reshape(len(out), variants - 1, count)


@subroutine
def _problem(product: BlockRow, block: int) -> Problem:
    row, settings = product.blocks[block], (product.alpha, product.accuracy, product.resolution)
    return Problem(
        row[_FLOW], row[_QUADRATURE], row[_SIZE], row[_GAUGES], *settings, math.inf, True, 0
    )


def curve_kernel(
    join: Callable[..., Solution], squared_speeds: Callable[..., bool]
) -> Callable[..., None]:
    """Return the kernel that measures one kind of curve, given its two subroutines.

    ``join(problem, work, ends, tol, record)`` finds a block's curve between `Ends`, and records
    what its speed needs. The `Solution` has the length NaN if that is not known. It is called for
    each variant in turn, with a ``tol`` of 0 if the block is alone.
    ``squared_speeds(problem, work, record, start, width, out)`` writes σ² at a panel's nodes, and
    returns whether they step over no feature of the metric.
    """

    @subroutine
    def join_all(
        product: BlockRow, work: Work, a: Floats, ends: Floats, records: Floats, out: Floats
    ) -> bool:
        """Record every curve, and return whether their speeds remain to be integrated."""
        tol = product.tol if len(records) > 1 else 0.0
        for block in range(len(records)):
            problem, first = _problem(product, block), product.blocks[block, _FIRST]
            periods, level = product.periods[first:], 0
            for variant in range(min(len(ends), problem.d + 2)):
                end, last = ends[variant, first:], ends[max(variant - 1, 0), first:]
                own = Ends(a[first:], end, periods, variant, last, level)
                status, level, length, _ = join(problem, work, own, tol, records[block, variant])
                if status != SOLVED:
                    out[_STATUS] = status
                    return False
                if tol == 0 and length >= 0:
                    out[_LENGTH + variant] = length**2 - out[_LENGTH] ** 2 if variant else length
        return not (tol == 0 and length >= 0)

    @subroutine
    def integrate(
        product: BlockRow, work: Work, records: Floats, speeds: Floats, out: Floats
    ) -> int:
        count, variants = records.shape[:2]
        total, spare = speeds[count], speeds[count + 1]
        start, width, whole, allowed = 0.0, 1.0, 0.0, math.pow(product.tol, 0.75)
        for _ in range(100_000):
            seen = True
            for block in range(count):
                problem, record = _problem(product, block), records[block, 0]
                seen &= squared_speeds(problem, work, record, start, width, speeds[block])
            _add_in_squares(speeds, count)
            mean = integral(work.table, PANEL, total)
            if not mean < math.inf or cancelled(work):
                return LEFT_DOMAIN
            whole = mean if width == 1 else max(whole, out[_LENGTH])
            # A panel on a kink or a jump is never resolved, but becomes too narrow to matter.
            narrow = width < _NARROWEST_FEATURE
            smooth = tail(work.table, PANEL, total) <= allowed * mean and (seen or narrow)
            if not (smooth or (narrow and width * mean <= 0.01 * product.tol * whole)):
                width *= 0.5
                if width < _SMALLEST_PANEL:
                    break
                continue
            out[_LENGTH] += width * mean
            for block in range(count if mean else 0):
                problem = _problem(product, block)
                for variant in range(1, min(variants, problem.d + 2)):
                    squared_speeds(problem, work, records[block, variant], start, width, spare)
                    for node in range(NODES):
                        spare[node] = (spare[node] - speeds[block, node]) / total[node]
                    change = width * integral(work.table, PANEL, spare)
                    out[_CHANGES + (variant - 1) * count + block] += change
            start += width
            if start == 1:
                for at in range(_CHANGES, len(out)):
                    out[at] *= out[_LENGTH]
                return SOLVED
            if int(start / width) % 2 == 0:
                width *= 2
        return UNRESOLVED

    @kernel
    def measure_pairs(
        product: BlockRow, work: Work, pairs: Pairs, records: Floats, speeds: Floats, out: Floats
    ) -> None:
        X, ends, i, j = pairs
        for pair in range(len(i)):
            if join_all(product, work, X[i[pair]], ends[j[pair]], records, out[pair]):
                out[pair, _STATUS] = integrate(product, work, records, speeds, out[pair])

    return measure_pairs


@subroutine
def _add_in_squares(speeds: Floats, count: int) -> None:
    for node in range(NODES):
        total = 0.0
        for block in range(count):
            total += speeds[block, node]
        speeds[count, node] = math.sqrt(total)


@subroutine
def node_time(work: Work, start: float, width: float, node: int) -> tuple[float, float]:
    """Return t and 1 − t at a node of a panel, each to full relative precision."""
    after = spectral.entry(work.table, PANEL, spectral.NODES, node)
    before = spectral.entry(work.table, PANEL, spectral.NODES, NODES - 1 - node)
    return start + width * after, (1 - start - width) + width * before
