"""Newton's method for a geodesic that is a polynomial of one degree.

The curve is held as offsets from its start, coordinate after coordinate. Its residual x″ − a(x, x′)
is turned into orthonormal components and integrated twice. That makes it the distance by which
the curve is out of place, and makes its Jacobian nearly the identity, so a few Krylov steps solve
for the Newton step and no matrix is formed.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust.geodesics.solver import row, spectral
from geoclust.geodesics.solver.features import SEEN, movement
from geoclust.geodesics.solver.spectral import COUNTS, apply, combine, copy, dot, entry
from geoclust.geodesics.solver.state import ACCELERATION, SPEED, enframe, state_size, unframe
from geoclust.kernels import Floats, call, inlined, subroutine

# A detour is back if so many steps bring it within this share of the length, a tenth of its bend.
_BACK, _SPRINGY = 0.015, 14


class Problem(NamedTuple):
    """A block's flow routine, and how well its geodesics are wanted."""

    flow: int
    quadrature: int
    d: int
    gauges: int = 0
    """The routine of `features.movement`."""
    alpha: float = 0.0
    accuracy: float = 0.0
    """The misplacement allowed, relative to the length."""
    resolution: float = 0.0
    """The `roughness` allowed."""
    reach: float = math.inf
    """The length beyond which there may be a shorter geodesic than the first one found.

    It is 0 if the metric is not tame, and must be examined around each pair.
    """
    gradual: bool = True
    """Whether detours suffice as a search, whatever that examination finds."""
    budget: int = 0
    """If set, a solve that takes more evaluations of the flow fails, and no detour follows."""


class Work(NamedTuple):
    """One thread's scratch memory: the rows named in `row`, and the flow's states at the nodes."""

    top: int
    table: Floats
    rows: Floats
    states: Floats
    """Those of CURVE, and those of TRIAL."""


def workspace(d: int, top: int) -> Work:
    """Return scratch memory for blocks of up to d coordinates, and levels up to ``top``."""
    rows = np.empty((row.IMAGES + row.KRYLOV, COUNTS[top] * d + 8))
    rows[row.BUDGET, 1] = False
    return Work(top, spectral.tables(top), rows, np.empty((2, COUNTS[top], state_size(d))))


def cancel(work: Work) -> None:
    """Make a kernel that another thread is running on this memory fail soon."""
    work.rows[row.BUDGET, 1] = True


@subroutine
def cancelled(work: Work) -> bool:
    return bool(work.rows[row.BUDGET, 1])


@subroutine
def flow_at(problem: Problem, position: Floats, velocity: Floats, state: Floats) -> None:
    """Write the state at a position and a velocity, which has room for two more entries."""
    velocity[problem.d], velocity[problem.d + 1] = problem.alpha, problem.quadrature
    call(problem.flow, position, velocity, state)


@subroutine
def assess(problem: Problem, work: Work, level: int, trial: int) -> float:
    """Evaluate CURVE, or TRIAL if ``trial`` is 1, and return its root mean square misplacement.

    Each node is paid for from BUDGET. Once that is spent the result is NaN, which ends every loop.
    """
    d, count, rows = problem.d, COUNTS[level], work.rows
    rows[row.BUDGET, 0] -= count
    if rows[row.BUDGET, 0] < 0 or cancelled(work):
        return math.nan
    curve, misplacement = rows[row.CURVE + 2 * trial], rows[row.MISPLACEMENT + 2 * trial]
    slopes, defects = rows[row.SLOPES], rows[row.DEFECTS]
    apply(work.table, level, spectral.DERIVATIVE, d, curve, slopes)
    apply(work.table, level, spectral.DERIVATIVE, d, slopes, defects)
    # Most blocks have two parameters, and knowing so lets the compiler unroll the loops.
    if d == 2:
        _subtract_flow(problem, work, 2, count, trial)
    else:
        _subtract_flow(problem, work, d, count, trial)
    apply(work.table, level, spectral.GREEN, d, defects, misplacement)
    return math.sqrt(dot(misplacement, misplacement, d * count) / count)


