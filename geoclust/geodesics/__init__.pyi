from .alpha.manifold import AlphaManifold as AlphaManifold
from .manifold import Encoded as Encoded
from .manifold import Manifold as Manifold
from .means import rough_mean as rough_mean
from .means import step as step
from .means import summarize as summarize
from .status import Unsolved as Unsolved
