"""Exact α-geodesics in each block of a product. What is recorded of each is its affine timing."""

import math

from geoclust.geodesics.solver import affine_time, row
from geoclust.geodesics.solver.boundary import Solution, connect, reconnect, wrapped
from geoclust.geodesics.solver.collocation import Problem, Work
from geoclust.geodesics.solver.lengths import NODES, Ends, Method, curve_kernel, node_time
from geoclust.geodesics.status import SOLVED
from geoclust.kernels import Floats, subroutine


@subroutine
def _join(problem: Problem, work: Work, ends: Ends, tol: float, record: Floats) -> Solution:
    if ends.variant:
        for k in range(problem.d):
            work.rows[row.END, k] = wrapped(ends.end[k] - ends.last_end[k], ends.periods[k])
        # The variants keep one degree, so that their errors cancel in a difference.
        found = reconnect(problem, work, ends.last_level, work.rows[row.END])
    else:
        found = connect(problem, work, ends.start, ends.end, ends.periods)
    if found.status != SOLVED or tol == 0:
        return found
    status = affine_time.record(work, found, tol, record)
    return Solution(status, found.level, found.length, found.roughness)


@subroutine
def _squared_speeds(
    problem: Problem, work: Work, record: Floats, start: float, width: float, out: Floats
) -> bool:
    for node in range(NODES):
        slowness = affine_time.locate(work, record, node_time(work, start, width, node)[0])[1]
        out[node] = record[affine_time.LENGTH] ** 2 * math.exp(-2 * slowness)
    return True


EXACT = Method(curve_kernel(_join, _squared_speeds), lambda d, top: affine_time.timing_size(top))
