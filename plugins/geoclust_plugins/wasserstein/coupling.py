"""Plans from all measures to one centre, held fixed while the centre's atoms move or split."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from geoclust.kernels import Floats, Indices, run_chunks
from geoclust_plugins.wasserstein.measures import Measures
from geoclust_plugins.wasserstein.transport import Bases, transport

_REWEIGHTINGS = 12
_SMALLEST_STEP = 1e-3
_SETTLED = 1e-7
# An arc shorter than this share of the typical one is weighted as if it had that length.
SHORTEST = 1e-6


@dataclass(frozen=True)
class Coupling:
    """Arcs that carry ``masses`` from ``sources``, points of the measures ``owners``, to ``atoms``.

    Their cost bounds that of the centre from above, so whatever lowers it improves the centre.
    """

    p: float
    shares: Floats
    """The weights of the measures, which add up to 1."""
    owners: Indices
    sources: Floats
    atoms: Indices
    masses: Floats

    @classmethod
    def optimal(
        cls,
        X: Measures,
        shares: Floats,
        centre: Measures,
        p: float,
        bases: Bases | None = None,
        rows: Indices | None = None,
    ) -> Self:
        """Return the optimal plans from all measures, or some ``rows``, to a batch of one."""
        owners, sources, atoms, masses, _ = arcs(X, centre, p, bases, rows)
        return cls(p, shares, owners, X.values.take(sources, axis=0)[:, :-1], atoms, masses)

    @cached_property
    def weights(self) -> Floats:
        """Each arc's mass times the share of its measure."""
        return self.shares[self.owners] * self.masses

    def cost(self, positions: Floats) -> float:
        """Return Σᵢ shareᵢ (Σ mass · lengthᵖ)^(2/p) with the atoms at ``positions``."""
        return float(self.shares @ self._distances(self._lengths(positions)) ** 2)

    def atom_masses(self) -> Floats:
        """Return the mass that each atom receives."""
        return np.asarray(np.bincount(self.atoms, self.weights), float)

    def best_positions(self, start: Floats) -> Floats:
        """Return the positions of least cost: averages for p = 2, and else reweighted averages."""
        averages = start + self._average(self.weights, self.sources - start[self.atoms], len(start))
        return averages if self.p == 2 else self._reweight(min(averages, start, key=self.cost))

    def sliced(self, positions: Floats, count: int) -> Self:
        """Cut atom k into the atoms k · count, …, of equal masses, along its sources' main axis.

        Each slice gets the same quantiles from every measure, so the slices can move apart.
        """
        offsets, size = self.sources - positions[self.atoms], len(positions)
        along = np.vecdot(offsets, self._main_axes(offsets, size)[self.atoms])
        order = np.lexsort((along, self.owners * size + self.atoms))
        # Laid end to end, the arcs and the slices are two measures on a line.
        laid = _on_a_line(self.masses[order], np.bincount(self.owners))
        slices = np.repeat(self.atom_masses() / count, count)
        owners, rows, atoms, masses, _ = arcs(
            laid, _on_a_line(slices, np.array([len(slices)])), 1.0
        )
        return type(self)(self.p, self.shares, owners, self.sources[order[rows]], atoms, masses)

    def _lengths(self, positions: Floats) -> Floats:
        offsets = self.sources - positions[self.atoms]
        return np.asarray(np.sqrt(np.einsum("ka,ka->k", offsets, offsets)))

    def _distances(self, lengths: Floats) -> Floats:
        return plan_distances(self.owners, self.masses, lengths, self.p)

    def _average(self, weights: Floats, vectors: Floats, size: int) -> Floats:
        """Return each atom's weighted average of its arcs' vectors."""
        sums = np.column_stack([np.bincount(self.atoms, weights * v, size) for v in vectors.T])
        totals = np.bincount(self.atoms, weights, size)
        return np.asarray(sums / np.where(totals > 0, totals, 1)[:, None])

    def _main_axes(self, offsets: Floats, size: int) -> Floats:
        """Return each atom's direction of most spread, by power iteration."""
        axes = self._average(self.weights * np.cos(np.arange(len(offsets))) ** 2, offsets, size)
        for _ in range(3):
            axes /= np.abs(axes).max(axis=1, keepdims=True) + 1e-300
            along = np.einsum("ka,ka->k", offsets, axes[self.atoms])
            axes = self._average(self.weights, offsets * along[:, None], size)
        return axes

    def _reweight(self, positions: Floats) -> Floats:
        """Descend by Weiszfeld's steps, which weight an arc by (length / distance)^(p − 2)."""
        cost, size = self.cost(positions), min(1.0, 1 / max(self.p - 1, 1))
        for _ in range(_REWEIGHTINGS if cost else 0):
            lengths, floor = self._lengths(positions), SHORTEST * cost**0.5
            distances = np.maximum(self._distances(lengths), floor)[self.owners]
            logs = (self.p - 2) * np.log(np.maximum(lengths, floor) / distances)
            offsets = self.sources - positions[self.atoms]
            move = self._average(self.weights * np.exp(logs - logs.max()), offsets, len(positions))
            while (after := self.cost(positions + size * move)) >= cost:
                size /= 2
                if size * self.p < _SMALLEST_STEP:
                    return positions
            positions, gain, cost, size = positions + size * move, cost - after, after, 1.5 * size
            if gain <= _SETTLED * cost or cost == 0:
                break
        return positions


def plan_distances(owners: Indices, masses: Floats, lengths: Floats, p: float) -> Floats:
    """Return (Σ mass · lengthᵖ)^(1/p) over each owner's arcs."""
    unit = lengths.max() or 1.0
    return np.asarray(unit * np.bincount(owners, masses * (lengths / unit) ** p) ** (1 / p))


class Arcs(NamedTuple):
    """For each arc, its measure's place among those asked for, row of X, atom and mass."""

    owners: Indices
    sources: Indices
    atoms: Indices
    masses: Floats
    distances: Floats
    """One for each measure."""


def arcs(
    X: Measures,
    centre: Measures,
    p: float,
    bases: Bases | None = None,
    rows: Indices | None = None,
    *,
    keep: bool = True,
) -> Arcs:
    """Return the optimal plans to a centre, from all measures or some ``rows``.

    Unless they are to ``keep``, there are only distances.
    """
    found: dict[int, tuple[np.ndarray, ...]] = {}
    rows = np.arange(len(X)) if rows is None else rows
    if bases:
        bases.suit(centre.atoms(0)[:, -1])

    def work(start: int, stop: int) -> None:
        i = rows[start:stop]
        found[start] = transport(X, centre, i, np.zeros_like(i), p, keep=keep, bases=bases)

    run_chunks(work, len(rows), first=max(1, 100_000 // len(centre.values) ** 2))
    fields = zip(*(found[start] for start in sorted(found)), strict=True)
    distances, counts, ends, masses = map(np.concatenate, fields)
    owners = np.repeat(np.arange(len(rows)), counts * keep)
    return Arcs(owners, X.starts[rows][owners] + ends[:, 0], ends[:, 1].copy(), masses, distances)


def _on_a_line(masses: Floats, sizes: Indices) -> Measures:
    return Measures.from_sizes(np.column_stack((np.zeros_like(masses), masses)), sizes)
