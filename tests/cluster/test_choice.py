import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

import geoclust as gc
from tests.cluster.plugins import blobs


@pytest.mark.parametrize("precomputed", [False, True])
def test_silhouettes_are_scikit_learns(precomputed):
    X, labels = blobs(1100, spread=2)
    labels[7] = 9
    data, metric = (cdist(X, X), "precomputed") if precomputed else (X, "euclidean")
    expected = metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    assert gc.silhouette_samples(data, labels, metric=metric) == pytest.approx(expected)


def test_the_score_takes_any_function_and_any_labels():
    words, labels = ["a", "ab", "abcde", "abcdef"], ["short", "short", "long", "long"]
    score = gc.silhouette_score(words, labels, metric=lambda a, b: abs(len(a) - len(b)))
    assert score == pytest.approx((3.5 / 4.5 + 2.5 / 3.5) / 2)


def test_a_sample_estimates_the_score():
    X, labels = blobs(2000)
    sampled = gc.silhouette_score(X, labels, sample_size=300, random_state=0)
    assert sampled == pytest.approx(metrics.silhouette_score(X, labels), abs=0.02)


def test_one_cluster_has_no_silhouette():
    with pytest.raises(gc.InputError, match="at least 2 clusters"):
        gc.silhouette_score([[0], [1]], [0, 0])


def test_the_true_number_of_clusters_is_chosen():
    X, _ = blobs(150, k=5)
    choice = gc.choose_n_clusters(X, range(1, 8), random_state=0)
    assert (choice.best, choice.model.n_clusters, choice.silhouettes[0]) == (5, 5, 0)
    assert choice.silhouettes[4] == pytest.approx(metrics.silhouette_score(X, choice.model.labels_))
    assert choice.inertias[0] == pytest.approx(X.var(axis=0).sum() * len(X))
    assert str(choice).splitlines()[5].endswith("best")


def test_distances_alone_are_enough_to_choose():
    X, _ = blobs(60, k=3)
    assert gc.choose_n_clusters(cdist(X, X), metric="precomputed", random_state=0).best == 3


@pytest.mark.parametrize("ks", [[], 3, [0, 2], range(2, 10**12)])
def test_an_impossible_range_is_refused(ks):
    with pytest.raises(gc.InputError, match=r"ks must|Cannot make"):
        gc.choose_n_clusters(np.eye(5), ks)


def test_a_sampled_silhouette_knows_of_a_cluster_that_the_sample_missed():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(at, 1, (n, 2)) for at, n in [(0, 1000), (9, 1000), (3000, 3)]])
    choice = gc.choose_n_clusters(X, [2, 3], silhouette_size=100, random_state=0)
    exact = [metrics.silhouette_score(X, model.labels_) for model in choice.models]
    assert choice.silhouettes == pytest.approx(exact, abs=0.02)
    sampled = gc.silhouette_score(X, choice.models[0].labels_, sample_size=100, random_state=0)
    assert sampled == pytest.approx(exact[0], abs=0.02)
