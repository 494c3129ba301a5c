"""The exponential map: an initial-value problem, by the Dormand–Prince pair of orders 5 and 4."""

import math

import numpy as np

from geoclust.geodesics.solver import row
from geoclust.geodesics.solver.collocation import Problem, Work, flow_at
from geoclust.geodesics.solver.features import SEEN, movement
from geoclust.geodesics.solver.spectral import combine, copy, dot
from geoclust.geodesics.solver.state import ACCELERATION, GROWTH, SPEED, enframe
from geoclust.kernels import Floats, kernel, subroutine

_STAGES = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
_ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])
MAX_STEPS = 20_000
_NARROWEST_FEATURE = 1e-9


@kernel
def shoot(problem: Problem, work: Work, phases: Floats, tol: float, steps: int) -> bool:
    """Carry each row (x, v) along its geodesic for unit time. Return whether all got there."""
    for k in range(len(phases)):  # noqa: SIM110
        if not _carry(problem, work, phases[k], tol, steps):
            return False
    return True


@subroutine
def _carry(problem: Problem, work: Work, phase: Floats, tol: float, steps: int) -> bool:
    left, step = 1.0, 0.1
    for _ in range(steps):
        step = min(step, left)
        error = _try_step(problem, work, phase, step) / tol
        if error <= 1:
            copy(work.rows[row.TRIAL], phase, 2 * problem.d)
            left -= step
        if left == 0 or step < 1e-15:
            break
        step *= min(max(0.9 * error**-0.2, 0.2), 5.0) if error < math.inf else 0.2
    return left == 0


@subroutine
def _try_step(problem: Problem, work: Work, phase: Floats, step: float) -> float:
    """Write the next phase to TRIAL, and return its error relative to the speed."""
    d, rows, state = problem.d, work.rows, work.states[0, 0]
    trial, error = rows[row.TRIAL], rows[row.CURVE]
    combine(phase, -1.0, phase, error, 2 * d)
    for stage in range(len(_STAGES)):
        copy(phase, trial, 2 * d)
        for earlier in range(stage):
            combine(
                trial, step * _STAGES[stage, earlier], rows[row.DIRECTIONS + earlier], trial, 2 * d
            )
        if step > _NARROWEST_FEATURE and movement(problem.gauges, phase, trial) > SEEN:
            return math.inf
        copy(trial[d:], rows[row.VELOCITY], d)
        flow_at(problem, trial, rows[row.VELOCITY], state)
        slope = rows[row.DIRECTIONS + stage]
        for k in range(d):
            slope[k] = trial[d + k]
            slope[d + k] = state[ACCELERATION + k] + state[GROWTH] * trial[d + k]
        combine(error, step * _ERROR[stage], slope, error, 2 * d)
    for half in range(2):
        enframe(d, state, error, half * d, 1)
    return math.sqrt(dot(error, error, 2 * d) / (state[SPEED] + 1e-300))
