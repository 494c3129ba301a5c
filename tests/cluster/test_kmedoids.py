import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import geoclust as gc
from tests.cluster.plugins import blobs


def cost(table, weights, medoids):
    return weights @ table[:, list(medoids)].min(axis=1)


@given(seed=st.integers(0, 10**6), k=st.integers(1, 4))
def test_no_swap_improves_the_medoids_of_an_asymmetric_matrix(seed, k):
    rng = np.random.default_rng(seed)
    table, weights = rng.random((15, 15)) * (1 - np.eye(15)), rng.random(15)
    model = gc.FrechetKMedoids(k, metric="precomputed", n_init=1, random_state=seed)
    medoids = set(model.fit(table, sample_weight=weights).medoid_indices_)
    assert model.inertia_ == pytest.approx(cost(table, weights, medoids))
    swaps = (medoids - {old} | {new} for old in medoids for new in range(15))
    assert model.inertia_ <= min(cost(table, weights, swap) for swap in swaps) + 1e-12


def test_the_medoids_are_those_of_exhaustive_search():
    X, _ = blobs(20, k=3, spread=1.5)
    table, model = cdist(X, X), gc.FrechetKMedoids(3, random_state=0).fit(X)
    best = min(itertools.combinations(range(20), 3), key=lambda m: cost(table, np.ones(20), m))
    assert sorted(model.medoid_indices_) == list(best)
    assert np.array_equal(model.cluster_centers_, X[model.medoid_indices_])
    assert model.score(X) == pytest.approx(-cost(table, np.ones(20), best))


def test_precomputed_distances_give_the_same_model():
    (X, _), (new, _) = blobs(50), blobs(9, seed=1)
    direct = gc.FrechetKMedoids(4, random_state=0).fit(X)
    given = gc.FrechetKMedoids(4, metric="precomputed", random_state=0).fit(cdist(X, X))
    assert np.array_equal(given.labels_, direct.labels_)
    assert np.array_equal(given.predict(cdist(new, X)), direct.predict(new))
    assert given.transform(cdist(new, X)) == pytest.approx(direct.transform(new))


def test_samples_come_near_the_whole_search_and_find_a_tiny_group():
    X, truth = blobs(1500, k=3)
    X[:3], truth[:3] = X[:3] + 1000, 3
    whole = gc.FrechetKMedoids(4, random_state=0).fit(X)
    sampled = gc.FrechetKMedoids(4, init="random", sample_size=150, random_state=0).fit(X)
    assert adjusted_rand_score(truth, sampled.labels_) > 0.99
    assert sampled.inertia_ < 1.02 * whole.inertia_


def test_given_points_are_the_start():
    X, truth = blobs(40)
    assert np.array_equal(gc.FrechetKMedoids(4, init=X[:4] + 0.01).fit(X).labels_, truth)


def test_too_few_distinct_points_warn():
    with pytest.warns(gc.GeoclustWarning, match="distinct"):
        assert gc.FrechetKMedoids(3).fit([[0], [0], [5], [5]]).inertia_ == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ones((3, 4)), "must be square"),
        (np.diag([0, -1.0, 0]), "Point 1 has a distance below 0"),
    ],
)
def test_a_bad_matrix_is_explained(table, message):
    with pytest.raises(gc.InputError, match=message):
        gc.FrechetKMedoids(2, metric="precomputed").fit(table)
