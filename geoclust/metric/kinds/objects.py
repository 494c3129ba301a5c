"""Points of which nothing is known."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.errors import PointError
from geoclust.inputs.labelled import Seen, refuse_masks, unlabelled
from geoclust.inputs.names import Names
from geoclust.metric.batches import Point
from geoclust.metric.kinds.base import Kind, PointKind, Rows
from geoclust.metric.validation import as_numbers


class Objects(PointKind):
    """Anything. The metric receives points as they were given, and from files as arrays."""

    name, axes = Kind.OBJECT, 0

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        """Labels stay, unless the point will meet arrays or compiled code."""
        if hasattr(point, "iloc") and (seen or self.metric.compiled_distance):
            return np.asarray(unlabelled(point, point.ndim, seen))
        return refuse_masks(point)

    def from_rows(self, rows: Rows) -> Any:
        return list(rows.blocks(self)) if rows.grouped else rows.vectors(self)

    def to_rows(self, point: Point) -> list[list[Any]]:
        rows = super().to_rows(point)
        return [[*row, i] for i, row in enumerate(rows)] if self.extra_columns(point) else rows

    def columns(self, points: Sequence[Point], given: Names) -> Sequence[str]:
        first = points[0]
        fits = isinstance(first, np.ndarray) and first.ndim in (1, 2) and first.dtype.kind in "iuf"
        return super().columns(points, given) if fits else []

    def extra_columns(self, point: Point) -> list[str]:
        return ["center_row"] * (np.ndim(point) == 2)

    def from_json(self, items: Any) -> Any:
        """Return lists of numbers as arrays, and anything else, such as a word, as it is."""
        with contextlib.suppress(PointError):
            if (stack := as_numbers(items)).ndim > 1:
                return stack
        return list(map(_numbers_if_possible, items))


def _numbers_if_possible(item: Any) -> Any:
    with contextlib.suppress(PointError):
        return as_numbers(item) if isinstance(item, list | np.ndarray) else item
    return item
