"""Weighted clouds of points."""

from typing import Any

import numpy as np

from geoclust.inputs.labelled import Seen, refuse_masks
from geoclust.kernels import Floats
from geoclust.metric.batches import Batch, Point
from geoclust.metric.compounds import Measure
from geoclust.metric.kinds.base import Kind, PointKind, Rows
from geoclust.metric.kinds.sets import Sets
from geoclust.metric.validation import as_numbers, as_sequence, each_point


class Weighted(PointKind):
    """A kind of set that may come as a `Measure`, or as a dict of its fields."""

    weighted = True

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        if isinstance(point, dict) and "points" in point and point.keys() <= {*Measure._fields}:
            point = Measure(**point)
        if not isinstance(point, Measure):
            return super().unlabel_point(point, seen)
        return Measure(super().unlabel_point(point.points, seen), refuse_masks(point.weights))


class Measures(Weighted, Sets):
    """A `Measure`, or an (m, d) array of equal masses."""

    name, compound = Kind.MEASURE, Measure

    def pack(self, X: Any) -> Batch:
        return as_sequence(X)

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        clouds = (rng.normal(size=(rng.integers(1, 7), 2)) for _ in range(count))
        return [Measure(cloud, rng.uniform(0.1, 1, len(cloud))) for cloud in clouds]

    def from_rows(self, rows: Rows) -> Any:
        clouds, masses = rows.blocks(self), rows.masses()
        return list(clouds if masses is None else map(Measure, clouds, masses))

    def to_rows(self, point: Point) -> list[list[Any]]:
        rows, masses = super().to_rows(point), getattr(point, "weights", None)
        masses = np.full(len(rows), 1 / len(rows)) if masses is None else masses
        return [[*row, float(mass)] for row, mass in zip(rows, masses, strict=True)]

    def extra_columns(self, point: Point) -> list[str]:
        return ["mass"]

    def reordered(self, point: Point, order: list[int]) -> Point:
        if isinstance(point, Measure):
            return point._replace(points=super().reordered(point.points, order))
        return super().reordered(point, order)

    def from_json(self, items: Any) -> Any:
        return each_point(self._from_json, items)

    def _from_json(self, item: Any) -> Point:
        if not (isinstance(item, dict) and "points" in item):
            return super().from_json([item])[0]
        weights = item.get("weights")
        return Measure(as_numbers(item["points"]), None if weights is None else as_numbers(weights))

    def _table(self, point: Point) -> Floats:
        return super()._table(point.points if isinstance(point, Measure) else point)
