from .alignment import (
    Alignment as Alignment,
    align as align,
    check_switches as check_switches,
    preshapes as preshapes,
)
from .deviations import cluster_moments as cluster_moments
from .estimator import ShapeKMeans as ShapeKMeans
from .mirrors import (
    MirrorWarning as MirrorWarning,
    mirrored as mirrored,
    warn_of_mirrors as warn_of_mirrors,
)
from .rotation import residuals as residuals, rotate_onto as rotate_onto
