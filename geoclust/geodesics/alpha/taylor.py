"""The second-order curve of Oikonomou and De Sanctis (2020), eqs. (7) to (11).

c(t) = a + t v − t² Γ(v, v) / 2 in the family's own parameters, with Γ at a and v such that
c(1) = b. That equation can have no root or several; ours is reached by continuation from b = a.
"""

import math

import numpy as np

from geoclust.geodesics.solver import row, spectral
from geoclust.geodesics.solver.boundary import Solution
from geoclust.geodesics.solver.collocation import Problem, Work, flow_at, workspace
from geoclust.geodesics.solver.explicit import join_straight, record_size, squared_speeds
from geoclust.geodesics.solver.lengths import Ends, Method, curve_kernel
from geoclust.geodesics.solver.numeric import NumericGeometry
from geoclust.geodesics.solver.spectral import combine, copy, dot
from geoclust.geodesics.solver.state import ACCELERATION, GROWTH, enframe, unframe
from geoclust.geodesics.status import NO_ROOT, Unsolved
from geoclust.kernels import Floats, kernel, subroutine


class Taylor(NumericGeometry):
    """The Taylor curves of a flow in the block's own parameters."""

    def log(self, a: Floats, b: Floats) -> Floats:
        _, ends, bends = self._records(a, b)
        return self.to_frame(a, ends - a + bends)

    def between(self, a: Floats, b: Floats, times: Floats) -> Floats:
        (_, ends, bends), t = self._records(a, b), times[:, None, None]
        return np.asarray((1 - t) * a + t * ends + t * (1 - t) * bends)

    def exp(self, x: Floats, u: Floats) -> Floats:
        v = self.from_frame(x, u)
        states = self.flow.states(x.T, v.T).T
        acceleration = states[ACCELERATION : ACCELERATION + len(x)] + states[GROWTH] * v
        return np.asarray(x + v + acceleration / 2)

    def _records(self, a: Floats, b: Floats) -> Floats:
        problem, work = self.problem(self.tol), workspace(len(a), spectral.TOPS[0])
        records = np.empty((a.shape[1], 3 * len(a)))
        for start, end, record in zip(a.T.copy(), b.T.copy(), records, strict=True):
            if status := _join_one(problem, work, start, end, self.periods, record):
                raise Unsolved(0, status)
        return records.T.reshape(3, *a.shape)


@kernel
def _join_one(
    problem: Problem, work: Work, a: Floats, b: Floats, periods: Floats, record: Floats
) -> int:
    return _join(problem, work, Ends(a, b, periods, 0, b, 0), 0.0, record).status


@subroutine
def _join(problem: Problem, work: Work, ends: Ends, tol: float, record: Floats) -> Solution:
    """Record the curve. The root is sought in the frame at a, where its scale is the metric's."""
    d, a, chord, root = problem.d, ends.start, work.rows[row.CHORD], work.rows[row.CURVE]
    straight = join_straight(problem, work, ends, tol, record)
    combine(record[d:], -1.0, a, chord, d)
    if not ends.variant:
        _tabulate(problem, work, a)
        combine(chord, -1.0, chord, root, d)
    enframe(d, work.states[1, 0], chord, 0, 1)
    reached, stride = 0.0, 1.0
    while reached < 1:
        target = min(reached + stride, 1.0)
        if _newton(d, work, target):
            reached, stride = target, 2 * stride
        else:
            stride *= 0.4
            if stride < 1e-7 * reached + 1e-30:
                return Solution(NO_ROOT, 0, math.nan, 0.0)
    combine(root, -1.0, chord, record[2 * d :], d)
    unframe(d, work.states[1, 0], record, 2 * d, 1)
    return straight


@subroutine
def _tabulate(problem: Problem, work: Work, a: Floats) -> None:
    """Write −Γ(e_i, e_j) for the frame at a as the state (0, i·d + j), by polarisation."""
    d, frame, v = problem.d, work.states[1, 0], work.rows[row.VELOCITY]
    combine(a, -1.0, a, v, d)
    flow_at(problem, a, v, frame)
    for i in range(d):
        for j in range(i, -1, -1):
            for k in range(d):
                v[k] = 1.0 if k in (i, j) else 0.0
            unframe(d, frame, v, 0, 1)
            state = work.states[1, 1]
            flow_at(problem, a, v, state)
            combine(state[ACCELERATION:], state[GROWTH], v, v, d)
            enframe(d, frame, v, 0, 1)
            for k in range(d):
                table = work.rows[row.DIRECTIONS + k]
                both = (v[k] - table[i * d + i] - table[j * d + j]) / 2 if i != j else v[k]
                table[i * d + j] = table[j * d + i] = both


@subroutine
def _newton(d: int, work: Work, target: float) -> bool:
    """Move the root to that for ``target`` · chord, if Newton's method contracts safely."""
    rows = work.rows
    trial, step, matrix = rows[row.TRIAL], rows[row.STEP], rows[row.BASE]
    copy(rows[row.CURVE], trial, d)
    previous = math.inf
    for _ in range(12):
        for k in range(d):
            step[k] = target * rows[row.CHORD, k] - trial[k]
            for i in range(d):
                slope = dot(rows[row.DIRECTIONS + k, i * d :], trial, d)
                step[k] -= 0.5 * slope * trial[i]
                matrix[k * d + i] = slope + (i == k)
        # The determinant changes sign at a fold, beyond which lies another root's branch.
        if not _solve_linear(d, matrix, step) > 0:
            return False
        combine(trial, 1.0, step, trial, d)
        size = dot(step, step, d)
        if size <= 1e-20 * dot(trial, trial, d):
            copy(trial, rows[row.CURVE], d)
            return True
        if size > previous / 16:
            return False
        previous = size
    return False


@subroutine
def _solve_linear(d: int, matrix: Floats, vector: Floats) -> float:
    """Solve in place by Gauss–Jordan elimination, and return the determinant."""
    determinant = 1.0
    for k in range(d):
        pivot = k
        for i in range(k + 1, d):
            pivot = i if abs(matrix[i * d + k]) > abs(matrix[pivot * d + k]) else pivot
        for j in range(d):
            matrix[k * d + j], matrix[pivot * d + j] = matrix[pivot * d + j], matrix[k * d + j]
        vector[k], vector[pivot] = vector[pivot], vector[k]
        determinant *= matrix[k * d + k] if pivot == k else -matrix[k * d + k]
        for i in range(d):
            factor = matrix[i * d + k] / matrix[k * d + k] if i != k else 0.0
            vector[i] -= factor * vector[k]
            for j in range(d):
                matrix[i * d + j] -= factor * matrix[k * d + j]
    for k in range(d):
        vector[k] /= matrix[k * d + k]
    return determinant


TAYLOR = Method(curve_kernel(_join, squared_speeds), record_size)
