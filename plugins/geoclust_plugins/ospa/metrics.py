"""The two metrics."""

import math
import sys
import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust import GeoclustWarning, InputError, Kind, Metric, get_metric
from geoclust.errors import unknown_name
from geoclust.kernels import Floats, Indices
from geoclust.metric import REST, Batch, Point, Ragged, as_weights, kinds, resolve_base
from geoclust_plugins.ospa.barycenter import paper, search
from geoclust_plugins.ospa.cutoff import saturated_share, suggest_cutoff
from geoclust_plugins.ospa.descent import Elements, Objective, are_large
from geoclust_plugins.ospa.euclidean import EuclideanObjective, shifted
from geoclust_plugins.ospa.matching import LEAST_UNIT, ORDER, Rule
from geoclust_plugins.ospa.medoids import MedoidSearch
from geoclust_plugins.ospa.nested import NestedObjective, as_elements
from geoclust_plugins.ospa.pairs import Match, measure_arrays, measure_nested, measure_pairs, report

_BARYCENTERS = {"search": search, "paper": paper}
_BLIND_SHARE = 0.9


class _SetMetric(Metric):
    """What OSPA and GOSPA share, which is all but the `Rule`. The default one is OSPA's."""

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.SET
    thread_safe = True
    # Pickles of release 0.1.0 have neither.
    base: Any = "euclidean"
    base_metric: Any = None
    """The base, unless it is Euclidean."""

    def __init__(
        self,
        cutoff: float,
        p: float = 2,
        max_size: int | None = None,
        barycenter: str = "search",
        base: Any = "euclidean",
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
        self.base = base
        if (resolved := resolve_base(base)) != get_metric("euclidean"):
            self.base_metric, self.kind = resolved, Kind.SET_OF
            self.axioms, self.thread_safe = frozenset(resolved.axioms), resolved.thread_safe

    @property
    def additive_mean(self) -> bool:
        """Only the sums of Euclidean points have a length that the centre alone decides."""
        return self.base_metric is None

    def distance(self, a: Point, b: Point) -> float:
        """Return the distance between two sets."""
        value = measure_arrays(a, b, self._rule) if self.base_metric is None else math.inf
        return value if value < math.inf else super().distance(a, b)

    def distances(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
        if self.base_metric is None:
            return measure_pairs(X, Y, i, j, self._rule)
        return measure_nested(self.base_metric, X, Y, i, j, self._rule)

    def quick_pairs(self, X: Batch) -> int:
        size = int(X.sizes.max(initial=0))
        if self.base_metric is not None:
            return int(self.base_metric.quick_pairs(X.elements)) // (1 + size * size) + 1
        return 1_000_000 // (300 + size * size * (6 + int(X.values.shape[1]) // 4)) + 1

    def coarsened(self, X: Batch) -> Any:
        """Search among medoids if the sets are large, and any of them may be a centre."""
        if self.base_metric is not None or self.barycenter == "paper" or not are_large(X.sizes):
            return self
        limited = self.max_size is not None and self.max_size < X.sizes.max()
        return self if limited else MedoidSearch(self)

    def match(self, a: Point, b: Point) -> Match:
        """Return the optimal pairs of the truth ``a`` and the estimate ``b``, and their costs."""
        return report(self.prepare([a, b]), self.base_metric, self._rule)

    def sample_points(self, rng: np.random.Generator, count: int) -> Any:
        if self.cutoff < math.inf:
            return super().sample_points(rng, count)
        size = 4 if self.max_size is None else self.max_size
        if self.base_metric is None:
            return rng.normal(size=(count, size, 2))
        return [self.base_metric.sample_points(rng, size) for _ in range(count)]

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
        share = saturated_share(X, self._rule, self.distances)
        if share > _BLIND_SHARE:
            advice = "raise the cutoff"
            if self.base_metric is None:
                advice = f"the points suggest cutoff={suggest_cutoff(X)}"
            message = (
                f"{share:.0%} of the distances between these sets are at the cutoff {self.cutoff}, "
                f"where clustering is blind; {advice}."
            )
            warnings.warn(message, GeoclustWarning, stacklevel=3)

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Point:
        """Return a set c, of any size up to ``max_size``, with a low Σ wᵢ · distance(Xᵢ, c)².

        The minimum is a local one, and the same for the same input.
        """
        objective = self._objective(X, weights)
        return objective.as_point(_BARYCENTERS[self.barycenter](objective))

    def as_centre(self, point: Point) -> Point:
        """Return the set, or ``max_size`` of its points if it has more."""
        fits = self.max_size is None or len(point) <= self.max_size
        return point if fits else self.improve_mean([point], np.ones(1), point)

    def improve_mean(self, X: Any, weights: Floats, start: Point) -> Point:
        """Descend one round, to cost no more than ``start`` unless that is over ``max_size``.

        Large sets descend all the way, or stay at ``start`` if a round gains next to nothing.
        """
        objective, centre = self._posed(X, weights, start)
        before, edits = objective.fit(centre), self.barycenter != "paper"
        if not objective.large:
            return objective.as_point(objective.descend(before, rounds=1, edits=edits).centre)
        after = objective.descend(before, edits=edits)
        rests = after.spread >= before.spread * (1 - objective.tolerance)
        return objective.as_point(
            centre if rests and len(centre) <= objective.max_size else after.centre
        )

    def summarize(self, X: Any, weights: Floats, centre: ArrayLike) -> Floats:
        """Return the cost, Σ wᵢ, and the sums of one step of Algorithm 2, which keeps the size."""
        if not self.additive_mean:
            raise NotImplementedError("Only sets of Euclidean points have a summary.")
        if not np.any(weights):
            points = self.prepare([centre])[0]
            return np.zeros(2 + points.size + len(points))
        objective, points = self._posed(X, weights, centre)
        fit = objective.fit(points)
        return np.sum(weights) * np.concatenate(([fit.spread**2, 1], fit.averaging.ravel()))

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
        cls = EuclideanObjective if self.base_metric is None else NestedObjective
        return cls(self.base_metric, X[kept], shares[kept] / shares.sum(), self._rule, max_size)

    def _posed(self, X: Any, weights: Floats, centre: Point) -> tuple[Objective, Elements]:
        X, Y = self.prepare(X), self.prepare([centre])
        self.check_comparable(X, Y)
        if self.base_metric is not None:
            return self._objective(X, weights), as_elements(Y[0])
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
    :param base: The metric that stands for ‖a − b‖, and whose points a set is a sequence of: a
        Metric, a name, a pair of a name and its parameters, or a function.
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
        base: Any = "euclidean",
    ) -> None:
        super().__init__(cutoff, p, max_size, barycenter, base)
        if not (isinstance(alpha, float | Real) and 0 < alpha <= 2):
            raise InputError(f"alpha must be above 0 and at most 2, not {alpha!r}.")
        self.alpha = alpha
        self._rule = (float(cutoff), float(p), float(alpha), 0.0)
