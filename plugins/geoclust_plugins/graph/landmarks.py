"""The distances from a few random nodes, which sketch the whole graph."""

import functools

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from geoclust.kernels import Floats, Indices
from geoclust_plugins.graph.network import Network

_LANDMARKS, _PLACING = 128, 24
# An axis of the map must hold this share of the first one's variance.
_MOST_AXES, _LEAST_VARIANCE = 8, 0.01


class Landmarks:
    """Each part of the sketch is made when it is first needed."""

    def __init__(self, network: Network) -> None:
        count, arcs = len(network.nodes), network.outward
        self._graph = csr_array((arcs.lengths, arcs.heads, arcs.starts), (count, count))
        size = min(_LANDMARKS, network.capacity, count)
        self.nodes = np.random.default_rng(0).choice(count, size, replace=False)

    @functools.cached_property
    def nearest(self) -> Indices:
        """For each node, the index of the landmark from which it is nearest."""
        sources = dijkstra(
            self._graph, indices=self.nodes, min_only=True, return_predecessors=True
        )[2]
        indices = np.zeros(len(sources), np.intp)
        indices[self.nodes] = range(len(self.nodes))
        return np.where(sources < 0, 0, indices[sources.clip(0)])

    @functools.cached_property
    def rows(self) -> Floats:
        """The distances from each landmark to each node."""
        return np.asarray(dijkstra(self._graph, indices=self.nodes))

    @functools.cached_property
    def places(self) -> Floats:
        """A map of the nodes, by landmark scaling (de Silva and Tenenbaum 2004).

        Arcs count both ways, and nodes that no landmark reaches are NaN.
        """
        first = self.nodes[:_PLACING]
        squares = dijkstra(self._graph, directed=False, indices=first) ** 2
        joined = np.isfinite(squares[np.isfinite(squares).sum(axis=1).argmax()])
        squares = np.where(joined, squares[joined[first]], np.nan)
        squares -= squares[:, first[joined[first]]].mean(axis=1, keepdims=True)
        squares -= squares.mean(axis=0)
        values, axes = np.linalg.eigh(squares[:, first[joined[first]]] / -2)
        kept = (values > _LEAST_VARIANCE * values[-1]).nonzero()[0][-_MOST_AXES:]
        return np.asarray(squares.T @ (axes[:, kept] / (-2 * np.sqrt(values[kept]))))
