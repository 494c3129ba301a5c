import numpy as np
import pytest

import geoclust as gc
from tests.cluster import plugins
from tests.cluster.plugins import blobs, inertia


@pytest.mark.parametrize("make", [lambda: "euclidean", plugins.WithMean, plugins.WithLogarithm])
def test_centres_are_the_running_means_of_a_stream(make):
    X, truth = blobs(200, spread=0.3)
    weights = np.random.default_rng(0).uniform(0.5, 2, 200)
    model = gc.MiniBatchFrechetKMeans(4, metric=make(), init=X[:4])
    for rows in np.split(np.arange(200), [2, 50, 51, 120]):
        model.partial_fit(X[rows], sample_weight=weights[rows])
    means = [np.average(X[truth == j], axis=0, weights=weights[truth == j]) for j in range(4)]
    assert model.cluster_centers_ == pytest.approx(np.array(means))
    assert model.cluster_weights_ == pytest.approx(np.bincount(truth, weights))
    assert np.array_equal(model.labels_, truth[120:])


def test_medoids_keep_improving_along_a_stream():
    X, truth = blobs(600, k=2, spread=0.4)
    model = gc.MiniBatchFrechetKMeans(2, metric=plugins.DistanceOnly(), init=X[:2] + 0.8)
    for batch in np.split(X, 15):
        model.partial_fit(batch)
    means = [X[truth == j].mean(axis=0) for j in range(2)]
    assert inertia(X, model.cluster_centers_) < 1.05 * inertia(X, means)


def test_a_fit_comes_near_the_full_one_from_a_part_of_the_data():
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    model = gc.MiniBatchFrechetKMeans(6, random_state=0).fit(X)
    assert model.inertia_ == pytest.approx(inertia(X, model.cluster_centers_))
    assert model.inertia_ < 1.03 * gc.FrechetKMeans(6, random_state=0).fit(X).inertia_
    assert model.cluster_weights_.sum() < len(X)
    assert np.array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("metric", [("ospa", {"cutoff": 1.5}), ("wasserstein", {})])
def test_a_stream_of_sets_comes_near_the_full_fit(metric):
    rng, options = np.random.default_rng(0), {"metric": metric[0], "metric_params": metric[1]}
    patterns = rng.uniform(0, 6, (3, 4, 2))
    X = [patterns[i % 3] + rng.normal(0, 0.2, (4, 2)) for i in range(300)]
    model = gc.MiniBatchFrechetKMeans(3, random_state=0, **options)
    for start in range(0, 300, 30):
        model.partial_fit(X[start : start + 30])
    assert -model.score(X) < 1.03 * gc.FrechetKMeans(3, random_state=0, **options).fit(X).inertia_


def test_a_centre_that_never_had_a_point_is_reseeded():
    model = gc.MiniBatchFrechetKMeans(2, random_state=0).partial_fit([[0.0], [0.0]])
    assert sorted(model.partial_fit([[0.0], [9.0]]).cluster_centers_.ravel()) == [0, 9]


def test_a_bad_batch_leaves_the_model_as_it_was():
    model = gc.MiniBatchFrechetKMeans(4, random_state=0).partial_fit(blobs()[0])
    before = model.cluster_centers_.copy()
    with pytest.raises(gc.PointError, match="Point 1 contains NaN"):
        model.partial_fit([[0, 0], [np.nan, 0]])
    assert np.array_equal(model.cluster_centers_, before)
    assert model.cluster_weights_.sum() == 120


def test_a_fit_reseeds_a_given_centre_that_attracts_nothing():
    model = gc.MiniBatchFrechetKMeans(3, init=[[0], [10], [100]], random_state=0)
    assert set(model.fit([[0], [1], [10], [11]]).labels_) == {0, 1, 2}


def with_a_rare_group(seed, count=100_000, rare=50, width=1):
    rng = np.random.default_rng(seed)
    groups = [rng.normal(at, 1, (count, 2)) for at in (0, 10)]
    groups.append(rng.normal([400, -400], width, (rare, 2)))
    return np.vstack(groups), np.array([group.mean(axis=0) for group in groups])


@pytest.mark.parametrize(("rare", "width"), [(50, 1), (50, 100), (2, 1)])
@pytest.mark.parametrize("seed", range(4))
def test_a_fit_finds_a_rare_and_distant_group(seed, rare, width):
    X, means = with_a_rare_group(seed, rare=rare, width=width)
    model = gc.MiniBatchFrechetKMeans(3, random_state=seed).fit(X)
    assert model.inertia_ < 1.02 * inertia(X, means)
    assert model.cluster_weights_.sum() < len(X) / 4


def test_a_fit_keeps_the_given_centre_of_a_rare_group():
    X, means = with_a_rare_group(0, rare=5)
    model = gc.MiniBatchFrechetKMeans(3, init=means, random_state=0).fit(X)
    assert model.cluster_centers_ == pytest.approx(means, abs=0.2)


@pytest.mark.parametrize("make", [plugins.WithMean, plugins.WithLogarithm, plugins.DistanceOnly])
def test_every_kind_of_mean_finds_a_rare_group(make):
    X, means = with_a_rare_group(0, count=4000, rare=2)
    model = gc.MiniBatchFrechetKMeans(3, metric=make(), random_state=0).fit(X)
    assert model.inertia_ < 1.05 * inertia(X, means)


def test_a_fit_finds_a_rare_point_that_is_heavy():
    X, weights = np.arange(5000.0)[:, None] / 5000, np.r_[1e5, np.ones(4999)]
    model = gc.MiniBatchFrechetKMeans(1, random_state=0).fit(X, sample_weight=weights)
    assert model.cluster_centers_[0] == pytest.approx(np.average(X, 0, weights), abs=0.02)
