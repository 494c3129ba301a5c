"""Moves that change which points a centre has: delete, merge, insert and relocate.

A move is judged on a matching that it repairs greedily. That matching is feasible, so the optimal
one costs no more, and a move that is kept lowers the true cost. Costs are in units of cutoffᵖ, and
a matched pair *saves* 1 − (its distance / cutoff)ᵖ. The idea of adding and deleting single points
is that of Müller, Schuhmacher and Mateu, "Metrics and barycenters for point pattern data" (2020).
"""

import math

import numpy as np

from geoclust.kernels import (
    Floats,
    Indices,
    fill_costs,
    kernel,
    padded,
    root_power,
    subroutine,
    transpose_points,
)
from geoclust_plugins.ospa.averaging import squared_gap
from geoclust_plugins.ospa.matching import CUTOFF, ORDER, Rule, divisor, penalty

# A move must gain more than rounding can.
_LEAST_GAIN = 1e-10
_SHIFTS = 2


@kernel
def edit(
    values: Floats,
    ends: Indices,
    weights: Floats,
    centre: Floats,
    partners: Indices,
    rule: Rule,
    max_size: int,
    seeds: Indices,
    points: Floats,
    alive: Indices,
) -> bool:
    """Try one move at each of the rows ``seeds``, and return whether any was kept.

    Set i is ``values[ends[i] : ends[i + 1]]``. The result is the rows of ``points`` that are
    ``alive``; both come in with the centre first, and a row to spare for each seed.
    """
    rows, dimension = values.shape
    size = slot = len(centre)
    # Each row's point of the centre, or −1, and what that pair saves; as kept, and on trial.
    kept_owner, owner = np.empty(rows, np.intp), np.empty(rows, np.intp)
    kept_saved, saved = np.empty(rows), np.empty(rows)
    columns, costs = np.empty(padded(rows) * dimension), np.empty(padded(rows))
    sums = np.empty(len(points) + dimension)
    transpose_points(values, columns)
    _own(values, ends, centre, partners, rule, owner, saved)
    _copy(owner, saved, kept_owner, kept_saved)
    cost = _cost(ends, weights, rule, size, saved)

    changed, pruning, tried = False, True, 0
    while pruning or tried < len(seeds):
        seed = victim = -1
        if not pruning:
            seed = _next_free(owner, seeds[tried]) if tried % 2 else seeds[tried]
            victim = owner[seed]
            tried += 1
        elif size:
            victim = _weakest(ends, weights, rule, size, alive, owner, saved, sums)
        goal = math.inf if size > max_size else cost * (1 - _LEAST_GAIN) - _LEAST_GAIN**2
        trial_size, trial_cost = size, cost
        if victim >= 0:
            _delete(values, ends, rule, victim, points, alive, owner, saved, sums)
            trial_size -= 1
            trial_cost = _cost(ends, weights, rule, trial_size, saved)
        if seed >= 0 and not trial_cost < goal:
            for axis in range(dimension):
                points[slot, axis] = values[seed, axis]
            trial_size += 1
            sets = values, columns, ends, weights
            _insert(*sets, rule, trial_size, slot, points, owner, saved, costs, sums)
            alive[slot] = 1
            trial_cost = _cost(ends, weights, rule, trial_size, saved)
            if victim < 0 and (trial_size > max_size or not trial_cost < goal):
                victim = _weakest(ends, weights, rule, trial_size, alive, owner, saved, sums)
                _delete(values, ends, rule, victim, points, alive, owner, saved, sums)
                trial_size -= 1
                trial_cost = _cost(ends, weights, rule, trial_size, saved)
        pruning = trial_cost < goal
        if pruning:
            changed, size, cost = True, trial_size, trial_cost
            slot += alive[slot]
            _copy(owner, saved, kept_owner, kept_saved)
        else:
            if victim >= 0:
                alive[victim] = 1
            alive[slot] = 0
            _copy(kept_owner, kept_saved, owner, saved)
    return changed


