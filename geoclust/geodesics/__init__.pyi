from .alpha.manifold import AlphaManifold as AlphaManifold
from .atlas import Atlas as Atlas
from .manifold import Encoded as Encoded, Manifold as Manifold
from .means import (
    from_tangent as from_tangent,
    is_convex as is_convex,
    rough_mean as rough_mean,
    step as step,
    summarize as summarize,
    to_tangent as to_tangent,
)
from .sparse import SparseRoots as SparseRoots
from .status import Unsolved as Unsolved
from .tables import squares_table as squares_table
