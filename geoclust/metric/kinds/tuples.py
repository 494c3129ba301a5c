"""The points of a product of spaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.errors import PointError
from geoclust.inputs.labelled import Seen, unlabelled
from geoclust.inputs.names import Names
from geoclust.metric.batches import Point, Unlabelled
from geoclust.metric.kinds.base import Kind, Need, PointKind, Rows, kind_of


class Tuples(PointKind):
    """One point for each factor."""

    name, axes, depth = Kind.TUPLE, 0, 3
    factors = Need[Sequence[Any]]("a Metric for each part of a point")

    @property
    def leaves(self) -> list[PointKind]:
        return [leaf for kind in map(kind_of, self.factors) for leaf in kind.leaves]

    def unlabel(self, X: Any, seen: Seen) -> Any:
        points = super().unlabel(X, seen)
        return Unlabelled(points) if type(points) is list and hasattr(self, "factors") else points

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        parts = point if isinstance(point, tuple) else unlabelled(point, 1, seen)
        factors = getattr(self, "factors", ())
        if not (isinstance(parts, tuple | list) and len(parts) == len(factors)):
            return parts
        return tuple(
            kind_of(factor).unlabel([part], seen.setdefault(k, {}))[0]
            for k, (factor, part) in enumerate(zip(factors, parts, strict=True))
        )

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return list(zip(*(f.sample_points(rng, count) for f in self.factors), strict=True))

    def from_rows(self, rows: Rows) -> Any:
        return list(zip(*(kind_of(f).from_rows(rows) for f in self.factors), strict=True))

    def columns(self, points: Sequence[Point], given: Names) -> Sequence[str]:
        return []

    def from_json(self, items: Any) -> Any:
        for index, item in enumerate(items):
            if not (isinstance(item, list | np.ndarray) and len(item) == len(self.factors)):
                raise PointError(index, "must have one point for each factor")
        parts = (
            kind_of(f).from_json([item[k] for item in items]) for k, f in enumerate(self.factors)
        )
        return list(zip(*parts, strict=True))

    def to_json(self, point: Point) -> Any:
        return [kind_of(f).to_json(part) for f, part in zip(self.factors, point, strict=True)]
