"""Skip the many iterations in which the boundaries between large clusters creep to their places.

Only points near a boundary change sides. Each is mapped into the tangent spaces of its two nearest
centres, where its distances are right to first order as they move, and Lloyd's iteration is run on
those vectors. The exact iteration then takes the centres that it ends at, if they cost less.
"""

import contextlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geoclust.cluster.data.in_memory import Assigned
from geoclust.cluster.kmeans import updates
from geoclust.cluster.kmeans.lloyd import counted
from geoclust.cluster.kmeans.state import Clustering, joined
from geoclust.kernels import Floats, Indices, kernel, scattered, squared_gap
from geoclust.metric import Batch, Metric, Point, measure, take
from geoclust.metric.batches import rows_by_label
from geoclust.metric.distances.pairs import each, is_long
from geoclust.metric.faults import REFUSALS
from geoclust.metric.means.karcher import COST, pack_centres
from geoclust.metric.means.summed import add_up

# Smaller clusters come to rest in a few iterations anyway.
_LEAST_POINTS = 1500
# Vectors are taken of at most so many points, with so many numbers, and this share of all.
_MOST_POINTS, _MOST_NUMBERS, _MOST_SHARE = 1 << 15, 1 << 22, 1 / 3
# Fewer points could not show where the boundaries lie.
_LEAST_FRONT = 512
# A boundary may creep so many times as far as its centres' next step.
_REACH = 60
# It is worth looking ahead if so many points lie within one step of a boundary.
_LEAST_MOVERS = 16
# The length of a summary in two dimensions.
_FEW_NUMBERS = 8
_FAILURES, _ITERATIONS = 3, 200


class Front(NamedTuple):
    """A weighted sample of the points near boundaries, with their two nearest centres."""

    X: Batch
    weights: Floats
    sides: Indices
    """(n, 2)"""


def hasten(state: Clustering, max_iter: int, tol: float) -> Clustering:
    """Iterate by leaps for as long as many points are about to move."""
    failures, count = 0, state.tally.sizes.sum()
    suited = state.mean.summed and state.metric.has_embedding and count >= _LEAST_POINTS
    # The first leap is long, and needs no precision.
    metric = state.metric.coarsened(pack_centres(state.metric, state.centres, state.data.stacked))
    while suited and failures < _FAILURES and state.n_iter < max_iter and state.tally.mass.all():
        exact, leap = metric is state.metric, None
        summaries = state.summarized() if exact else add_up(state.data.collect(_coarse_summaries))
        with contextlib.suppress(*REFUSALS):
            leap = _leap(state, metric, summaries, max(_LEAST_MOVERS, tol * count))
        if leap is None:
            break
        after, cost = state.moved(leap, summarize=True), sum(s[COST] for s in summaries.values())
        if after.inertia >= cost and (exact or after.inertia >= state.inertia):
            failures, after = failures + 1, updates.step(state)
        state, metric = counted(state, after), state.metric
    return state


def _coarse_summaries(part: Assigned) -> dict[int, Floats]:
    return replace(part, metric=part.metric.coarsened(part.X)).summaries(
        dict(enumerate(part.centres))
    )


