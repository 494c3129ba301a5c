import pickle

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

import geoclust as gc
from geoclust.datasets import rat_means, rat_skulls
from geoclust.shapes import MirrorWarning, align
from tests.shapes.test_alignment import scattered

TYPES = ["constant", "pooled", "per-cluster"]
ALPHA = {"metric": "alpha-geodesic", "alpha": 0.7}
METRICS = [{}, ALPHA, {**ALPHA, "solver": "taylor"}, {"metric": "bures-wasserstein"}]


def fit(X, n_clusters=2, **parameters):
    return gc.ShapeKMeans(n_clusters, random_state=0, **parameters).fit(X)


def fisher_rao_squares(mean, deviation, other_mean, other_deviation):
    """The closed form for normals, summed over the last two axes."""
    gap = (mean - other_mean) ** 2 / 2 + (deviation - other_deviation) ** 2
    return (2 * np.arccosh(1 + gap / (2 * deviation * other_deviation)) ** 2).sum(axis=(-2, -1))


@pytest.mark.parametrize("variances", TYPES)
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), k=st.integers(2, 4), d=st.integers(2, 3))
def test_labels_do_not_change_when_each_shape_is_turned_moved_and_rescaled(variances, seed, k, d):
    rng = np.random.default_rng(seed)
    X, _ = rat_skulls(noise="anisotropic", random_state=rng)
    X = np.dstack([X, rng.normal(np.arange(8) ** 2, 9, (40, 8))])[..., :d]
    first, second = (fit(shapes, k, variances=variances) for shapes in (X, scattered(X, rng)))
    np.testing.assert_array_equal(first.labels_, second.labels_)
    np.testing.assert_allclose(first.cluster_centers_, second.cluster_centers_, atol=1e-6)


@pytest.mark.parametrize("variances", TYPES)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("keep_size", [False, True])
def test_predicting_the_fitted_shapes_gives_their_labels(variances, metric, keep_size):
    X, _ = rat_skulls(20, random_state=1)
    model = fit(X, 3, variances=variances, keep_size=keep_size, **metric)
    moved = scattered(X, np.random.default_rng(0), scale=not keep_size)
    np.testing.assert_array_equal(model.predict(moved), model.labels_)
    assert model.predict(moved[7:8]) == model.labels_[7]
    assert -model.score(moved) == pytest.approx(model.inertia_, rel=1e-6)


@pytest.mark.parametrize("variances", TYPES)
def test_deviations_are_the_residuals_and_inertia_is_the_least_fisher_rao_cost(variances):
    rng = np.random.default_rng(2)
    means = np.array([[[0, 0], [9, 0], [2, 5]], [[0, 0], [9, 0], [4, 4]]])
    X = np.concatenate(
        [rng.normal(means[0], 0.1, (30, 3, 2)), rng.normal(means[1], 0.12, (30, 3, 2))]
    )
    model = fit(X, variances=variances)
    assert model.labels_.tolist() == [0] * 30 + [1] * 30
    groups = align(X).shapes.reshape(2, 30, 3, 2)
    own = groups.var(axis=1, ddof=1)
    expected = {"constant": own.mean(), "pooled": own.mean(axis=0), "per-cluster": own}[variances]
    deviations = np.broadcast_to(np.sqrt(expected), own.shape)
    np.testing.assert_allclose(model.deviations_, deviations)

    def least_cost(shapes, deviation):
        z = (shapes - shapes.mean(axis=0)) / deviation

        def cost(centre):
            mean, log_width = centre.reshape(2, 3, 2)
            return fisher_rao_squares(z, 1, mean, np.exp(log_width)).sum()

        return minimize(cost, np.zeros(12)).fun

    assert model.inertia_ == pytest.approx(sum(map(least_cost, groups, deviations)), rel=1e-7)


@pytest.mark.parametrize(
    ("noise", "least"), [("isotropic", 0.77), ("heteroscedastic", 0.85), ("anisotropic", 0.8)]
)
def test_the_ages_of_simulated_rats_are_recovered_and_type_two_does_not_collapse(noise, least):
    samples = [rat_skulls(noise=noise, random_state=seed) for seed in range(30)]
    pooled, per_cluster = (
        np.mean([adjusted_rand_score(y, fit(X, variances=kind).labels_) for X, y in samples])
        for kind in TYPES[1:]
    )
    assert pooled >= least
    assert per_cluster >= pooled - 0.1


