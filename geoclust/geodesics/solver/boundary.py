"""The boundary-value solver: adapt the degree, continue in the end point, try other starts."""

import math
from typing import NamedTuple

import numpy as np

from geoclust.geodesics.solver import collocation, row, spectral
from geoclust.geodesics.solver.collocation import Problem, Work, accept, assess, displace, moments
from geoclust.geodesics.solver.spectral import COUNTS, apply, combine, copy, entry
from geoclust.geodesics.solver.surroundings import EVEN, RUGGED, SMOOTH, examine
from geoclust.geodesics.status import DIVERGED, NOT_SHORTEST, SOLVED, UNRESOLVED
from geoclust.kernels import Floats, subroutine

_FIRST_LEVEL = 1
# For a search without a first solution to start from.
_CAUTIOUS_LEVEL = 7
_SEARCH_LEVEL = 4
_ROUGH = 0.02
# A solve may evaluate the flow so many times for each node of the highest degree, and a detour so
# many times as often as the first solve did, so that a hopeless pair fails soon.
_PATIENCE = 1000
_DETOUR_PATIENCE = 30


class Solution(NamedTuple):
    """How a solve ended. The curve itself is left evaluated in the row CURVE."""

    status: int
    level: int
    length: float
    roughness: float


@subroutine
def connect(problem: Problem, work: Work, a: Floats, b: Floats, periods: Floats) -> Solution:
    """Find the geodesic from ``a`` to ``b``; the shortest, if several are found."""
    d, rows = problem.d, work.rows
    copy(a, rows[row.START], d)
    ways = 1
    for k in range(d):
        ways *= 2 if periods[k] else 1
    best, shortest_failure = Solution(DIVERGED, 0, math.inf, 0.0), math.inf
    for way in range(ways):
        budget = _PATIENCE * COUNTS[work.top]
        rows[row.BUDGET, 0] = granted = problem.budget if problem.budget else budget
        if not _choose_chord(d, a, b, periods, way, rows[row.CHORD]):
            return _standstill(problem, work)
        around = examine(problem, work) if problem.reach == 0 else SMOOTH
        if around == RUGGED and not problem.gradual:
            return Solution(UNRESOLVED, 0, math.inf, 0.0)
        first = _from_chord(problem, work)
        near = first.status == SOLVED and (around == EVEN or first.length < problem.reach)
        trusted = near or problem.reach == math.inf
        if (trusted and ways == 1) or (problem.budget and first.status != SOLVED):
            return first
        copy(rows[row.CURVE], rows[row.BASE], d * COUNTS[first.level])
        allowance = min(_DETOUR_PATIENCE * (granted - rows[row.BUDGET, 0] + 300), budget / 3)
        allowance = min(allowance, problem.budget) if problem.budget else allowance
        for detour in range(-1, 0 if trusted else 2 * d):
            rows[row.BUDGET, 0] = allowance
            outcome = first if detour < 0 else _from_detour(problem, work, first, detour)
            if outcome.status != SOLVED:
                shortest_failure = min(shortest_failure, outcome.length * (1 + outcome.roughness))
            elif outcome.length < best.length * (1 - 1e-9):
                best = outcome
                copy(rows[row.CURVE], rows[row.BEST], d * COUNTS[best.level])
    if best.status == SOLVED and problem.alpha == 0 and shortest_failure < 0.999 * best.length:
        return Solution(NOT_SHORTEST, best.level, best.length, 0.0)
    copy(rows[row.BEST], rows[row.CURVE], d * COUNTS[best.level])
    rows[row.BUDGET, 0] = math.inf
    assess(problem, work, best.level, 0)
    return best


@subroutine
def reconnect(problem: Problem, work: Work, level: int, shift: Floats) -> Solution:
    """Solve again, warm, after the end of the curve in CURVE has moved by ``shift``."""
    work.rows[row.BUDGET, 0] = _PATIENCE * COUNTS[work.top]
    _move_end(problem.d, work, level, shift, 1.0)
    return _converge(problem, work, level, problem.accuracy, math.inf, False)


@subroutine
def _choose_chord(d: int, a: Floats, b: Floats, periods: Floats, way: int, chord: Floats) -> bool:
    """Write b − a, with each angle the long way round if its bit of ``way`` is set."""
    apart = False
    for k in range(d):
        chord[k] = wrapped(b[k] - a[k], periods[k])
        if periods[k]:
            chord[k] -= math.copysign(periods[k], chord[k]) * (way & 1)
            way >>= 1
        apart |= chord[k] != 0
    return apart


@subroutine
def wrapped(difference: float, period: float) -> float:
    """Return a difference the short way round, if it has a period."""
    return float(difference - period * np.rint(difference / period)) if period else difference


@subroutine
def _standstill(problem: Problem, work: Work) -> Solution:
    _straighten(problem.d, work, 0, 0.0)
    assess(problem, work, 0, 0)
    return Solution(SOLVED, 0, 0.0, 0.0)


