"""Curves that a formula gives: c(t) = (1 − t) a + t b + t (1 − t) bend, in some chart.

A record holds a, b and the bend, which is zero for a straight line.
"""

import math

from geoclust.geodesics.solver import row
from geoclust.geodesics.solver.boundary import Solution, wrapped
from geoclust.geodesics.solver.collocation import Problem, Work, flow_at
from geoclust.geodesics.solver.features import SEEN, movement
from geoclust.geodesics.solver.lengths import NODES, Ends, Method, curve_kernel, node_time
from geoclust.geodesics.solver.state import SPEED
from geoclust.geodesics.status import SOLVED
from geoclust.kernels import Floats, subroutine


def record_size(d: int, top: int) -> int:
    """Return the number of floats in a record."""
    return 3 * d


@subroutine
def join_straight(problem: Problem, work: Work, ends: Ends, tol: float, record: Floats) -> Solution:
    """Record the straight line."""
    d, a, b, periods = problem.d, ends.start, ends.end, ends.periods
    for k in range(d):
        end = a[k] + wrapped(b[k] - a[k], periods[k]) if periods[k] else b[k]
        record[k], record[d + k], record[2 * d + k] = a[k], end, 0.0
    return Solution(SOLVED, 0, math.nan, 0.0)


@subroutine
def squared_speeds(
    problem: Problem, work: Work, record: Floats, start: float, width: float, out: Floats
) -> bool:
    """Write g(c′, c′) at the nodes of a panel, and return whether they step over no feature."""
    before, seen = work.rows[row.TRIAL], True
    d, position, velocity = problem.d, work.rows[row.POSITION], work.rows[row.VELOCITY]
    for node in range(NODES):
        t, rest = node_time(work, start, width, node)
        for k in range(d):
            a, b, bend = record[k], record[d + k], record[2 * d + k]
            before[k] = position[k]
            position[k] = rest * a + t * b + t * rest * bend
            velocity[k] = b - a + (rest - t) * bend
        flow_at(problem, position, velocity, work.states[0, 0])
        out[node] = work.states[0, 0, SPEED]
        seen = seen and not (node and movement(problem.gauges, before, position) > SEEN)
    return seen


STRAIGHT = Method(curve_kernel(join_straight, squared_speeds), record_size)
