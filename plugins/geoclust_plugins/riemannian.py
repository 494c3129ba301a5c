"""The distance of a metric tensor that is given as formulas."""

from collections.abc import Mapping
from typing import Any

from geoclust import MetricTensor
from geoclust_plugins.geodesic import GeodesicMetric


class Riemannian(GeodesicMetric):
    """The length ∫ √(g_ij dxⁱ dxʲ) of the shortest path. The mean is Karcher's.

    ``tensor`` is the matrix g of formulas, and ``coordinates`` maps each of their names to its
    domain. A point is a vector of the coordinates, in that order.
    """

    def __init__(self, tensor: Any, coordinates: Mapping[str, Any], tol: float = 1e-8) -> None:
        super().__init__(tol)
        self.tensor, self.coordinates = tensor, coordinates
        self._geometry = MetricTensor(tensor, coordinates)

    def geometry(self, width: int | None = None) -> MetricTensor:
        return self._geometry
