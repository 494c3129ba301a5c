"""Lloyd's iteration, for any metric and wherever the data are."""

from collections.abc import Iterator

from geoclust.cluster import updates
from geoclust.cluster.clustering import Clustering
from geoclust.cluster.progress import tick


def iterations(state: Clustering, tol: float, thorough: bool) -> Iterator[Clustering]:
    """Yield the state after each iteration, until at most the share ``tol`` of the weight moves.

    One step towards the mean is enough while points still move (Baum et al., section III). A
    ``thorough`` run ends on converged means.
    """
    state = updates.repair(state)
    # A point that moves counts in the traffic of two clusters.
    allowed = 2 * tol * state.tally.mass.sum()
    resting = not state.stale.any()
    while not resting or (thorough and state.unfinished.any()):
        before, finishing = state, resting
        state = updates.repair(updates.finish(state) if finishing else updates.step(state))
        state.n_iter = before.n_iter + 1
        traffic = state.tally.traffic
        resting = traffic.sum() <= allowed and not (state.stale & (traffic == 0)).any()
        state.converged = resting and (finishing or not thorough)
        tick()
        yield state
        if state.converged:
            return


def lloyd(state: Clustering, max_iter: int, tol: float, *, thorough: bool) -> Clustering:
    """Return the state after convergence, or after ``max_iter`` iterations."""
    for _, following in zip(range(max_iter), iterations(state, tol, thorough), strict=False):
        state = following
    return state
