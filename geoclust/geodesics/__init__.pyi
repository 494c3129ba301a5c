from .alpha.manifold import AlphaManifold as AlphaManifold
from .manifold import Encoded as Encoded, Manifold as Manifold
from .means import rough_mean as rough_mean, step as step, summarize as summarize
from .status import Unsolved as Unsolved
