"""The Fisher–Rao distance between the distributions of one family."""

from geoclust import Family, Kind
from geoclust.symbolic import resolve_family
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