@subroutine
def _from_chord(problem: Problem, work: Work) -> Solution:
    """Solve from the straight line or, failing that, by moving the end point out along it."""
    d, curve, old, older = problem.d, work.rows[row.CURVE], work.rows[row.OLD], work.rows[row.OLDER]
    level = _FIRST_LEVEL
    reached, stride, last_stride, steps = 0.0, 1.0, 0.0, 0
    while True:
        final = reached + stride >= 1
        stride = min(stride, 1 - reached)
        if reached == 0:
            _straighten(d, work, level, stride)
        else:
            combine(old, -1.0, older, curve, d * COUNTS[level])
            combine(old, stride / last_stride, curve, curve, d * COUNTS[level])
        accuracy, resolution = (problem.accuracy, problem.resolution) if final else (1e-4, 1e-2)
        outcome = _converge(problem, work, level, accuracy, resolution, False)
        steps += 1
        if (final and outcome.status != DIVERGED) or steps == 100 or stride < 1e-12:
            return outcome if final else Solution(DIVERGED, level, math.inf, 0.0)
        if outcome.status != SOLVED:
            stride *= 0.25
            continue
        if reached == 0:
            combine(curve, -1.0, curve, old, d * COUNTS[outcome.level])
        else:
            _raise(d, work, row.OLD, level, outcome.level)
        level = outcome.level
        copy(old, older, d * COUNTS[level])
        copy(curve, old, d * COUNTS[level])
        reached, last_stride, stride = reached + stride, stride, 1.6 * stride


@subroutine
def _from_detour(problem: Problem, work: Work, first: Solution, detour: int) -> Solution:
    """Bend the first curve towards one axis of the frame, and let it slide down from there."""
    d, rows = problem.d, work.rows
    level = max(first.level, _SEARCH_LEVEL)
    if first.status == SOLVED:
        copy(rows[row.BASE], rows[row.CURVE], d * COUNTS[first.level])
        _raise(d, work, row.CURVE, first.level, level)
        copy(rows[row.CURVE], rows[row.OLD], d * COUNTS[level])
    else:
        level = _CAUTIOUS_LEVEL
        _straighten(d, work, level, 1.0)
    assess(problem, work, level, 0)
    count = COUNTS[level]
    for i in range(d * count):
        u = entry(work.table, level, spectral.NODES, i % count)
        rows[row.STEP, i] = u * (1 - u) if i // count == detour // 2 else 0.0
    length = moments(work, level, 0)[0]
    bend = length if detour % 2 else -length
    for _ in range(20):
        displace(problem, work, level, rows[row.STEP], bend)
        if moments(work, level, 1)[0] < 2 * length:
            break
        bend *= 0.5
    accept(problem, work, level)
    if collocation.descend(problem, work, level, first.length if first.status == SOLVED else 0.0):
        return Solution(SOLVED, level, math.inf, 0.0)
    return _converge(problem, work, level, problem.accuracy, problem.resolution, True)


@subroutine
def _converge(
    problem: Problem, work: Work, level: int, accuracy: float, resolution: float, downhill: bool
) -> Solution:
    """Iterate from CURVE, raising the degree whenever it is what holds the error up."""
    misplaced, fresh, stalls = assess(problem, work, level, 0), False, 0
    length = rough = coarser = math.inf
    for _ in range(80):
        if downhill and fresh:
            collocation.descend(problem, work, level, 0.0)
            misplaced = assess(problem, work, level, 0)
        if not misplaced < math.inf:
            break
        length, rough = moments(work, level, 0)[0], collocation.roughness(problem, work, level)
        # While the degree is in doubt, iterate until the roughness is the polynomial's own.
        goal = length * (accuracy if rough <= resolution else 0.1 * min(rough, 1.0) / COUNTS[level])
        fresh = False
        if misplaced > goal:
            reached = collocation.newton_step(problem, work, level, misplaced, length, goal)
            if reached < math.inf:
                misplaced = reached
                continue
            stalls += 1
        # A stall just short of the goal is rounding noise, which no degree can lower.
        if misplaced <= max(goal, 1e-9 * length) and rough <= resolution:
            return Solution(SOLVED, level, length, rough)
        # A curve that gets no smoother as the degree rises is an artefact of the nodes.
        stalls += rough > max(0.8 * coarser, _ROUGH)
        if level == work.top and rough < _ROUGH:
            return Solution(UNRESOLVED, level, length, rough)
        if level == work.top or stalls > 2 or (misplaced > goal and rough < _ROUGH):
            break
        higher = min(_next_level(level, rough, resolution), work.top)
        _raise(problem.d, work, row.CURVE, level, higher)
        level, fresh, coarser = higher, True, rough
        misplaced = assess(problem, work, level, 0)
    return Solution(DIVERGED, level, length, rough)


@subroutine
def _next_level(level: int, rough: float, resolution: float) -> int:
    """Return the level that meets the resolution if the roughness falls geometrically."""
    wanted = COUNTS[level] * min(math.log(resolution / 3) / math.log(min(rough / 3, 0.1)), 1.8)
    level += 1
    while level < len(COUNTS) - 1 and COUNTS[level] < wanted - 1:
        level += 1
    return level


@subroutine
def _raise(d: int, work: Work, which: int, level: int, higher: int) -> None:
    for rung in range(level + 1, higher + 1):
        apply(work.table, rung, spectral.FROM_BELOW, d, work.rows[which], work.rows[row.TRIAL])
        copy(work.rows[row.TRIAL], work.rows[which], d * COUNTS[rung])


@subroutine
def _straighten(d: int, work: Work, level: int, fraction: float) -> None:
    for i in range(d * COUNTS[level]):
        work.rows[row.CURVE, i] = 0.0
    _move_end(d, work, level, work.rows[row.CHORD], fraction)


@subroutine
def _move_end(d: int, work: Work, level: int, shift: Floats, factor: float) -> None:
    for k in range(d):
        for node in range(COUNTS[level]):
            u = entry(work.table, level, spectral.NODES, node)
            work.rows[row.CURVE, k * COUNTS[level] + node] += factor * u * shift[k]
