"""k-means on the vectors of a model, where an iteration is two calls of compiled code."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, Part
from geoclust.cluster.progress import tick
from geoclust.kernels import (
    ROOM,
    TILE,
    Floats,
    Indices,
    aligned,
    fill_gaps,
    inlined,
    kernel,
    run_chunks,
    search_tile,
    transpose_tile,
)
from geoclust.metric import Metric

_MASS, _COST = range(2)
# So many multiplications are not worth a second thread.
_SOLO = 1 << 21
# In clusters of up to so many points, one point pulls its centre enough to hold on to it.
_FEW_POINTS = 150


class Flat(Metric):
    """The distance between vectors, with the squares past the ``positive`` axes subtracted.

    Under negative curvature, distances fit no Euclidean space, but they do fit such a one.
    """

    axioms = frozenset({"identity", "symmetry"})
    thread_safe = True

    def __init__(self, positive: int) -> None:
        self.positive = positive

    def prepare(self, X: Any) -> Floats:
        return np.asarray(X)

    def distances(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        _gaps(X, Y, self.positive, i, j, result := np.empty(len(i)))
        return result

    def quick_pairs(self, X: Floats) -> int:
        return _SOLO // int(X.shape[1]) + 1

    def fill_matrix(self, X: Floats, Y: Floats, out: Floats) -> None:
        fill_gaps(X, Y, self.positive, out)


@dataclass(eq=False, repr=False)
class VectorClustering:
    """What the search asks of a `Clustering`, for a part whose metric is `Flat`."""

    part: Any
    tiles: Floats
    centres: Floats
    labels: Indices
    squares: Floats
    sums: Floats
    """Each cluster's Σ w x."""
    totals: Floats
    """Each cluster's mass and cost."""
    traffic: float
    """The weight that changed cluster in the last assignment."""
    inertia: float
    n_iter: int = 0

    @classmethod
    def start(cls, metric: Metric, part: Part, centres: list[Floats]) -> VectorClustering:
        """Assign the points to the first centres."""
        (count, width), first = part.X.shape, np.array(centres)
        _transpose(part.X, tiles := aligned(-(-count // TILE), width, min(count, ROOM)))
        nowhere, nothing = np.full(count, -1), np.zeros_like(first)
        return cls(part, tiles, first, nowhere, nothing, nothing, nothing, 0, 0).at(first)

    def at(self, centres: Floats) -> VectorClustering:
        """Return the assignment to other centres."""
        part, tiles, count = self.part, self.tiles, len(self.labels)
        labels, squares = np.empty(count, np.intp), np.empty(count)

        def work(first: int, last: int) -> None:
            _assign(tiles, first, last, centres, part.metric.positive, labels, squares)

        run_chunks(work, len(tiles), first=_SOLO // (TILE * centres.size) + 1)
        sums, totals = self.sums.copy(), np.zeros((2, len(centres)))
        found = _regroup(part.X, part.weights, self.labels, labels, squares, sums, totals)
        return VectorClustering(
            part, tiles, centres, labels, squares, sums, totals, *found, self.n_iter
        )

    def moved(self, changes: Mapping[int, Floats]) -> VectorClustering:
        """Replace some centres and assign anew."""
        centres = self.centres.copy()
        centres[list(changes)] = list(changes.values())
        return self.at(centres)

    @property
    def masses(self) -> Floats:
        """Each cluster's weight."""
        return np.asarray(self.totals[_MASS])

    @property
    def costs(self) -> Floats:
        """Each cluster's Σ w d²."""
        return np.asarray(self.totals[_COST])

    @functools.cached_property
    def in_memory(self) -> Assigned:
        """The points with their labels."""
        part, found = self.part, (self.labels, self.labels, np.sqrt(self.squares))
        return Assigned(part.metric, part.X, part.weights, self.centres, *found)


def iterations(state: VectorClustering, tol: float, transfers: bool) -> Iterator[VectorClustering]:
    """Yield the state after each iteration, until at most the share ``tol`` of the weight moves."""
    part, limit, k = state.part, tol * state.masses.sum(), len(state.centres)
    small = transfers and len(part.X) <= _FEW_POINTS * k and part.X.size * k <= _SOLO
    while True:
        _average(state.sums, state.totals, centres := state.centres.copy())
        if small:
            _transfer(
                part.X, part.weights, part.metric.positive, state.labels, state.masses, centres
            )
        state = state.at(centres)
        state.n_iter += 1
        tick()
        yield state
        if state.traffic <= limit:
            return


@kernel
def _gaps(X: Floats, Y: Floats, positive: int, i: Indices, j: Indices, out: Floats) -> None:
    for k in range(len(i)):
        out[k] = math.sqrt(_square(X, i[k], Y, j[k], positive))


@inlined
def _square(X: Floats, i: int, Y: Floats, j: int, positive: int) -> float:
    total = 0.0
    for axis in range(X.shape[1]):
        total += (1.0 if axis < positive else -1.0) * (X[i, axis] - Y[j, axis]) ** 2
    return abs(total)


@kernel
def _transfer(
    X: Floats, weights: Floats, positive: int, labels: Indices, masses: Floats, means: Floats
) -> None:
    """Move each point in turn where it costs least once both means have followed (Hartigan 1975).

    This leaves many of the poor optima at which Lloyd's iteration rests. Only ``means`` change.
    """
    masses = masses.copy()
    for i in range(len(X)):
        own, target, w = labels[i], -1, weights[i]
        if not 0 < w < 0.999 * masses[own]:
            continue
        least = _square(X, i, means, own, positive) * masses[own] / (masses[own] - w) * (1 - 1e-9)
        for j in range(len(means)):
            cost = _square(X, i, means, j, positive) * masses[j] / (masses[j] + w)
            if j != own and cost < least:
                target, least = j, cost
        if target >= 0:
            masses[own], masses[target] = masses[own] - w, masses[target] + w
            for axis in range(X.shape[1]):
                means[own, axis] -= w / masses[own] * (X[i, axis] - means[own, axis])
                means[target, axis] += w / masses[target] * (X[i, axis] - means[target, axis])


@kernel
def _transpose(X: Floats, tiles: Floats) -> None:
    for t in range(len(tiles)):
        transpose_tile(X[t * TILE : (t + 1) * TILE], tiles[t])


@kernel
def _assign(
    tiles: Floats,
    first: int,
    last: int,
    centres: Floats,
    positive: int,
    labels: Indices,
    squares: Floats,
) -> None:
    scratch = np.empty(TILE)
    for t in range(first, last):
        rows = slice(t * TILE, (t + 1) * TILE)
        search_tile(centres, positive, tiles[t], scratch, squares[rows], labels[rows], False)


@kernel
def _regroup(
    X: Floats,
    weights: Floats,
    former: Indices,
    labels: Indices,
    squares: Floats,
    sums: Floats,
    totals: Floats,
) -> tuple[float, float]:
    """Move the points that changed cluster between the sums; return their weight and the cost."""
    traffic = inertia = 0.0
    for i in range(len(labels)):
        j, weight = np.uintp(labels[i]), weights[i]
        totals[_MASS, j] += weight
        totals[_COST, j] += weight * squares[i]
        inertia += weight * squares[i]
        if labels[i] != former[i]:
            traffic += weight
            for axis in range(X.shape[1]):
                sums[j, axis] += weight * X[i, axis]
            for axis in range(X.shape[1] * (former[i] >= 0)):
                sums[former[i], axis] -= weight * X[i, axis]
    return traffic, inertia


@kernel
def _average(sums: Floats, totals: Floats, centres: Floats) -> None:
    """Move each centre that has points to their mean."""
    for j in range(len(centres)):
        for axis in range(centres.shape[1] * (totals[_MASS, j] > 0)):
            centres[j, axis] = sums[j, axis] / totals[_MASS, j]
