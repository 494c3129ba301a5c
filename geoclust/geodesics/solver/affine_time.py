"""How an α-geodesic, solved at constant speed in u, moves in its affine parameter t.

With σ = ds/dt, d log σ / du is the flow's growth, so t = ∫ du / σ up to scale. The result, the
curve's *timing*, is a row of floats: its level and length, then
t, log(dt/du) and dt/du at the nodes.
"""

import math

from geoclust.geodesics.solver import row, spectral
from geoclust.geodesics.solver.boundary import Solution
from geoclust.geodesics.solver.collocation import Work
from geoclust.geodesics.solver.spectral import COUNTS, apply, cardinals, copy, dot, entry, tail
from geoclust.geodesics.solver.state import GROWTH
from geoclust.geodesics.status import SOLVED, UNRESOLVED
from geoclust.kernels import Floats, subroutine

LEVEL, LENGTH, _VALUES = range(3)
# Beyond this ratio of speeds, the fast part of the curve is lost in the rounding of t.
_MOST_CROWDING = 1e10


def timing_size(top: int) -> int:
    """Return the number of floats in a timing."""
    return _VALUES + 3 * int(COUNTS[top])


@subroutine
def record(work: Work, outcome: Solution, tol: float, timing: Floats) -> int:
    """Write the timing of the curve that was just solved, and return a status."""
    level = outcome.level
    logs, spare = work.rows[row.OLD], work.rows[row.TRIAL]
    for node in range(COUNTS[level]):
        spare[node] = -work.states[0, node, GROWTH]
    apply(work.table, level, spectral.INTEGRAL, 1, spare, logs)
    while True:
        count, least, most = COUNTS[level], math.inf, 0.0
        for node in range(count):
            spare[node] = math.exp(logs[node])
            least, most = min(least, spare[node]), max(most, spare[node])
        if tail(work.table, level, spare) <= max(100 * tol * least, 1e-14 * most):
            break
        if level == work.top:
            return UNRESOLVED
        level += 1
        apply(work.table, level, spectral.FROM_BELOW, 1, logs, spare)
        copy(spare, logs, COUNTS[level])
    apply(work.table, level, spectral.INTEGRAL, 1, spare, timing[_VALUES:])
    total = timing[_VALUES + count - 1]
    shift = math.log(total)
    for node in range(count):
        timing[_VALUES + node] /= total
        timing[_VALUES + count + node] = logs[node] - shift
        timing[_VALUES + 2 * count + node] = spare[node] / total
    timing[LEVEL], timing[LENGTH] = level, outcome.length
    return SOLVED if most < _MOST_CROWDING * least else UNRESOLVED


@subroutine
def locate(work: Work, timing: Floats, t: float) -> tuple[float, float]:
    """Return the u at which the curve is at time t, and log(dt/du) there."""
    level, weights = int(timing[LEVEL]), work.rows[row.TRIAL]
    count, times = COUNTS[level], timing[_VALUES:]
    logs, rates = times[count:], times[2 * count :]
    node = 1
    while node < count - 1 and times[node] < t:
        node += 1
    low = entry(work.table, level, spectral.NODES, node - 1)
    high = entry(work.table, level, spectral.NODES, node)
    # Hermite's cubic for the inverse, between the two nodes, starts Newton's method.
    span = times[node] - times[node - 1]
    s, width = (t - times[node - 1]) / span, high - low
    early, late = span / rates[node - 1] - width, span / rates[node] - width
    u = low + s * (width + (1 - s) * (early * (1 - s) - late * s))
    change = 0.0
    for _ in range(30):
        u = min(max(u, low), high)
        cardinals(work.table, level, u, weights)
        change = (t - dot(weights, times, count)) / dot(weights, rates, count)
        if abs(change) < 1e-11:
            break
        u += change
    return u, dot(weights, logs, count)
