"""The contract between metrics and everything that uses them."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from geoclust.errors import InputError
from geoclust.inputs.labelled import Seen
from geoclust.kernels import Floats, use_threads
from geoclust.metric import inheritance
from geoclust.metric.batches import Batch, Point
from geoclust.metric.declarations import defaults, written
from geoclust.metric.distances import authored, pairs, tables
from geoclust.metric.door import guarded, prepared
from geoclust.metric.embedding import Embedding, has_inner_product, tangent_embedding
from geoclust.metric.fast_paths import FastPaths
from geoclust.metric.means import choice, karcher, medoid
from geoclust.metric.means.closed_form import Finished
from geoclust.metric.point_hooks import PointHooks
from geoclust.metric.validation import as_weights


@defaults
class Metric(FastPaths, PointHooks):
    """A distance between points of one kind, from point to centre. Only `distance` must be written.

    Each optional method buys something:

    - `exp` and `log` give the Karcher mean;
    - `inner` as well, or `embedding_at`, lets k-means search among vectors;
    - `mean` or `improve_mean` gives k-means true centres;
    - `summarize` and `step` give a mean that can be summed over partitions and batches;
    - `axioms` and `lower_bound` let k-means skip distances.

    `PointHooks` refine the kind of point, and `FastPaths` only save time.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        inheritance.drop_outdated(cls, Metric)
        authored.check_results(cls)
        guarded(cls)

    def distance(self, a: Point, b: Point) -> float:
        """Return the distance from ``a`` to ``b``."""
        return authored.one_pair(self, self.prepare([a, b]))

    def paired(self, X: Any, Y: Any, *, n_jobs: int | None = None) -> Floats:
        """Return the (len(X),) distances from each ``X[i]`` to ``Y[i]``."""
        seen: Seen = {}
        X, Y = prepared(self, X, seen), prepared(self, Y, seen)
        if len(X) != len(Y):
            raise InputError(
                f"paired needs as many points in X as in Y, not {len(X)} and {len(Y)}."
            )
        self.check_comparable(X, Y)
        with use_threads(n_jobs):
            rows = np.arange(len(X))
            return pairs.measure(self, X, Y, rows, rows)

    def pairwise(self, X: Any, Y: Any = None, *, n_jobs: int | None = None) -> Floats:
        """Return the (len(X), len(Y)) distances from each ``X[i]`` to each ``Y[j]``."""
        seen: Seen = {}
        alone, X = Y is None or Y is X, prepared(self, X, seen)
        Y = X if alone else prepared(self, Y, seen)
        self.check_comparable(X, Y)
        with use_threads(n_jobs):
            return tables.matrix(self, X, Y)

    def lower_bound(self, a: Point, b: Point) -> float:
        """Return a cheap number that is at most ``distance(a, b)``."""
        both = self.prepare([a, b])
        if not pairs.paths_of(type(self)).bounds:
            return 0.0
        return float(self.lower_bounds(both, both, *authored.PAIR)[0])

    def exp(self, a: Point, v: Any) -> Point:
        """Return the end of the geodesic that leaves ``a`` with velocity ``v``."""
        raise NotImplementedError(f"{type(self).__name__} has no exponential map.")

    def log(self, a: Point, b: Point) -> Any:
        """Return the velocity at ``a``, an array, of the geodesic that is at ``b`` at t = 1."""
        raise NotImplementedError(f"{type(self).__name__} has no logarithm.")

    def inner(self, a: Point, u: Any, v: Any) -> Any:
        """Return the inner product of two velocities at ``a``."""
        raise NotImplementedError(f"{type(self).__name__} has no inner product.")

    def embedding_at(self, base: Point, X: Batch) -> Embedding | None:
        """Return a flat model of the space around ``base`` that serves points like ``X``.

        By default it is the tangent space, if the metric has `exp`, `log` and `inner`.
        """
        return tangent_embedding(self, base, X) if has_inner_product(type(self)) else None

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Point:
        """Return a point c that minimises Σ weights[i] · distance(X[i], c)²; see `mean_kind`."""
        X = self.prepare(X)
        return choice.mean_of(self).of(X, as_weights(weights, len(X)))

    def as_centre(self, point: Point) -> Point:
        """Return a centre that stands for an input point: the point, unless centres are restricted.

        k-means keeps a new centre only if it costs less, so its first centres must obey any limit.
        """
        return point

    def initial_mean(self, X: Batch, weights: Floats) -> Point:
        """Return the point from which an iterative mean starts."""
        return self.as_centre(medoid.sampled_medoid(self, X, weights))

    def improve_mean(self, X: Batch, weights: Floats, start: Point) -> Point:
        """Return a centre that costs less than ``start``, if a step finds one."""
        X, centre = prepared(self, X, seen := Seen()), prepared(self, [start], seen)
        self.check_comparable(X, centre)
        return choice.mean_of(self).step(X, as_weights(weights, len(X)), centre[0])

    def finish_mean(self, X: Batch, weights: Floats, start: Point, afresh: bool) -> Finished | None:
        """Return the converged mean near ``start``, and each point's distance to it.

        Worth writing beside `improve_mean` if a whole descent costs little more than one step, as
        when each solve starts from the last. With ``afresh``, look beyond the nearest minimum.
        Without, None says that ``start`` is the mean already.
        """
        centre = choice.mean_of(self).finish(X, weights, start)
        return centre, self.pairwise(X, [centre])[:, 0]

    def summarize(self, X: Batch, weights: Floats, centre: Point) -> Floats:
        """Return what `step` needs, as a flat array that adds up over any split of the points.

        Entry 0 is the cost Σ wᵢ d(xᵢ, centre)², and entry 1 is Σ wᵢ. The length may depend on the
        centre, but not on the points. By default the rest is Σ wᵢ log(centre, xᵢ).
        """
        return karcher.tangent_summary(self, X, weights, centre)

    def step(self, summary: Floats, centre: Point, size: float = 1.0) -> Point:
        """Return a better centre from its summary, going ``size`` times the usual way."""
        return karcher.tangent_step(self, summary, centre, size)

    def defines(self, *methods: str) -> bool:
        """Return whether all the named optional methods are this metric's own."""
        return written(type(self)).issuperset(methods)

    @property
    def has_embedding(self) -> bool:
        """Whether `embedding_at` may give one."""
        return self.defines("embedding_at") or has_inner_product(type(self))

    @property
    def additive_mean(self) -> bool:
        """Whether the mean is found by `summarize` and `step`."""
        return choice.offer_of(type(self)).summed

    @property
    def mean_kind(self) -> Literal["exact", "local", "medoid"]:
        """What `mean` returns: the global minimum, a local one, or the best input point."""
        if self.additive_mean or choice.offer_of(type(self)).direct:
            return "exact" if self.exact_mean else "local"
        return "medoid"
