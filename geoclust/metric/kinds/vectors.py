"""Vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.metric.kinds.base import Kind, PointKind


class Vectors(PointKind):
    """A (d,) array."""

    name = Kind.VECTOR

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        if (width := np.size(X[0]) if len(X) else 0) > 2:
            return super().draw(plot, X, names, **clusters)
        return plot.vectors(X, names=names or self.coordinate_names(width), **clusters)
