from .alpha import AlphaManifold as AlphaManifold
from .averaging import rough_mean as rough_mean
from .averaging import step as step
from .averaging import summarize as summarize
from .manifold import Manifold as Manifold
from .status import Unsolved as Unsolved
