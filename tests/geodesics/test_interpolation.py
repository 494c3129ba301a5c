"""Large jobs come from interpolants, and must agree with single solves."""

import numpy as np
import pytest

import geoclust as gc
from geoclust.geodesics.solver.numeric import NumericGeometry

PAIRED = gc.Family(
    "x**(a-1) * (1-x)**(b-1) * gamma(a+b) / (gamma(a) * gamma(b)) * r * exp(-r*y)",
    variables={"x": "(0, 1)", "y": "positive"},
    parameters={"a": "positive", "b": "positive", "r": "positive"},
)
METRICS = {
    "beta": ("fisher-rao", {"family": "beta"}, 2),
    "gamma": ("fisher-rao", {"family": "gamma"}, 2),
    "beta and a closed form": ("fisher-rao", {"family": PAIRED}, 3),
    "alpha": ("alpha-geodesic", {"family": "beta", "alpha": 0.6}, 2),
}


@pytest.fixture
def solves(monkeypatch):
    counts, attempt = [], NumericGeometry.attempt

    def counting(self, problem, X, Y, i, *rest):
        counts.append(len(i))
        return attempt(self, problem, X, Y, i, *rest)

    monkeypatch.setattr(NumericGeometry, "attempt", counting)
    return counts


def made(name, count, **more):
    metric, parameters, width = METRICS[name]
    X = np.exp(np.random.default_rng(0).normal(1, 0.35, (count, width)))
    return gc.get_metric(metric, **parameters | more), X


@pytest.mark.parametrize("name", METRICS)
def test_distances_to_centres_meet_tol_for_near_pairs_and_outliers(name):
    (metric, X), (precise, _) = made(name, 6000), made(name, 0, tol=1e-11)
    centres = X[:2].copy()
    X[2:10] = centres[0] * (1 + np.logspace(-9, -2, 8)[:, None])
    X[10] *= 30
    expected = np.transpose([precise.paired(X, [centre] * len(X)) for centre in centres])
    np.testing.assert_allclose(metric.pairwise(X, centres), expected, rtol=1e-8)
    np.testing.assert_allclose(metric.pairwise(centres, X), expected.T, rtol=1e-8)


@pytest.mark.parametrize("name", ["beta", "beta and a closed form"])
def test_all_pairs_meet_tol_with_few_solves(name, solves):
    (metric, X), (precise, _) = made(name, 1200), made(name, 0, tol=1e-11)
    X[1] = X[0]
    table = metric.pairwise(X)
    assert sum(solves) < table.size / 15
    assert np.array_equal(table, table.T)
    assert not table.diagonal().any()
    i, j = np.random.default_rng(0).integers(len(X), size=(2, 3000))
    j[:1500] = table[i[:1500]].argsort(axis=1)[range(1500), np.arange(1500) % 60]
    np.testing.assert_allclose(table[i, j], precise.paired(X[i], X[j]), rtol=1e-8)
    assert np.array_equal(metric.pairwise(X, n_jobs=3), table)


def test_silhouettes_agree_with_those_of_the_matrix():
    metric, X = made("beta", 1100)
    labels = X[:, 0] > X[:, 1]
    expected = gc.silhouette_samples(metric.pairwise(X), labels, metric="precomputed")
    assert gc.silhouette_samples(X, labels, metric=metric) == pytest.approx(expected, abs=1e-7)


def test_a_tie_is_left_to_the_solver():
    """Beta(a, a) is equally far from mirrored centres."""
    metric, X = made("beta", 6000)
    X[::10, 1] = X[::10, 0] * (1 + np.random.default_rng(0).choice([0, 1e-7, -1e-7], 600))
    model = gc.FrechetKMeans(2, metric=metric, init=X[:2], local_search=False).fit(X[:2])
    model.cluster_centers_ = np.array([[2.0, 4], [4, 2]])
    table = [metric.paired(X, [centre] * len(X)) for centre in model.cluster_centers_]
    assert np.array_equal(model.predict(X), np.argmin(table, axis=0))


@pytest.mark.parametrize("name", METRICS)
def test_the_mean_of_many_is_that_of_their_summed_parts(name):
    metric, X = made(name, 2000)
    weights = np.random.default_rng(1).exponential(size=len(X))
    centre, runs = metric.mean(X, weights), np.array_split(np.arange(len(X)), 40)
    summary = sum(metric.summarize(metric.prepare(X[run]), weights[run], centre) for run in runs)
    assert metric.distance(centre, metric.step(summary, centre)) < 1e-6
    whole = metric.summarize(metric.prepare(X), weights, centre)
    assert whole[0] == pytest.approx(summary[0], rel=2e-8)


def test_solves_stop_growing_with_the_points(solves):
    totals = []
    for count in (40_000, 320_000):
        metric, X = made("beta", count)
        solves.clear()
        gc.FrechetKMeans(2, metric=metric, random_state=0).fit(
            X * np.resize([1, 4], count)[:, None]
        ).transform(X)
        totals.append(sum(solves))
    assert totals[1] < 2.5 * totals[0], totals


def test_a_narrow_hill_between_the_nodes_is_not_missed():
    hill = "1 + 400*exp(-(x - 0.517)^2 * 1e6)"
    metric = gc.get_metric("riemannian", tensor=[[hill]], coordinates={"x": "real"})
    X = np.linspace(0, 1, 3000)[:, None]
    np.testing.assert_allclose(metric.pairwise(X, X[:1])[:, 0], metric.paired(X, 0 * X), rtol=1e-8)


def test_a_cut_locus_is_not_smoothed_over():
    metric = gc.get_metric("riemannian", tensor=[["2 + cos(t)"]], coordinates={"t": "circle"})
    X = np.linspace(-3, 3, 3000)[:, None]
    expected = metric.paired(X, 0 * X + 2)
    np.testing.assert_allclose(metric.pairwise(X, [[2.0]])[:, 0], expected, rtol=1e-8)
