"""The two metrics."""

import math
import sys
import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust import GeoclustWarning, InputError, Kind, Metric
from geoclust.errors import unknown_name
from geoclust.kernels import Floats, Indices
from geoclust.metric import REST, Ragged, as_weights, kinds
from geoclust_plugins.ospa.barycenter import paper, search
from geoclust_plugins.ospa.cutoff import saturated_share, suggest_cutoff
from geoclust_plugins.ospa.descent import Objective, shifted
from geoclust_plugins.ospa.matching import LEAST_UNIT, ORDER, Rule
from geoclust_plugins.ospa.pairs import Match, measure_arrays, measure_pairs, report

_BARYCENTERS = {"search": search, "paper": paper}
_BLIND_SHARE = 0.9


class _SetMetric(Metric):
    """What OSPA and GOSPA share, which is all but the `Rule`. The default one is OSPA's."""

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.SET
    thread_safe = True

    def __init__(
        self, cutoff: float, p: float = 2, max_size: int | None = None, barycenter: str = "search"
    ) -> None:
        if not (isinstance(cutoff, float | Real) and cutoff >= LEAST_UNIT):
            raise InputError(f"cutoff must be positive (from {LEAST_UNIT} to inf), not {cutoff!r}.")
        if not (isinstance(p, float | Real) and 1 <= p < math.inf):
            raise InputError(f"p must be a finite number of at least 1, not {p!r}.")
        if not (max_size is None or (isinstance(max_size, Integral) and max_size >= 0)):
            raise InputError(f"max_size must be a number of points or None, not {max_size!r}.")
        if barycenter not in tuple(_BARYCENTERS):
            raise unknown_name("barycenter", barycenter, _BARYCENTERS)
        self.cutoff, self.p, self.max_size, self.barycenter = cutoff, p, max_size, barycenter
        self._rule: Rule = (float(cutoff), float(p), 1.0, 1.0)

    def distance(self, a: ArrayLike, b: ArrayLike) -> float:
        """Return the distance between an (m, d) and an (n, d) set."""
        value = measure_arrays(a, b, self._rule)
        return value if value < math.inf else super().distance(a, b)

    def distances(self, X: Ragged, Y: Ragged, i: Indices, j: Indices) -> Floats:
        return measure_pairs(X, Y, i, j, self._rule)

    def quick_pairs(self, X: Ragged) -> int:
        size = int(X.sizes.max(initial=0))
        return 1_000_000 // (300 + size * size * (6 + X.values.shape[1] // 4)) + 1

    def match(self, a: ArrayLike, b: ArrayLike) -> Match:
        """Return the optimal pairs of the truth ``a`` and the estimate ``b``, and their costs."""
        return report(self.prepare([a, b]), self._rule)

    def sample_points(self, rng: np.random.Generator, count: int) -> Any:
        if self.cutoff == math.inf:
            return rng.normal(size=(count, 4 if self.max_size is None else self.max_size, 2))
        return super().sample_points(rng, count)

    @staticmethod
    def suggest_cutoff(X: Any) -> float:
        """Return a cutoff within which 9 points in 10 have a point of another set, drawn at random.

        It is 1 where the sets give no scale, as when there is only one.
        """
        return suggest_cutoff(*kinds.Sets().read(X))

    @classmethod
    def suggest_parameters(cls, X: Any) -> Mapping[str, object]:
        return {"cutoff": cls.suggest_cutoff(X)}

    def review(self, X: Any) -> None:
        """Warn if nearly all distances are at the cutoff."""
        X = self.prepare(X)
        share = saturated_share(X, self._rule)
        if share > _BLIND_SHARE:
            message = (
                f"{share:.0%} of the distances between these sets are at the cutoff {self.cutoff}, "
                f"where clustering is blind; the points suggest cutoff={suggest_cutoff(X)}."
            )
            warnings.warn(message, GeoclustWarning, stacklevel=3)

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Floats:
        """Return a set c, of any size up to ``max_size``, with a low Σ wᵢ · distance(Xᵢ, c)².

        The minimum is a local one, and the same for the same input.
        """
        return _BARYCENTERS[self.barycenter](self._objective(X, weights)).copy()

    def as_centre(self, point: Floats) -> Floats:
        """Return the set, or ``max_size`` of its points if it has more."""
        fits = self.max_size is None or len(point) <= self.max_size
        return point if fits else self.improve_mean([point], np.ones(1), point)

    def improve_mean(self, X: Any, weights: Floats, start: ArrayLike) -> Floats:
        """Descend one round, to cost no more than ``start`` unless that is over ``max_size``."""
        objective, centre = self._posed(X, weights, start)
        return objective.descend(centre, rounds=1, edits=self.barycenter != "paper").centre.copy()

    def summarize(self, X: Any, weights: Floats, centre: ArrayLike) -> Floats:
        """Return the cost, Σ wᵢ, and the sums of one step of Algorithm 2, which keeps the size."""
        if not np.any(weights):
            points = self.prepare([centre])[0]
            return np.zeros(2 + points.size + len(points))
        objective, points = self._posed(X, weights, centre)
        fit = objective.fit(points)
        return np.sum(weights) * np.concatenate(([fit.spread**2, 1], fit.offsets.ravel()))

    def step(self, summary: Floats, centre: ArrayLike, size: float = 1.0) -> Floats:
        points: Floats = self.prepare([centre])[0]
        offsets = summary[REST].reshape(len(points), points.shape[1] + 1).copy()
        return shifted(points, offsets, self._rule[ORDER], float(size))

    def _objective(self, X: Any, weights: ArrayLike | None) -> Objective:
        X = self.prepare(X)
        shares = as_weights(weights, len(X))
        shares = shares / shares.max()
        kept = shares.nonzero()[0]
        max_size = sys.maxsize if self.max_size is None else int(self.max_size)
        if self.cutoff == math.inf and (size := X.sizes[kept].max()) > max_size:
            raise InputError(
                f"With an infinite cutoff a centre has {size} points like the sets, "
                f"so max_size cannot be {max_size}."
            )
        return Objective(X[kept], shares[kept] / shares.sum(), self._rule, max_size)

    def _posed(self, X: Any, weights: Floats, centre: ArrayLike) -> tuple[Objective, Floats]:
        X, Y = self.prepare(X), self.prepare([centre])
        self.check_comparable(X, Y)
        # Empty sets have no dimension of their own.
        dimension = (X if len(X.values) else Y).values.shape[1]
        if not len(X.values):
            X = Ragged(X.values.reshape(len(X.values), dimension), X.starts, X.stops)
        return self._objective(X, weights), Y.values.reshape(len(Y.values), dimension)


