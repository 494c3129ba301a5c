"""Descent to a barycenter, with free atoms or on a grid.

Each step solves the plans to the centre and then lowers their cost, so the true cost never rises.
Moving the atoms is Algorithm 2 of Cuturi and Doucet (2014), "Fast computation of Wasserstein
barycenters". Masses change by cutting atoms into slices, which move and join the nearest site.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust_plugins.wasserstein.coupling import Coupling
from geoclust_plugins.wasserstein.measures import Measures, even, in_order, one_measure
from geoclust_plugins.wasserstein.transport import Bases

# Among more measures than this, slices of a free atom stay too close to reach another atom.
_FEW = 16
_MAX_STEPS = 200
SETTLED = 1e-5
_BATCH = 8
_GOLDEN = (5**0.5 - 1) / 2
ANNEALING_STEPS = 100


class Centre(NamedTuple):
    """A batch of one measure, and a bound from above on its cost."""

    measure: Any
    cost: float


Step = Callable[[Any], Centre]


def descend(step: Step, firsts: list[Centre]) -> Centre:
    """Repeat a step, from the best of some first ones, until it gains little."""
    centre = min(firsts, key=lambda centre: centre.cost)
    for _ in range(_MAX_STEPS):
        before, centre = centre, step(centre.measure)
        if centre.cost >= before.cost * (1 - SETTLED):
            break
    return centre


def annealed(
    X: Measures, shares: Floats, size: int, start: Measures, steps: int, bases: Bases | None = None
) -> Measures:
    """Return atoms of equal mass that have followed small random batches in ever shorter steps.

    The noise carries them past the shallow minima in which full steps would end.
    """
    positions = resampled(start, size)
    steps, batch = min(steps, 4 * len(X)), min(_BATCH, (len(X) + 1) // 2)
    # Each measure comes about as often as its share says.
    draws = np.random.default_rng(0).permutation(len(X))
    marks = (np.arange(steps * batch) * _GOLDEN + 0.5 / len(X)) % 1
    draws = draws[shares[draws].cumsum()[:-1].searchsorted(marks)].reshape(steps, batch)
    for step, drawn in enumerate(draws):
        rows, counts = np.unique(drawn, return_counts=True)
        coupling = Coupling.optimal(X, counts / batch, even(positions), 2.0, bases, rows)
        positions += (1 - step / steps) * (coupling.best_positions(positions) - positions)
    return even(positions)


def pooled(X: Measures, shares: Floats, size: int) -> Measures:
    """Return a random sample of the atoms of all measures, each moved to their common mean."""
    atoms, owners = X.values[X.rows()], np.repeat(np.arange(len(X)), X.sizes)
    means = np.add.reduceat(atoms[:, :-1] * atoms[:, -1:], X.sizes.cumsum() - X.sizes)
    odds = atoms[:, -1] * shares[owners]
    rows = np.random.default_rng(0).choice(len(atoms), size, p=odds / odds.sum())
    return even(atoms[rows, :-1] - means[owners[rows]] + shares @ means)


def free_step(
    X: Measures, shares: Floats, p: float, size: int, bases: Bases | None, start: Measures
) -> Centre:
    """Move the atoms of ``start``, made ``size`` in number, and then shift mass between them."""
    start = resized(start, size)
    coupling = Coupling.optimal(X, shares, start, p, bases)
    positions = coupling.best_positions(start.values[:, :-1])
    moved = Centre(in_order(positions, start.values[:, -1].copy()), coupling.cost(positions))
    # An atom that has one source in each measure cannot be cut to any purpose.
    if len(X) <= _FEW and len(coupling.masses) > len(X) * size:
        merged = _regrouped(coupling, positions, positions)
        other = _cheapest([(merged, merged.best_positions(positions))])
        return other if other.cost < moved.cost else moved
    return moved


def grid_step(X: Measures, shares: Floats, p: float, bins: Floats, start: Measures) -> Centre:
    """Move slices of the atoms of ``start`` to the bins that suit them best."""
    coupling, positions = Coupling.optimal(X, shares, start, p), start.values[:, :-1]
    return _cheapest([(coupling, positions), (_regrouped(coupling, positions, bins), bins)])


def nearest_sites(sites: Floats, points: Floats) -> Indices:
    """Return the index of the site nearest to each point."""
    if sites.shape[1] == 1:
        order = sites[:, 0].argsort(kind="stable")
        borders = sites[order[1:], 0] / 2 + sites[order[:-1], 0] / 2
        return np.asarray(order[borders.searchsorted(points[:, 0])])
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
        return even(resampled(measure, size))
    copies = 1 + np.bincount(_by_mass(atoms, size - len(atoms)), minlength=len(atoms))
    atoms[:, -1] /= copies
    return Measures.from_sizes(np.repeat(atoms, copies, axis=0), np.array([size]))


def resampled(measure: Measures, count: int) -> Floats:
    """Return the positions of ``count`` atoms of a batch of one, spaced evenly by mass."""
    atoms = measure.atoms(0)
    return atoms[_by_mass(atoms, count), :-1]


def _by_mass(atoms: Floats, count: int) -> Indices:
    """Return the indices of ``count`` atoms spaced evenly by mass."""
    return np.cumsum(atoms[:, -1]).searchsorted((np.arange(count) + 0.5) / max(count, 1))