def test_size_counts_only_when_it_is_kept():
    rng = np.random.default_rng(0)
    large, wide = np.arange(20) % 2, np.arange(20) // 10
    X = rng.normal(rat_means()[0], 2, (20, 8, 2)) * (1 + 3 * large[:, None, None])
    X[wide == 1, :, 0] *= 1.1
    assert fit(X).labels_.tolist() == wide.tolist()
    assert fit(X, keep_size=True).labels_.tolist() == large.tolist()


@pytest.mark.parametrize("keep_size", [False, True])
def test_a_given_deviation_is_in_the_units_of_the_input(keep_size):
    X, _ = rat_skulls(random_state=0)
    small, large = (
        fit(unit * X, variances="constant", deviation=unit * 13, keep_size=keep_size)
        for unit in (1e-3, 1e3)
    )
    sizes = np.linalg.norm(X - X.mean(axis=1, keepdims=True), axis=(1, 2))
    np.testing.assert_allclose(large.deviations_, 13e3 if keep_size else 13 / np.median(sizes))
    assert small.inertia_ == pytest.approx(large.inertia_)


def test_mirror_images_are_pointed_out_and_undone_only_on_request():
    X, ages = rat_skulls(noise=2, random_state=0)
    X[[3, 30], :, 0] *= -1
    with pytest.warns(MirrorWarning, match=r"\[3, 30\]"):
        assert np.flatnonzero(fit(X).labels_).tolist() == [3, 30]
    assert fit(X, reflect=True).labels_.tolist() == ages.tolist()


@pytest.mark.parametrize("variances", TYPES)
@pytest.mark.parametrize("metric", [{}, ALPHA])
def test_exact_copies_flat_shapes_and_lone_shapes_have_no_variance_but_cluster(variances, metric):
    copies, ages = rat_skulls(8, noise=0, random_state=0)
    flat = np.dstack([rat_skulls(8, noise=2, random_state=0)[0], np.zeros((8, 8))])
    for X, expected in ((copies, ages), (flat, ages), (copies[3:5], ages[3:5])):
        model = fit(X, variances=variances, **metric)
        assert model.labels_.tolist() == expected.tolist()
        assert (model.deviations_ > 0).all()


def test_the_number_of_threads_does_not_change_the_result():
    X, _ = rat_skulls(2500, random_state=0)
    one, two = (fit(X, variances="per-cluster", n_init=2, n_jobs=jobs) for jobs in (1, 2))
    np.testing.assert_array_equal(one.cluster_centers_, two.cluster_centers_)


def test_a_model_pickles_and_clones():
    X, _ = rat_skulls(random_state=0)
    model = fit(list(X), variances="per-cluster")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": 0.7}, "'fisher-rao' would ignore alpha"),
        ({"metric": "bures-wasserstein", "solver": "exact"}, "would ignore solver"),
        ({"metric": "alpha-geodesic"}, "needs the parameter 'alpha'"),
        ({"metric": "fisher_rao"}, "did you mean 'fisher-rao'"),
        ({"metric": "procrustes"}, "a distance between normal distributions"),
        ({"deviation": 13}, "deviation goes with constant variances"),
        ({"variances": "constant", "deviation": 0}, "deviation must be a positive number"),
        ({"variances": "per_cluster"}, "did you mean 'per-cluster'"),
        ({"keep_size": "no"}, "keep_size must be True or False"),
        ({"max_rounds": 0}, "max_rounds must be a positive whole number"),
        ({"n_clusters": 41}, "41 clusters from 40"),
    ],
)
def test_a_parameter_that_is_wrong_or_would_be_ignored_is_an_error(parameters, message):
    with pytest.raises(gc.InputError, match=message):
        fit(rat_skulls(random_state=0)[0], **parameters)


def test_a_bad_shape_is_named():
    X, _ = rat_skulls(random_state=0)
    with pytest.raises(gc.PointError, match=r"Point 2 has shape \(7, 2\)"):
        fit([X[0], X[1], X[2, 1:]])
    X[5, 1, 0] = np.nan
    with pytest.raises(gc.PointError, match="Point 5 contains NaN"):
        fit(X)
