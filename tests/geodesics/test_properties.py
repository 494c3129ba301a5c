import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize

import geoclust as gc

SEEDS = st.integers(0, 2**32 - 1)
GEOMETRIES = [
    ("normal", 0),
    ("diagonal-normal", 0.7),
    ("diagonal-normal", -1),
    ("gamma", 0),
    ("gamma", -0.5),
    ("beta", 1),
    ("categorical", 0),
    ("von-mises", 0),
    ("geometric", 0),
    ("multivariate-normal", 0),
]


def metric_and_points(family, alpha, seed, count, spread=1.0, **options):
    metric = gc.get_metric("alpha-geodesic", family=family, alpha=alpha, **options)
    return metric, gc.get_family(family).random_points(np.random.default_rng(seed), count, spread)


def cost(metric, X, weights, centre):
    return weights @ metric.pairwise(X, [centre])[:, 0] ** 2


@pytest.mark.parametrize(("family", "alpha"), GEOMETRIES)
@given(seed=SEEDS)
def test_exp_inverts_log_and_follows_the_geodesic(family, alpha, seed):
    metric, (a, b) = metric_and_points(family, alpha, seed, 2)
    velocity = metric.log(a, b)
    assert metric.distance(metric.exp(a, velocity), b) < 1e-6
    assert metric.distance(metric.exp(a, 0.4 * velocity), metric.geodesic(a, b, 0.4)) < 1e-6


@pytest.mark.parametrize("alpha", [0, 0.7])
@given(seed=SEEDS)
def test_distances_do_not_change_under_reparametrisation(alpha, seed):
    by_mean = gc.Family(
        "(k/m)^k * x^(k-1) * exp(-k*x/m) / gamma(k)",
        variables={"x": "positive"},
        parameters={"m": "positive", "k": "positive"},
    )
    metric, X = metric_and_points("gamma", alpha, seed, 4)
    other = gc.get_metric("alpha-geodesic", family=by_mean, alpha=alpha)
    moved = np.c_[X[:, 0] / X[:, 1], X[:, 0]]
    np.testing.assert_allclose(other.pairwise(moved), metric.pairwise(X), rtol=2e-8)


@given(seed=SEEDS, alpha=st.floats(-1, 1))
def test_the_alpha_distance_is_at_least_fisher_rao(seed, alpha):
    metric, X = metric_and_points("diagonal-normal", alpha, seed, 4)
    shortest = gc.get_metric("fisher-rao", family="diagonal-normal").pairwise(X)
    assert (metric.pairwise(X) >= shortest * (1 - 1e-8)).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("family", "alpha"), GEOMETRIES)
def test_no_small_move_of_a_mean_lowers_its_cost(family, alpha, seed):
    metric, X = metric_and_points(family, alpha, seed, 8, spread=1.5, tol=1e-10)
    weights = np.random.default_rng(seed).uniform(0.1, 1, len(X))
    mean = metric.mean(X, weights)
    least = cost(metric, X, weights, mean)
    for point in X[:4]:
        direction = metric.log(mean, point)
        for size in (1e-3, -1e-3):
            assert cost(metric, X, weights, metric.exp(mean, size * direction)) > least


@pytest.mark.parametrize("solver", ["exact", "taylor"])
def test_the_alpha_mean_is_the_minimiser_that_scipy_finds(solver):
    metric = gc.get_metric("alpha-geodesic", family="normal", alpha=0.7, solver=solver)
    X, weights = np.array([[0, 1], [2, 1.1], [0.5, 0.9], [3, 1]]), np.array([1, 2, 1, 0.5])
    options = {"xatol": 1e-7, "fatol": 1e-12}
    best = minimize(
        lambda c: cost(metric, X, weights, c), [1.5, 1.3], method="Nelder-Mead", options=options
    )
    np.testing.assert_allclose(metric.mean(X, weights), best.x, atol=1e-4)


def test_the_mean_of_widely_spread_normals_is_on_their_axis():
    X = [[-1e3, 1e-3], [1e3, 1e-3]]
    mean = gc.get_metric("fisher-rao", family="normal").mean(X)
    np.testing.assert_allclose(mean, [0, np.hypot(1e3 / np.sqrt(2), 1e-3)], rtol=1e-7, atol=1e-4)


@pytest.mark.parametrize("alpha", [0, 0.7])
def test_the_mean_of_one_point_is_that_point(alpha):
    assert gc.get_metric("alpha-geodesic", family="normal", alpha=alpha).mean(
        [[3, 2]]
    ).tolist() == [3, 2]


def test_the_mean_of_angles_wraps():
    mean = gc.get_metric("fisher-rao", family="von-mises").mean([[3, 5], [-3, 5]])
    assert abs(mean[0]) == pytest.approx(np.pi)


def test_exp_does_not_fold_back_into_the_domain():
    with pytest.raises(gc.ConvergenceError, match="leaves the domain"):
        gc.get_metric("fisher-rao", family="poisson").exp([1], [-3])


def test_a_used_metric_pickles_and_threads_change_nothing():
    metric, X = metric_and_points("beta", 0.5, 0, 60)
    expected = metric.pairwise(X, n_jobs=1)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(metric)).pairwise(X, n_jobs=3), expected
    )
