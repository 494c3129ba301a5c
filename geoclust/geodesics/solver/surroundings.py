"""Examine a metric around a pair of points, to tell how hard their shortest path is to find."""

import math

from geoclust.geodesics.solver import row
from geoclust.geodesics.solver.collocation import Problem, Work, cancelled, flow_at
from geoclust.geodesics.solver.features import movement
from geoclust.geodesics.solver.spectral import combine, copy, dot
from geoclust.geodesics.solver.state import enframe, unframe
from geoclust.kernels import Floats, subroutine

EVEN, SMOOTH, RUGGED = range(3)
"""Speeds are constant to 5%; or to a factor of 2, with no feature under a third of the chord."""


@subroutine
def examine(problem: Problem, work: Work) -> int:
    """Judge the metric within one CHORD of the middle of that line, in a plane for each normal."""
    d, rows, frame = problem.d, work.rows, work.states[1, 0]
    along, across = rows[row.OLD], rows[row.OLDER]
    copy(rows[row.CHORD], rows[row.VELOCITY], d)
    flow_at(problem, rows[row.START], rows[row.VELOCITY], frame)
    copy(rows[row.CHORD], along, d)
    enframe(d, frame, along, 0, 1)
    square, nearest, verdict = dot(along, along, d), 0, EVEN
    for k in range(d):
        nearest = k if abs(along[k]) > abs(along[nearest]) else nearest
    for k in range(d):
        if k != nearest:
            for m in range(d):
                across[m] = (m == k) - along[m] * along[k] / square
            scale = math.sqrt(square / dot(across, across, d))
            combine(across, scale - 1, across, across, d)
            unframe(d, frame, across, 0, 1)
            verdict = max(verdict, _examine_plane(problem, work, across, square))
    return verdict


@subroutine
def _examine_plane(problem: Problem, work: Work, normal: Floats, square: float) -> int:
    d, rows, state, verdict = problem.d, work.rows, work.states[1, 1], EVEN
    here, other, chord = rows[row.POSITION], rows[row.TRIAL], rows[row.CHORD]
    for place in range(49):
        combine(rows[row.START], (place // 7) / 3 - 0.5, chord, here, d)
        combine(here, (place % 7) / 3 - 1, normal, here, d)
        for step in (chord, normal):
            combine(here, 1 / 3, step, other, d)
            if movement(problem.gauges, here, other) > 1:
                return RUGGED
        if not cancelled(work):
            copy(chord, rows[row.VELOCITY], d)
            flow_at(problem, here, rows[row.VELOCITY], state)
            for turn in range(3):
                for k in range(d):
                    other[k] = math.cos(turn) * chord[k] + math.sin(turn) * normal[k]
                enframe(d, state, other, 0, 1)
                change = abs(math.log(dot(other, other, d) / square)) / 2
                if not change < math.log(2):
                    return RUGGED
                verdict = verdict if change < 0.05 else SMOOTH
    return verdict
