"""Moments of a density's scores by the trapezoid rule, compiled once for all densities.

An axis u ∈ ℝ is written as peak + width · sinh t. The error of the trapezoid rule in t is then
squared by each halving of the step, whatever the scale, the tails and the singularities at the
ends. Several axes are nested, each inner one about its own conditional peak.

The integrand ``(place, _, out)`` reads a panel, the axes and θ from ``place``. It writes the
logarithm L of its weight, the d scores s_i, the d derivatives D_m L and the d² derivatives D_m s_i.
"""

import math
from typing import NamedTuple

from geoclust.kernels.arrays import Floats
from geoclust.kernels.compiler.jit import subroutine
from geoclust.kernels.compiler.pointers import call, stack
from geoclust.kernels.quadrature import AXIS, MAX_PARAMETERS, PANEL, THETA

# The plan is an array of floats. It starts with the addresses of the integrand and of `line`, the
# numbers of parameters, axes and panels, and the index of its (panels, axes) numbers of counts.
INTEGRAND, LINE, SIZE, AXES, PANELS, STATES, HEAD = range(7)
# A place holds the panel, the axes and θ for the integrand, and then the state of the work: the
# axis in hand, the weight of those outside it, the effort, the scores' means and the sums' sizes.
_LEVEL, _LOG_WEIGHT, _EFFORT, _MEANS = range(THETA + MAX_PARAMETERS, THETA + MAX_PARAMETERS + 4)
_SIZES = _MEANS + 2 * MAX_PARAMETERS
_PLACE = _SIZES + 1 + 2 * MAX_PARAMETERS
_COARSE, _USUAL, _THOROUGH = -1, 0, 1
_VALUES = (1 + MAX_PARAMETERS) ** 2
# Sums hold 1, s_i², |s_i|³, s_i and D_m L; then for each i ≤ j, g_ij, the ∂_m g_ij and the T_ijk.
MOMENTS = math.comb(MAX_PARAMETERS + 1, 2) * (1 + 2 * MAX_PARAMETERS)
_SUMS = 1 + 4 * MAX_PARAMETERS + MOMENTS

_NEGLIGIBLE = 1e-14
_SETTLED = 2e-7
"""A change this small in one halving leaves an error of about its square."""
_STEP, _HALVINGS = 0.5, 8
_FARTHEST = 700.0
# Counts are summed one by one, and fade about here into an integral over the endless tail.
_FADE, _FADE_WIDTH = 256, 24.0


class _Axis(NamedTuple):
    """The axis u = peak + width · sinh t. In the ``tail`` of a count, u is its logarithm."""

    number: int
    tail: bool
    peak: float
    width: float


@subroutine
def moment_count(d: int) -> int:
    """Return the number of values that `moments` writes for d parameters."""
    return d * (d + 1) // 2 * (1 + 2 * d)


@subroutine
def moments(plan: Floats, theta: Floats, out: Floats) -> None:
    """Write g_ij, the ∂_m g_ij and the T_ijk for each i ≤ j; NaN if they cannot be had.

    The weights must total 1, which shows that no mass was overlooked.
    """
    d = int(plan[SIZE])
    place, sums = stack(_PLACE), stack(_SUMS)
    _clear(place, _PLACE)
    for i in range(d):
        place[THETA + i] = theta[i]
    if plan[PANELS] * plan[AXES] > 1:
        # A part that adds little to a sum needs few digits of its own, so size the sums first.
        place[_EFFORT] = _COARSE
        _all_panels(plan, place, sums)
        for i in range(1 + 2 * d):
            place[_SIZES + i] = sums[i] if sums[i] < math.inf else 0.0
        place[_EFFORT] = _USUAL
    for _ in range(3):
        _all_panels(plan, place, sums)
        whole = abs(sums[0] - 1) < 1e-6
        if not whole and sums[0] > 0 and place[_EFFORT] == _USUAL:
            place[_EFFORT] = _THOROUGH
        elif not whole or _centre(d, sums, place):
            break
    for i in range(moment_count(d)):
        out[i] = sums[1 + 4 * d + i] / sums[0] if whole else math.nan


@subroutine
def _centre(d: int, sums: Floats, place: Floats) -> bool:
    """Return whether the scores had mean zero, and take their means off from now on."""
    centred = True
    for i in range(2 * d):
        mean = sums[1 + 2 * d + i] / sums[0]
        centred &= mean * mean <= 1e-21 * sums[1 + i % d]
        place[_MEANS + i] += mean
    return centred


@subroutine
def _all_panels(plan: Floats, place: Floats, sums: Floats) -> None:
    count, axes, terms = _sum_count(plan), int(plan[AXES]), stack(_SUMS)
    _clear(sums, count)
    for panel in range(int(plan[PANELS])):
        place[PANEL] = panel
        for axis in range(axes):
            place[AXIS + axis] = 0.0
        for sweep in range(4 * axes if axes > 1 else 0):
            if not _states(plan, place, sweep % axes):
                place[AXIS + sweep % axes] = _peak(plan, place, sweep % axes, False)[0]
        call(int(plan[LINE]), plan, place, terms)
        _add(sums, terms, count)


