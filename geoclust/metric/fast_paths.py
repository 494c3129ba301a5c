"""The optional methods that make a metric faster, and change no result."""

from collections.abc import Mapping
from typing import Self

from geoclust.kernels import Floats, Indices
from geoclust.metric.batches import Batch, Point
from geoclust.metric.declarations import MetricBase, defaults, written
from geoclust.metric.distances import authored, nearest, pairs, tables
from geoclust.metric.distances.estimates import Estimate
from geoclust.metric.means import summed


@defaults
class FastPaths(MetricBase):
    """Each takes batches from `prepare`, and must agree with `Metric.distance`."""

    def distances(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
        """Return the distance from ``X[i[k]]`` to ``Y[j[k]]`` for each k, on the calling thread.

        The toolkit splits large jobs and checks the results.
        """
        return authored.distances(self, X, Y, i, j)

    def fill_matrix(self, X: Batch, Y: Batch, out: Floats) -> None:
        """Write the distance from each ``X[i]`` to each ``Y[j]`` into ``out``.

        Worth writing where a block of rows is cheaper than its pairs, as with vector instructions.
        """
        if authored.uses_own(self, "pairwise"):
            out[:] = authored.own_matrix(self, X, Y)
        else:
            tables.fill_by_pairs(self, X, Y, out)

    def estimate_squares(self, X: Batch, Y: Batch, accuracy: float) -> Estimate | None:
        """Return a quick way to all squared distances from ``X`` to ``Y``, if this job has one.

        The toolkit measures the pairs that its error leaves in doubt. ``accuracy`` is the error
        that would serve, beside the usual square from a point to the nearest of ``Y``; at 0 the
        distances themselves are wanted.
        """
        return None

    def coarsened(self, X: Batch) -> Self:
        """Return a cheaper metric for batches like ``X``, to search in.

        Its distances are good to about 0.1%, and its mean may be a simpler one. Unlike the other
        fast paths, this and its model can change which optimum is found.
        """
        return self

    def looseness(self, X: Batch) -> float:
        """Return the share by which distances between points like ``X`` may break a triangle."""
        return 0.0

    def quick_pairs(self, X: Batch) -> int:
        """Return how many pairs take a millisecond at most; a smaller job gets no threads."""
        return pairs.quick_pairs(self, X)

    def lower_bounds(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
        """Return `lower_bound` for many pairs, as `distances` does for `distance`."""
        return authored.one_by_one(self.lower_bound, X, Y, i, j)

    def nearest(self, X: Batch, centres: Batch) -> tuple[Indices, Floats]:
        """Return each point's nearest centre, the first among equals, and the distance to it.

        Worth writing only if a distance costs less than keeping bounds on it: a few nanoseconds.
        """
        return nearest.nearest(self, X, centres)

    def summarize_clusters(
        self, X: Batch, weights: Floats, labels: Indices, centres: Mapping[int, Point]
    ) -> dict[int, Floats]:
        """Return, for each label j in ``centres``, the summary of its points at ``centres[j]``.

        A label without points may be left out. Like `nearest`, this is for the cheapest metrics.
        """
        return summed.cluster_summaries(self, X, weights, labels, centres)

    def convex_at(self, summary: Floats, centre: Point) -> bool:
        """Return whether the cost is known to be convex at a centre, which is then no saddle."""
        return False

    @property
    def has_lower_bound(self) -> bool:
        """Whether the metric gives lower bounds."""
        return not written(type(self)).isdisjoint({"lower_bound", "lower_bounds"})
