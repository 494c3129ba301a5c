"""Judge the cutoff from the data alone."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust.metric import Ragged
from geoclust_plugins.ospa.matching import CUTOFF, Rule, combine

_COVERED = 0.9
# A distance is at the cutoff when it is this near to the greatest that its sets' sizes allow.
_SATURATED = 0.99
_MOST_DRAWS, _LEAST_DRAWS = 512, 8
_WORK = 1 << 24


def suggest_cutoff(X: Ragged) -> float:
    """Return, to two digits, the 90th percentile of the gaps from a point to another set."""
    rng = np.random.default_rng(0)
    i, j = _random_pairs(X, X.sizes.max(initial=0) * X.values.shape[1], rng)
    points = X.values[rng.integers(X.starts[i], X.stops[i])]
    offsets = (X[other] - point for point, other in zip(points, j, strict=True))
    lengths = (np.hypot.reduce(rows, axis=1, initial=0) for rows in offsets)
    # Gaps of 0 are left out: a point that both sets share says nothing of scale.
    gaps = [gap for x in lengths if (gap := x.min(initial=math.inf, where=x > 0)) < math.inf]
    return float(f"{np.quantile(gaps, _COVERED):.2g}") if gaps else 1.0


def saturated_share(X: Any, rule: Rule, distances: Callable[..., Floats]) -> float:
    """Return the share of sampled pairs of sets that are about as far apart as they can be."""
    i, j = _random_pairs(X, X.sizes.max(initial=0) ** 2, np.random.default_rng(0))
    if not len(i) or rule[CUTOFF] == math.inf:
        return 0.0
    pairs, counts = np.unique(i * len(X) + j, return_counts=True)
    i, j = np.divmod(pairs, len(X))
    sizes = zip(X.sizes[i].tolist(), X.sizes[j].tolist(), strict=True)
    greatest = np.array([combine(rule[CUTOFF], 0.0, 0, m, n, rule) for m, n in sizes])
    return float(np.average(distances(X, X, i, j) >= _SATURATED * greatest, weights=counts))


def _random_pairs(X: Ragged, work: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Return pairs of different sets that are not empty; the more ``work`` for each, the fewer."""
    filled = np.flatnonzero(X.sizes)
    if len(filled) < 2:
        return filled[:0], filled[:0]
    count = min(max(_WORK // work, _LEAST_DRAWS), _MOST_DRAWS)
    first = rng.integers(len(filled), size=count)
    second = (first + rng.integers(1, len(filled), size=count)) % len(filled)
    return filled[first], filled[second]
