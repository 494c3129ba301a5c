import numpy as np
import pytest

import geoclust as gc
from geoclust.cluster import silhouette_score
from tests.cluster import plugins

X, LABELS = plugins.blobs(12, k=2)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (np.ma.masked_equal([[1, 2], [3, -999]], -999), "Point 1 has masked entries"),
        (np.array([["2020"], ["NaT"]], "datetime64[D]"), "Point 0 .* dates"),
        ([[1], [10**400]], "Point 1 .* too large"),
    ],
)
@pytest.mark.parametrize("name", ["euclidean", "ospa"])
def test_what_only_looks_like_numbers_is_refused(points, message, name):
    metric = gc.get_metric(name, **({"cutoff": 1} if name == "ospa" else {}))
    with pytest.raises(gc.PointError, match=message):
        gc.FrechetKMeans(1, metric=metric).fit(points)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric_params": 3}, "must be a dict"),
        ({"metric": plugins.WithMean, "metric_params": {"z": 1}}, "Unknown WithMean parameter"),
        ({"metric": "product", "metric_params": {"metrics": [("ospa", 1)]}}, "must be a dict"),
        ({"metric": "product", "metric_params": {"metrics": [[1, 2, 3]]}}, "must be a Metric"),
    ],
)
def test_malformed_parameters_are_named(options, message):
    with pytest.raises(gc.InputError, match=message):
        gc.FrechetKMeans(2, **options).fit(X)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("estimator", [gc.FrechetKMeans, gc.MiniBatchFrechetKMeans])
@pytest.mark.parametrize(("k", "init"), [(1, "random"), (2, "random"), (2, "k-means++")])
def test_squares_that_overflow_are_an_error(estimator, k, init):
    with pytest.raises(gc.InputError, match="overflow; rescale"):
        estimator(k, metric=lambda a, b: abs(a - b).sum(), init=init).fit(X * 1e200)


def test_a_silhouette_refuses_missing_labels_and_fractional_samples():
    with pytest.raises(gc.InputError, match="none missing"):
        silhouette_score(X, [None, *LABELS[1:]])
    with pytest.raises(gc.InputError, match="whole number"):
        silhouette_score(X, LABELS, sample_size=2.5)


def test_python_sets_are_point_sets():
    assert gc.get_metric("ospa", cutoff=2).distance({0}, {1, 9, 7}) == pytest.approx(3**0.5)
    metric = gc.get_metric("ospa", cutoff=100)
    assert metric.distance({(0, 0), (5, 0)}, {(0, 0), (-3, 4)}) == pytest.approx(5)


def test_the_parts_of_a_product_may_be_written_loosely():
    metric = gc.get_metric("product", metrics=["bures-wasserstein", "euclidean"])
    points = [((mean, 1.0), [mean]) for mean in (0, 2, 10, 12)]
    model = gc.MiniBatchFrechetKMeans(2, metric=metric, init=points[::2]).partial_fit(points)
    assert model.inertia_ == pytest.approx(8)
