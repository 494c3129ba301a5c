"""Dijkstra's search, which stops once it has reached its targets."""

import math
from typing import NamedTuple, Self

import numpy as np

from geoclust.kernels import Floats, Indices, kernel, subroutine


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
        reach, room = np.full(count, np.inf), len(self.heads) + 2
        heap = np.empty(room), np.empty(room, np.intp)
        _search(*self, source, wanted, np.count_nonzero(wanted), reach, np.empty(count), *heap)
        return reach


@kernel
def _search(
    starts: Indices,
    heads: Indices,
    lengths: Floats,
    source: int,
    wanted: np.ndarray,
    left: int,
    reach: Floats,
    lost: Floats,
    keys: Floats,
    nodes: Indices,
) -> None:
    """Keep in ``lost`` what each sum rounds away, so a path is equally long from either end."""
    reach[source] = lost[source] = keys[0] = 0.0
    nodes[0], size = source, 1
    while size and left:
        length, node = keys[0], np.uintp(nodes[0])
        size -= 1
        _pop(keys, nodes, size)
        if length > reach[node]:
            continue
        left -= wanted[node]
        for arc in range(np.uintp(starts[node]), np.uintp(starts[node + np.uintp(1)])):
            head, rough = np.uintp(heads[arc]), length + lengths[arc]
            rest = min(length, lengths[arc]) - (rough - max(length, lengths[arc])) + lost[node]
            total = rough + rest
            rest -= total - rough
            if total < reach[head]:
                reach[head], lost[head] = total, rest
                _sift_up(keys, nodes, size, total, heads[arc])
                size += 1
            elif total == reach[head]:
                lost[head] = min(lost[head], rest)


@subroutine
def _pop(keys: Floats, nodes: Indices, size: int) -> None:
    """Remove the top of a binary heap whose last entry is at ``size``."""
    key, hole = keys[size], 0
    keys[size] = math.inf
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += keys[np.uintp(child + 1)] < keys[np.uintp(child)]
        keys[np.uintp(hole)], nodes[np.uintp(hole)] = keys[np.uintp(child)], nodes[np.uintp(child)]
        hole = child
    _sift_up(keys, nodes, hole, key, nodes[size])


@subroutine
def _sift_up(keys: Floats, nodes: Indices, hole: int, key: float, node: int) -> None:
    while hole and key < keys[(hole - 1) >> 1]:
        parent = (hole - 1) >> 1
        keys[hole], nodes[hole], hole = keys[parent], nodes[parent], parent
    keys[hole], nodes[hole] = key, node
