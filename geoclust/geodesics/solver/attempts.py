"""Run the solver's kernels on a batch, and try harder for the items that fail."""

from collections.abc import Callable

import numpy as np

from geoclust.geodesics.solver import spectral
from geoclust.geodesics.solver.collocation import Work, cancel, workspace
from geoclust.geodesics.status import DIVERGED, UNRESOLVED, Unsolved
from geoclust.kernels import Floats, Indices, interruptibly

_ALL = slice(None)

Attempt = Callable[[Work, Indices | slice], tuple[Floats, Floats]]
"""Returns the results and the statuses of some items."""
Rescue = Callable[[int, Floats], None]
"""Writes the result of one item by other means, or raises `Unsolved`."""


def run_once(
    attempt: Attempt, d: int, slow: bool, top: int = spectral.TOPS[0], items: Indices | slice = _ALL
) -> tuple[Floats, Floats]:
    """Return the results and statuses of some items.

    If the flow is ``slow``, a single item may outlast a user's patience, and can be interrupted.
    """
    work = workspace(d, top)
    if slow:
        return interruptibly(lambda: attempt(work, items), lambda: cancel(work))
    return attempt(work, items)


def with_retry(attempt: Attempt, d: int, slow: bool, rescue: Rescue | None = None) -> Floats:
    """Return the results for all items. Failures go to ``rescue``, or to the highest degrees."""
    results, statuses = run_once(attempt, d, slow)
    for item in statuses.nonzero()[0].tolist():
        if rescue is not None:
            try:
                rescue(item, results[item])
            except Unsolved as failure:
                failure.item = item
                raise
            continue
        if statuses[item] in (DIVERGED, UNRESOLVED):
            results[[item]], statuses[[item]] = run_once(
                attempt, d, slow, spectral.TOPS[1], np.array([item])
            )
        if statuses[item]:
            raise Unsolved(item, int(statuses[item]))
    return results
