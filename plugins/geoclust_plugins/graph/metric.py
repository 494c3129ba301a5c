"""The shortest-path distance as a Metric."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from geoclust import InputError, Kind, Metric, PointError
from geoclust.kernels import Floats, Indices, run_chunks
from geoclust.metric import Embedding, Packed, Point, as_weights
from geoclust_plugins.graph.centres import EXACT_NODES, CentreFinder
from geoclust_plugins.graph.network import read_graph


class Graph(Metric):
    """d(a, b) is the length of the shortest path from node a to node b of a networkx graph.

    ``weight`` names the edge attribute that holds lengths; None counts edges. The graph may be
    directed and have parallel edges. It is read once, so later changes to it have no effect. The
    mean is the best of all the graph's nodes, and need not be among those averaged.
    """

    kind = Kind.NODE
    thread_safe = True

    def __init__(self, graph: Any, weight: Hashable = "weight") -> None:
        self.graph, self.weight = graph, weight
        self._network = read_graph(graph, weight)
        self._centres = CentreFinder(self._network)

    @property
    def axioms(self) -> set[str]:  # type: ignore[override]
        undirected = self._network.outward is self._network.inward
        return {"identity", "triangle", *["symmetry"] * undirected}

    @property
    def exact_mean(self) -> bool:  # type: ignore[override]
        return len(self._network.nodes) <= EXACT_NODES

    @property
    def has_embedding(self) -> bool:
        """A small graph remembers all its searches, which leaves a map little to save."""
        return len(self._network.nodes) > EXACT_NODES

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        ours, theirs = self._network, other._network
        if (self.weight, self.axioms, ours.index) != (other.weight, other.axioms, theirs.index):
            return False
        return all(map(np.array_equal, ours.outward, theirs.outward))

    __hash__ = Metric.__hash__

    def prepare(self, X: Any) -> Packed:
        """Return the nodes with their numbers. The rows of an array stand for tuples."""
        if isinstance(X, str) or not hasattr(X, "__iter__"):
            raise InputError(f"Expected a sequence of nodes, not {type(X).__name__} {X!r:.40}.")
        nodes = np.asarray(X).tolist() if hasattr(X, "__array__") else X
        numbers = np.array([self._number(index, node) for index, node in enumerate(nodes)], np.intp)
        return Packed(self._network.nodes[numbers], numbers)

    def sample_points(self, rng: np.random.Generator, count: int) -> list[Hashable]:
        """Return nodes that have paths to and from the node of highest degree."""
        network = self._network
        hub = int(np.diff(network.outward.starts).argmax())
        joined = network.nodes[network.from_node(hub) + network.to_node(hub) < np.inf]
        return list(rng.choice(joined, count))

    def distances(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        (ours,), (theirs,) = X.derived, Y.derived
        network, tails, heads = self._network, ours[i], theirs[j]
        few_centres = len(Y) < len(X) and len(Y) <= network.capacity
        from_heads = few_centres or len(set(heads.tolist())) <= len(set(tails.tolist()))
        result = network.lengths(tails, heads, from_heads=from_heads)
        if result[k := result.argmax()] == np.inf:
            raise InputError(
                f"No path leads from node {X[i[k]]!r} to node {Y[j[k]]!r}; "
                "take one connected component at a time."
            )
        return result

    def fill_matrix(self, X: Packed, Y: Packed, out: Floats) -> None:
        """Search once from each node of the smaller side."""
        (ours,), (theirs,), network = X.derived, Y.derived, self._network
        search, sources, targets, rows = (
            (network.to_node, theirs, ours, out.T)
            if len(Y) <= len(X)
            else (network.from_node, ours, theirs, out)
        )

        def work(start: int, stop: int) -> None:
            for k in range(start, stop):
                rows[k] = search(int(sources[k]), targets)

        run_chunks(work, len(sources))
        if out.max() == np.inf:
            self.distances(X, Y, *np.divmod([out.argmax()], len(Y)))

    def nearest(self, X: Packed, centres: Packed) -> tuple[Indices, Floats]:
        """One search from all centres labels every node."""
        labels, distances = self._network.inward.nearest(centres.derived[0], X.derived[0])
        if distances.max(initial=0) == np.inf:
            self.distances(X, centres, np.array([distances.argmax()]), np.zeros(1, np.intp))
        return labels, distances

    def embedding_at(self, base: Hashable, X: Packed) -> Embedding | None:
        """Return a map of the graph. A vector leads back to the nearest of the nodes ``X``."""
        places, (numbers,) = self._centres.landmarks.places, X.derived
        places = places - places[self._number(0, base)]
        if not (places.size and np.isfinite(places[numbers]).all()):
            return None
        return Embedding(
            lambda points: places[points.derived[0]],
            lambda vectors: list(X.points[KDTree(places[numbers]).query(vectors)[1]]),
        )

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Point:
        return self._network.nodes[self._centres.best(*self._members(X, weights))]

    def improve_mean(self, X: Packed, weights: Floats, start: Hashable) -> Point:
        number = self._centres.better(*self._members(X, weights), self._number(0, start))
        return self._network.nodes[number]

    def _members(self, X: Any, weights: ArrayLike | None) -> tuple[Indices, Floats]:
        """Return the distinct nodes that have weight, and their weights."""
        (numbers,) = self.prepare(X).derived
        totals = np.bincount(numbers, as_weights(weights, len(numbers)))
        return (members := totals.nonzero()[0]), np.asarray(totals[members], float)

    def _number(self, index: int, node: Any) -> int:
        try:
            return self._network.index[tuple(node) if isinstance(node, list | np.ndarray) else node]
        except (KeyError, TypeError):
            nodes = f"the graph, whose nodes are like {self._network.nodes[0]!r}"
            raise PointError(index, f"is {node!r:.40}, not a node of {nodes}") from None
