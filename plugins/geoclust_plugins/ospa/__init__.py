"""OSPA and GOSPA: distances between finite sets of points, and their barycenters."""

from geoclust_plugins.ospa.metrics import GOSPA as GOSPA, OSPA as OSPA
from geoclust_plugins.ospa.pairs import Match as Match