@subroutine
def line(plan: Floats, place: Floats, sums: Floats) -> None:
    """Sum or integrate over the axis at the current level, and over all those inside it."""
    axis, count = int(place[_LEVEL]), _sum_count(plan)
    start, states = place[AXIS + axis], _states(plan, place, axis)
    _clear(sums, count)
    if not (states and _count(plan, place, axis, states, sums)):
        integral = stack(_SUMS)
        _integrate(plan, place, axis, states > 0, integral)
        _add(sums, integral, count)
    place[AXIS + axis] = start


@subroutine
def _count(plan: Floats, place: Floats, axis: int, states: float, sums: Floats) -> bool:
    """Add up the first counts, and return whether that was all that matters."""
    terms, endless, quiet = stack(_SUMS), states == math.inf, 0
    for n in range(2 * _FADE if endless else int(states)):
        place[AXIS + axis] = n
        _node(plan, place, axis, _log_share(_FADE - n) if endless and n > 32 else 0.0, terms)
        _add(sums, terms, _sum_count(plan))
        quiet = quiet + 1 if _is_negligible(plan, terms, sums) else 0
        if endless and quiet >= 4 and n < _FADE // 2 and place[_EFFORT] != _THOROUGH:
            return True
    return not endless


@subroutine
def _log_share(excess: float) -> float:
    return math.log(0.5 * math.erfc(-excess / (_FADE_WIDTH * math.sqrt(2.0))))


@subroutine
def _integrate(plan: Floats, place: Floats, axis: int, tail: bool, sums: Floats) -> None:
    """Halve the step until the total and the squared scores settle."""
    d, count, terms, fresh = int(plan[SIZE]), _sum_count(plan), stack(_SUMS), stack(_SUMS)
    peak, width = _finest_peak(plan, place, axis, tail)
    _clear(sums, count)
    if width == 0:
        return
    along = _Axis(axis, tail, peak, width)
    last = _walk(plan, place, along, 0.0, _STEP, sums)
    first = _walk(plan, place, along, -_STEP, -_STEP, sums)
    if place[_EFFORT] == _COARSE:
        return
    for halving in range(_HALVINGS):
        step = _STEP / 2**halving
        _clear(fresh, count)
        for k in range(round((last - first) / step)):
            _trapezoid_node(plan, place, along, first + (k + 0.5) * step, step, terms)
            _add(fresh, terms, count)
        settled = _agree(place, sums, fresh, 0, 1 + d, _SETTLED)
        cubes_settled = _agree(place, sums, fresh, 1 + d, 1 + 2 * d, 1e-2)
        for i in range(count):
            sums[i] = 0.5 * (sums[i] + fresh[i])
        hasty = halving < 5 and (not cubes_settled or (place[_EFFORT] == _THOROUGH and not axis))
        if settled and not hasty:
            # The metric can be finite where T is not, which is then marked as unknown.
            for i in range(0 if cubes_settled else moment_count(d)):
                if i % (1 + 2 * d) > d:
                    sums[1 + 4 * d + i] = math.nan
            return
    sums[0] = math.nan


@subroutine
def _walk(plan: Floats, place: Floats, along: _Axis, t: float, step: float, sums: Floats) -> float:
    """Add the nodes from t outwards until they are negligible, and return where that began."""
    terms, quiet = stack(_SUMS), 0
    while abs(t) < _FARTHEST and (quiet < 2 or (place[_EFFORT] == _THOROUGH and abs(t) < 12)):
        _trapezoid_node(plan, place, along, t, abs(step), terms)
        _add(sums, terms, _sum_count(plan))
        quiet = quiet + 1 if _is_negligible(plan, terms, sums) or terms[0] == 0 else 0
        t += step
    return t - 2 * step


@subroutine
def _agree(place: Floats, sums: Floats, fresh: Floats, start: int, stop: int, tol: float) -> bool:
    """Return whether two rules differ so little that their mean's error is tol² overall."""
    agree = True
    for i in range(start, stop):
        own = sums[i] + fresh[i]
        scale = math.sqrt(own) * math.sqrt(max(own, place[_SIZES + i]))
        agree &= abs(sums[i] - fresh[i]) <= tol * scale + 1e-290 and own < math.inf
    return agree


@subroutine
def _trapezoid_node(
    plan: Floats, place: Floats, along: _Axis, t: float, step: float, terms: Floats
) -> None:
    (axis, tail, peak, width), grown = along, math.exp(t)
    log_weight = _move(place, axis, tail, peak + 0.5 * width * (grown - 1 / grown))
    log_weight += math.log(0.5 * width * step * (grown + 1 / grown))
    _node(plan, place, axis, log_weight, terms)


@subroutine
def _move(place: Floats, axis: int, tail: bool, u: float) -> float:
    """Go to u on an axis, and return the logarithm of the weight that the way there adds."""
    place[AXIS + axis] = _FADE * math.exp(u) if tail else u
    return u + math.log(_FADE) + _log_share(place[AXIS + axis] - _FADE) if tail else 0.0


