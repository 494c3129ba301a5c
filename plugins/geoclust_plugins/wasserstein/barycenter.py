"""Descent to a barycenter, with free atoms or on a grid.

Each step solves the plans to the centre and then lowers their cost, so the true cost never rises.
Moving the atoms is Algorithm 2 of Cuturi and Doucet (2014), "Fast computation of Wasserstein
barycenters". Masses change by cutting atoms into slices, which move and join the nearest site.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust_plugins.wasserstein.coupling import Coupling
from geoclust_plugins.wasserstein.measures import Measures, one_measure

_SLICES = 4
_MAX_STEPS = 200
_SETTLED = 1e-5


class Centre(NamedTuple):
    """A batch of one measure, and a bound from above on its cost."""

    measure: Measures
    cost: float


Step = Callable[[Measures], Centre]


def descend(step: Step, start: Measures) -> Centre:
    """Repeat a step until it gains little."""
    centre = step(start)
    for _ in range(_MAX_STEPS):
        before, centre = centre, step(centre.measure)
        if centre.cost >= before.cost * (1 - _SETTLED):
            break
    return centre


def free_step(X: Measures, shares: Floats, p: float, size: int, start: Measures) -> Centre:
    """Move the atoms of ``start``, made ``size`` in number, and then shift mass between them."""
    start = _resized(start, size)
    coupling = Coupling.optimal(X, shares, start, p)
    positions = coupling.best_positions(start.values[:, :-1])
    options = [(coupling, positions)]
    # An atom that has one source in each measure cannot be cut to any purpose.
    if len(coupling.masses) > len(X) * size:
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
    slices = coupling.sliced(positions, _SLICES)
    moved = slices.best_positions(np.repeat(positions, _SLICES, axis=0))
    return slices.merged(nearest_sites(sites, moved))


def _cheapest(options: list[tuple[Coupling, Floats]]) -> Centre:
    costs = [coupling.cost(positions) for coupling, positions in options]
    coupling, positions = options[np.argmin(costs)]
    masses = coupling.atom_masses()
    return Centre(one_measure(positions[: len(masses)], masses), min(costs))


def _resized(measure: Measures, size: int) -> Measures:
    """Return ``size`` atoms: the same measure with heavy atoms repeated, or a sample of it."""
    atoms = measure.values[measure.rows()]
    spare, levels = size - len(atoms), np.cumsum(atoms[:, -1])
    marks = (np.arange(spare if spare >= 0 else size) + 0.5) * levels[-1]
    copies = np.bincount(levels.searchsorted(marks / max(len(marks), 1)), minlength=len(atoms))
    copies += spare >= 0
    resized = np.repeat(atoms, copies, axis=0)
    resized[:, -1] = resized[:, -1] / np.repeat(copies, copies) if spare >= 0 else 1 / size
    return Measures.from_sizes(resized, np.array([size]))
