"""Descent to a barycenter, with free atoms or on a grid.

Each step solves the plans to the centre and then lowers their cost, so the true cost never rises.
Moving the atoms is Algorithm 2 of Cuturi and Doucet (2014), "Fast computation of Wasserstein
barycenters". Masses change by cutting atoms into slices, which move and join the nearest site.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust_plugins.wasserstein.coupling import Coupling
from geoclust_plugins.wasserstein.measures import Measures, one_measure

# Among more measures than this, slices of a free atom stay too close to reach another atom.
_FEW = 16
_MAX_STEPS = 200
_SETTLED = 1e-5
_ANNEALING_STEPS = 100
_BATCH = 8


class Centre(NamedTuple):
    """A batch of one measure, and a bound from above on its cost."""

    measure: Measures
    cost: float


Step = Callable[[Measures], Centre]


def descend(step: Step, starts: list[Measures]) -> Centre:
    """Repeat a step, from the start whose first step ends lowest, until it gains little."""
    centre = min(map(step, starts), key=lambda centre: centre.cost)
    for _ in range(_MAX_STEPS):
        before, centre = centre, step(centre.measure)
        if centre.cost >= before.cost * (1 - _SETTLED):
            break
    return centre


def annealed(X: Measures, shares: Floats, size: int, start: Measures) -> Measures:
    """Return atoms of equal mass that have followed small random batches in ever shorter steps.

    The noise carries them past the shallow minima in which full steps would end.
    """
    positions = _sample(start.values[start.rows()], size)
    steps, batch = min(_ANNEALING_STEPS, 4 * len(X)), min(_BATCH, (len(X) + 1) // 2)
    draws = np.random.default_rng(0).choice(len(X), (steps, batch), p=shares)
    for step, rows in enumerate(draws):
        coupling = Coupling.optimal(X[rows], np.full(batch, 1 / batch), _even(positions), 2.0)
        positions += (1 - step / steps) * (coupling.best_positions(positions) - positions)
    return _even(positions)


def free_step(X: Measures, shares: Floats, p: float, size: int, start: Measures) -> Centre:
    """Move the atoms of ``start``, made ``size`` in number, and then shift mass between them."""
    start = resized(start, size)
    coupling = Coupling.optimal(X, shares, start, p)
    positions = coupling.best_positions(start.values[:, :-1])
    options = [(coupling, positions)]
    # An atom that has one source in each measure cannot be cut to any purpose.
    if len(X) <= _FEW and len(coupling.masses) > len(X) * size:
        merged = _regrouped(coupling, positions, positions)
        options.append((merged, merged.best_positions(positions)))
    return _cheapest(options)


def grid_step(X: Measures, shares: Floats, p: float, bins: Floats, start: Measures) -> Centre:
    """Move slices of the atoms of ``start`` to the bins that suit them best."""
    coupling, positions = Coupling.optimal(X, shares, start, p), start.values[:, :-1]
    return _cheapest([(coupling, positions), (_regrouped(coupling, positions, bins), bins)])


def nearest_sites(sites: Floats, points: Floats) -> Indices:
    """Return the index of the site nearest to each point."""
    from scipy.spatial import KDTree

    return np.asarray(KDTree(sites).query(points)[1])


def _regrouped(coupling: Coupling, positions: Floats, sites: Floats) -> Coupling:
    count = 8 if len(coupling.shares) <= _FEW else 4
    slices = coupling.sliced(positions, count)
    moved = slices.best_positions(np.repeat(positions, count, axis=0))
    return replace(slices, atoms=nearest_sites(sites, moved)[slices.atoms])


def _cheapest(options: list[tuple[Coupling, Floats]]) -> Centre:
    costs = [coupling.cost(positions) for coupling, positions in options]
    coupling, positions = options[np.argmin(costs)]
    masses = coupling.atom_masses()
    return Centre(one_measure(positions[: len(masses)], masses), min(costs))


def resized(measure: Measures, size: int) -> Measures:
    """Return ``size`` atoms: the same measure with heavy atoms repeated, or a sample of it."""
    atoms = measure.values[measure.rows()]
    if len(atoms) > size:
        return _even(_sample(atoms, size))
    copies = 1 + np.bincount(_by_mass(atoms, size - len(atoms)), minlength=len(atoms))
    atoms[:, -1] /= copies
    return Measures.from_sizes(np.repeat(atoms, copies, axis=0), np.array([size]))


def _sample(atoms: Floats, count: int) -> Floats:
    return atoms[_by_mass(atoms, count), :-1]


def _by_mass(atoms: Floats, count: int) -> Indices:
    """Return the indices of ``count`` atoms spaced evenly by mass."""
    return np.cumsum(atoms[:, -1]).searchsorted((np.arange(count) + 0.5) / max(count, 1))


def _even(positions: Floats) -> Measures:
    masses = np.full(len(positions), 1 / len(positions))
    return Measures.from_sizes(np.column_stack((positions, masses)), np.array([len(masses)]))