@inlined
def _subtract_flow(problem: Problem, work: Work, d: int, count: int, trial: int) -> None:
    """Turn the curve's accelerations, in DEFECTS, into F (x″ − a)."""
    rows = work.rows
    for node in range(count):
        for k in range(d):
            at = np.uintp(k * count + node)
            rows[row.POSITION, k] = rows[row.START, k] + rows[np.uintp(row.CURVE + 2 * trial), at]
            rows[row.VELOCITY, k] = rows[row.SLOPES, at]
        if not cancelled(work):
            flow_at(problem, rows[row.POSITION], rows[row.VELOCITY], work.states[trial, node])
    for node in range(count):
        state = work.states[trial, node]
        for k in range(d):
            rows[row.DEFECTS, np.uintp(k * count + node)] -= state[ACCELERATION + k]
        enframe(d, state, rows[row.DEFECTS], node, count)


@subroutine
def moments(work: Work, level: int, trial: int) -> tuple[float, float]:
    """Return an evaluated curve's length, and the root mean square deviation of its speed."""
    length = variance = 0.0
    first = math.sqrt(work.states[trial, 0, SPEED])
    for node in range(COUNTS[level]):
        weight = entry(work.table, level, spectral.WEIGHTS, node)
        excess = math.sqrt(work.states[trial, node, SPEED]) - first
        length += weight * excess
        variance += weight * excess * excess
    return first + length, math.sqrt(abs(variance - length * length))


@subroutine
def roughness(problem: Problem, work: Work, level: int) -> float:
    """Return the relative error in the velocity of the curve that was evaluated last.

    A geodesic has constant speed and meets its equation at the ends, and neither is enforced.
    """
    count, defects = COUNTS[level], work.rows[row.DEFECTS]
    ends = 0.0
    for k in range(problem.d):
        ends += defects[k * count] ** 2 + defects[k * count + count - 1] ** 2
    length, deviation = moments(work, level, 0)
    rough = max(entry(work.table, level, spectral.WEIGHTS, 0) * math.sqrt(ends), deviation) / length
    blind = problem.gauges and rough <= problem.resolution and _steps_over(problem, work, count)
    return 1.5 * problem.resolution if blind else rough


@subroutine
def _steps_over(problem: Problem, work: Work, count: int) -> bool:
    """Return whether a feature of the metric may lie between two nodes of the curve."""
    here, before = work.rows[row.POSITION], work.rows[row.VELOCITY]
    for node in range(count):
        for k in range(problem.d):
            before[k] = here[k]
            here[k] = work.rows[row.START, k] + work.rows[row.CURVE, k * count + node]
        if node and movement(problem.gauges, before, here) > SEEN:
            return True
    return False


@subroutine
def displace(problem: Problem, work: Work, level: int, direction: Floats, factor: float) -> float:
    """Move CURVE along a field of orthonormal components into TRIAL, and `assess` that."""
    d, count, trial = problem.d, COUNTS[level], work.rows[row.TRIAL]
    copy(direction, trial, d * count)
    for node in range(count):
        unframe(d, work.states[0, node], trial, node, count)
    combine(work.rows[row.CURVE], factor, trial, trial, d * count)
    return assess(problem, work, level, 1)


@subroutine
def accept(problem: Problem, work: Work, level: int) -> None:
    """Make the evaluated TRIAL the CURVE."""
    size = problem.d * COUNTS[level]
    copy(work.rows[row.TRIAL], work.rows[row.CURVE], size)
    copy(work.rows[row.TRIAL_MISPLACEMENT], work.rows[row.MISPLACEMENT], size)
    for node in range(COUNTS[level]):
        copy(work.states[1, node], work.states[0, node], state_size(problem.d))


