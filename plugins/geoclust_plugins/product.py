"""A weighted mix of any metrics."""

import copy
import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from geoclust import InputError, Kind, Metric, PointError, metric
from geoclust.kernels import Floats, Indices
from geoclust.metric import (
    COST,
    REST,
    Batch,
    Embedding,
    Estimate,
    Packed,
    Point,
    as_sequence,
    as_weights,
    take,
)

# A factor that measures so many pairs in a millisecond needs no estimate.
_QUICK_PAIRS = 1000


class Product(Metric):
    """d(a, b)² = Σ wₖ dₖ(aₖ, bₖ)² between tuples with one point for each of the ``metrics``.

    A factor is a Metric, a name, a pair of a name and its parameters, or a function. The product
    has the axioms that all factors share. Its cost is a sum, so its mean is that of each factor.
    """

    kind = Kind.TUPLE

    def __init__(self, metrics: Sequence[Any], weights: ArrayLike | None = None) -> None:
        if not (isinstance(metrics, list | tuple) and metrics):
            raise InputError(f"metrics must be a list of metrics or their names, not {metrics!r}.")
        self.metrics, self.weights = metrics, weights
        self.factors = tuple(map(metric.resolve_base, metrics))
        try:
            self._weights = as_weights(weights, len(metrics))
        except InputError:
            needed = f"{len(metrics)} finite numbers, none negative and not all zero"
            raise InputError(f"weights must be {needed}, not {weights!r}.") from None

    axioms = property(lambda self: set.intersection(*(set(f.axioms) for f in self.factors)))
    thread_safe = property(lambda self: all(factor.thread_safe for factor in self.factors))
    exact_mean = property(lambda self: all(f.mean_kind == "exact" for f in self.factors))
    additive_mean = property(lambda self: all(factor.additive_mean for factor in self.factors))
    has_lower_bound = property(lambda self: any(factor.has_lower_bound for factor in self.factors))
    has_embedding = property(lambda self: all(factor.has_embedding for factor in self.factors))

    def prepare(self, X: Any) -> Packed:
        points, batches, form = as_sequence(X), [], list
        try:
            parts = [*zip(*points, strict=True)] if {*map(type, points)} == {tuple} else []
            form = metric.Unlabelled if parts and type(X) is metric.Unlabelled else list
        except ValueError:
            parts = []
        if len(parts) != len(self.factors):
            points = [self._as_tuple(index, point) for index, point in enumerate(points)]
            parts = [*zip(*points, strict=True)] or [()] * len(self.factors)
        for k, (factor, part) in enumerate(self._each(parts)):
            try:
                batches.append(factor.prepare(form(part)))
            except PointError as error:
                raise PointError(error.index, f"has a part {k} that {error.reason}") from None
        return Packed(points, *batches)

    def check_comparable(self, X: Packed, Y: Packed) -> None:
        for factor, ours, theirs in self._each(X.derived, Y.derived):
            factor.check_comparable(ours, theirs)

    def review(self, X: Packed) -> None:
        for factor, batch in self._each(X.derived):
            factor.review(batch)

    def distances(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        parts = self._each(X.derived, Y.derived)
        return self._mix(metric.measure(f, ours, theirs, i, j) for f, ours, theirs in parts)

    def lower_bounds(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        return self._mix(
            np.maximum(factor.lower_bounds(ours, theirs, i, j), 0) if factor.has_lower_bound else 0
            for factor, ours, theirs in self._each(X.derived, Y.derived)
        ) + np.zeros(len(i))

    def looseness(self, X: Packed) -> float:
        parts = self._each(X.derived, X.derived)
        return float(max(factor.looseness(ours) for factor, ours, _ in parts))

    def estimate_squares(self, X: Packed, Y: Packed, accuracy: float) -> Estimate | None:
        """Return the sum of the factors' estimates, if each has one or is as quick as that."""
        parts = list(self._each(X.derived, Y.derived))
        found = [factor.estimate_squares(ours, theirs, accuracy) for factor, ours, theirs in parts]
        quick = (factor.quick_pairs(ours) >= _QUICK_PAIRS for factor, ours, _ in parts)
        if not (any(found) and all(map(any, zip(found, quick, strict=True)))):
            return None

        def squares(rows: slice, columns: slice) -> Floats:
            i, j = np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop)
            tables = (
                each.squares(rows, columns)
                if each
                else metric.matrix(f, take(x, i), take(y, j)) ** 2
                for each, (f, x, y) in zip(found, parts, strict=True)
            )
            return functools.reduce(np.add, map(np.multiply, self._weights, tables))

        error = self._weights @ [each.error if each else 0 for each in found]
        tolerances = [each.tol for each in found if each]
        return Estimate(squares, error, max(tolerances) if accuracy else min(tolerances))

    def coarsened(self, X: Packed) -> Self:
        factors = tuple(factor.coarsened(batch) for factor, batch in self._each(X.derived))
        if all(map(operator.is_, factors, self.factors)):
            return self
        coarse = copy.copy(self)
        coarse.factors = factors
        return coarse

    def embedding_at(self, base: Point, X: Packed) -> Embedding | None:
        """Return the factors' vectors side by side, each times the root of its weight."""
        models = [f.embedding_at(part, batch) for f, part, batch in self._each(base, X.derived)]
        if not all(models):
            return None
        scales, bases = np.sqrt(self._weights), self.prepare([base]).derived
        widths = [m.to_vectors(batch).shape[1] for m, batch in zip(models, bases, strict=True)]

        def to_vectors(points: Packed) -> Floats:
            parts = zip(scales, models, points.derived, strict=True)
            return np.hstack([scale * model.to_vectors(batch) for scale, model, batch in parts])

        def to_points(vectors: Floats) -> list[Point]:
            parts = zip(scales, models, np.hsplit(vectors, np.cumsum(widths)[:-1]), strict=True)
            return [*zip(*(m.to_points(v / (scale or 1)) for scale, m, v in parts), strict=True)]

        return Embedding(to_vectors, to_points)

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Point:
        return tuple(f.mean(batch, weights) for f, batch in self._each(self.prepare(X).derived))

    def as_centre(self, point: Point) -> Point:
        return tuple(f.as_centre(f.prepare([part])[0]) for f, part in self._each(point))

    def improve_mean(self, X: Batch, weights: Floats, start: Point) -> Point:
        """Step in each factor. One that ignores its start must not undo the others' gains."""
        parts = []
        for factor, batch, old in self._each(self.prepare(X).derived, start):
            new = factor.improve_mean(batch, weights, copy.deepcopy(old))
            if not (factor.additive_mean or factor.mean_kind == "exact"):
                costs = as_weights(weights, len(batch)) @ factor.pairwise(batch, [old, new]) ** 2
                new = new if costs[1] < costs[0] else old
            parts.append(new)
        return tuple(parts)

    def summarize(self, X: Packed, weights: Floats, centre: Point) -> Floats:
        """Return the cost, Σ wᵢ, and then each factor's summary."""
        parts = [f.summarize(batch, weights, c) for f, batch, c in self._each(X.derived, centre)]
        cost = self._weights @ [part[COST] for part in parts]
        return np.concatenate(([cost, weights.sum()], *parts))

    def step(self, summary: Floats, centre: Point, size: float = 1.0) -> Point:
        parts, rest = [], summary[REST]
        for factor, part in self._each(centre):
            # A summary's length depends on the centre alone.
            length = len(factor.summarize(factor.prepare([part]), np.ones(1), part))
            parts.append(factor.step(rest[:length], part, size))
            rest = rest[length:]
        return tuple(parts)

    def _each(self, *sequences: Iterable[Any]) -> Iterable[tuple[Any, ...]]:
        return zip(self.factors, *sequences, strict=True)

    def _mix(self, distances: Iterable[Any]) -> Floats:
        squares = (w * (d * d) for w, d in zip(self._weights.tolist(), distances, strict=True))
        return np.asarray(np.sqrt(functools.reduce(np.add, squares)))

    def _as_tuple(self, index: int, point: Any) -> tuple[Point, ...]:
        is_sequence = isinstance(point, (tuple, list)) or getattr(point, "ndim", 0) > 0
        if not (is_sequence and len(point) == len(self.factors)):
            raise PointError(index, f"must be a tuple of {len(self.factors)}, one for each metric")
        return tuple(point)
