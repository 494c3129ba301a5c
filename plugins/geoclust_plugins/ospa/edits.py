"""Moves that change which points a centre has: delete, merge, insert and relocate.

A move is judged on a matching that it repairs greedily. That matching is feasible, so the optimal
one costs no more, and a move that is kept lowers the true cost. Costs are in units of cutoffᵖ, and
a matched pair *saves* 1 − (its distance / cutoff)ᵖ. The idea of adding and deleting single points
is that of Müller, Schuhmacher and Mateu, "Metrics and barycenters for point pattern data" (2020).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from geoclust import kernels
from geoclust.kernels import Floats, Indices, kernel, padded, root_power, subroutine
from geoclust_plugins.ospa.matching import CUTOFF, ORDER, Rule, divisor, penalty, squared_gap

# A move must gain more than rounding can.
_LEAST_GAIN = 1e-10
_SHIFTS = 2


class _Sets(NamedTuple):
    """Set i is ``values[ends[i] : ends[i + 1]]``. ``columns`` has the values for `fill_costs`."""

    values: Floats
    ends: Indices
    weights: Floats
    columns: Floats
    rule: Rule


class _Draft(NamedTuple):
    """The centre's points; each row of the sets has its ``owner`` or −1, and what that saves."""

    points: Floats
    alive: Indices
    owner: Indices
    saved: Floats


@kernel
def edit(sample: Any, start: Any, rule: Rule, max_size: int, seeds: Indices) -> bool:
    """Try one move at each of the rows ``seeds``, and return whether any was kept.

    The result is the rows of ``points`` that are ``alive``; both come in with the centre first,
    and a row to spare for each seed.
    """
    (values, ends, weights), (points, alive, partners) = sample, start
    rows, dimension = values.shape
    size = slot = partners.shape[1]
    sets = _Sets(values, ends, weights, np.empty(padded(rows) * dimension), rule)
    trial = _Draft(points, alive, np.empty(rows, np.intp), np.empty(rows))
    kept = _Draft(points, alive, np.empty(rows, np.intp), np.empty(rows))
    costs, sums = np.empty(padded(rows)), np.empty(len(points) + dimension)
    kernels.transpose_points(values, sets.columns)
    _match(sets, trial, partners)
    _copy_matching(trial, kept)
    cost = _cost(sets, trial, size)

    changed, pruning, tried = False, True, 0
    while pruning or tried < len(seeds):
        seed = victim = -1
        if not pruning:
            seed = _next_free(trial.owner, seeds[tried]) if tried % 2 else seeds[tried]
            victim = trial.owner[seed]
            tried += 1
        elif size:
            victim = _weakest(sets, trial, size, sums)
        goal = math.inf if size > max_size else cost * (1 - _LEAST_GAIN) - _LEAST_GAIN**2
        trial_size, trial_cost = size, cost
        if victim >= 0:
            _delete(sets, trial, victim, sums)
            trial_size -= 1
            trial_cost = _cost(sets, trial, trial_size)
        if seed >= 0 and not trial_cost < goal:
            for axis in range(dimension):
                points[slot, axis] = values[seed, axis]
            trial_size += 1
            _insert(sets, trial, trial_size, slot, costs, sums)
            trial_cost = _cost(sets, trial, trial_size)
            if victim < 0 and (trial_size > max_size or not trial_cost < goal):
                victim = _weakest(sets, trial, trial_size, sums)
                _delete(sets, trial, victim, sums)
                trial_size -= 1
                trial_cost = _cost(sets, trial, trial_size)
        pruning = trial_cost < goal
        if pruning:
            changed, size, cost = True, trial_size, trial_cost
            slot += alive[slot]
            _copy_matching(trial, kept)
        else:
            if victim >= 0:
                alive[victim] = 1
            alive[slot] = 0
            _copy_matching(kept, trial)
    return changed


@subroutine
def _match(sets: _Sets, centre: _Draft, partners: Indices) -> None:
    points, _, owner, saved = centre
    for row in range(len(owner)):
        owner[row], saved[row] = -1, 0.0
    for i in range(len(partners)):
        for point in range(partners.shape[1]):
            row = sets.ends[i] + partners[i, point]
            if row >= sets.ends[i]:
                owner[row], saved[row] = point, _saving(sets.values, row, points, point, sets.rule)


