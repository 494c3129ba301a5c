from .canvas import saving as saving
from .curves import gaussians as gaussians, histograms as histograms, series as series
from .density import densities as densities
from .diagnostics import choice as choice, silhouettes as silhouettes
from .dots import clusters as clusters, mds as mds, sets as sets, vectors as vectors
from .geodesic import geodesics as geodesics
from .groups import COLOURS as COLOURS
from .landmarks import shapes as shapes
from .network import graph as graph
