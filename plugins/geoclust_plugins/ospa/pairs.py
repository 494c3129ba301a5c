"""Distances and matchings for pairs of sets of any size, or the reason why a pair has none."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from geoclust import InputError, Metric
from geoclust.kernels import Floats, Indices
from geoclust.metric import Nested, Ragged, element_tables, measure
from geoclust_plugins.ospa import matching
from geoclust_plugins.ospa.matching import CUTOFF, GREATEST_UNIT, Rule, match_sets, match_tables
from geoclust_plugins.ospa.sparse import match_sparse

MAX_COSTS = 1 << 29
"""The most costs that one assignment problem may hold: 4 GiB, or two sets of 23,170 points."""
# Pairs with more costs than this are matched on their near pairs, unless one set is narrow or
# those are over a share of all.
_WHOLE_COSTS, _NARROW, _SPARSE_SHARE = 100_000, 128, 0.5
_NO_PARTNERS = np.empty((0, 0), np.intp)
_FIRST, _ALL = np.zeros(1, np.intp), np.full(1, sys.maxsize, np.intp)
_FLOAT = np.dtype(np.float64)


class Match(NamedTuple):
    """The optimal matching of the truth ``a`` with the estimate ``b``, as tracking reports it.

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


def measure_pairs(
    X: Ragged, Y: Ragged, i: Indices, j: Indices, rule: Rule, partners: Indices = _NO_PARTNERS
) -> Floats:
    """Return the distances from ``X[i[k]]`` to ``Y[j[k]]``; fill ``partners`` as `match_sets`."""
    distances = np.empty(len(i))
    sets = X.values, X.starts, X.stops, Y.values, Y.starts, Y.stops
    if match_sets(*sets, i, j, rule, _WHOLE_COSTS, partners, distances):
        for k in np.flatnonzero(np.isinf(distances)):
            distances[k], matched = _match_large(X[i[k]], Y[j[k]], rule)
            if len(partners):
                partners[k] = matched
    return distances


def measure_nested(
    base: Metric,
    X: Nested,
    Y: Nested,
    i: Indices,
    j: Indices,
    rule: Rule,
    partners: Indices = _NO_PARTNERS,
) -> Floats:
    """Do what `measure_pairs` does, for sets of the points of ``base``."""
    heights, widths = X.stops[i] - X.starts[i], Y.stops[j] - Y.starts[j]
    for k in np.flatnonzero(heights != widths)[:1]:
        _require_finite(heights[k], widths[k], rule)
    distances, done = np.empty(len(i)), 0
    for tables in element_tables(base, X, Y, i, j):
        run, done = slice(done, done + len(tables)), done + len(tables)
        match_tables(tables.values, heights[run], widths[run], rule, partners[run], distances[run])
    return distances


def measure_arrays(a: Any, b: Any, rule: Rule) -> float:
    """Return the distance between two plainly valid sets, and infinity for any others."""
    try:
        a, b = _as_rows(a), _as_rows(b)
    except (TypeError, ValueError):
        return math.inf
    if not (a.ndim == b.ndim == 2 and matching.comparable(a, b)):
        return math.inf
    out = np.empty(1)
    match_sets(
        a, _FIRST, _ALL, b, _FIRST, _ALL, _FIRST, _FIRST, rule, _WHOLE_COSTS, _NO_PARTNERS, out
    )
    return out.item()


def report(both: Any, base: Metric, rule: Rule) -> Match:
    """Return the matching of a batch of two sets."""
    cutoff, p, alpha, _ = rule
    (m, n), pair = both.sizes.tolist(), (both, both, _FIRST, _FIRST + 1)
    partners = np.empty((1, n), np.intp)
    if isinstance(both, Nested):
        distance = measure_nested(base, *pair, rule, partners).item()
        matched = np.flatnonzero(partners[0] >= 0)
        lengths = measure(base, both.members(0), both.members(1), partners[0, matched], matched)
    else:
        distance = measure_pairs(*pair, rule, partners).item()
        lengths = _pair_lengths(both[0], both[1], partners[0])
    theirs = np.flatnonzero(partners[0] >= 0)[lengths < cutoff]
    ours = partners[0, theirs]

    # A pair that is cut off is half a missed point and half a false one.
    halves = (min(m, n) - len(ours)) / 2
    counts = halves + max(m - n, 0) / alpha, halves + max(n - m, 0) / alpha
    share = 1 / matching.divisor(m, n, rule)
    with np.errstate(over="ignore"):
        located = share * float(np.sum(lengths[lengths < cutoff] ** p))
        far = float(np.power(cutoff, p))
    missed, false = (share * count * far if count else 0.0 for count in counts)
    pairs = np.column_stack((ours, theirs))[ours.argsort()]
    unpaired = np.delete(np.arange(m), ours), np.delete(np.arange(n), theirs)
    return Match(distance, pairs, located, missed, false, *unpaired)


def _pair_lengths(a: Floats, b: Floats, partners: Indices) -> Floats:
    """Return how far each point of ``b`` that has a partner in ``a`` is from it."""
    matched = partners >= 0
    if not matched.any():
        return np.empty(0)
    return np.asarray(np.hypot.reduce(a[partners[matched]] - b[matched], axis=1, initial=0))


def _as_rows(points: Any) -> Floats:
    array = np.asarray(points)
    if array.dtype is not _FLOAT or not array.flags.carray:
        array = array.astype(_FLOAT, "C", "safe")
    return array[:, None] if array.ndim == 1 else array


def _match_large(a: Floats, b: Floats, rule: Rule) -> tuple[float, Indices]:
    """Return the distance and the partners of ``b``, from the near pairs if they are few."""
    m, n = len(a), len(b)
    _require_finite(m, n, rule)
    partners, needed = np.full((1, n), -1, np.intp), m * n
    if rule[CUTOFF] <= GREATEST_UNIT and (min(m, n) >= _NARROW or m * n > MAX_COSTS):
        (small, large), found = (b, a) if n <= m else (a, b), np.empty(min(m, n), np.intp)
        most = min(int(m * n * _SPARSE_SHARE), MAX_COSTS)
        distance, sparse = match_sparse(small, large, rule, most, found)
        if sparse <= most and n <= m:
            return distance, found
        if sparse <= most:
            partners[0, found[found >= 0]] = np.flatnonzero(found >= 0)
            return distance, partners[0]
        needed = sparse if sparse < m * n * _SPARSE_SHARE else needed
    if needed > MAX_COSTS:
        raise InputError(
            f"Matching {m:,} points with {n:,} needs {needed / 2**27:,.1f} GiB of memory, over the "
            f"limit of {MAX_COSTS >> 27} GiB; use a smaller cutoff or fewer points."
        )
    out = np.empty(1)
    match_sets(a, _FIRST, _ALL, b, _FIRST, _ALL, _FIRST, _FIRST, rule, MAX_COSTS, partners, out)
    return out.item(), partners[0]


def _require_finite(m: int, n: int, rule: Rule) -> None:
    if m != n and rule[CUTOFF] == math.inf:
        raise InputError(
            f"Sets of {m} and {n} points have no finite distance when the cutoff is infinite; "
            "give a finite cutoff."
        )