@subroutine
def _saving(values: Floats, row: int, points: Floats, point: int, rule: Rule) -> float:
    square = squared_gap(values, row, points, point, rule[CUTOFF])
    return 1 - root_power(square, rule[ORDER]) if square < 1 else 0.0


@subroutine
def _copy_matching(source: _Draft, target: _Draft) -> None:
    for row in range(len(source.owner)):
        target.owner[row], target.saved[row] = source.owner[row], source.saved[row]


@subroutine
def _next_free(owner: Indices, start: int) -> int:
    for row in range(start, len(owner)):
        if owner[row] < 0:
            return row
    return start


@subroutine
def _cost(sets: _Sets, centre: _Draft, size: int) -> float:
    """Return Σ wᵢ (distance / cutoff)² for a centre of this size."""
    _, ends, weights, _, rule = sets
    cost = 0.0
    for i in range(len(weights)):
        total, m = 0.0, ends[i + 1] - ends[i]
        for row in range(ends[i], ends[i + 1]):
            total += centre.saved[row]
        power = max(penalty(total, m, size, rule), 0.0) / divisor(m, size, rule)
        cost += weights[i] * root_power(power, 4 / rule[ORDER])
    return cost


@subroutine
def _weakest(sets: _Sets, centre: _Draft, size: int, sums: Floats) -> int:
    """Return the point that saves least."""
    (_, ends, weights, _, rule), (_, alive, owner, saved) = sets, centre
    for point in range(len(alive)):
        sums[point] = 0.0 if alive[point] else math.inf
    for i in range(len(weights)):
        share = weights[i] / divisor(ends[i + 1] - ends[i], size, rule)
        for row in range(ends[i], ends[i + 1]):
            if owner[row] >= 0:
                sums[owner[row]] += share * saved[row]
    weakest = 0
    for point in range(len(alive)):
        if sums[point] < sums[weakest]:
            weakest = point
    return weakest


@subroutine
def _delete(sets: _Sets, centre: _Draft, victim: int, busy_in: Floats) -> None:
    """Delete a point. Its partner in each set goes to the nearest point that has none there.

    This is how two points that share one target merge.
    """
    points, alive, owner, saved = centre
    alive[victim] = 0
    for point in range(len(alive)):
        busy_in[point] = -1
    for i in range(len(sets.weights)):
        freed = -1
        for row in range(sets.ends[i], sets.ends[i + 1]):
            if owner[row] == victim:
                freed = row
            elif owner[row] >= 0:
                busy_in[owner[row]] = i
        if freed < 0:
            continue
        owner[freed], saved[freed] = -1, 0.0
        for point in range(len(alive)):
            if alive[point] and busy_in[point] != i:
                saving = _saving(sets.values, freed, points, point, sets.rule)
                if saving > saved[freed]:
                    owner[freed], saved[freed] = point, saving


@subroutine
def _insert(sets: _Sets, centre: _Draft, size: int, slot: int, costs: Floats, sums: Floats) -> None:
    """Move ``points[slot]`` by Algorithm 1 to where it saves much, and give it its partners.

    In each set it takes the row for which it saves most beyond what is saved now. The first shift
    has twice the cutoff, to reach places between rows that are out of each other's sight.
    """
    (values, ends, weights, columns, rule), (points, alive, owner, saved) = sets, centre
    rows, dimension = values.shape
    alive[slot] = 1
    for shift in range(_SHIFTS + 1):
        reach = rule[CUTOFF] * (1 + (shift == 0))
        kernels.fill_costs(points[slot : slot + 1], columns, rows, reach, rule[ORDER], 1.0, costs)
        mass = 0.0
        for axis in range(dimension):
            sums[axis] = 0.0
        for i in range(len(weights)):
            best, least = -1, 1.0
            for row in range(ends[i], ends[i + 1]):
                if costs[row] + saved[row] < least:
                    best, least = row, costs[row] + saved[row]
            if best >= 0 and shift == _SHIFTS:
                owner[best], saved[best] = slot, 1 - costs[best]
            elif best >= 0:
                share = weights[i] / divisor(ends[i + 1] - ends[i], size, rule)
                mass += share
                for axis in range(dimension):
                    sums[axis] += share * (values[best, axis] - points[slot, axis])
        for axis in range(dimension if mass > 0 else 0):
            points[slot, axis] += sums[axis] / mass
