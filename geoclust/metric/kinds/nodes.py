"""The nodes of a graph."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

from geoclust.inputs.labelled import Seen, refuse_masks, unlabelled
from geoclust.inputs.names import Names
from geoclust.metric.batches import Point
from geoclust.metric.kinds.base import Kind, Need, PointKind, Rows


class Nodes(PointKind):
    """A node of a graph."""

    name, axes, numeric, validated, format = Kind.NODE, 0, False, False, "edges"
    graph = Need[Collection[Hashable]]("the networkx graph whose nodes are the points")

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        return tuple(unlabelled(point, 1, seen)) if hasattr(point, "iloc") else refuse_masks(point)

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        nodes = list(self.graph)
        return [nodes[i] for i in rng.integers(len(nodes), size=count)]

    def from_rows(self, rows: Rows) -> Any:
        return rows.texts()

    def to_rows(self, point: Point) -> list[list[Any]]:
        return [[point]]

    def columns(self, points: Sequence[Point], given: Names) -> Sequence[str]:
        return ["node"]

    def from_json(self, items: Any) -> Any:
        return list(map(str, items))

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        if hasattr(self, "graph"):
            return plot.graph(self.graph, X, **clusters)
        return super().draw(plot, X, names, **clusters)
