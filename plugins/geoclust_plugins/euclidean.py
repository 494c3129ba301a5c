"""The Euclidean distance between vectors."""

import math

import numpy as np

from geoclust import Kind, Metric
from geoclust.kernels import Floats, Indices, kernel


class Euclidean(Metric):
    """d(a, b) = ‖a − b‖ between (d,) vectors. The mean is the weighted average."""

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.VECTOR
    thread_safe = True
    exact_mean = True

    def distances(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        return _distances(X, Y, i, j)

    def summarize(self, X: Floats, weights: Floats, centre: Floats) -> Floats:
        offsets = X - centre
        cost = weights @ (offsets**2).sum(axis=1)
        return np.concatenate(([cost, weights.sum()], weights @ offsets))

    def step(self, summary: Floats, centre: Floats, size: float = 1.0) -> Floats:
        return np.asarray(centre + size * summary[2:] / summary[1])


@kernel
def _distances(X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
    result = np.empty(len(i))
    for k in range(len(i)):
        total = 0.0
        for axis in range(X.shape[1]):
            total += (X[i[k], axis] - Y[j[k], axis]) ** 2
        result[k] = math.sqrt(total)
    return result
