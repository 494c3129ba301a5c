"""`log`, `exp`, `inner` and the embedding of every Riemannian metric."""

import numpy as np
import pandas as pd
import pytest

import geoclust as gc

GEODESIC = [
    ("euclidean", {}),
    ("sphere", {}),
    ("spd", {}),
    ("procrustes", {}),
    ("procrustes", {"keep_size": True}),
    ("fisher-rao", {"family": "beta"}),
    ("fisher-rao", {"family": "diagonal-normal"}),
    ("fisher-rao", {"family": "categorical"}),
]
OTHERS = [("bures-wasserstein", {}), ("product", {"metrics": ["sphere", "spd"], "weights": [1, 3]})]


def made(name, parameters):
    metric = gc.get_metric(name, **parameters)
    return metric, metric.sample_points(np.random.default_rng(0), 6)


@pytest.mark.parametrize(("name", "parameters"), GEODESIC)
def test_batches_agree_with_single_calls(name, parameters):
    metric, X = made(name, parameters)
    X = np.array(X)
    for A, B in ((X[0], X), (X, X[0]), (X, X[::-1])):
        pairs = list(zip(*np.broadcast_arrays(A, B), strict=True))
        logs = metric.log(A, B)
        assert logs == pytest.approx(np.array([metric.log(a, b) for a, b in pairs]), abs=1e-12)
        distances = [metric.distance(a, b) for a, b in pairs]
        assert np.sqrt(metric.inner(A, logs, logs)) == pytest.approx(distances, abs=1e-7)
        assert metric.paired(metric.exp(A, logs), [b for _, b in pairs]).max() < 1e-6


@pytest.mark.parametrize(("name", "parameters"), GEODESIC + OTHERS)
def test_an_embedding_keeps_the_distance_to_its_base_and_leads_back(name, parameters):
    metric, X = made(name, parameters)
    base = metric.mean(X)
    embedding = metric.embedding_at(base, batch := metric.prepare(X))
    vectors = embedding.to_vectors(batch)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(metric.pairwise(X, [base])[:, 0])
    assert vectors.mean(axis=0) == pytest.approx(0, abs=1e-6)
    assert metric.paired(embedding.to_points(vectors), X).max() < 1e-5


def test_inner_is_the_fisher_information():
    metric = gc.get_metric("fisher-rao", family="normal")
    assert metric.inner([5, 2], [1, 3], [2, 1]) == pytest.approx((1 * 2 + 2 * 3 * 1) / 4)


def test_a_batch_may_be_labelled():
    metric = gc.get_metric("fisher-rao", family="gamma")
    frame = pd.DataFrame({"rate": [1.0, 2.0], "shape": [3.0, 4.0]})
    expected = metric.log([2, 5], [[3, 1], [4, 2]])
    assert np.array_equal(metric.log({"rate": 5, "shape": 2}, frame), expected)
    assert np.array_equal(metric.log([2, 5], frame.to_dict("records")), expected)


def test_batches_that_do_not_go_together_are_refused():
    metric = gc.get_metric("fisher-rao", family="beta")
    with pytest.raises(gc.InputError, match=r"shapes \(2, 2\) and \(3, 2\)"):
        metric.log(np.ones((2, 2)), np.ones((3, 2)))
    with pytest.raises(gc.PointError, match="Point 1"):
        metric.log([1, 1], [[2, 2], [2, -2]])
