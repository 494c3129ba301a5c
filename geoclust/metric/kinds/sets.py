"""Finite sets of points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.metric.kinds.base import Kind, PointKind, Rows


class Sets(PointKind):
    """An (m, d) array whose rows have no order; m varies and may be 0."""

    name, axes, ragged, row_order = Kind.SET, 2, True, "none"

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return [rng.normal(size=(rng.integers(7), 2)) for _ in range(count)]

    def from_rows(self, rows: Rows) -> Any:
        return rows.blocks(self, empty=True)

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        return plot.sets(X, names=names, **clusters)
