from . import datasets as datasets, geodesics as geodesics, io as io, metric as metric, plot as plot
from .cluster import (
    FrechetKMeans as FrechetKMeans,
    FrechetKMedoids as FrechetKMedoids,
    MiniBatchFrechetKMeans as MiniBatchFrechetKMeans,
    choose_n_clusters as choose_n_clusters,
    silhouette_samples as silhouette_samples,
    silhouette_score as silhouette_score,
)
from .errors import (
    ConvergenceError as ConvergenceError,
    GeoclustError as GeoclustError,
    GeoclustWarning as GeoclustWarning,
    InputError as InputError,
    PointError as PointError,
)
from .metric import (
    Gaussian as Gaussian,
    Kind as Kind,
    Measure as Measure,
    Metric as Metric,
    PointKind as PointKind,
    check_metric as check_metric,
    get_metric as get_metric,
    list_metrics as list_metrics,
    register_metric as register_metric,
)
from .shapes import ShapeKMeans as ShapeKMeans
from .symbolic import (
    Family as Family,
    MetricTensor as MetricTensor,
    get_family as get_family,
    list_families as list_families,
)

__version__: str