@subroutine
def _node(plan: Floats, place: Floats, axis: int, log_weight: float, terms: Floats) -> None:
    """Write what one point of an axis adds to each sum."""
    outer = place[_LOG_WEIGHT]
    if axis + 1 < plan[AXES]:
        place[_LEVEL], place[_LOG_WEIGHT] = axis + 1, outer + log_weight
        call(int(plan[LINE]), plan, place, terms)
        place[_LEVEL], place[_LOG_WEIGHT] = axis, outer
    else:
        values = stack(_VALUES)
        call(int(plan[INTEGRAND]), place, place, values)
        d, weight = int(plan[SIZE]), math.exp(values[0] + outer + log_weight)
        _products(d, weight, place, values, terms)
        for i in range(1, 1 + d * (2 + d)):
            if not abs(weight * values[i]) < 1e150:
                terms[0] = math.nan
    # Beyond the range of floats a node is left out. If it mattered, the sums will not settle.
    if not 1e-300 < terms[0] < math.inf:
        _clear(terms, _sum_count(plan))


@subroutine
def _products(d: int, weight: float, place: Floats, values: Floats, terms: Floats) -> None:
    terms[0] = weight
    for i in range(2 * d):
        values[1 + i] -= place[_MEANS + i]
        terms[1 + 2 * d + i] = weight * values[1 + i]
    slot = 1 + 4 * d
    for i in range(d):
        weighted = terms[1 + 2 * d + i]
        terms[1 + i] = weighted * values[1 + i]
        terms[1 + d + i] = terms[1 + i] * abs(values[1 + i])
        for j in range(i, d):
            terms[slot] = pair = weighted * values[1 + j]
            for m in range(d):
                row = 1 + (2 + m) * d
                moved = weighted * values[row + j] + terms[1 + 2 * d + j] * values[row + i]
                terms[slot + 1 + m] = moved + pair * values[1 + d + m]
                terms[slot + 1 + d + m] = pair * values[1 + m]
            slot += 1 + 2 * d


@subroutine
def _finest_peak(plan: Floats, place: Floats, axis: int, tail: bool) -> tuple[float, float]:
    """Return this panel's peak and width, or those of a much narrower panel that lies within it.

    In a mixture, the scores change as quickly as the narrowest term does.
    """
    own, start = place[PANEL], place[AXIS + axis]
    peak, width = _peak(plan, place, axis, tail)
    top = _height(plan, place, axis, tail, peak)
    for panel in range(int(plan[PANELS])):
        if panel != own and plan[AXES] == 1:
            place[PANEL], place[AXIS + axis] = panel, start
            other, narrow = _peak(plan, place, axis, tail)
            place[PANEL] = own
            if 0 < 4 * narrow < width and _height(plan, place, axis, tail, other) > top - 30:
                peak, width = other, narrow
    return peak, width


@subroutine
def _peak(plan: Floats, place: Floats, axis: int, tail: bool) -> tuple[float, float]:
    """Return a peak of the weight along an axis and its width, which is 0 if there is no weight."""
    start = u = 0.0 if tail else place[AXIS + axis]
    here = _height(plan, place, axis, tail, u)
    for k in range(1, 400):
        if here > -math.inf:
            break
        u = start + math.sinh(k / 8) * (1 - 2 * (k % 2))
        here = _height(plan, place, axis, tail, u)
    step, narrowed = 1.0, False
    for _ in range(400 if here > -math.inf else 0):
        left = _height(plan, place, axis, tail, u - step)
        right = _height(plan, place, axis, tail, u + step)
        drop = here - min(left, right)
        if max(left, right) > here + 0.05:
            u, here, step = u + (step if right > left else -step), max(left, right), 2 * step
        elif drop > 2:
            step, narrowed = step / 3, True
        elif drop < 0.2 and not narrowed:
            step *= 2.5
        else:
            break
    return u, step if here > -math.inf else 0.0


@subroutine
def _height(plan: Floats, place: Floats, axis: int, tail: bool, u: float) -> float:
    values = stack(_VALUES)
    log_weight = _move(place, axis, tail, u)
    call(int(plan[INTEGRAND]), place, place, values)
    height: float = values[0] + log_weight
    return height if height < math.inf else -math.inf


@subroutine
def _is_negligible(plan: Floats, terms: Floats, sums: Floats) -> bool:
    negligible = sums[0] > 0
    for i in range(1 + 2 * int(plan[SIZE])):
        negligible &= not terms[i] > _NEGLIGIBLE * sums[i]
    return bool(negligible)


@subroutine
def _states(plan: Floats, place: Floats, axis: int) -> float:
    return plan[int(plan[STATES] + place[PANEL] * plan[AXES]) + axis]  # type: ignore[no-any-return]


@subroutine
def _sum_count(plan: Floats) -> int:
    return 1 + 4 * int(plan[SIZE]) + moment_count(int(plan[SIZE]))


@subroutine
def _clear(values: Floats, count: int) -> None:
    for i in range(count):
        values[i] = 0.0


@subroutine
def _add(sums: Floats, terms: Floats, count: int) -> None:
    for i in range(count):
        sums[i] += terms[i]
