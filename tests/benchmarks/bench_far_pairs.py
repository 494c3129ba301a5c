"""Far pairs: parameters log-uniform from 0.05 to 500."""

import itertools

import numpy as np

import geoclust as gc
from tests.benchmarks.harness import Row, once
from tests.reference import bvp


def each_pair(metric, X, Y):
    """Return the distances, with NaN where the solver says that it failed, and the seconds."""
    distances, seconds = np.full(len(X), np.nan), np.zeros(len(X))
    for k, (a, b) in enumerate(zip(X, Y, strict=True)):
        try:
            seconds[k], distances[k] = once(lambda a=a, b=b: metric.distance(a, b))
        except gc.ConvergenceError:
            seconds[k] = np.inf
    return distances, seconds


def rows(quick):
    """Solve both ways, and check the slowest pairs and some others against SciPy."""
    count, hardest, others = (10, 0, 1) if quick else (10_000, 5, 12)
    families, alphas = (("gamma", 2), ("beta", 2), ("dirichlet", 3)), (0, 0.5, -0.5, 0.7)
    rng = np.random.default_rng(2027)
    for (family, width), alpha in itertools.product(families, alphas):
        X, Y = np.exp(rng.uniform(*np.log([0.05, 500]), (2, count, width)))
        metric = gc.get_metric("alpha-geodesic", family=family, alpha=alpha)
        metric.distance(X[0], X[1])
        (there, seconds), (back, _) = each_pair(metric, X, Y), each_pair(metric, Y, X)
        checked = [*np.argsort(-seconds)[:hardest], *range(others)]
        scipy = [bvp.careful_length(family, X[k], Y[k], alpha) for k in checked]
        note = (
            f"{np.isnan([there, back]).sum()} of {2 * count:,} solves fail; "
            f"directions differ by {np.nanmax(abs(there / back - 1)):.1g}, "
            f"SciPy on {len(checked)} by {np.nanmax(abs(there[checked] / scipy - 1)):.1g}"
        )
        yield Row(
            f"{family} at α = {alpha}, one call", np.mean(seconds[seconds < np.inf]), note=note
        )
