"""Local search: move a centre that is little missed to where points are badly served."""

import itertools

import numpy as np

from geoclust.cluster.clustering import Clustering
from geoclust.cluster.lloyd import iterations
from geoclust.cluster.part import Assigned
from geoclust.cluster.seeding import draw

PATIENCE = 2
HOPE = 4
EVEN = 2
# A swap counts as progress if it gains this share of the inertia.
_PROGRESS = 1e-4


def swap_centres(
    state: Clustering, rng: np.random.Generator, max_iter: int, tol: float
) -> Clustering:
    """Try swaps, each followed by Lloyd's iteration, until several in a row have failed."""
    failures = 0
    while failures < PATIENCE * len(state.centres) and state.inertia > 0:
        part = state.data
        assert isinstance(part, Assigned)
        losses = part.removal_costs()
        if losses.min() > 2 * state.costs.max():
            break
        odds = (
            max(losses.min(), 1e-9 * state.inertia) / np.maximum(losses, 1e-9 * state.inertia)
        ) ** EVEN
        removed = int(draw(odds, 1, rng)[0])
        added = int(draw(part.weights * part.distances() ** 2, 1, rng)[0])
        trial = _settle(state.moved({removed: part.X[added]}), state.inertia, max_iter, tol)
        failures = 0 if trial.inertia < state.inertia * (1 - _PROGRESS) else failures + 1
        if trial.inertia < state.inertia:
            state = trial
    return state


def _settle(trial: Clustering, target: float, max_iter: int, tol: float) -> Clustering:
    """Iterate, but give up once the recent gains are too small to reach the target."""
    trial.n_iter = 0
    for following in itertools.islice(iterations(trial, tol, thorough=False), max_iter):
        gain, trial = trial.inertia - following.inertia, following
        if trial.inertia - HOPE * gain > target:
            break
    return trial
