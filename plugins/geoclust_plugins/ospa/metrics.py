"""The two metrics."""

import numpy as np

from geoclust import Kind, Metric
from geoclust_plugins.ospa.matching import match_sets
from geoclust_plugins.ospa.pulls import add_pulls, shifted


class OSPA(Metric):
    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.SET
    thread_safe = True

    def __init__(self, cutoff, p=2):
        self.cutoff, self.p = cutoff, p
        self._rule = (float(cutoff), float(p), 1.0, 1.0)

    def distances(self, X, Y, i, j, partners=np.empty((0, 0), np.intp)):
        out = np.empty(len(i))
        sets = X.values, X.starts, X.stops, Y.values, Y.starts, Y.stops
        match_sets(*sets, i, j, self._rule, 1 << 27, partners, out)
        return out

    def improve_mean(self, X, weights, start):
        X, Y = self.prepare(X), self.prepare([start])
        centre, i = Y[0], np.arange(len(X))
        partners = np.empty((len(X), len(centre)), np.intp)
        distances = self.distances(X, Y, i, 0 * i, partners)
        pulls = np.zeros((len(centre), centre.shape[1] + 1))
        sets = X.values, X.starts, X.stops
        add_pulls(*sets, weights, centre, partners, distances, self._rule, pulls)
        return shifted(centre, pulls, 1 / max(1, self.p - 1))


class GOSPA(OSPA):
    def __init__(self, cutoff, p=2, alpha=2):
        self.cutoff, self.p, self.alpha = cutoff, p, alpha
        self._rule = (float(cutoff), float(p), float(alpha), 0.0)
