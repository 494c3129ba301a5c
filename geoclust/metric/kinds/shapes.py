"""Configurations of landmarks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.inputs.labelled import Seen, arrange
from geoclust.metric.batches import Point
from geoclust.metric.kinds.base import Kind, Need, PointKind


class Shapes(PointKind):
    """A (landmarks, d) array. Landmarks that a data frame's index names are matched by name."""

    name, axes, row_order, format = Kind.SHAPE, 2, "landmark", "landmarks"
    keep_size = Need("whether size counts as a difference", default=False)
    reflect = Need("whether mirror images are the same shape", default=False)

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        if hasattr(point, "iloc"):
            point = point.iloc[arrange(point.index, seen.setdefault("rows", {}), strict=False)]
        return super().unlabel_point(point, seen)

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return list(rng.normal(size=(count, 5, 2)))

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        return plot.shapes(X, keep_size=self.keep_size, reflect=self.reflect, **clusters)
