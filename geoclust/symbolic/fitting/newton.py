"""Newton's method on the log-likelihood of each group, compiled once for all families.

A likelihood routine ``(head, rows, out)`` reads the coordinates u, a count and the means of the
features from ``head``, and that many rows of features from ``rows``. It writes the *jet* of the
mean log-likelihood: its value, its gradient and, in up to `MAX_EXACT_HESSIAN` coordinates, its
Hessian row by row. Larger Hessians take long to compile, and come from differences of the gradient.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices, call, kernel, subroutine
from geoclust.kernels.linalg import triangular

# SINGULAR is a stationary point whose Hessian is too near singular to show that it is a maximum.
CONVERGED, SINGULAR, LEVELLED_OFF, STALLED, NOT_FINITE = range(5)
MAX_EXACT_HESSIAN = 6

_TOLERANCE = 1e-6
# Steps that stop shrinking below this are rounding noise.
_NOISE = 1e-4
# A Newton step this short is safe, and its gain may be lost in the value's rounding.
_TRUSTED = 0.02
# At a regular maximum steps shrink quadratically; at a singular point, to a half or more.
_LINEAR = 0.1
# A maximum this uncertain, in units, may be a level stretch that rounding has made look like a top.
_UNDETERMINED = 1e3
# A standard error of so many units marks a flat top, which may be one of several.
LOOSE = 1.5
_RADIUS = 2.0
_ULPS = 1e-15
# The squared scores of a node with a lower log density may overflow.
_HOPELESS = -1e50


class _Group(NamedTuple):
    """One group's likelihood, and scratch memory for evaluating it."""

    address: int
    unit: Floats
    """The size of a moderate step in each coordinate."""
    exact: Floats
    """The features of the observations that are not censored."""
    means: Floats
    nodes: Floats
    """The quadrature above the censored observations."""
    scratch: Floats


# The rows of the scratch memory.
_HEAD, _NODE_JET, _TAIL_SUMS, _STEP, _TRIAL, _TRIAL_JET, _FACTOR, _ROWS = range(8)


@kernel
def maximise(
    address: int,
    data: tuple[Floats, Indices, Floats, Floats, Indices],
    groups: Indices,
    limit: int,
    patient: bool,
    held: Floats,
    climbs: tuple[Floats, Floats, Floats, Indices, Indices],
) -> None:
    """Move each ``U[k]`` uphill for group ``groups[k]``, in at most ``limit`` steps.

    Unless ``patient``, it stops once it is plainly on its way to a boundary. Coordinates that are
    ``held`` stay fixed. ``bends[k]`` gets the number of steps at which the likelihood was not
    concave, and one more for a flat top.
    """
    rows, row_bounds, means, nodes, node_bounds = data
    units, U, jets, statuses, bends = climbs
    scratch = np.zeros((_ROWS, jets.shape[1] + means.shape[1]))
    for k, g in enumerate(groups):
        exact = rows[row_bounds[g] : row_bounds[g + 1]]
        tail = nodes[node_bounds[g] : node_bounds[g + 1]]
        group = _Group(address, units[k], exact, means[g], tail, scratch)
        statuses[k], bends[k] = _climb(group, limit, patient, held, U[k], jets[k])


@subroutine
def _climb(
    group: _Group, limit: int, patient: bool, held: Floats, u: Floats, jet: Floats
) -> tuple[int, int]:
    step, trial, trial_jet = group.scratch[_STEP], group.scratch[_TRIAL], group.scratch[_TRIAL_JET]
    d, unit, count = len(u), group.unit, len(group.exact)
    if not _evaluate(group, u, jet):
        return NOT_FINITE, 0
    negligible = max(1e-5 / count, min(1e-7, 0.01 / count))
    radius, previous, bends = _RADIUS, math.inf, 0
    for _ in range(limit):
        if d > MAX_EXACT_HESSIAN:
            _difference(group, u, jet, trial_jet)
        damped = _direction(jet, held, unit, group.scratch[_FACTOR], step)
        bends += damped
        size = gain = stride = 0.0
        for i in range(d):
            if abs(step[i]) <= _ULPS * abs(u[i]):
                step[i] = 0.0
            size = max(size, abs(step[i]) / unit[i])
            stride = max(stride, abs(step[i]) / (0.3 * unit[i] + 0.02 * abs(u[i])))
            gain += jet[1 + i] * step[i]
        error = math.inf if damped else max(size, math.sqrt(abs(gain)))
        if patient and error < _TOLERANCE**2:
            return CONVERGED, bends
        if not patient and (error < _TOLERANCE or 0.9 * previous <= error < _NOISE):
            for i in range(d):
                u[i] += step[i]
            regular = error <= _LINEAR * previous and _curved(group, held, u, size)
            return CONVERGED if regular else SINGULAR, bends + _flat(group, held)
        # Long steps that gain nothing lead to a boundary.
        if gain < negligible and stride > 1 and not patient:
            return LEVELLED_OFF, bends
        previous, fraction = error, min(1.0, radius / size)
        while True:
            if not fraction * max(size, min(error, 1.0)) > 1e-10:
                return STALLED, bends
            for i in range(d):
                trial[i] = u[i] + fraction * step[i]
            finite = _evaluate(group, trial, trial_jet)
            trusted = error < _TRUSTED or (patient and gain < negligible)
            if finite and (trusted or trial_jet[0] > jet[0] + 1e-4 * fraction * gain):
                break
            fraction *= 0.3
        radius = max(_RADIUS, 2 * fraction * size)
        _copy(trial, u, 0, d)
        _copy(trial_jet, jet, 0, len(jet))
    return STALLED, bends


