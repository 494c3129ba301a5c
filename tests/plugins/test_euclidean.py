import numpy as np
import pytest
from scipy.spatial.distance import cdist

import geoclust as gc

METRIC = gc.get_metric("euclidean")


@pytest.mark.parametrize("width", [1, 3, 4, 9])
def test_every_form_agrees_with_scipy(width):
    X, Y = np.random.default_rng(width).normal(1e6, 1, (2, 600, width))
    table = cdist(X, Y)
    assert np.allclose(METRIC.pairwise(X, Y), table, rtol=1e-14, atol=0)
    assert np.allclose(METRIC.paired(X, Y), table.diagonal(), rtol=1e-14, atol=0)
    assert METRIC.distance(X[0], Y[0]) == METRIC.distance(X[0].tolist(), Y[0].tolist())
    assert METRIC.distance(X[0], Y[0]) == pytest.approx(table[0, 0], rel=1e-14)
    labels, distances = METRIC.nearest(X, Y[:7])
    assert np.array_equal(labels, table[:, :7].argmin(axis=1))
    assert np.allclose(distances, table[:, :7].min(axis=1), rtol=1e-14, atol=0)


def test_ties_that_only_the_root_reveals_go_to_the_lowest_index():
    X, centres = np.split(np.random.default_rng(0).integers(0, 9, (5020, 3)) / 10, [5000])
    assert np.array_equal(METRIC.nearest(X, centres)[0], METRIC.pairwise(X, centres).argmin(axis=1))


def test_the_mean_is_the_weighted_average():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(40_000, 3)), rng.random(40_000)
    assert METRIC.mean(X, weights) == pytest.approx(np.average(X, axis=0, weights=weights))
    assert METRIC.summarize(X, weights, np.zeros(3))[0] == pytest.approx(weights @ (X**2).sum(1))


@pytest.mark.parametrize(
    ("b", "message"),
    [([0.0, np.nan], "Point 1 contains NaN"), ([0.0], "Point 1 has shape"), ([1e200, 0], "is inf")],
)
def test_a_bad_vector_is_refused(b, message):
    with pytest.raises(gc.InputError, match=message):
        METRIC.distance(np.zeros(2), np.array(b))


def test_it_passes_the_conformance_check():
    assert gc.check_metric(METRIC).passed
