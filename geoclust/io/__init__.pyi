from .centres import (
    check_centres_path as check_centres_path,
    read_centres as read_centres,
    write_centres as write_centres,
)
from .dataset import Dataset as Dataset
from .dispatch import read_landmarks as read_landmarks
from .files import Format as Format, format_of as format_of
from .formats.geometries import (
    build_geometry as build_geometry,
    open_geometry as open_geometry,
    read_claims as read_claims,
)
from .formats.tps import write_tps as write_tps
from .jobs.points import (
    Outcome as Outcome,
    assign as assign,
    cluster as cluster,
    distance_matrix as distance_matrix,
    write_distances as write_distances,
)
from .jobs.shapes import cluster_specimens as cluster_specimens
from .landmarks.specimens import Specimens as Specimens
from .metric_parameters import named_files as named_files, open_metric as open_metric
from .output import (
    atomic as atomic,
    check_outputs as check_outputs,
    write_json as write_json,
    write_text as write_text,
)
from .reading import (
    find_files as find_files,
    read_partitions as read_partitions,
    read_points as read_points,
)
from .settings import Dialect as Dialect, Plan as Plan, Selection as Selection
from .tables.table import read_table as read_table
