"""The metric in which k-means searches among large sets."""

from typing import Any

import numpy as np

from geoclust import Metric
from geoclust.kernels import Floats, Indices
from geoclust.metric import Ragged

_HEAD = 256


class MedoidSearch(Metric):
    """A metric's distances without its barycenter, so that every centre is an input set.

    Restarts and swaps then meet the same pairs again and again, and each is matched once.
    """

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.kind, self.axioms, self.thread_safe = metric.kind, metric.axioms, metric.thread_safe
        self._sets: dict[object, bytes] = {}
        self._known: dict[tuple[bytes, bytes], float] = {}

    def distances(self, X: Ragged, Y: Ragged, i: Indices, j: Indices) -> Floats:
        result = np.zeros(len(i))
        for k in range(len(i)):
            ours, theirs = self._key(X[i[k]]), self._key(Y[j[k]])
            # A pair is measured one way round, whichever thread comes to it first.
            if ours < theirs:
                result[k] = self._recalled((ours, theirs), X, Y, i[k : k + 1], j[k : k + 1])
            elif theirs < ours:
                result[k] = self._recalled((theirs, ours), Y, X, j[k : k + 1], i[k : k + 1])
        return result

    def quick_pairs(self, X: Ragged) -> int:
        return self.metric.quick_pairs(X)

    def _recalled(self, keys: tuple[bytes, bytes], *pair: Any) -> float:
        if keys not in self._known:
            (self._known[keys],) = self.metric.distances(*pair)
        return self._known[keys]

    def _key(self, points: Floats) -> bytes:
        """Return the one copy of a set's bytes. Its first few usually find it, and hash faster."""
        key = points.tobytes()
        likely = self._sets.setdefault((len(key), key[:_HEAD]), key)
        return likely if likely == key else self._sets.setdefault(key, key)
