"""Move centres towards their clusters' means, by whatever the metric offers."""

import copy
import functools
from collections.abc import Callable

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, Part
from geoclust.cluster.kmeans.state import Clustering, total
from geoclust.kernels import Floats
from geoclust.metric import Batch, Point
from geoclust.metric.distances.nearest import Mask
from geoclust.metric.distances.pairs import each, is_long
from geoclust.metric.means import karcher

Proposal = tuple[Point, Floats | None] | None
"""A centre, and the distances of its cluster's points if they are known; or no change."""

# A cluster that keeps its points rests once a step gains less than this share of its cost.
_RESTING_GAIN = 1e-3
# A rise of the inertia by less than this share is a solver's noise, and no overshoot.
_NOISE = 1e-7
_SMALLEST_STEP = 1 / 64
# The last step of a finished centre, beside the spread of its cluster.
_FINISHED_STEP = 1e-6
# About how often a whole mean measures its points.
_FINISH_PASSES = 100


def step(state: Clustering) -> Clustering:
    """Move each stale centre one step, and assign anew. The inertia does not rise."""
    if state.mean.summed:
        return _summed_step(state)
    after = _try_centres(state, state.occupied(state.stale), _unmeasured(state.metric.improve_mean))
    after.stale = after.tally.traffic > 0
    if state.mean.gradual:
        after.stale |= _gaining(state, after)
    elif state.mean.complete:
        after.unfinished = after.stale
    return after


def finish(state: Clustering, afresh: bool) -> Clustering:
    """Move each unfinished centre all the way to its cluster's mean, and assign anew."""
    clusters, traffic = state.occupied(state.unfinished), np.zeros(len(state.centres))
    if direct := state.mean.on_points:
        brisk = functools.partial(state.metric.finish_mean, afresh=afresh)
        propose = brisk if direct.brisk else _unmeasured(direct.finish)
        state = _try_centres(state, clusters, propose, _FINISH_PASSES)
        traffic += state.tally.traffic
    if state.mean.summed:
        state = _descend(state, [j for j in clusters if state.tally.mass[j]])
        traffic += state.tally.traffic
    state.tally = state.tally._replace(traffic=traffic)
    state.stale = state.unfinished = traffic > 0
    return state


def repair(state: Clustering, past: Floats | float = 0.0) -> Clustering:
    """Give each empty cluster the point that is farthest from its centre, while that helps.

    A cluster with some ``past`` weight is not empty.
    """
    while not (mass := state.tally.mass + past).all():
        distance, point = max(state.data.collect(Assigned.farthest), key=lambda far: far[0])
        if distance == 0:
            break
        after = state.moved({int(mass.argmin()): state.metric.as_centre(point)})
        if after.inertia >= state.inertia:
            break
        state = after
    return state


def _summed_step(state: Clustering) -> Clustering:
    """Step by summaries, whose costs then show whether the step overshot."""
    summaries, size = state.summarized(), state.step_size
    clusters = [j for j in state.occupied(state.stale) if summaries[j][karcher.COST] > 0]
    while clusters and size >= _SMALLEST_STEP:
        steps = {j: state.metric.step(summaries[j], state.centres[j], size) for j in clusters}
        after = state.moved(steps, summarize=True)
        if after.inertia <= state.inertia:
            after.stale = (after.tally.traffic > 0) | _gaining(state, after)
            after.step_size = size
            return after
        if after.inertia <= state.inertia * (1 + _NOISE):
            break
        size /= 2
    return state.unmoved()


def _gaining(before: Clustering, after: Clustering) -> Mask:
    return after.costs < before.costs * (1 - _RESTING_GAIN)


def _descend(state: Clustering, clusters: list[int]) -> Clustering:
    """Run Karcher's iteration on all clusters in step, so that each pass serves them all."""
    summaries = state.summarized()
    descents = {
        j: karcher.Descent(state.metric, state.centres[j], summaries[j], _FINISHED_STEP)
        for j in clusters
    }
    descents = karcher.minimise(descents, state.summaries_at)
    changes = {j: d.centre for j, d in descents.items() if d.summary is not summaries[j]}
    if not changes:
        return state.unmoved()
    after = state.moved(changes)
    after.summaries |= {j: descents[j].summary for j in changes if not after.tally.traffic[j]}
    return after


def _unmeasured(method: Callable[[Batch, Floats, Point], Point]) -> Callable[..., Proposal]:
    return lambda *arguments: (method(*arguments), None)


def _try_centres(
    state: Clustering,
    clusters: list[int],
    propose: Callable[[Batch, Floats, Point], Proposal],
    passes: int = 4,
) -> Clustering:
    """Propose a centre for each cluster from its points, and keep those that cost less."""
    metric, members = state.metric, state.members(clusters)
    clusters = sorted(clusters, key=lambda j: -state.tally.sizes[j])

    def proposal(j: int) -> Proposal:
        # A centre may be one of the user's points, and an author may update it in place.
        return propose(members[j].X, members[j].weights, copy.deepcopy(state.centres[j]))

    long = any(is_long(metric, part.X, passes * len(part.X)) for part in members.values())
    results = zip(clusters, each(proposal, clusters, long), strict=True)
    found = dict(sorted((j, result) for j, result in results if result is not None))
    proposals = {j: point for j, (point, _) in found.items()}
    _, batch, tried = state.replaced(proposals)
    known = [d for _, d in found.values() if d is not None and isinstance(state.data, Part)]
    offered = state.data.update(Assigned.offer, batch, tried, known)
    better = tried if state.guessed else total(offered, Assigned.offered_costs) < state.costs
    changes = {j: point for j, point in proposals.items() if better[j]}
    return state.moved(changes, offered) if changes else state.unmoved()
