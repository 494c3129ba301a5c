"""The two metrics."""

import math
import sys
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust import InputError, Kind, Metric
from geoclust.errors import unknown_name
from geoclust.kernels import Floats, Indices
from geoclust.metric import Ragged, as_weights
from geoclust_plugins.ospa import barycenter
from geoclust_plugins.ospa.descent import Problem
from geoclust_plugins.ospa.matching import Rule
from geoclust_plugins.ospa.pairs import measure_pairs
from geoclust_plugins.ospa.pulls import shifted

_BARYCENTERS = {"search": barycenter.search, "paper": barycenter.paper}
_WARM_ROUNDS = 2


class _SetMetric(Metric):
    """What OSPA and GOSPA share, which is all but their `Rule`."""

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.SET
    thread_safe = True
    _rule: Rule

    def __init__(self, cutoff: float, p: float, max_size: int | None, barycenter: str) -> None:
        if not (isinstance(cutoff, Real) and cutoff > 0):
            raise InputError(f"cutoff must be a positive number or inf, not {cutoff!r}.")
        if not (isinstance(p, Real) and 1 <= p < math.inf):
            raise InputError(f"p must be a finite number of at least 1, not {p!r}.")
        if not (max_size is None or (isinstance(max_size, Integral) and max_size >= 0)):
            raise InputError(f"max_size must be a number of points or None, not {max_size!r}.")
        if barycenter not in tuple(_BARYCENTERS):
            raise unknown_name("barycenter", barycenter, _BARYCENTERS)
        self.cutoff, self.p, self.max_size, self.barycenter = cutoff, p, max_size, barycenter

    def distances(self, X: Ragged, Y: Ragged, i: Indices, j: Indices) -> Floats:
        return measure_pairs(X, Y, i, j, self._rule)

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Floats:
        return _BARYCENTERS[self.barycenter](self._problem(X, weights)).copy()

    def improve_mean(self, X: Any, weights: Floats, start: ArrayLike) -> Floats:
        problem, centre = self._posed(X, weights, start)
        return problem.descend(centre, barycenter.FINE, _WARM_ROUNDS).centre.copy()

    def summarize(self, X: Any, weights: Floats, centre: ArrayLike) -> Floats:
        problem, points = self._posed(X, weights, centre)
        fit = problem.fit(points)
        return np.sum(weights) * np.concatenate(([fit.spread**2, 1], fit.pulls.ravel()))

    def step(self, summary: Floats, centre: ArrayLike, size: float = 1.0) -> Floats:
        points: Floats = self.prepare([centre])[0]
        pulls = summary[2:].reshape(len(points), points.shape[1] + 1).copy()
        return shifted(points, pulls, self._rule[1], float(size))

    def _problem(self, X: Any, weights: ArrayLike | None) -> Problem:
        X = self.prepare(X)
        shares = as_weights(weights, len(X))
        shares = shares / shares.max()
        kept = shares.nonzero()[0]
        max_size = sys.maxsize if self.max_size is None else int(self.max_size)
        return Problem(X[kept], shares[kept] / shares.sum(), self._rule, max_size)

    def _posed(self, X: Any, weights: Floats, centre: ArrayLike) -> tuple[Problem, Floats]:
        X, Y = self.prepare(X), self.prepare([centre])
        self.check_comparable(X, Y)
        # Empty sets have no dimension of their own.
        dimension = (X if len(X.values) else Y).values.shape[1]
        X = Ragged(X.values.reshape(len(X.values), dimension), X.starts, X.stops)
        return self._problem(X, weights), Y.values.reshape(len(Y.values), dimension)


class OSPA(_SetMetric):
    def __init__(
        self, cutoff: float, p: float = 2, max_size: int | None = None, barycenter: str = "search"
    ) -> None:
        super().__init__(cutoff, p, max_size, barycenter)
        self._rule = (float(cutoff), float(p), 1.0, 1.0)


class GOSPA(_SetMetric):
    def __init__(
        self,
        cutoff: float,
        p: float = 2,
        alpha: float = 2,
        max_size: int | None = None,
        barycenter: str = "search",
    ) -> None:
        super().__init__(cutoff, p, max_size, barycenter)
        if not (isinstance(alpha, Real) and 0 < alpha <= 2):
            raise InputError(f"alpha must be above 0 and at most 2, not {alpha!r}.")
        self.alpha = alpha
        self._rule = (float(cutoff), float(p), float(alpha), 0.0)
