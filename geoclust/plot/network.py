"""A graph with its nodes coloured by cluster."""

from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import dijkstra

from geoclust.errors import PointError
from geoclust.kernels import Floats
from geoclust.plot.canvas import labelled_axes, shortened
from geoclust.plot.dots import classical_scaling
from geoclust.plot.groups import ClusterStyles

_MOST_NAMED = 50
_MOST_SPRUNG = 400
_MOST_DRAWN = 20_000
_ANCHORS = 20


def graph(
    network: Any,
    nodes: Any = None,
    labels: ArrayLike | None = None,
    centres: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a networkx graph; ``labels`` belong to ``nodes``, which are all of them by default.

    Nodes stand at their ``pos`` attribute if each has one, and are otherwise laid out by the edges.
    """
    index = {node: i for i, node in enumerate(network)}
    nodes = list(network if nodes is None else nodes)
    groups = ClusterStyles(nodes, labels, centres, _MOST_DRAWN)
    edges = np.array([(index[a], index[b]) for a, b in network.edges()], np.intp).reshape(-1, 2)
    xy = _layout(network)
    ax = labelled_axes(ax, "layout x", "layout y", equal=True)
    ax.set(xticks=[], yticks=[])
    drawn = xy[edges[:: len(edges) // _MOST_DRAWN + 1]]
    ax.add_collection(LineCollection(list(drawn), colors="0.75", linewidths=0.6, zorder=0))
    shown = groups.shown
    groups.scatter(ax, xy[_rows(nodes, index)][shown], shown, 3 if len(xy) <= _MOST_NAMED else 1)
    groups.mark_centres(ax, xy[_rows(groups.centres, index)], masses=1.5)
    if len(xy) <= _MOST_NAMED:
        for node, (x, y) in zip(network, xy, strict=True):
            style: dict[str, Any] = {"fontsize": "small", "parse_math": False, "zorder": 5}
            ax.annotate(shortened(str(node)), (x, y), (5, 5), textcoords="offset points", **style)
    return groups.explain(ax)


def _rows(nodes: Any, index: dict[Any, int]) -> list[int]:
    for i, node in enumerate(nodes):
        if node not in index:
            raise PointError(i, f"is {node!r}, which is not a node of the graph")
    return [index[node] for node in nodes]


def _layout(network: Any) -> Floats:
    given = list(nx.get_node_attributes(network, "pos").values())
    if len(given) == len(network) and all(np.size(position) >= 2 for position in given):
        return np.array([position[:2] for position in given], np.float64)
    anchors = np.random.default_rng(0).permutation(len(network))[:_ANCHORS]
    adjacency = nx.to_scipy_sparse_array(network, weight=None)
    hops = dijkstra(adjacency, directed=False, indices=anchors, unweighted=True)
    # Separate components lie one edge beyond the longest path.
    hops = np.minimum(hops, hops[np.isfinite(hops)].max() + 1)
    xy = classical_scaling(hops.T, hops[:, anchors])
    if len(network) > _MOST_SPRUNG:
        return xy
    # Nodes with the same neighbours fall on one spot, and springs push them apart.
    xy = xy / (np.abs(xy).max() or 1) + np.random.default_rng(0).normal(0, 0.02, xy.shape)
    start = dict(zip(network, xy, strict=True))
    sprung = nx.spring_layout(network.to_undirected(as_view=True), pos=start, weight=None, seed=0)
    return np.array([sprung[node] for node in network])
