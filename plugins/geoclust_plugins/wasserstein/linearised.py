"""Linearised transport: a measure as the places to which a plan sends the atoms of a reference.

See Wang et al. (2013), "A linear optimal transportation framework". On a line they are quantiles.
"""

import numpy as np

from geoclust.kernels import Floats
from geoclust_plugins.wasserstein.coupling import Coupling
from geoclust_plugins.wasserstein.measures import Measures, even, in_order

_QUANTILES = 48


class Linearised:
    """Coordinates around a batch of one measure."""

    def __init__(self, base: Measures) -> None:
        self._reference = base
        if base.shape[2] == 1:
            self._reference = even(np.zeros((_QUANTILES, 1)))
            self._reference.values[:, 0] = self.vectors(base)[0] * _QUANTILES**0.5

    def vectors(self, X: Measures) -> Floats:
        """Return each atom's average displacement, times the root of its mass."""
        atoms, count = self._reference.atoms(0), len(X)
        plans = Coupling.optimal(X, np.ones(count), self._reference, 2.0)
        cells, roots = plans.owners * len(atoms) + plans.atoms, np.sqrt(atoms[:, -1])
        moves = (plans.sources - atoms[plans.atoms, :-1]).T * (plans.masses / roots[plans.atoms])
        sums = [np.bincount(cells, move, count * len(atoms)) for move in moves]
        return np.stack(sums, axis=1, dtype=float).reshape(count, -1)

    def measure(self, vector: Floats) -> Measures:
        """Return the reference with its atoms moved."""
        atoms = self._reference.atoms(0)
        moves = vector.reshape(len(atoms), -1) / np.sqrt(atoms[:, -1:])
        return in_order(atoms[:, :-1] + moves, atoms[:, -1])
