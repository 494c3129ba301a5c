"""OSPA and GOSPA: distances between finite sets of points, and their barycenters."""

from geoclust_plugins.ospa.metrics import GOSPA, OSPA
from geoclust_plugins.ospa.report import Match

__all__ = ["GOSPA", "OSPA", "Match"]
