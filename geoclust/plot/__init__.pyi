from .by_kind import clusters as clusters
from .curves import histograms as histograms, series as series
from .density import densities as densities
from .diagnostics import choice as choice, silhouettes as silhouettes
from .files import saving as saving
from .geodesic import geodesics as geodesics
from .groups import COLOURS as COLOURS
from .landmarks import shapes as shapes
from .maps import mds as mds, vectors as vectors
from .network import graph as graph
from .normals import gaussians as gaussians
from .point_sets import sets as sets
