import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import geoclust as gc
from tests.cluster.plugins import blobs

ESTIMATORS = [gc.FrechetKMeans, gc.FrechetKMedoids, gc.MiniBatchFrechetKMeans]


def inapplicable(estimator):
    if estimator.metric == "precomputed":
        return {"check_clustering": "it passes points, not distances"}
    return {"check_sample_weight_equivalence_on_dense_data": "starts are random, as in KMeans"}


@pytest.mark.filterwarnings("ignore::geoclust.GeoclustWarning")
@parametrize_with_checks(
    [*(cls(3) for cls in ESTIMATORS), gc.FrechetKMedoids(3, metric="precomputed")],
    expected_failed_checks=inapplicable,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def ragged(count=24):
    rng, truth = np.random.default_rng(0), np.arange(count) % 2
    return [rng.normal(3 * group, 0.1, (rng.integers(3, 5), 2)) for group in truth], truth


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_a_model_of_ragged_points_clones_and_pickles(cls):
    X, _ = ragged()
    model = cls(2, metric=gc.get_metric("ospa", cutoff=1), random_state=0).fit(X)
    assert np.array_equal(clone(model).fit(X).labels_, model.labels_)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)


@pytest.mark.filterwarnings("ignore::geoclust.GeoclustWarning")
@pytest.mark.parametrize("by_name", [False, True])
def test_a_grid_search_reaches_the_metrics_parameters(by_name):
    X, truth = ragged()
    metric = "ospa" if by_name else gc.get_metric("ospa", cutoff=5)
    model = gc.FrechetKMeans(2, metric=metric, n_init=1, random_state=0)
    grid = {"metric__cutoff": [1e-6, 1.0]}
    search = GridSearchCV(model, grid, scoring="adjusted_rand_score", cv=2).fit(X, truth)
    assert search.best_estimator_.metric_ == gc.get_metric("ospa", cutoff=1.0)
    assert search.best_score_ == 1


def test_distances_feed_a_pipeline():
    X, truth = ragged()
    model = gc.FrechetKMeans(2, metric="ospa", metric_params={"cutoff": 1}, random_state=0)
    pipeline = make_pipeline(model, LogisticRegression()).fit(pd.Series(X), truth)
    assert np.array_equal(pipeline.predict(X), truth)


def test_a_data_frames_columns_are_remembered():
    frame = pd.DataFrame(blobs()[0], columns=["x", "y"], index=np.arange(120)[::-1])
    model = gc.FrechetKMeans(4, random_state=0).set_output(transform="pandas").fit(frame)
    assert np.array_equal(model.transform(frame).to_numpy().argmin(axis=1), model.labels_)
    assert np.array_equal(model.predict(frame[["y", "x"]]), model.labels_)
    with pytest.raises(gc.InputError, match="x, z differ from x, y"):
        model.predict(frame.rename(columns={"y": "z"}))