@subroutine
def newton_step(
    problem: Problem, work: Work, level: int, misplaced: float, length: float, goal: float
) -> float:
    """Take one damped Newton step. Return the new misplacement, or NaN if it cannot be lowered."""
    forcing = max(min(0.2, 2 * misplaced / length), 0.3 * goal / misplaced, 1e-6)
    _solve_linearised(problem, work, level, 1e-7 * length, forcing)
    factor = 1.0
    for _ in range(12):
        reached = displace(problem, work, level, work.rows[row.STEP], factor)
        if reached < misplaced * (1 - 0.1 * factor):
            accept(problem, work, level)
            return reached
        factor *= 0.5 if reached < 10 * misplaced else 0.2
    return math.nan


@subroutine
def _solve_linearised(
    problem: Problem, work: Work, level: int, nudge: float, forcing: float
) -> None:
    """Write Newton's STEP, by generalised conjugate residuals, to the relative error given."""
    rows, size = work.rows, problem.d * COUNTS[level]
    step, remainder = rows[row.STEP], rows[row.REMAINDER]
    copy(rows[row.MISPLACEMENT], remainder, size)
    combine(remainder, -1.0, remainder, step, size)
    left = dot(remainder, remainder, size)
    enough, source = left * forcing**2, row.REMAINDER
    for k in range(min(row.KRYLOV, size - 2 * problem.d)):
        direction, image = rows[row.DIRECTIONS + k], rows[row.IMAGES + k]
        scale = nudge * math.sqrt(COUNTS[level] / dot(rows[source], rows[source], size))
        for i in range(size):
            direction[i] = scale * rows[source, i]
        if not displace(problem, work, level, direction, 1.0) < math.inf:
            return
        combine(rows[row.MISPLACEMENT], -1.0, rows[row.TRIAL_MISPLACEMENT], image, size)
        for earlier in range(k):
            overlap = dot(image, rows[row.IMAGES + earlier], size)
            combine(image, -overlap, rows[row.IMAGES + earlier], image, size)
            combine(direction, -overlap, rows[row.DIRECTIONS + earlier], direction, size)
        scale = 1 / math.sqrt(dot(image, image, size))
        if not scale < math.inf:
            return
        for i in range(size):
            image[i] *= scale
            direction[i] *= scale
        share = dot(remainder, image, size)
        combine(step, share, direction, step, size)
        combine(remainder, -share, image, remainder, size)
        # A remainder that hardly changed would only repeat the last direction.
        source = row.REMAINDER if share * share > 0.01 * left else row.IMAGES + k
        left = dot(remainder, remainder, size)
        if left <= enough:
            return


@subroutine
def descend(problem: Problem, work: Work, level: int, known: float) -> bool:
    """Lower the evaluated curve's energy. Unlike Newton's method, this moves away from saddles.

    Return True, early, if the curve springs back to the geodesic in OLD, whose length is ``known``.
    Towards a saddle or a near rival it would only creep.
    """
    length, deviation = moments(work, level, 0)
    energy, factor = length**2 + deviation**2, 1.0
    for step in range(60):
        misplaced = displace(problem, work, level, work.rows[row.MISPLACEMENT], factor)
        length, deviation = moments(work, level, 1)
        gain = energy - length**2 - deviation**2 if misplaced < math.inf else -math.inf
        if gain > 0:
            accept(problem, work, level)
            energy -= gain
            if step < _SPRINGY and known <= length and _gap(problem, work, level) < _BACK * known:
                return True
        factor = min(1.5 * factor, 1.5) if gain > 0 else 0.3 * factor
        if abs(gain) < 1e-6 * energy:
            break
    return False


@subroutine
def _gap(problem: Problem, work: Work, level: int) -> float:
    """Return the root mean square distance between the evaluated curve and that in OLD."""
    size, offsets = problem.d * COUNTS[level], work.rows[row.STEP]
    combine(work.rows[row.CURVE], -1.0, work.rows[row.OLD], offsets, size)
    for node in range(COUNTS[level]):
        enframe(problem.d, work.states[0, node], offsets, node, COUNTS[level])
    return math.sqrt(dot(offsets, offsets, size) / COUNTS[level])
