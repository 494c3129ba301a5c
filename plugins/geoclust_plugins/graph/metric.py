"""The shortest-path distance as a Metric."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust import InputError, Kind, Metric, PointError
from geoclust.kernels import Floats, Indices
from geoclust.metric import Packed, Point, as_weights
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
