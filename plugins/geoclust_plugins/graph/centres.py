"""Find the node v of least cost Σ wᵢ d(xᵢ, v)², without a search from every xᵢ of a large set."""

import functools
from collections.abc import Iterable

import numpy as np

from geoclust import InputError
from geoclust.kernels import Floats, Indices
from geoclust_plugins.graph.landmarks import Landmarks
from geoclust_plugins.graph.network import Network

EXACT_NODES = 2048
"""In a graph of up to so many nodes, every mean is exact."""
_EXACT_MEMBERS = 64
_STAND_INS = 16
_LEAST_LANDMARKS = 8
_CANDIDATES = 3
_NEIGHBOURS = 16


class CentreFinder:
    """Estimates the cost of all nodes from a few stand-ins, and measures the most promising."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def __reduce__(self) -> tuple[type, tuple[Network]]:
        return type(self), (self.network,)

    def best(self, members: Indices, weights: Floats) -> int:
        """Return the best node or, for many members of a large graph, the best nearby."""
        if len(members) <= _EXACT_MEMBERS or len(self.network.nodes) <= EXACT_NODES:
            return self._exact(members, weights)
        estimates, arcs = self._estimates(members, weights, members), self.network.outward
        costs = {node: self._cost(members, weights, node) for node in _least(estimates)}
        before = -1
        while before != (centre := min(costs, key=costs.__getitem__)):
            before, around = centre, arcs.heads[arcs.starts[centre] : arcs.starts[centre + 1]]
            for node in around[_least(estimates[around], _NEIGHBOURS)].tolist():
                if node not in costs:
                    costs[node] = self._cost(members, weights, node)
        return centre if costs[centre] < np.inf else self._exact(members, weights)

    def better(self, members: Indices, weights: Floats, start: int) -> int:
        """Return the cheaper of ``start`` and the node that looks best."""
        if len(self.network.nodes) <= EXACT_NODES:
            return self._exact(members, weights)
        distances = self.network.to_node(start, members)
        # The mean lies among the members that are nearest to a start, or is reached in some steps.
        estimates = self._estimates(
            members, weights, members[distances <= distances.mean() * (1 + 1e-9)]
        )
        candidate = int(estimates.argmin())
        better = (
            candidate != start and self._cost(members, weights, candidate) < weights @ distances**2
        )
        return candidate if better else start

    def _cost(self, members: Indices, weights: Floats, node: int) -> float:
        return float(weights @ self.network.to_node(node, members) ** 2)

    def _exact(self, members: Indices, weights: Floats) -> int:
        costs = _costs(map(self.network.from_node, members.tolist()), weights)
        if costs.min() == np.inf:
            named = ", ".join(map(repr, self.network.nodes[members[:5]]))
            raise InputError(
                f"No node has a path from each of {named}{', …' * (len(members) > 5)}, so they "
                "have no mean; take one connected component at a time."
            )
        return int(costs.argmin())

    def _estimates(self, members: Indices, weights: Floats, region: Indices) -> Floats:
        """Let the nearest landmarks stand in for the members or, if too few are near, a sample.

        Nodes that are farther away than all of ``region`` may be left at infinity.
        """
        masses = np.bincount(self.landmarks.nearest[members], weights)
        if len(members) > _STAND_INS and len(used := masses.nonzero()[0]) >= _LEAST_LANDMARKS:
            return _costs((self.landmarks.rows[landmark] for landmark in used), masses[used])
        if len(members) > _STAND_INS:
            marks = (np.arange(_STAND_INS) + 0.5) / _STAND_INS * weights.sum()
            members, weights = members[weights.cumsum().searchsorted(marks)], np.ones(_STAND_INS)
        return self.network.outward.costs(members, weights, region)

    @functools.cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(self.network)


def _costs(rows: Iterable[Floats], weights: Iterable[float]) -> Floats:
    return np.asarray(sum(weight * row**2 for row, weight in zip(rows, weights, strict=True)))


def _least(values: Floats, count: int = _CANDIDATES) -> list[int]:
    if len(values) <= count:
        return list(range(len(values)))
    return sorted(values.argpartition(count)[:count].tolist())
