"""A matching and the parts of its cost, as they are reported in target tracking."""

from typing import NamedTuple

import numpy as np

from geoclust.kernels import Indices
from geoclust.metric import Ragged
from geoclust_plugins.ospa.matching import Rule, divisor
from geoclust_plugins.ospa.pairs import measure_pairs, pair_lengths


class Match(NamedTuple):
    """The optimal matching of the truth ``a`` with the estimate ``b``.

    The three parts are p-th powers: distanceᵖ = localisation + missed + false.
    """

    distance: float
    pairs: Indices
    """A row (index in a, index in b) for each pair nearer than the cutoff, in the order of a."""
    localisation: float
    """What the pairs cost."""
    missed: float
    """What the points of ``a`` outside the pairs cost."""
    false: float
    """What the points of ``b`` outside the pairs cost."""
    missed_points: Indices
    """The indices of those points of ``a``."""
    false_points: Indices
    """The indices of those points of ``b``."""


def report(both: Ragged, rule: Rule) -> Match:
    """Return the matching of a batch of two sets."""
    cutoff, p, alpha, _ = rule
    a, b = both
    m, n = len(a), len(b)
    partners = np.empty((1, n), np.intp)
    distance = measure_pairs(both, both, np.array([0]), np.array([1]), rule, partners).item()
    lengths = pair_lengths(a, b, partners[0])
    theirs = np.flatnonzero(partners[0] >= 0)[lengths < cutoff]
    ours = partners[0, theirs]

    # A pair that is cut off is half a missed point and half a false one.
    halves = (min(m, n) - len(ours)) / 2
    counts = halves + max(m - n, 0) / alpha, halves + max(n - m, 0) / alpha
    share = 1 / divisor(m, n, rule)
    with np.errstate(over="ignore"):
        located = share * float(np.sum(lengths[lengths < cutoff] ** p))
        missed, false = (
            share * count * float(np.power(cutoff, p)) if count else 0.0 for count in counts
        )
    pairs = np.column_stack((ours, theirs))[ours.argsort()]
    unpaired = np.delete(np.arange(m), ours), np.delete(np.arange(n), theirs)
    return Match(distance, pairs, located, missed, false, *unpaired)
