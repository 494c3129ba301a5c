"""Dijkstra's search, which stops once it has reached its targets."""

import math
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from geoclust.kernels import Floats, Indices, kernel, subroutine

Heap: TypeAlias = tuple[Floats, np.ndarray, np.ndarray]
"""A binary heap's keys and nodes, from index 1 on, and each node's place in it, or 0."""


class Arcs(NamedTuple):
    """The arcs that leave node v are ``starts[v] : starts[v + 1]`` of ``heads`` and ``lengths``."""

    starts: Indices
    heads: Indices
    lengths: Floats

    @classmethod
    def from_ends(cls, count: int, tails: Indices, heads: Indices, lengths: Floats) -> Self:
        """Return the arcs from each tail to its head, among ``count`` nodes."""
        order = np.lexsort((lengths, heads, tails))
        return cls(tails[order].searchsorted(np.arange(count + 1)), heads[order], lengths[order])

    def search(self, source: int, targets: Indices | None = None) -> Floats:
        """Return the distances from ``source``; given ``targets``, others may come out too long."""
        count = len(self.starts) - 1
        wanted = np.full(count, targets is None)
        if targets is not None:
            wanted[targets] = True
        reach, lost = np.full(count, np.inf), np.empty(count)
        heap = np.empty(count + 1), np.empty(count + 1, np.uint32), np.zeros(count, np.uint32)
        _search(tuple(self), source, wanted, int(np.count_nonzero(wanted)), reach, lost, heap)
        return reach


@kernel
def _search(
    arcs: Any, source: int, wanted: np.ndarray, left: int, reach: Floats, lost: Floats, heap: Heap
) -> None:
    """Keep in ``lost`` what each sum rounds away, so a path is equally long from either end."""
    (starts, heads, lengths), (keys, nodes, places) = arcs, heap
    reach[source] = lost[source] = 0.0
    keys[1], nodes[1], size = 0.0, source, 1
    while size and left:
        node = nodes[1]
        _pop(heap, size)
        size, left, length = size - 1, left - wanted[node], reach[node]
        wanted[node], places[node] = False, 0
        for arc in range(np.uintp(starts[node]), np.uintp(starts[node + 1])):
            head, rough = np.uintp(heads[arc]), length + lengths[arc]
            rest = min(length, lengths[arc]) - (rough - max(length, lengths[arc])) + lost[node]
            total = rough + rest
            rest -= total - rough
            # Over an arc of length 0 the rest could go on shrinking by rounding alone.
            if total < reach[head] or (total == reach[head] and rest < lost[head] - 1e-28 * total):
                reach[head], lost[head] = total, rest
                size += places[head] == 0
                _sift_up(heap, places[head] or np.uint32(size), total, head)


@subroutine
def _pop(heap: Heap, size: int) -> None:
    """Remove the top: its hole sinks to the bottom, and the last entry rises from there."""
    keys, nodes, places = heap
    key, hole = keys[size], np.uint32(1)
    keys[size] = math.inf
    while 2 * hole < size:
        child = np.uint32(2 * hole + (keys[2 * hole + 1] < keys[2 * hole]))
        keys[hole], nodes[hole], places[nodes[child]] = keys[child], nodes[child], hole
        hole = child
    _sift_up(heap, hole, key, np.uintp(nodes[size]))


@subroutine
def _sift_up(heap: Heap, hole: Any, key: float, node: Any) -> None:
    keys, nodes, places = heap
    while hole > 1 and key < keys[hole >> 1]:
        parent = np.uint32(hole >> 1)
        keys[hole], nodes[hole], places[nodes[parent]] = keys[parent], nodes[parent], hole
        hole = parent
    keys[hole], nodes[hole], places[node] = key, node, hole
