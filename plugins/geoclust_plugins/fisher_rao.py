"""The Fisher–Rao distance between the distributions of one family."""

import functools
import math
from typing import Any

import numpy as np

from geoclust import Family, Kind
from geoclust.geodesics import Manifold
from geoclust.kernels import Indices, cholesky
from geoclust.metric import Packed, as_sequence
from geoclust.symbolic import resolve_family
from geoclust_plugins.definiteness import refuse_rounded
from geoclust_plugins.geodesic import GeodesicMetric


class FisherRao(GeodesicMetric):
    """The length of the shortest path under the Fisher metric g_ij = E[∂i log p · ∂j log p].

    A point is a vector of the parameters of ``family``, a `Family` or a name from the catalogue.
    The mean is Karcher's. (Rao 1945; Amari and Nagaoka 2000.)
    """

    kind = Kind.DISTRIBUTION

    def __init__(self, family: Family | str, tol: float = 1e-8) -> None:
        super().__init__(tol)
        self.family = family
        self.geometry()

    def geometry(self, width: int | None = None) -> Family:
        return resolve_family(self.family, width)

    def prepare(self, X: Any) -> Packed:
        batch = super().prepare(given := as_sequence(X))
        for entries in _matrix_entries(self.manifold(batch.points.shape[1])):
            stack = batch.points.take(entries, axis=1)
            refuse_rounded(given, stack, cholesky(stack)[2])
        return batch


@functools.lru_cache(maxsize=256)
def _matrix_entries(manifold: Manifold) -> list[Indices]:
    """Return, for each positive definite parameter, the (d, d) columns that hold its entries."""
    space, matrices = manifold.shortest.geometry.parameter_space, []
    for group, columns in space.columns():
        if group.domain.shape == "positive-definite":
            triangle = np.arange(len(space.symbols))[columns]
            entries = np.zeros((math.isqrt(2 * len(triangle)),) * 2, np.intp)
            i, j = np.tril_indices(len(entries))
            entries[i, j] = entries[j, i] = triangle
            matrices.append(entries)
    return matrices
