from .distributions import (
    Tumours as Tumours,
    photo_patches as photo_patches,
    tumour_normals as tumour_normals,
)
from .point_sets import (
    radar_patterns as radar_patterns,
    radar_scans as radar_scans,
    swapped_pairs as swapped_pairs,
)
from .skulls import RAT_NOISE as RAT_NOISE, rat_means as rat_means, rat_skulls as rat_skulls
