import numpy as np
import pytest

import geoclust as gc


def manhattan(a, b):
    return np.abs(np.subtract(a, b)).sum()


class Bounded(gc.Metric):
    def distance(self, a, b):
        return manhattan(a, b)

    def lower_bound(self, a, b):
        return abs(a[0] - b[0])


def product(*metrics, weights=None):
    return gc.get_metric("product", metrics=metrics, weights=weights)


def test_squared_distances_add_up_with_their_weights():
    metric = product(
        "euclidean", gc.get_metric("sphere"), ("ospa", {"cutoff": 2}), weights=[2, 4, 1]
    )
    distance = metric.distance(([0, 0], [1, 0], [[0]]), ([3, 4], [0, 1], []))
    assert distance == pytest.approx(np.sqrt(50 + np.pi**2 + 4))


def test_the_mean_is_taken_factor_by_factor():
    X = [([0], np.diag([1, 9]), [0]), ([9], np.diag([16, 1]), [1]), ([3], np.diag([4, 3]), [7])]
    vector, matrix, medoid = product("euclidean", "spd", manhattan).mean(X)
    assert vector == pytest.approx([4])
    assert matrix == pytest.approx(np.diag([4, 3]), rel=1e-7)
    assert list(medoid) == [1]


def test_it_claims_only_what_all_factors_claim():
    sound, mixed = product("euclidean", "spd"), product("euclidean", manhattan)
    assert (sound.thread_safe, sound.mean_kind, sound.additive_mean) == (True, "exact", True)
    assert (mixed.thread_safe, mixed.mean_kind, mixed.additive_mean) == (False, "local", False)
    assert (sound.axioms, mixed.axioms) == ({"identity", "symmetry", "triangle"}, set())


def test_lower_bounds_come_from_the_factors_that_have_them():
    metric = product("euclidean", Bounded(), weights=[1, 4])
    assert metric.lower_bound(([0], [0, 0]), ([5], [3, 1])) == 6
    assert not product("euclidean", "spd").has_lower_bound


@pytest.mark.parametrize(
    ("bad", "message"),
    [(([0],), "a tuple of 2"), (3, "a tuple of 2"), (([0], [3, 4]), "part 1 that has length 5")],
)
def test_a_bad_point_is_named_with_its_part(bad, message):
    with pytest.raises(gc.PointError, match=f"Point 1 .*{message}"):
        product("euclidean", "sphere").distance(([0], [1, 0]), bad)


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(gc.InputError, match="weights must be 2 finite numbers"):
        product("euclidean", "sphere", weights=weights)


@pytest.mark.parametrize(
    "metrics", [("euclidean", "spd"), ("wasserstein", Bounded(), product("sphere", "euclidean"))]
)
def test_it_passes_check_metric_and_clusters(metrics):
    metric = product(*metrics)
    report = gc.check_metric(metric)
    assert report.passed, report
    X = metric.sample_points(np.random.default_rng(0), 20)
    model = gc.FrechetKMeans(2, metric=metric, random_state=0).fit(X)
    assert np.array_equal(model.labels_, metric.pairwise(X, model.cluster_centers_).argmin(axis=1))