@subroutine
def _own(
    values: Floats,
    ends: Indices,
    centre: Floats,
    partners: Indices,
    rule: Rule,
    owner: Indices,
    saved: Floats,
) -> None:
    for row in range(len(values)):
        owner[row], saved[row] = -1, 0.0
    for i in range(len(partners)):
        for point in range(len(centre)):
            row = ends[i] + partners[i, point]
            if row >= ends[i]:
                owner[row], saved[row] = point, _saving(values, row, centre, point, rule)


@subroutine
def _saving(values: Floats, row: int, points: Floats, point: int, rule: Rule) -> float:
    square = squared_gap(values, row, points, point, rule[CUTOFF])
    return 1 - root_power(square, rule[ORDER]) if square < 1 else 0.0


@subroutine
def _copy(owner: Indices, saved: Floats, to_owner: Indices, to_saved: Floats) -> None:
    for row in range(len(owner)):
        to_owner[row], to_saved[row] = owner[row], saved[row]


@subroutine
def _next_free(owner: Indices, start: int) -> int:
    for row in range(start, len(owner)):
        if owner[row] < 0:
            return row
    return start


@subroutine
def _cost(ends: Indices, weights: Floats, rule: Rule, size: int, saved: Floats) -> float:
    """Return Σ wᵢ (distance / cutoff)² for a centre of this size."""
    cost = 0.0
    for i in range(len(weights)):
        total, m = 0.0, ends[i + 1] - ends[i]
        for row in range(ends[i], ends[i + 1]):
            total += saved[row]
        power = max(penalty(total, m, size, rule), 0.0) / divisor(m, size, rule)
        cost += weights[i] * root_power(power, 4 / rule[ORDER])
    return cost


@subroutine
def _weakest(
    ends: Indices,
    weights: Floats,
    rule: Rule,
    size: int,
    alive: Indices,
    owner: Indices,
    saved: Floats,
    sums: Floats,
) -> int:
    """Return the point that saves least."""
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
def _delete(
    values: Floats,
    ends: Indices,
    rule: Rule,
    victim: int,
    points: Floats,
    alive: Indices,
    owner: Indices,
    saved: Floats,
    busy_in: Floats,
) -> None:
    """Delete a point. Its partner in each set goes to the nearest point that has none there.

    This is how two points that share one target merge.
    """
    alive[victim] = 0
    for point in range(len(alive)):
        busy_in[point] = -1
    for i in range(len(ends) - 1):
        freed = -1
        for row in range(ends[i], ends[i + 1]):
            if owner[row] == victim:
                freed = row
            elif owner[row] >= 0:
                busy_in[owner[row]] = i
        if freed < 0:
            continue
        owner[freed], saved[freed] = -1, 0.0
        for point in range(len(alive)):
            if alive[point] and busy_in[point] != i:
                saving = _saving(values, freed, points, point, rule)
                if saving > saved[freed]:
                    owner[freed], saved[freed] = point, saving


@subroutine
def _insert(
    values: Floats,
    columns: Floats,
    ends: Indices,
    weights: Floats,
    rule: Rule,
    size: int,
    slot: int,
    points: Floats,
    owner: Indices,
    saved: Floats,
    costs: Floats,
    pull: Floats,
) -> None:
    """Move ``points[slot]`` by Algorithm 1 to where it saves much, and give it its partners.

    In each set it takes the row for which it saves most beyond what is saved now. The first shift
    has twice the cutoff, to reach places between rows that are out of each other's sight.
    """
    cutoff, p, _, _ = rule
    rows, dimension = values.shape
    for shift in range(_SHIFTS + 1):
        fill_costs(
            points[slot : slot + 1], columns, rows, cutoff * (1 + (shift == 0)), p, 1.0, costs
        )
        mass = 0.0
        for axis in range(dimension):
            pull[axis] = 0.0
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
                    pull[axis] += share * (values[best, axis] - points[slot, axis])
        for axis in range(dimension if mass > 0 else 0):
            points[slot, axis] += pull[axis] / mass
