import networkx
import pytest

import geoclust as gc
from geoclust.metric.registry import package_of

HALF_PLANE = {"tensor": [["1/y^2", 0], [0, "1/y^2"]], "coordinates": {"x": "real", "y": "positive"}}
SETTINGS = [
    ("alpha-geodesic", {"family": "normal", "alpha": 0.7}),
    ("bures-wasserstein", {}),
    ("euclidean", {}),
    ("fisher-rao", {"family": "normal"}),
    ("fisher-rao", {"family": "beta"}),
    ("gospa", {"cutoff": 1.5}),
    ("graph", {"graph": networkx.karate_club_graph()}),
    ("ospa", {"cutoff": 1.5}),
    ("ospa", {"cutoff": 1, "p": 1}),
    ("ospa", {"cutoff": 1.5, "max_size": 2}),
    ("procrustes", {}),
    ("procrustes", {"keep_size": True, "reflect": True}),
    ("product", {"metrics": ["euclidean", "sphere"], "weights": [1, 3]}),
    ("riemannian", HALF_PLANE),
    ("sliced-wasserstein", {}),
    ("sliced-wasserstein", {"p": 1, "n_projections": 5}),
    ("sliced-wasserstein", {"p": 3, "support_size": 2}),
    ("spd", {}),
    ("sphere", {}),
    ("wasserstein", {}),
    ("wasserstein", {"p": 1}),
    ("wasserstein", {"base": "bures-wasserstein"}),
    ("wasserstein", {"support_size": 2}),
    ("wasserstein", {"support": [0, 1, 2, 4, 7]}),
]


@pytest.mark.parametrize(("name", "parameters"), SETTINGS)
def test_a_built_in_metric_passes_the_check_that_plugins_get(name, parameters):
    report = gc.check_metric(gc.get_metric(name, **parameters))
    assert report.passed, report


def test_no_built_in_metric_is_left_out():
    built_in = {name for name in gc.list_metrics() if package_of(name) == "geoclust"}
    assert built_in == {name for name, _ in SETTINGS}
