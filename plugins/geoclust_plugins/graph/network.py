"""A graph as numbered nodes and arrays of arcs, which remembers its latest searches."""

import itertools
import math
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

import numpy as np

from geoclust import InputError
from geoclust.kernels import Floats, Indices, run_chunks
from geoclust_plugins.graph.dijkstra import Arcs

_REMEMBERED_BYTES = 128 << 20
_LENGTH_NAMES = {"weight", "length", "distance", "dist", "cost"}


class Searches:
    """The distances along some arcs from any node. Searches that went far are remembered."""

    def __init__(self, arcs: Arcs, capacity: int) -> None:
        self.arcs, self.capacity = arcs, capacity
        self._rows: OrderedDict[int, Floats] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, source: int, targets: Indices | None = None, keep: bool = True) -> Floats:
        """Return the distances from ``source`` to some nodes, or to all."""
        with self._lock:
            if (reach := self._rows.get(source)) is not None:
                self._rows.move_to_end(source)
        if reach is None:
            count = len(self.arcs.starts)
            far = 0 if targets is None else count // 3 if keep else count
            reach, whole = self.arcs.search(
                source, np.array([source]) if targets is None else targets, far
            )
            if whole:
                with self._lock:
                    self._rows[source] = reach
                    if len(self._rows) > self.capacity:
                        self._rows.popitem(last=False)
        return reach if targets is None else reach[targets]


class Network:
    """Shortest paths between nodes 0 … n − 1. In an undirected graph both ways are one object."""

    def __init__(self, nodes: np.ndarray, outward: Arcs, inward: Arcs) -> None:
        self.nodes, self.outward, self.inward = nodes, outward, inward
        self.index = {node: index for index, node in enumerate(nodes)}
        self.capacity = max(_REMEMBERED_BYTES // (8 * len(nodes)), 16)
        self.from_node = Searches(outward, self.capacity)
        self.to_node = self.from_node if inward is outward else Searches(inward, self.capacity)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.nodes, self.outward, self.inward)

    def lengths(self, tails: Indices, heads: Indices, *, from_heads: bool) -> Floats:
        """Return the distance from each tail to its head, with one search for each head or tail."""
        sources, targets = (heads, tails) if from_heads else (tails, heads)
        search = self.to_node if from_heads else self.from_node
        order = sources.argsort(kind="stable")
        sources, targets = sources[order], targets[order]
        firsts = [0, *((sources[1:] != sources[:-1]).nonzero()[0] + 1).tolist()]
        # Searches that would not be used again, or not be kept, stop at their targets.
        keep = len(firsts) < len(sources) and len(firsts) <= self.capacity
        result = np.empty(len(sources))
        spans = list(itertools.pairwise([*firsts, len(sources)]))

        def work(first: int, last: int) -> None:
            for start, stop in spans[first:last]:
                result[order[start:stop]] = search(int(sources[start]), targets[start:stop], keep)

        run_chunks(work, len(spans))
        return result


def read_graph(graph: Any, weight: Hashable) -> Network:
    """Return the network of a networkx graph. As there, an edge without "weight" has length 1."""
    if not hasattr(graph, "is_directed"):
        raise InputError(f"graph must be a networkx graph, not {type(graph).__name__}.")
    if not (count := len(graph)):
        raise InputError("The graph has no nodes.")
    index = {node: number for number, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    if edges and weight is not None:
        _check_attribute(edges, weight)
    tails = np.array([index[tail] for tail, _, _ in edges], np.intp)
    heads = np.array([index[head] for _, head, _ in edges], np.intp)
    lengths = np.array([_length(tail, head, data.get(weight, 1)) for tail, head, data in edges])
    nodes = np.fromiter(graph, object, count)
    if graph.is_directed():
        ways = (tails, heads), (heads, tails)
        return Network(nodes, *(Arcs.from_ends(count, *ends, lengths) for ends in ways))
    both = Arcs.from_ends(count, np.r_[tails, heads], np.r_[heads, tails], np.tile(lengths, 2))
    return Network(nodes, both, both)


def _check_attribute(edges: list[tuple[Any, Any, dict[Any, Any]]], weight: Hashable) -> None:
    """Raise where a length of 1 would stand in for one that the user surely meant to give."""
    bare = [(tail, head) for tail, head, data in edges if weight not in data]
    if len(bare) == len(edges):
        names = dict.fromkeys(name for *_, data in edges for name in data)
        meant = [name for name in names if str(name).lower() in _LENGTH_NAMES]
        if meant or weight != "weight":
            remedy = "".join(f"weight={name!r} reads that one, and " for name in meant[:1])
            remedy += "weight=None counts the edges"
            raise InputError(f"No edge has the attribute {weight!r}; {remedy}.")
    elif bare and weight != "weight":
        tail, head = bare[0]
        raise InputError(f"The edge from {tail!r} to {head!r} has no {weight!r}; give it a length.")


def _length(tail: Hashable, head: Hashable, weight: Any) -> float:
    try:
        if 0 <= (length := float(weight)) < math.inf:
            return length
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"The edge from {tail!r} to {head!r} has the weight {weight!r}, "
        "but a length must be a finite number and not negative."
    )
