"""Time series."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.metric.kinds.base import Kind, PointKind, Rows


class Series(PointKind):
    """An (m, d) array whose rows are in order; m varies."""

    name, axes, ragged = Kind.SERIES, 2, True

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return [rng.normal(size=(rng.integers(2, 7), 2)) for _ in range(count)]

    def from_rows(self, rows: Rows) -> Any:
        return rows.blocks(self) if rows.grouped else rows.vectors(self)

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        return plot.series(X, **clusters)
