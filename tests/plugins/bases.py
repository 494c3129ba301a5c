"""Metrics whose points are the elements of sets and measures."""

import math

import networkx as nx
import numpy as np

import geoclust as gc


class Words(gc.Metric):
    """The letters that one word has and the other lacks. Its only mean is the medoid."""

    axioms = frozenset({"identity", "symmetry", "triangle"})

    def distance(self, a, b):
        return len(set(a) ^ set(b)) / 2

    def sample_points(self, rng, count):
        return ["".join(rng.choice(list("abcdef"), 3)) for _ in range(count)]


class Plane(gc.Metric):
    kind = gc.Kind.VECTOR

    def distance(self, a, b):
        return math.dist(a, b)

    def mean(self, X, weights=None):
        return np.average(X, axis=0, weights=weights)


def uphill(a, b):
    return float(np.sum(np.maximum(b - a, (a - b) / 3)))


BASES = {
    "fisher-rao": gc.get_metric("fisher-rao", family="normal"),
    "bures": gc.get_metric("bures-wasserstein"),
    "sphere": gc.get_metric("sphere"),
    "graph": gc.get_metric("graph", graph=nx.grid_2d_graph(5, 5)),
    "words": Words(),
}
# Each gives a point near the place k, of six that are well apart.
NEAR = {
    "fisher-rao": lambda rng, k: gc.Gaussian([rng.normal(8 * k, 0.1)], [[rng.uniform(0.9, 1.1)]]),
    "bures": lambda rng, k: gc.Gaussian(rng.normal(3 * k, 0.1, 2), np.diag(rng.uniform(1, 1.2, 2))),
    "sphere": lambda rng, k: (v := np.eye(6)[k] + rng.normal(0, 0.05, 6)) / np.linalg.norm(v),
    "graph": lambda rng, k: (k // 3 * 4, k % 3 * 2),
    "words": lambda rng, k: "abcdefghijkl"[2 * k : 2 * k + 2] + rng.choice(["", "z"]),
}


def scans(name, groups, count):
    rng = np.random.default_rng(0)
    return [[NEAR[name](rng, k) for k in rng.permutation(g)] for g in groups * count]


def cost(metric, X, weights, centre):
    return weights @ metric.pairwise(X, [centre])[:, 0] ** 2


def costs_while_improving(metric, X, weights, centre):
    costs = [cost(metric, X, weights, centre)]
    for _ in range(3):
        centre = metric.improve_mean(X, weights, centre)
        costs.append(cost(metric, X, weights, centre))
    return costs