class OSPA(_SetMetric):
    """The optimal sub-pattern assignment distance of Schuhmacher, Vo and Vo (2008).

    Between (m, d) and (n, d) arrays with 0 ≤ m ≤ n, and over all assignments π of a into b,

        d(a, b)ᵖ = (min Σᵢ min(‖aᵢ − b_π(i)‖, c)ᵖ + cᵖ (n − m)) / n.

    :param cutoff: c, the most that one point can cost. If it is infinite, sizes must be equal.
    :param p: The order, at least 1.
    :param max_size: The most points that a barycenter may have.
    :param barycenter: ``"search"``, or ``"paper"`` for Algorithm 2 of Baum et al. (2015).
    """


class GOSPA(_SetMetric):
    """The generalised OSPA distance of Rahmathullah, García-Fernández and Svensson (2017).

    Unlike `OSPA`, whose other parameters it shares, it grows with the number of points:

        d(a, b)ᵖ = min Σᵢ min(‖aᵢ − b_π(i)‖, c)ᵖ + cᵖ (n − m) / α.

    :param alpha: α, above 0 and at most 2, where it is a metric. At 2, each missed or false
        point costs cᵖ / 2.
    """

    def __init__(
        self,
        cutoff: float,
        p: float = 2,
        alpha: float = 2,
        max_size: int | None = None,
        barycenter: str = "search",
    ) -> None:
        super().__init__(cutoff, p, max_size, barycenter)
        if not (isinstance(alpha, float | Real) and 0 < alpha <= 2):
            raise InputError(f"alpha must be above 0 and at most 2, not {alpha!r}.")
        self.alpha = alpha
        self._rule = (float(cutoff), float(p), float(alpha), 0.0)
