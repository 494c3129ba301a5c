"""Distances and matchings for many pairs of sets, or the reason why a pair has none."""

import math

import numpy as np

from geoclust import InputError
from geoclust.kernels import Floats, Indices
from geoclust.metric import Ragged
from geoclust_plugins.ospa.matching import Rule, match_sets

MAX_COSTS = 1 << 28
"""The most costs that one assignment problem may hold: 2 GiB, or two sets of 16,384 points."""
NO_PARTNERS = np.empty((0, 0), np.intp)


def measure_pairs(
    X: Ragged, Y: Ragged, i: Indices, j: Indices, rule: Rule, partners: Indices = NO_PARTNERS
) -> Floats:
    """Return the distances from ``X[i[k]]`` to ``Y[j[k]]``; fill ``partners`` as `match_sets`."""
    distances = np.empty(len(i))
    sets = X.values, X.starts, X.stops, Y.values, Y.starts, Y.stops
    if match_sets(*sets, i, j, rule, MAX_COSTS, partners, distances):
        for k in np.flatnonzero(np.isinf(distances)):
            refuse(len(X[i[k]]), len(Y[j[k]]), rule)
    return distances


def refuse(m: int, n: int, rule: Rule) -> None:
    """Raise if sets of these sizes cannot be matched."""
    if m != n and rule[0] == math.inf:
        raise InputError(
            f"Sets of {m} and {n} points have no finite distance when the cutoff is infinite; "
            "give a finite cutoff."
        )
    if m * n > MAX_COSTS:
        raise InputError(
            f"Matching {m:,} points with {n:,} needs {m * n / 2**27:,.1f} GiB of memory, over the "
            f"limit of {MAX_COSTS >> 27} GiB; use a smaller cutoff or fewer points."
        )
