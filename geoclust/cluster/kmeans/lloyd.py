"""Lloyd's iteration, for any metric and wherever the data are."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from geoclust.cluster.kmeans import updates
from geoclust.cluster.kmeans.state import Clustering
from geoclust.cluster.progress import tick

State = TypeVar("State", bound=Any)


def iterations(state: Clustering, tol: float) -> Iterator[Clustering]:
    """Yield the state after each iteration, until the points come to rest.

    One step towards the mean is enough while points still move (Baum et al., section III).
    """
    state = updates.repair(state)
    while not state.at_rest(tol):
        yield (state := counted(state, updates.step(state)))


def lloyd(
    state: State, max_iter: int, tol: float, iterate: Callable[..., Iterator[Any]] = iterations
) -> State:
    """Return the state at rest, or once it has had ``max_iter`` iterations."""
    following = iterate(state, tol)
    while state.n_iter < max_iter and (after := next(following, None)):
        state = after
    return state


def converge(state: Clustering, max_iter: int, tol: float) -> tuple[Clustering, bool]:
    """Iterate until the points rest at converged means; return whether they came to."""
    if not state.guessed:
        at_once = state.mean.brisk and state.metric.exact_mean
        state = updates.repair(state) if at_once else lloyd(state, max_iter, tol)
    afresh = True
    while state.n_iter < max_iter and state.unfinished.any():
        state, afresh = counted(state, updates.finish(state, afresh)), False
        if state.at_rest(tol):
            return state, True
        if not state.mean.brisk:
            state = lloyd(state, max_iter, tol)
    return state, not state.unfinished.any()


def counted(before: Clustering, after: Clustering) -> Clustering:
    """Return the state that ends an iteration."""
    after = updates.repair(after)
    after.n_iter = before.n_iter + 1
    tick()
    return after
