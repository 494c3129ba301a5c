"""Moves that change which points a centre has: delete, merge, insert and relocate.

A move is judged on a matching that it repairs greedily. That matching is feasible, so the optimal
one costs no more, and a move that is kept lowers the true cost. Costs are in units of cutoffᵖ, and
a matched pair *saves* 1 − (its distance / cutoff)ᵖ. The idea of adding and deleting single points
is that of Müller, Schuhmacher and Mateu, "Metrics and barycenters for point pattern data" (2020).

A move looks only at the rows within its reach, and is undone from a log of those that it changed.
Points are coordinates or, if there is a ``table``, their own numbers as its rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from geoclust import kernels
from geoclust.kernels import (
    WIDTH,
    Blocks,
    Floats,
    Indices,
    inlined,
    kernel,
    padded,
    root_power,
    subroutine,
)
from geoclust_plugins.ospa.matching import CUTOFF, ORDER, Rule, divisor, penalty, squared_gap

# A move must gain more than rounding can.
_LEAST_GAIN = 1e-10
_SHIFTS = 2
# A move is a deletion and an insertion at most, and each changes one row of a set.
_CHANGES_PER_SET = 2


class _Sets(NamedTuple):
    """Set i is ``values[ends[i] : ends[i + 1]]``."""

    values: Floats
    ends: Indices
    weights: Floats
    set_of: Indices
    rule: Rule


class _Draft(NamedTuple):
    """The centre's points, and their matching with each set."""

    points: Floats
    alive: Indices
    partner: Indices
    """(points, sets): a row, or −1."""
    partners: Indices
    """How many each point has."""
    worth: Floats
    """What each point saves, with each set counted by its share of the cost."""
    owner: Indices
    """Each row's point, or −1."""
    saved: Floats
    """What each row's pair saves."""
    totals: Floats
    """What the pairs of each set save."""
    shares: Floats


class _Log(NamedTuple):
    """The first ``length[0]`` entries are rows, each with its earlier owner and saving."""

    length: Indices
    rows: Indices
    owners: Indices
    saved: Floats


class _Scratch(NamedTuple):
    """For each set a row, a point and a cost, and room to list the blocks near a point."""

    rows: Indices
    points: Indices
    least: Floats
    found: Indices
    costs: Floats
    sums: Floats


@kernel
def edit(sample: Any, start: Any, rule: Rule, max_size: int, seeds: Indices, table: Any) -> bool:
    """Try one move at each of the rows ``seeds``, and return whether any was kept.

    The result is the rows of ``points`` that are ``alive``; both come in with the centre first,
    and a row to spare for each seed. A ``table`` has the costs of all rows for the centre's points
    and then for a point near each seed.
    """
    (values, ends, weights), (points, alive, partners) = sample, start
    (rows, dimension), (count, size) = values.shape, partners.shape
    sets = _Sets(values, ends, weights, np.empty(rows, np.intp), rule)
    centre, log, scratch = _allocate(points, alive, rows, count)
    blocks = kernels.pack_blocks(values if rows else np.zeros((1, dimension)))
    _match(sets, centre, partners, table)
    cost, kept_totals, slot = _cost(sets, centre, size), centre.totals.copy(), size

    changed, pruning, tried = False, True, 0
    while pruning or tried < len(seeds):
        seed = victim = -1
        if not pruning:
            seed = seeds[tried]
            if table is None and tried % 2:
                seed = _next_free(centre.owner, seed)
            victim = centre.owner[seed]
            tried += 1
        elif size:
            victim = _weakest(centre, slot)
        goal = math.inf if size > max_size else cost * (1 - _LEAST_GAIN) - _LEAST_GAIN**2
        trial_size, trial_cost, log.length[0] = size, cost, 0
        if victim >= 0:
            _delete(sets, centre, victim, slot, table, log, scratch)
            trial_size -= 1
            trial_cost = _cost(sets, centre, trial_size)
        if seed >= 0 and not trial_cost < goal:
            trial_size += 1
            if table is None:
                _place(sets, centre, trial_size, slot, seed, blocks, scratch)
            else:
                points[slot, 0] = number = partners.shape[1] + tried - 1
                _choose_listed(sets, centre, table[number], scratch)
            _insert(sets, centre, slot, table, log, scratch)
            trial_cost = _cost(sets, centre, trial_size)
            if victim < 0 and (trial_size > max_size or not trial_cost < goal):
                victim = _weakest(centre, slot)
                _delete(sets, centre, victim, slot, table, log, scratch)
                trial_size -= 1
                trial_cost = _cost(sets, centre, trial_size)
        pruning = trial_cost < goal
        if pruning:
            if trial_size != size:
                _weigh(sets, centre, trial_size)
            changed, size, cost = True, trial_size, trial_cost
            slot += alive[slot]
        else:
            if victim >= 0:
                alive[victim] = 1
            alive[slot] = 0
            for k in range(log.length[0] - 1, -1, -1):
                _set_owner(sets, centre, log.rows[k], log.owners[k], log.saved[k])
        # Taking a saving away and adding it again would leave its rounding in the total.
        for i in range(count):
            kept_totals[i] = centre.totals[i] = centre.totals[i] if pruning else kept_totals[i]
    return changed


