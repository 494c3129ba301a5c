"""Measures whose atoms are the points of another metric, their base."""

from collections.abc import Callable
from typing import Any

import numpy as np

from geoclust import InputError, Metric
from geoclust.kernels import Floats, Indices
from geoclust.metric import Nested, element_tables, matrix, measure, step_towards, take, thinned
from geoclust_plugins.wasserstein import program
from geoclust_plugins.wasserstein.barycenter import SETTLED, Centre, descend, resized
from geoclust_plugins.wasserstein.coupling import SHORTEST, Arcs, plan_distances
from geoclust_plugins.wasserstein.measures import Measures
from geoclust_plugins.wasserstein.transport import transport

# A pair takes three tables of so many entries: 3 GiB.
_MOST_COSTS = 1 << 27
_STARTS, _ROUNDS, _HALVINGS = 3, 10, 6
_LEAST_SAMPLE = 32


def with_mass(X: Nested) -> tuple[Nested, Indices]:
    """Return a freshly packed batch without its empty atoms, and the rows of the others."""
    assert X.masses is not None
    kept = X.masses.nonzero()[0]
    if len(kept) == len(X.masses):
        return X, kept
    ends = kept.searchsorted(X.starts), kept.searchsorted(X.stops)
    return Nested(take(X.elements, kept), *ends, X.masses[kept]), kept


def plans(base: Metric, X: Any, Y: Any, i: Indices, j: Indices, p: float) -> Arcs:
    """Return optimal plans from ``X[i[k]]`` to ``Y[j[k]]``; their owners are the numbers k."""
    heights, widths = X.sizes[i], Y.sizes[j]
    if (heights * widths).max(initial=0) > _MOST_COSTS:
        k = (heights * widths).argmax()
        raise InputError(
            f"Transport between {heights[k]:,} and {widths[k]:,} points of a base needs over 3 GiB "
            "of memory; subsample the measures."
        )
    distances, theirs = np.empty(len(i)), Measures(Y.masses[:, None], Y.starts, Y.stops)
    found = [(i[:0], i[:0], i[:0], distances[:0])]
    for width in np.unique(widths).tolist():
        waiting = (widths == width).nonzero()[0]
        for tables in element_tables(base, X, Y, i[waiting], j[waiting]):
            pairs, waiting = np.split(waiting, [len(tables)])
            atoms = np.column_stack(
                (tables.values.reshape(-1, width), X.masses[X[i[pairs]].rows()])
            )
            ours, every = Measures.from_sizes(atoms, heights[pairs]), np.arange(len(pairs))
            distances[pairs], counts, ends, masses = transport(
                ours, theirs, every, j[pairs], p, keep=True
            )
            owners = pairs.repeat(counts)
            found.append((owners, X.starts[i[owners]] + ends[:, 0], ends[:, 1], masses))
    return Arcs._make((*map(np.concatenate, zip(*found, strict=True)), distances))


class Barycenter:
    """The descent of `barycenter`, in which an atom moves by the base's mean."""

    def __init__(self, base: Metric, X: Nested, shares: Floats, p: float, size: int) -> None:
        self.base, self.X, self.shares, self.p, self.size = base, X, shares, p, size

    def best(self, medoid: Callable[[], Nested]) -> Nested:
        """Return the best centre that can be found."""
        return self.finished(medoid(), afresh=True)

    def improved(self, start: Nested) -> Any:
        """Return the centre after one step."""
        return self.step(start).measure

    def distances(self, centre: Nested) -> Floats:
        """Return the distance from each measure."""
        return self.arcs(centre).distances

    def finished(self, start: Nested, afresh: bool) -> Nested:
        """Descend from ``start`` and, ``afresh``, from some of the measures; return the best."""
        marks = (np.arange(_STARTS * afresh) + 0.5) / _STARTS
        rows = np.unique(self.shares.cumsum()[:-1].searchsorted(marks))
        starts = [start, *(self.X[rows[k : k + 1]] for k in range(len(rows)))]
        ends = [self._settled(self.step(each), 1) for each in starts]
        best: Nested = self._settled(min(ends, key=lambda centre: centre.cost), _ROUNDS).measure
        return best

    def step(self, start: Any) -> Centre:
        """Solve the plans to ``start``, made ``size`` in number, and move each atom along them.

        A source weighs as in Weiszfeld's step. Unless p = 2, that is shortened until it gains.
        """
        numbered = np.column_stack((start.rows(), start.masses[start.rows()]))
        rows, masses = resized(Measures.from_sizes(numbered, start.sizes), self.size).values.T
        start = _one(take(start.elements, rows.astype(np.intp)), masses)
        arcs = self.arcs(start)
        before = Centre(start, float(self.shares @ arcs.distances**2))
        if before.cost == 0:
            return before
        weights, floor = self.shares[arcs.owners] * arcs.masses, SHORTEST * before.cost**0.5
        if self.p != 2:
            lengths = np.maximum(self._lengths(arcs, start), floor)
            logs = (self.p - 2) * np.log(lengths / np.maximum(arcs.distances, floor)[arcs.owners])
            weights *= np.exp(logs - logs.max())
        order = arcs.atoms.argsort(kind="stable")
        groups = np.split(order, arcs.atoms[order].searchsorted(np.arange(1, self.size)))
        for halving in range(1 if self.p == 2 else _HALVINGS):
            inertia = max(1, self.p - 1) * 2**halving - 1
            points = [
                step_towards(
                    self.base, take(self.X.elements, arcs.sources[g]), weights[g], x, inertia
                )
                for g, x in zip(groups, start.elements, strict=True)
            ]
            moved = _one(self.base.prepare(points), masses)
            if (cost := self._cost(arcs, moved)) < before.cost:
                return Centre(moved, cost)
        return before

    def arcs(self, centre: Nested) -> Arcs:
        """Return the optimal plans of all measures."""
        every = np.arange(len(self.X))
        return plans(self.base, self.X, centre, every, np.zeros_like(every), self.p)

    def _settled(self, first: Centre, rounds: int) -> Centre:
        """Move the atoms and choose their masses in turn."""
        centre = descend(self.step, [first])
        for _ in range(rounds):
            other = self._reweighed(centre.measure)
            if other is None or (first := self.step(other)).cost >= centre.cost * (1 - SETTLED):
                break
            centre = descend(self.step, [first])
        return centre

    def _reweighed(self, centre: Nested) -> Nested | None:
        """Return the atoms with the masses of least Σ Wₚᵖ, over a sample if that is quicker."""
        count = program.MAX_UNKNOWNS // (self.size * int(self.X.sizes.max()))
        if count < min(len(self.X), _LEAST_SAMPLE):
            return None
        rows, shares = thinned(self.shares, count)
        X = self.X[rows]
        lengths = matrix(self.base, take(X.elements, X.rows()), centre.elements)
        costs = (lengths / (lengths.max() or 1)) ** self.p
        masses = program.best_masses(costs, X.masses[X.rows()], X.sizes, shares)
        return None if masses is None else with_mass(_one(centre.elements, masses))[0]

    def _lengths(self, arcs: Arcs, centre: Nested) -> Floats:
        return measure(self.base, self.X.elements, centre.elements, arcs.sources, arcs.atoms)

    def _cost(self, arcs: Arcs, centre: Nested) -> float:
        distances = plan_distances(arcs.owners, arcs.masses, self._lengths(arcs, centre), self.p)
        return float(self.shares @ distances**2)


def _one(elements: Any, masses: Floats) -> Nested:
    return Nested(elements, np.array([0]), np.array([len(masses)]), masses / masses.sum())
