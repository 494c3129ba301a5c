import numpy as np
import ot
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import geoclust as gc
from geoclust import Measure
from geoclust.kernels import use_threads


def wasserstein(**parameters):
    return gc.get_metric("wasserstein", **parameters)


def cost(metric, X, centre, weights=None):
    return np.average(metric.pairwise(X, [centre])[:, 0] ** 2, weights=weights)


def random_measures(rng, count, dimension):
    sizes = rng.integers(1, 9, count)
    return [Measure(rng.normal(size=(m, dimension)), rng.uniform(0.1, 1, m)) for m in sizes]


@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("dimension", [1, 2])
def test_weighted_unit_masses_meet_at_their_average_whatever_p(p, dimension):
    centre = wasserstein(p=p).mean([np.zeros((1, dimension)), np.full((1, dimension), 4)], [1, 3])
    assert centre.points == pytest.approx(np.full((1, dimension), 3))
    assert centre.weights == pytest.approx([1])


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("dimension", [1, 2])
def test_the_mean_of_translates_is_the_average_translate(p, dimension):
    rng, metric = np.random.default_rng(0), wasserstein(p=p)
    points, masses = rng.normal(size=(7, dimension)), rng.uniform(0.1, 1, 7)
    shifts, weights = rng.normal(size=(4, dimension)), np.array([0.1, 0.2, 0.3, 0.4])
    X = [Measure(points + shift, masses) for shift in shifts]
    assert (
        metric.distance(metric.mean(X, weights), Measure(points + weights @ shifts, masses)) < 1e-6
    )
    assert metric.distance(metric.mean(X[:1]), X[0]) < 1e-14


@given(st.integers(0, 1000))
def test_on_a_line_the_mean_averages_quantiles(seed):
    rng, levels = np.random.default_rng(seed), np.linspace(0.001, 0.999, 211)

    def quantiles(measure):
        return np.quantile(measure.points[:, 0], levels, weights=measure[1], method="inverted_cdf")

    X, weights = random_measures(rng, 6, 1), rng.dirichlet(np.ones(6))
    expected = weights @ [quantiles(measure) for measure in X]
    assert quantiles(wasserstein().mean(X, weights)) == pytest.approx(expected)


def test_huge_positions_cost_the_small_ones_of_the_mean_no_digits():
    X = [Measure([-1e16, 0, 1, 1e16]), Measure([-1e16, 0.5, 1.5, 1e16])]
    assert wasserstein().mean(X).points[:, 0] == pytest.approx([-1e16, 0.25, 1.25, 1e16])


def test_a_capped_mean_on_a_line_quantises_the_exact_one():
    X = [Measure([0, 1, 10, 11, 12, 50]), Measure([2, 3, 12, 13, 14, 60])]
    centre = wasserstein(support_size=3).mean(X)
    assert centre.points[:, 0] == pytest.approx([1.5, 12, 55])
    assert centre.weights == pytest.approx([2 / 6, 3 / 6, 1 / 6])


@pytest.mark.parametrize("p", [1, 1.5, 4])
def test_the_mean_minimises_squared_distances_and_not_their_pth_powers(p):
    X, metric = random_measures(np.random.default_rng(1), 5, 2), wasserstein(p=p, support_size=1)
    best = minimize(lambda z: cost(metric, X, z[None]), np.zeros(2), method="Nelder-Mead")
    assert cost(metric, X, metric.mean(X)) <= best.fun * (1 + 1e-6)


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("p", [1, 2])
def test_centres_obey_the_support_size(dimension, p):
    rng = np.random.default_rng(0)
    X = [Measure(rng.normal(size=(20, dimension)), rng.uniform(size=20)) for _ in range(30)]
    assert len(wasserstein(p=p).mean(X).points) <= (256 if dimension == 1 else 20)
    metric = wasserstein(p=p, support_size=4)
    assert len(metric.mean(X).points) == len(metric.improve_mean(X, None, X[0]).points) == 4


@given(st.integers(0, 1000), st.sampled_from([1, 2, 3]), st.integers(1, 3))
def test_a_step_never_raises_the_cost(seed, p, dimension):
    rng, metric = np.random.default_rng(seed), wasserstein(p=p)
    (centre, *X), weights = random_measures(rng, 6, dimension), rng.uniform(size=5)
    for _ in range(3):
        before, centre = cost(metric, X, centre, weights), metric.improve_mean(X, weights, centre)
        assert cost(metric, X, centre, weights) <= before * (1 + 1e-12)


def test_the_free_mean_costs_no_more_than_an_independent_one_on_average():
    metric, ratios = wasserstein(), []
    for X in np.random.default_rng(0).normal(size=(5, 30, 15, 2)):
        theirs = ot.lp.free_support_barycenter(list(X), [np.full(15, 1 / 15)] * 30, X[0])
        ratios.append(cost(metric, X, metric.mean(X)) / cost(metric, X, theirs))
    assert np.mean(ratios) <= 1


@pytest.mark.parametrize("bins", [np.vstack([9, 0, 1, 1.5, 4, 7]), np.array([*np.ndindex(5, 5)])])
def test_the_mean_of_small_histograms_is_the_optimum_of_the_linear_program(bins):
    metric = wasserstein(support=bins)
    H = metric.sample_points(np.random.default_rng(0), 5) / 20
    optimum = ot.lp.barycenter(H.T, cdist(bins, bins) ** 2, solver="highs").clip(0)
    centre = metric.mean(H)
    assert centre.shape == (len(bins),)
    assert centre.sum() == pytest.approx(1)
    assert cost(metric, H, centre) <= cost(metric, H, optimum) * (1 + 1e-9)


def test_the_mean_of_shifted_images_is_the_image_half_way():
    metric = wasserstein(support=[*np.ndindex(20, 20)])
    image = np.pad(np.random.default_rng(0).uniform(size=(9, 9)), (0, 11))
    centre = metric.mean([image.ravel(), np.roll(image, (10, 6), (0, 1)).ravel()])
    assert centre == pytest.approx(np.roll(image, (5, 3), (0, 1)).ravel() / image.sum())


@pytest.mark.parametrize("scale", [1e-100, 1e100])
@pytest.mark.parametrize("p", [1, 2])
def test_the_mean_scales_with_the_data(scale, p):
    X, metric = random_measures(np.random.default_rng(2), 5, 2), wasserstein(p=p)
    scaled = [Measure(points * scale, weights) for points, weights in X]
    expected = cost(metric, X, metric.mean(X))
    assert cost(metric, scaled, metric.mean(scaled)) / scale**2 == pytest.approx(expected, rel=0.02)


def test_threads_do_not_change_the_mean():
    X = np.random.default_rng(0).normal(size=(60, 40, 2))
    with use_threads(1):
        alone = wasserstein().improve_mean(X, None, X[0])
    with use_threads(3):
        assert np.array_equal(wasserstein().improve_mean(X, None, X[0]).points, alone.points)


def test_k_means_separates_rings_from_blobs():
    rng = np.random.default_rng(0)
    blobs = [rng.normal(size=(size, 2)) for size in rng.integers(15, 30, 16)]
    rings = [4 * blob / np.linalg.norm(blob, axis=1, keepdims=True) for blob in blobs[8:]]
    labels = (
        gc.FrechetKMeans(2, metric="wasserstein", random_state=0).fit(blobs[:8] + rings).labels_
    )
    assert list(labels == labels[0]) == [True] * 8 + [False] * 8