@kernel
def _allocate(points: Floats, alive: Indices, rows: int, count: int) -> Any:
    slots, changes, places = len(points), _CHANGES_PER_SET * count, padded(rows + 1)
    partner, partners = np.empty((slots, count), np.intp), np.empty(slots, np.intp)
    matching = np.empty(rows, np.intp), np.empty(rows), np.empty(count), np.empty(count)
    log = np.empty(changes, np.intp), np.empty(changes, np.intp), np.empty(changes)
    per_set = np.empty(count, np.intp), np.empty(count, np.intp), np.empty(count)
    near = np.empty(places // WIDTH, np.intp), np.empty(places), np.empty(points.shape[1])
    return (
        _Draft(points, alive, partner, partners, np.empty(slots), *matching),
        _Log(np.empty(1, np.intp), *log),
        _Scratch(*per_set, *near),
    )


@subroutine
def _match(sets: _Sets, centre: _Draft, partners: Indices, table: Any) -> None:
    for point in range(len(centre.alive)):
        centre.partners[point] = 0
        for i in range(len(partners)):
            centre.partner[point, i] = -1
    for i in range(len(partners)):
        centre.totals[i] = centre.shares[i] = 0.0
        for row in range(sets.ends[i], sets.ends[i + 1]):
            sets.set_of[row], centre.owner[row], centre.saved[row] = i, -1, 0.0
        for point in range(partners.shape[1]):
            row = sets.ends[i] + partners[i, point]
            if row >= sets.ends[i]:
                _set_owner(sets, centre, row, point, _saving(sets, centre, row, point, table))
    _weigh(sets, centre, partners.shape[1])


@subroutine
def _weigh(sets: _Sets, centre: _Draft, size: int) -> None:
    """Find the shares of the sets, and the worth of the points, for a centre of this size."""
    for point in range(len(centre.worth)):
        centre.worth[point] = 0.0
    for i in range(len(sets.weights)):
        start, stop = sets.ends[i], sets.ends[i + 1]
        centre.shares[i] = sets.weights[i] / divisor(stop - start, size, sets.rule)
        for row in range(start, stop):
            if centre.owner[row] >= 0:
                centre.worth[centre.owner[row]] += centre.shares[i] * centre.saved[row]


@inlined
def _saving(sets: _Sets, centre: _Draft, row: int, point: int, table: Any) -> float:
    if table is None:
        square = squared_gap(sets.values, row, centre.points, point, sets.rule[CUTOFF])
        return 1 - root_power(square, sets.rule[ORDER]) if square < 1 else 0.0
    return float(1 - table[int(centre.points[point, 0]), row])


@inlined
def _set_owner(sets: _Sets, centre: _Draft, row: int, point: int, saving: float) -> None:
    """Give a row to a point that has none in its set, or to −1."""
    i, before, lost = sets.set_of[row], centre.owner[row], centre.saved[row]
    if before >= 0:
        centre.partner[before, i] = -1
        centre.partners[before] -= 1
        centre.worth[before] -= centre.shares[i] * lost
    if point >= 0:
        centre.partner[point, i] = row
        centre.partners[point] += 1
        centre.worth[point] += centre.shares[i] * saving
    centre.totals[i] += saving - lost
    centre.owner[row], centre.saved[row] = point, saving


@inlined
def _give(sets: _Sets, centre: _Draft, row: int, point: int, saving: float, log: _Log) -> None:
    k = log.length[0]
    log.rows[k], log.owners[k], log.saved[k] = row, centre.owner[row], centre.saved[row]
    log.length[0] += 1
    _set_owner(sets, centre, row, point, saving)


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
        m = ends[i + 1] - ends[i]
        power = max(penalty(centre.totals[i], m, size, rule), 0.0) / divisor(m, size, rule)
        cost += weights[i] * root_power(power, 4 / rule[ORDER])
    return cost


@subroutine
def _weakest(centre: _Draft, slot: int) -> int:
    """Return the point that saves least."""
    weakest, least = 0, math.inf
    for point in range(slot + 1):
        if centre.worth[point] < least and centre.alive[point]:
            weakest, least = point, centre.worth[point]
    return weakest


@subroutine
def _delete(
    sets: _Sets, centre: _Draft, victim: int, slot: int, table: Any, log: _Log, scratch: _Scratch
) -> None:
    """Delete a point. Its partner in each set goes to the nearest point that has none there.

    This is how two points that share one target merge.
    """
    freed, heirs, savings, count = scratch.rows, scratch.points, scratch.least, len(sets.weights)
    centre.alive[victim] = 0
    for i in range(count):
        freed[i], heirs[i], savings[i] = centre.partner[victim, i], -1, 0.0
    for point in range(slot + 1):
        for i in range(count if centre.partners[point] < count and centre.alive[point] else 0):
            if (centre.partner[point, i] < 0) & (freed[i] >= 0):
                saving = _saving(sets, centre, freed[i], point, table)
                if saving > savings[i]:
                    heirs[i], savings[i] = point, saving
    for i in range(count):
        if freed[i] >= 0:
            _give(sets, centre, freed[i], heirs[i], savings[i], log)


@subroutine
def _insert(
    sets: _Sets, centre: _Draft, slot: int, table: Any, log: _Log, scratch: _Scratch
) -> None:
    """Add ``points[slot]``, with the rows that were chosen for it."""
    centre.alive[slot] = 1
    for row in scratch.rows:
        if row >= 0:
            _give(sets, centre, row, slot, _saving(sets, centre, row, slot, table), log)


@subroutine
def _place(
    sets: _Sets, centre: _Draft, size: int, slot: int, seed: int, blocks: Blocks, scratch: _Scratch
) -> None:
    """Move ``points[slot]`` by Algorithm 1 from a row to where it saves much, and choose its rows.

    The first shift has twice the cutoff, to reach places between rows that are out of each other's
    sight.
    """
    (values, ends, weights, _, rule), points, sums = sets, centre.points, scratch.sums
    for axis in range(len(sums)):
        points[slot, axis] = values[seed, axis]
    for shift in range(_SHIFTS + 1):
        reach = rule[CUTOFF] * (1 + (shift == 0))
        _choose_near(sets, centre, points[slot : slot + 1], reach, blocks, scratch)
        mass = 0.0
        for axis in range(len(sums)):
            sums[axis] = 0.0
        for i in range(len(weights) if shift < _SHIFTS else 0):
            row = scratch.rows[i]
            if row >= 0:
                share = weights[i] / divisor(ends[i + 1] - ends[i], size, rule)
                mass += share
                for axis in range(len(sums)):
                    sums[axis] += share * (values[row, axis] - points[slot, axis])
        for axis in range(len(sums) if mass > 0 else 0):
            points[slot, axis] += sums[axis] / mass


@subroutine
def _choose_near(
    sets: _Sets, centre: _Draft, point: Floats, reach: float, blocks: Blocks, scratch: _Scratch
) -> None:
    found, costs = scratch.found, scratch.costs
    near = found[: kernels.near_blocks(blocks, point, reach, found)]
    count = kernels.near_squares(blocks, near, point[0], reach, 1.0, found, costs)
    kernels.raise_squares(costs, WIDTH * count, sets.rule[ORDER], 1.0)
    _choose_none(scratch)
    for k in range(count):
        for lane in range(min(WIDTH, len(blocks.order) - found[k])):
            _consider(sets, centre, blocks.order[found[k] + lane], costs[WIDTH * k + lane], scratch)


@subroutine
def _choose_listed(sets: _Sets, centre: _Draft, costs: Floats, scratch: _Scratch) -> None:
    _choose_none(scratch)
    for row in range(len(costs)):
        _consider(sets, centre, row, costs[row], scratch)


@subroutine
def _choose_none(scratch: _Scratch) -> None:
    for i in range(len(scratch.rows)):
        scratch.rows[i], scratch.least[i] = -1, 1.0


@inlined
def _consider(sets: _Sets, centre: _Draft, row: int, cost: float, scratch: _Scratch) -> None:
    """In each set a new point takes the row for which it saves most beyond what is saved now."""
    i, cost = sets.set_of[row], cost + centre.saved[row]
    if cost < scratch.least[i]:
        scratch.rows[i], scratch.least[i] = row, cost