def _leap(
    state: Clustering, metric: Metric, summaries: dict[int, Floats], least_movers: float
) -> dict[int, Point] | None:
    """Return the centres at which the boundaries would come to rest, if it pays to find out."""
    centres, k = state.centres, len(state.centres)
    if (most := min(_MOST_POINTS, _MOST_NUMBERS / len(summaries[0]))) < _LEAST_FRONT:
        return None
    steps = [metric.step(summaries[j], centres[j]) for j in range(k)]
    old, new = (pack_centres(metric, points, state.data.stacked) for points in (centres, steps))
    shifts, count = measure(metric, old, new, np.arange(k), np.arange(k)), state.tally.sizes.sum()
    # In many dimensions, a step is nearly parallel to any boundary.
    across = shifts / np.sqrt(max(len(summaries[0]) / _FEW_NUMBERS, 1))
    if sum(state.data.collect(_count_movers, across)) < least_movers:
        return None if metric is state.metric else dict(enumerate(steps))
    fronts = state.data.collect(_front, _REACH * across.max(), min(most / count, _MOST_SHARE))
    part = joined(metric, (front[:2] for front in fronts))
    sides = np.concatenate([front.sides for front in fronts])
    places = rows_by_label(sides.ravel(), k)

    def embed(j: int) -> tuple[Floats, Floats, Point] | None:
        if not len(places[j]):
            return None
        points = take(part.X, places[j] // 2)
        if (embedding := metric.embedding_at(centres[j], points)) is None:
            return None
        return (
            embedding.to_vectors(points),
            embedding.to_vectors(take(new, np.array([j])))[0],
            embedding,
        )

    found = {
        j: item
        for j, item in enumerate(each(embed, range(k), is_long(metric, part.X, sides.size)))
        if item is not None
    }
    if len(found) < sum(map(bool, map(len, places))):
        return None
    width = max(len(step) for _, step, _ in found.values())
    vectors, moves = np.zeros((sides.size, width)), np.zeros((k, width))
    for j, (rows, step, _) in found.items():
        vectors[places[j], : len(step)], moves[j, : len(step)] = rows, step
    _settle(vectors.reshape(-1, 2, width), sides, part.weights, state.tally.mass.copy(), moves)
    for j, (_, step, embedding) in found.items():
        if (moves[j, : len(step)] != step).any():
            (steps[j],) = embedding.to_points(moves[None, j, : len(step)])
    return dict(enumerate(steps))


def _count_movers(part: Assigned, shifts: Floats) -> int:
    """Count the points that could change sides if the centres moved so far."""
    if (found := part.runners_up()) is None:
        return 0
    rivals, margins = found
    near = (margins < 2 * shifts.max()).nonzero()[0]
    return int(np.count_nonzero(margins[near] < shifts[part.labels[near]] + shifts[rivals[near]]))


def _front(part: Assigned, reach: float, share: float) -> Front:
    """Return all points next to a boundary, and of the others fewer the farther they are."""
    rivals, margins = part.runners_up() or (part.labels, np.full(len(part.X), np.inf))
    rows = ((margins < reach) & (part.weights > 0)).nonzero()[0]
    margins, size = np.maximum(margins[rows], 1e-9 * reach), share * len(part.X)
    band, probes = reach, margins[scattered(len(rows), 1024)]
    while len(rows) > size and np.minimum(band / probes, 1).mean() * len(rows) > size:
        band *= 0.8
    chances = np.minimum(band / margins, 1)
    kept = np.random.default_rng(part.first).random(len(rows)) < chances
    rows, chances = rows[kept], chances[kept]
    sides = np.column_stack((part.labels[rows], rivals[rows]))
    return Front(take(part.X, rows), part.weights[rows] / chances, sides)


@kernel
def _settle(vectors: Floats, sides: Indices, weights: Floats, mass: Floats, moves: Floats) -> None:
    """Run Lloyd's iteration from ``moves``, the means of the present clusters, and update them."""
    side, targets = np.zeros(len(sides), np.intp), moves.copy()
    # The vectors' own errors may put a point on its other side already, which then moves nothing.
    base = np.zeros(moves.shape[1])
    for i in range(len(sides)):
        side[i] = squared_gap(vectors[i, 1], base) < squared_gap(vectors[i, 0], base)
    for _ in range(_ITERATIONS):
        rested = True
        for i in range(len(sides)):
            now, other = side[i], 1 - side[i]
            left, joined = sides[i, now], sides[i, other]
            here, there = vectors[i, now], vectors[i, other]
            nearer = squared_gap(there, moves[joined]) < squared_gap(here, moves[left])
            if nearer and mass[left] > 2 * weights[i]:
                side[i], rested = other, False
                mass[left], mass[joined] = mass[left] - weights[i], mass[joined] + weights[i]
                for axis in range(len(here)):
                    targets[left, axis] -= (
                        weights[i] * (here[axis] - targets[left, axis]) / mass[left]
                    )
                    targets[joined, axis] += (
                        weights[i] * (there[axis] - targets[joined, axis]) / mass[joined]
                    )
        for j in range(len(moves)):
            for axis in range(moves.shape[1]):
                moves[j, axis] = targets[j, axis]
        if rested:
            return
