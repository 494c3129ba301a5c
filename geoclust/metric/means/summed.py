"""A mean that needs only sums over the points, which may lie in any number of parts."""

from collections.abc import Iterable, Mapping

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust.metric.batches import Batch, Point, rows_by_label, take
from geoclust.metric.declarations import MetricBase
from geoclust.metric.distances import pairs
from geoclust.metric.means.closed_form import Mean
from geoclust.metric.means.karcher import karcher, weighted_only

_LEAST_BLOCK, _MOST_BLOCK = 1024, 8192
_ESTIMATED_BLOCK = 1 << 18


class Summed(Mean):
    """Karcher's iteration. The metric may have a ``direct`` mean too, for points at hand."""

    summed = True

    def __init__(self, metric: MetricBase, direct: Mean | None) -> None:
        self.metric, self.direct = metric, direct

    @property
    def on_points(self) -> Mean | None:
        return self.direct

    def of(self, X: Batch, weights: Floats) -> Point:
        return self.direct.of(X, weights) if self.direct else super().of(X, weights)

    def step(self, X: Batch, weights: Floats, start: Point) -> Point:
        return karcher(self.metric, *weighted_only(X, weights), start, steps=1)


def cluster_summaries(
    metric: MetricBase, X: Batch, weights: Floats, labels: Indices, centres: Mapping[int, Point]
) -> dict[int, Floats]:
    """Return each cluster's summary, added up over fixed blocks so that threads change nothing."""
    blocks, size = [], min(max(len(X) // 16, _LEAST_BLOCK), _MOST_BLOCK)
    # A metric that estimates gains from large jobs, and shares them out itself.
    size = _ESTIMATED_BLOCK if pairs.paths_of(type(metric)).estimates else size
    clusters = rows_by_label(
        labels if weights.all() else np.where(weights, labels, -1), max(centres) + 1
    )
    for j in centres:
        blocks += [(j, clusters[j][at : at + size]) for at in range(0, len(clusters[j]), size)]

    def summarize(block: tuple[int, Indices]) -> dict[int, Floats]:
        j, rows = block
        return {j: metric.summarize(take(X, rows), weights[rows], centres[j])}

    blocks.sort(key=lambda block: -len(block[1]))
    long = pairs.is_long(metric, X, sum(len(rows) for _, rows in blocks) / (len(blocks) or 1) * 4)
    return add_up(pairs.each(summarize, blocks, long))


def add_up(pieces: Iterable[Mapping[int, Floats]]) -> dict[int, Floats]:
    """Return each cluster's summary from those of pieces of the data."""
    totals: dict[int, Floats] = {}
    for piece in pieces:
        for j, summary in piece.items():
            totals[j] = totals[j] + summary if j in totals else summary
    return totals
