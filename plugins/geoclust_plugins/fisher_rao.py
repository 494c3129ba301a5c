"""The Fisher–Rao distance between the distributions of one family."""

import functools
from typing import Any

import numpy as np

from geoclust import Family, Gaussian, Kind
from geoclust.geodesics import Manifold, SparseRoots
from geoclust.kernels import Floats, Indices, cholesky, from_triangles
from geoclust.metric import Embedding, Packed, as_sequence, as_stack, require
from geoclust.metric.kinds import GaussianRows, as_gaussians, triangles
from geoclust.symbolic import Categorical, Multinomial, Normal, resolve_family
from geoclust_plugins.definiteness import SAFE_CONDITION, refuse_rounded
from geoclust_plugins.documents import principal_axes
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

    def parameters_of(self, points: Any) -> Any:
        if isinstance(points, Gaussian):
            return triangles([points])[0]
        if isinstance(points, list) and any(isinstance(point, Gaussian) for point in points):
            return triangles(points)
        return super().parameters_of(points)

    def like(self, given: Any, theta: Floats) -> Any:
        first = given[0] if isinstance(given, list) and given else given
        normal = isinstance(first, Gaussian) and isinstance(self.geometry(), Normal)
        return as_gaussians(theta) if normal else theta

    def prepare(self, X: Any) -> Packed:
        family = self.geometry()
        if hasattr(X, "tocsr") and isinstance(family, Categorical):
            self.geometry(X.shape[-1]).check_points(np.empty((0, X.shape[-1])))
            return Packed(rows := SparseRoots.of(X), rows)
        points = given = as_sequence(X)
        if isinstance(family, Multinomial) and len(given):
            points = _as_shares(as_stack(given, 1))
        elif isinstance(family, Normal):
            points = self.parameters_of(given)
        batch = super().prepare(points)
        for entries in _matrix_entries(self.manifold(batch.points.shape[1])):
            stack = batch.points.take(entries, axis=1)
            if (conditions := cholesky(stack)[2]).max(initial=0) >= SAFE_CONDITION:
                typed = [x.cov if isinstance(x, Gaussian) else x for x in given]
                refuse_rounded(typed, stack, conditions)
        if isinstance(family, Normal) and points is not given:
            return Packed(GaussianRows(batch.points), *batch.derived)
        return batch

    def embedding_at(self, base: Any, X: Packed) -> Embedding:
        if isinstance(X.points, SparseRoots):
            return principal_axes(base, X.points)
        return super().embedding_at(base, X)


def _as_shares(rows: Floats) -> Floats:
    """Divide rows of counts by their sums. Others must add up to 1 already."""
    counts = (rows.max(axis=1, initial=0) > 1) | (rows == rows.round()).all(axis=1)
    counts &= abs((totals := rows.sum(axis=1)) - 1) > 1e-6
    require(~counts | rows.any(axis=1), "has no counts: it is all zero")
    counts &= rows.min(axis=1, initial=0) >= 0
    return rows / np.where(counts, totals, 1)[:, None] if counts.any() else rows


@functools.lru_cache(maxsize=256)
def _matrix_entries(manifold: Manifold) -> list[Indices]:
    """Return, for each positive definite parameter, the (d, d) columns that hold its entries."""
    family = manifold.shortest.geometry
    places = np.arange(len(family.names))
    if family.model is not None:
        found = [places[family.dimension :]] if isinstance(family, Normal) else []
    else:
        groups = family.parameter_space.columns()
        found = [places[own] for group, own in groups if group.domain.shape == "positive-definite"]
    return [from_triangles(triangle) for triangle in found]  # type: ignore[arg-type, misc]
