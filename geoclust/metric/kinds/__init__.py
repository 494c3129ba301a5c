"""What a point can be. Readers, pictures and estimators ask a metric's kind, and nothing else."""

from geoclust.metric.compounds import Gaussian, Measure
from geoclust.metric.kinds.base import (
    Kind,
    Need,
    Observations,
    PointKind,
    Rows,
    kind_class,
    kind_of,
)
from geoclust.metric.kinds.collections import MeasuresOf, SetsOf
from geoclust.metric.kinds.distributions import Distributions
from geoclust.metric.kinds.gaussians import Gaussians
from geoclust.metric.kinds.histograms import Histograms
from geoclust.metric.kinds.matrices import Matrices
from geoclust.metric.kinds.measures import Measures
from geoclust.metric.kinds.moments import GaussianRows, as_gaussians, triangles
from geoclust.metric.kinds.nodes import Nodes
from geoclust.metric.kinds.objects import Objects
from geoclust.metric.kinds.series import Series
from geoclust.metric.kinds.sets import Sets
from geoclust.metric.kinds.shapes import Shapes
from geoclust.metric.kinds.tuples import Tuples
from geoclust.metric.kinds.vectors import Vectors
