"""Exact α-geodesics as the blocks of a product's curve. A record is a pace."""

import math

from geoclust.geodesics import pace
from geoclust.geodesics.boundary import connect, reconnect, wrapped
from geoclust.geodesics.collocation import END, Problem, Work
from geoclust.geodesics.curves import NODES, Method, curve_kernel, node_time
from geoclust.geodesics.status import SOLVED
from geoclust.kernels import Floats, subroutine


@subroutine
def _join(
    problem: Problem,
    work: Work,
    a: Floats,
    b: Floats,
    before: Floats,
    variant: int,
    periods: Floats,
    tol: float,
    record: Floats,
) -> tuple[int, float]:
    if variant:
        for k in range(problem.d):
            work.rows[END, k] = wrapped(b[k] - before[k], periods[k])
        outcome = reconnect(problem, work, int(work.rows[END, problem.d]), work.rows[END])
    else:
        outcome = connect(problem, work, a, b, periods)
    # The variants keep this degree, so that their errors cancel in a difference.
    work.rows[END, problem.d] = outcome.level
    if outcome.status != SOLVED or tol == 0:
        return outcome.status, outcome.length
    return pace.record(work, outcome, tol, record), outcome.length


@subroutine
def _squared_speeds(
    problem: Problem, work: Work, record: Floats, start: float, width: float, out: Floats
) -> None:
    for node in range(NODES):
        slowness = pace.locate(work, record, node_time(work, start, width, node)[0])[1]
        out[node] = record[pace.LENGTH] ** 2 * math.exp(-2 * slowness)


EXACT = Method(curve_kernel(_join, _squared_speeds), lambda d, top: pace.pace_size(top))
