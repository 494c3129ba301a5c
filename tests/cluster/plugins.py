"""Metrics as their authors would write them, each giving the toolkit a different amount."""

import numpy as np

import geoclust as gc


class DistanceOnly(gc.Metric):
    def __init__(self):
        self.calls = 0

    def distance(self, a, b):
        self.calls += 1
        return float(np.linalg.norm(np.subtract(a, b)))


class WithMean(DistanceOnly):
    def mean(self, X, weights=None):
        return np.average(X, axis=0, weights=weights)


class WithAxioms(WithMean):
    axioms = frozenset({"symmetry", "triangle"})


class WithTriangleOnly(WithMean):
    axioms = frozenset({"triangle"})


class WithBound(WithMean):
    def lower_bound(self, a, b):
        return abs(a[0] - b[0])


class WithLogarithm(DistanceOnly):
    def exp(self, a, v):
        return a + v

    def log(self, a, b):
        return np.subtract(b, a)


class WithStep(DistanceOnly):
    def improve_mean(self, X, weights, start):
        start += 0.7 * (np.average(X, axis=0, weights=weights) - start)
        return start


class _Wrapper(gc.Metric):
    def __init__(self, inner):
        self.inner = inner

    factors = property(lambda self: self.inner.factors)
    kind = property(lambda self: self.inner.kind)
    exact_mean = property(lambda self: self.inner.exact_mean)
    additive_mean = property(lambda self: self.inner.additive_mean)
    mean_kind = property(lambda self: self.inner.mean_kind)
    has_lower_bound = False


def unpruned(inner):
    """Return another metric with the means of ``inner``, but none of its promises."""

    def forward(name):
        return lambda self, *arguments: getattr(self.inner, name)(*arguments)

    means = ("mean", "initial_mean", "improve_mean", "summarize", "step")
    names = ["prepare", "check_comparable", "distances", *filter(inner.defines, means)]
    return type("Unpruned", (_Wrapper,), {name: forward(name) for name in names})(inner)


def blobs(count=120, k=4, spread=0.5, seed=0, width=2):
    """Return points around k places that are 4 apart, and the place of each."""
    truth = np.arange(count) % k
    places = 4.0 * np.stack([np.arange(k) // 3, np.arange(k) % 3, *np.zeros((width - 2, k))], 1)
    return places[truth] + np.random.default_rng(seed).normal(0, spread, (count, width)), truth


def inertia(X, centres, weights=1.0):
    return np.sum(weights * ((X[:, None] - np.asarray(centres)) ** 2).sum(axis=2).min(axis=1))
