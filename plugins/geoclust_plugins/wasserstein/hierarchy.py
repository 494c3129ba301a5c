"""Coarser versions of a measure, in which neighbouring atoms are merged."""

import numpy as np

from geoclust.kernels import Floats, Indices, kernel, subroutine

MERGED = 4
"""So many atoms become one."""


@kernel
def tree_order(atoms: Floats) -> Indices:
    """Return the atoms in the order of a k-d tree's leaves. Runs of 2ᵏ lie in one cell."""
    order, keys, size = np.arange(len(atoms)), np.empty(len(atoms)), 2
    while size < len(atoms):
        size *= 2
    while size > MERGED:
        for start in range(0, len(atoms) - size // 2, size):
            cell, widest, width = order[start : start + size], 0, -1.0
            for axis in range(atoms.shape[1] - 1):
                least, most = np.inf, -np.inf
                for atom in cell:
                    least, most = min(least, atoms[atom, axis]), max(most, atoms[atom, axis])
                if most - least > width:
                    widest, width = axis, most - least
            for k in range(len(cell)):
                keys[k] = atoms[cell[k], widest]
            _select(keys, cell, size // 2)
        size //= 2
    return order


@subroutine
def _select(keys: Floats, items: Indices, count: int) -> None:
    """Bring the items of the least ``count`` keys to the front (Hoare 1961)."""
    left, right = 0, len(items) - 1
    while left < right:
        pivot, i, j = keys[count], left, right
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while pivot < keys[j]:
                j -= 1
            if i <= j:
                keys[i], keys[j], items[i], items[j] = keys[j], keys[i], items[j], items[i]
                i, j = i + 1, j - 1
        left, right = i if j < count else left, j if count < i else right


@kernel
def merged(atoms: Floats, order: Indices) -> Floats:
    """Return an atom at the centre of mass of each run of `MERGED` in that order."""
    coarse = np.zeros((-(-len(atoms) // MERGED), atoms.shape[1]))
    for k, atom in enumerate(order):
        cell = coarse[k // MERGED]
        cell[-1] += atoms[atom, -1]
        for axis in range(len(cell) - 1):
            cell[axis] += atoms[atom, -1] / cell[-1] * (atoms[atom, axis] - cell[axis])
    return coarse
