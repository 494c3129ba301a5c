"""Dijkstra's search, for what SciPy's cannot do.

It stops once it has reached its targets, gives a tie between sources to the first, and keeps what
each sum rounds away, so that a path is equally long from either end.
"""

import math
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from geoclust.kernels import Floats, Indices, kernel, subroutine

Heap: TypeAlias = tuple[Floats, np.ndarray, np.ndarray]
"""A binary heap's keys and nodes, from index 1 on, and each node's place in it, or 0."""

# Paths from two sources that differ by less than this share of all lengths may round to a tie.
_NEAR_TIE = 1e-15
_OPEN = np.empty(0)


class _Search(NamedTuple):
    """For each node what is known of it, and the memory of a search."""

    reach: Floats
    lost: Floats
    owners: Indices
    """The source that the path comes from."""
    wanted: np.ndarray
    touched: Indices
    heap: Heap
    close: np.ndarray
    """For each source, whether it came near a tie with another."""

    @classmethod
    def among(cls, count: int, sources: int = 1) -> Self:
        heap = np.empty(count + 1), np.empty(count + 1, np.uint32), np.zeros(count, np.uint32)
        known = np.full(count, np.inf), np.empty(count), np.empty(count, np.intp)
        return cls(
            *known, np.zeros(count, bool), np.empty(count, np.intp), heap, np.zeros(sources, bool)
        )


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

    def search(self, source: int, targets: Indices, whole_from: int) -> tuple[Floats, bool]:
        """Return the distances from ``source``, and whether those to other nodes are right too.

        A search that has touched ``whole_from`` nodes goes on to the end.
        """
        search = _Search.among(len(self.starts) - 1)
        touched = _search(tuple(self), np.array([source]), targets, whole_from, _OPEN, 0.0, search)
        return search.reach, touched >= whole_from

    def nearest(self, sources: Indices, targets: Indices) -> tuple[Indices, Floats]:
        """Return each target's nearest source, the first among equals, and the distance from it."""
        count, slack = len(self.starts) - 1, _NEAR_TIE * float(self.lengths.sum())
        search = _Search.among(count, len(sources))
        _search(tuple(self), sources, targets, count + 1, _OPEN, slack, search)
        owners, distances = search.owners[targets], search.reach[targets]
        # A path that lost by a rounding error may be level again once it is longer.
        for source in search.close.nonzero()[0]:
            alone = _Search.among(count)
            _search(
                tuple(self), sources[[source]], targets, count + 1, search.reach, 2 * slack, alone
            )
            owners[(alone.reach[targets] <= distances) & (source < owners)] = source
        return owners, distances

    def costs(self, sources: Indices, weights: Floats, targets: Indices) -> Floats:
        """Return Σ w d(source, v)² for the targets and nodes v as near, and infinity for others."""
        count = len(self.starts) - 1
        costs, hits = np.full(count, np.inf), np.zeros(count, np.int32)
        _add_costs(tuple(self), sources, weights, targets, _Search.among(count), costs, hits)
        return costs


@kernel
def _add_costs(
    arcs: Any,
    sources: Indices,
    weights: Floats,
    targets: Indices,
    search: _Search,
    costs: Floats,
    hits: np.ndarray,
) -> None:
    reach, places, first = search.reach, search.heap[2], np.empty(0, np.intp)
    for k in range(len(sources)):
        count = _search(arcs, sources[k : k + 1], targets, len(costs) + 1, reach[:0], 0.0, search)
        for node in search.touched[:count]:
            if places[node] == 0 and hits[node] == k:
                costs[node] = (costs[node] if k else 0.0) + weights[k] * reach[node] ** 2
                hits[node] += 1
            reach[node], places[node] = np.inf, 0
        if k == 0:
            first = search.touched[:count].copy()
    for node in first:
        if hits[node] < len(sources):
            costs[node] = np.inf


@kernel
def _search(
    arcs: Any,
    sources: Indices,
    targets: Indices,
    whole_from: int,
    ceilings: Floats,
    slack: float,
    search: _Search,
) -> int:
    """Search from all sources at once, below any ``ceilings``; count the nodes touched."""
    (starts, heads, lengths), (reach, lost, owners, wanted, touched, heap, close) = arcs, search
    (keys, nodes, places), size, left, radius = heap, 0, 0, 0.0
    for target in targets:
        left, wanted[target] = left + (not wanted[target]), True
    for k in range(len(sources)):
        if reach[sources[k]] > 0:
            reach[sources[k]], lost[sources[k]], owners[sources[k]] = 0.0, 0.0, k
            touched[size], size = sources[k], size + 1
            _sift_up(heap, np.uint32(size), 0.0, np.uintp(sources[k]))
    count = size
    while size and (left or count >= whole_from or keys[1] <= radius + slack):
        node = nodes[1]
        _pop(heap, size)
        size, length, owner = size - 1, reach[node], owners[node]
        if wanted[node]:
            left, radius = left - 1, length
        wanted[node], places[node] = False, 0
        if len(ceilings) and length > ceilings[node] + slack:
            continue
        for arc in range(np.uintp(starts[node]), np.uintp(starts[node + 1])):
            head, rough = np.uintp(heads[arc]), length + lengths[arc]
            if rough > reach[head] * (1 + 1e-15) + slack:
                continue
            rest = min(length, lengths[arc]) - (rough - max(length, lengths[arc])) + lost[node]
            total = rough + rest
            rest -= total - rough
            if reach[head] == np.inf:
                touched[count], count = head, count + 1
            else:
                gain = (reach[head] - total) + (lost[head] - rest)
                # Over an arc of length 0 the rest could go on shrinking by rounding alone.
                level = abs(gain) <= 1e-28 * total
                if owner != owners[head] and not level and abs(gain) <= slack:
                    close[owner] = close[owners[head]] = True
                if not (owner < owners[head] if level else gain > 0):
                    continue
            reach[head], lost[head], owners[head] = total, rest, owner
            size += places[head] == 0
            _sift_up(heap, places[head] or np.uint32(size), total, head)
    return count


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
