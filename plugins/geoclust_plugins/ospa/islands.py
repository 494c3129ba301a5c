"""Split two large sets into groups between which no pair is within the cutoff."""

import numpy as np

from geoclust.kernels import Floats, Indices

# Points with this many neighbours join everything into one island anyway.
_NEIGHBOURS = 16
_PROBES = 256
# Small islands are matched together, about this many points at a time.
_GROUP = 256
# A k-d tree squares lengths.
_SAFE = 1e150


def islands(a: Floats, b: Floats, cutoff: float) -> list[tuple[Indices, Indices]]:
    """Return groups of indices into ``a`` and ``b`` that can be matched one group at a time."""
    whole = [(np.arange(len(a)), np.arange(len(b)))]
    extent = max(np.abs(a).max(initial=0), np.abs(b).max(initial=0))
    if not (len(a) and len(b) and 1 / _SAFE < cutoff < _SAFE and extent < _SAFE):
        return whole
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    tree = KDTree(a)
    for points in (b[:: len(b) // _PROBES + 1], b):
        _, near = tree.query(points, _NEIGHBOURS, distance_upper_bound=cutoff)
        if (near[:, -1] < len(a)).any():
            return whole
    found = near < len(a)
    edges = near[found], len(a) + found.nonzero()[0]
    graph = coo_array((np.ones(len(edges[0]), bool), edges), shape=(len(a) + len(b),) * 2)
    _, island = connected_components(graph, directed=False)
    _, group = np.unique((np.bincount(island).cumsum() - 1) // _GROUP, return_inverse=True)
    group = group[island]
    members = np.split(group.argsort(kind="stable"), np.bincount(group).cumsum()[:-1])
    return [(some[some < len(a)], some[some >= len(a)] - len(a)) for some in members]
