from .point_sets import radar_patterns as radar_patterns
from .point_sets import radar_scans as radar_scans
from .point_sets import swapped_pairs as swapped_pairs
