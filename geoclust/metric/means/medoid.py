"""The input point of least cost Σ wᵢ d(xᵢ, ·)², for metrics that have no other mean."""

import copy

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust.metric.batches import Batch, Point, take
from geoclust.metric.declarations import MetricBase
from geoclust.metric.distances import tables
from geoclust.metric.faults import finite_cost
from geoclust.metric.means.closed_form import Mean
from geoclust.metric.means.karcher import weighted_only

_SAMPLE = 16
_BLOCK_PAIRS = 1 << 20
_CUT = 4
# Against how many points medoids are first scored, in a step and at the end of a fit.
_STEP_JUDGES, _FINAL_JUDGES = 4, 64


class Medoid(Mean):
    """The best of the points themselves."""

    complete = False

    def of(self, X: Batch, weights: Floats) -> Point:
        X, weights = weighted_only(X, weights)
        return copy.deepcopy(X[medoid(self.metric, X, weights)])

    def step(self, X: Batch, weights: Floats, start: Point) -> Point:
        return X[raced_medoid(self.metric, X, weights, _STEP_JUDGES)]

    def finish(self, X: Batch, weights: Floats, start: Point) -> Point:
        return X[raced_medoid(self.metric, X, weights, _FINAL_JUDGES)]


def medoid(metric: MetricBase, X: Batch, weights: Floats) -> int:
    """Return the index of the medoid, from all pairs."""
    costs = _costs(metric, X, weights, X)
    finite_cost(costs.min())
    return int(costs.argmin())


def sampled_medoid(metric: MetricBase, X: Batch, weights: Floats) -> Point:
    """Return the medoid of a few points spaced evenly by weight."""
    rows, weights = thinned(weights, _SAMPLE)
    return X[rows[medoid(metric, take(X, rows), weights)]]


def raced_medoid(metric: MetricBase, X: Batch, weights: Floats, judges: int) -> int:
    """Return the medoid, or of over 16 · ``judges`` points a nearly central one, in linear time.

    All points are first scored against ``judges`` others; each round the best quarter meets four
    times as many (Baharav and Tse 2019, "Ultra fast medoid identification via correlated sequential
    halving").
    """
    if len(X) <= 16 * judges:
        return medoid(metric, X, weights)
    # Spacing by weight would resonate with data that are stored in a repeating order.
    order = contenders = np.random.default_rng(0).permutation(len(X))
    while len(contenders) > 1:
        rows, shares = thinned(weights[order], judges)
        costs = _costs(metric, take(X, order[rows]), shares, take(X, contenders))
        contenders = contenders[costs.argsort(kind="stable")[: len(contenders) // _CUT or 1]]
        judges *= _CUT
    return int(contenders[0])


def thinned(weights: Floats, count: int) -> tuple[Indices, Floats]:
    """Return at most ``count`` points spaced evenly by weight, with the weight each stands for."""
    if len(weights) <= count:
        return np.arange(len(weights)), weights
    share = weights.sum() / count
    marks = weights.cumsum().searchsorted((np.arange(count) + 0.5) * share)
    rows, counts = np.unique(marks, return_counts=True)
    return rows, counts * share


def _costs(metric: MetricBase, X: Batch, weights: Floats, candidates: Batch) -> Floats:
    blocks = min(len(X) * len(candidates) // _BLOCK_PAIRS + 1, len(candidates))
    if blocks == 1:
        return weights @ tables.matrix(metric, X, candidates) ** 2
    parts = (take(candidates, rows) for rows in np.array_split(np.arange(len(candidates)), blocks))
    return np.concatenate([weights @ tables.matrix(metric, X, part) ** 2 for part in parts])