@subroutine
def _curved(group: _Group, held: Floats, u: Floats, size: float) -> bool:
    """Return whether the Hessian that was last factored determines every free coordinate.

    Beside a level ridge, the curvature along it is of the order of the ``size`` of the last step.
    """
    d, factor, curved = len(u), group.scratch[_FACTOR], True
    for i in range(d):
        reach = _UNDETERMINED * (group.unit[i] + abs(u[i]))
        pivot = factor[i * d + i] ** 2
        clear = pivot * reach**2 * len(group.exact) > 1 and pivot * group.unit[i] ** 2 > 30 * size
        curved &= held[i] != 0 or clear
    return curved


@subroutine
def _flat(group: _Group, held: Floats) -> bool:
    """Return whether the Hessian that was last factored leaves a free coordinate `LOOSE`."""
    d, factor, flat = len(group.unit), group.scratch[_FACTOR], False
    for i in range(d):
        information = (factor[i * d + i] * group.unit[i]) ** 2 * len(group.exact)
        flat |= held[i] == 0 and information * LOOSE**2 < 1
    return flat


@subroutine
def _difference(group: _Group, u: Floats, jet: Floats, moved: Floats) -> None:
    """Fill in the Hessian from forward differences of the gradient."""
    d, unit = len(u), group.unit
    for i in range(d):
        here = u[i]
        u[i] += max(1e-7 * unit[i], 1e-13 * abs(here))
        _evaluate(group, u, moved)
        for j in range(i + 1):
            slope = (moved[1 + j] - jet[1 + j]) / (u[i] - here)
            jet[1 + d + i * d + j] = jet[1 + d + j * d + i] = slope
        u[i] = here


@subroutine
def _direction(jet: Floats, held: Floats, unit: Floats, factor: Floats, step: Floats) -> bool:
    """Solve (λD − H) step = gradient with the least λ that makes the matrix positive definite."""
    d, damping = len(unit), 0.0
    while not _factorise(jet, held, unit, damping, factor) and damping < 1e300:
        damping = max(10 * damping, 1e-9)
    for i in range(d):
        step[i] = 0.0 if held[i] else jet[1 + i]
    triangular.solve_both(d, factor, 0, step, 0)
    return damping > 0


@subroutine
def _factorise(jet: Floats, held: Floats, unit: Floats, damping: float, factor: Floats) -> bool:
    """Factor λD − H, and return whether it is positive definite by more than rounding."""
    d, definite = len(unit), True
    for i in range(d):
        for j in range(i, d):
            factor[i * d + j] = 1.0 * (i == j) if held[i] or held[j] else -jet[1 + d + i * d + j]
        factor[i * d + i] += damping * (abs(factor[i * d + i]) + abs(jet[1 + i]) / unit[i] + 1e-300)
    triangular.factorise(d, factor, 0)
    for i in range(d):
        definite &= held[i] != 0 or factor[i * d + i] ** 2 > 1e-13 * abs(jet[1 + d + i * d + i])
    return definite


@subroutine
def _evaluate(group: _Group, u: Floats, jet: Floats) -> bool:
    """Write the jet of the log-likelihood over the count of exact observations; say if finite."""
    d, head = len(group.unit), group.scratch[_HEAD]
    _copy(u, head, 0, d)
    head[d] = len(group.exact)
    _copy(group.means, head, d + 1, len(group.means))
    call(group.address, head, group.exact, jet)
    _add_censored(group, jet)
    return _finite(jet, 1 + d + d * d * (d <= MAX_EXACT_HESSIAN))


@subroutine
def _add_censored(group: _Group, jet: Floats) -> None:
    """Add the jet of log S, S = ∫ p above each censored value, by summing nodes from the top.

    A node is its features, its log weight, and the number of censored values just below it.
    ``sums`` holds S and its derivatives, divided by exp(``top``).
    """
    address, unit, exact, means, nodes, scratch = group
    head, at, sums = scratch[_HEAD], scratch[_NODE_JET], scratch[_TAIL_SUMS]
    d, features, top = len(unit), len(means), -math.inf
    width = 1 + d + d * d
    head[d] = 1.0
    for i in range(width if len(nodes) else 0):
        sums[i] = 0.0
    for n in range(len(nodes)):
        node = nodes[n]
        _copy(node, head, d + 1, features)
        call(address, head, node, at)
        level = at[0] + node[features]
        if _finite(at, width) and level > max(top - 700, _HOPELESS):
            keep, weight = math.exp(min(top - level, 0.0)), math.exp(min(level - top, 0.0))
            top = max(top, level)
            sums[0] = keep * sums[0] + weight
            for i in range(d):
                pull = weight * at[1 + i]
                sums[1 + i] = keep * sums[1 + i] + pull
                for j in range(d):
                    k = 1 + d + i * d + j
                    sums[k] = keep * sums[k] + weight * at[k] + pull * at[1 + j]
        share = node[features + 1] / len(exact)
        if share > 0:
            jet[0] += share * (top + math.log(sums[0]))
            for i in range(d):
                slope = sums[1 + i] / sums[0]
                jet[1 + i] += share * slope
                for j in range(d):
                    k = 1 + d + i * d + j
                    jet[k] += share * (sums[k] - slope * sums[1 + j]) / sums[0]


@subroutine
def _finite(values: Floats, count: int) -> bool:
    total = 0.0
    for i in range(count):
        total += values[i]
    return math.isfinite(total)


@subroutine
def _copy(source: Floats, target: Floats, offset: int, count: int) -> None:
    for i in range(count):
        target[offset + i] = source[i]
