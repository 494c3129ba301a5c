"""The length of the α-geodesic between the distributions of one family."""

import math
from numbers import Real
from typing import Any

from geoclust import Family, InputError, geodesics
from geoclust.errors import unknown_name
from geoclust.geodesics import Manifold
from geoclust.kernels import Floats, Indices
from geoclust.metric import Packed
from geoclust.symbolic import Geometry
from geoclust_plugins.fisher_rao import FisherRao
from geoclust_plugins.geodesic import shared

_SOLVERS = "exact", "taylor"


class AlphaGeodesic(FisherRao):
    """d(a, b) = ∫ √g(c′, c′) dt along the curve with c″ + Γ(α)(c′, c′) = 0 from a to b.

    It is symmetric and at least the Fisher–Rao distance, which is its lower bound, but unless
    α = 0 it lacks the triangle inequality. ``solver="taylor"`` replaces the curve by the parabola
    of Oikonomou and De Sanctis (2020), eqs. (7) to (11), which is not symmetric either. The mean
    minimises the summed squares of this distance itself.
    """

    def __init__(
        self, family: Family | str, alpha: float, solver: str = "exact", tol: float = 1e-8
    ) -> None:
        if not (isinstance(alpha, Real) and math.isfinite(alpha)):
            raise InputError(f"alpha must be a finite number, not {alpha!r}.")
        if solver not in _SOLVERS:
            raise unknown_name("solver", solver, _SOLVERS)
        super().__init__(family, tol)
        self.alpha: float = alpha
        self.solver: str = solver

    @property
    def axioms(self) -> frozenset[str]:  # type: ignore[override]
        if self.solver == "taylor":
            return frozenset({"identity"})
        return FisherRao.axioms if self.alpha == 0 else frozenset({"identity", "symmetry"})

    has_lower_bound = True
    remedy = "; for |alpha| > 1 there may be none, and a smaller |alpha| can help"

    def lower_bounds(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        manifold = self.manifold(X.points.shape[1])
        shortest = (
            manifold.shortest_lengths
            if manifold.curves is not manifold.shortest
            else manifold.distances
        )
        return self.measure_with(shortest, X, Y, i, j) * (1 - self.tol)

    def prepare(self, X: Any) -> Packed:
        if hasattr(X, "tocsr") and not (self.alpha == 0 and self.solver == "exact"):
            raise InputError("α-geodesics reach no point with zeros; use fisher-rao.")
        return super().prepare(X)

    def build_manifold(self, geometry: Geometry) -> Manifold:
        taylor = self.solver == "taylor"
        if self.alpha == 0 and not taylor:
            return super().build_manifold(geometry)
        return shared(geodesics.AlphaManifold, geometry, float(self.alpha), taylor, float(self.tol))
