import numpy as np
import ot
import pytest
from hypothesis import given, strategies as st

import geoclust as gc
from geoclust import Gaussian
from tests.reference import cases

metric = gc.get_metric("bures-wasserstein")


def square_root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def random_gaussians(rng, count, size, rank=None):
    roots = rng.normal(size=(count, size, rank or 2 * size))
    return [Gaussian(rng.normal(size=size), root @ root.T) for root in roots]


@pytest.mark.parametrize("case", cases("sets", "bures-wasserstein"), ids=lambda case: case["note"])
def test_reference_distances(case):
    a, b = Gaussian(**case["a"]), Gaussian(**case["b"])
    assert metric.paired([a, b], [b, a]) == pytest.approx([case["value"]] * 2, rel=1e-13, abs=0)


@pytest.mark.parametrize("size", [1, 2, 3, 8, 33])
def test_distances_agree_with_an_independent_formula(size):
    X = random_gaussians(np.random.default_rng(size), 11, size)
    means, covariances = map(np.array, zip(*X, strict=True))
    expected = ot.gaussian.bures_wasserstein_distance(
        means[:5], means[5:], covariances[:5], covariances[5:]
    )
    assert metric.pairwise(X[:5], X[5:]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("rank", [1, 3, 8])
@pytest.mark.parametrize("gap", [2.0**-7, 2.0**-20, 2.0**-30])
def test_nearly_identical_gaussians_keep_their_digits(rank, gap):
    ((mean, cov),) = random_gaussians(np.random.default_rng(0), 1, 5, rank)
    distance = metric.distance(Gaussian(mean, cov), Gaussian(mean, cov * (1 + gap) ** 2))
    assert distance == pytest.approx(gap * np.sqrt(cov.trace()), rel=1e-14 / gap, abs=0)


@given(st.integers(0, 1000), st.integers(1, 4))
def test_singular_covariances_lose_no_digits(seed, rank):
    F, G = np.random.default_rng(seed).normal(size=(2, 5, rank))
    expected = np.sqrt((F**2).sum() + (G**2).sum() - 2 * np.linalg.norm(F.T @ G, "nuc"))
    distance = metric.distance(Gaussian(np.zeros(5), F @ F.T), Gaussian(np.zeros(5), G @ G.T))
    assert distance == pytest.approx(expected, rel=1e-12)


def test_a_small_variance_is_not_taken_for_rounding():
    a, b = (Gaussian(np.zeros(3), np.diag([1, small, 0])) for small in (1e-20, 4e-20))
    assert metric.distance(a, b) == pytest.approx(1e-10, rel=1e-9, abs=0)


def test_variances_stand_for_a_diagonal_covariance():
    rng = np.random.default_rng(0)
    short = [Gaussian(rng.normal(size=4), rng.uniform(size=4)) for _ in range(5)]
    full = [Gaussian(mean, np.diag(variances)) for mean, variances in short]
    expected = metric.pairwise(full)
    for X, Y in ((short, short), (short, full), (full, short), (short[:2] + full[2:], None)):
        assert metric.pairwise(X, Y) == pytest.approx(expected, abs=1e-12)
    assert np.diag(metric.mean(short).cov) == pytest.approx(metric.mean(full).cov, abs=1e-8)
    assert np.diag(metric.improve_mean(full, None, short[0]).cov) == pytest.approx(
        metric.mean(full).cov, abs=1e-8
    )


def test_variances_in_a_million_dimensions_need_no_matrix():
    a, b = (Gaussian(np.zeros(10**6), np.full(10**6, variance)) for variance in (1, 9))
    assert metric.distance(a, b) == pytest.approx(2000)
    assert np.allclose(metric.mean([a, b]).cov, 4)


@pytest.mark.parametrize("rank", [1, 2, 8])
def test_the_mean_is_the_fixed_point_of_the_barycenter_equation(rank):
    rng = np.random.default_rng(rank)
    X, weights = random_gaussians(rng, 12, 3, rank), rng.dirichlet(np.ones(12))
    mean, cov = metric.mean(X, weights)
    root = square_root(cov)
    image = sum(w * square_root(root @ x.cov @ root) for w, x in zip(weights, X, strict=True))
    assert image == pytest.approx(cov, abs=1e-6)
    assert mean == pytest.approx(weights @ [x.mean for x in X])


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(1, 5))
def test_the_mean_of_two_lies_between_them(seed, rank, other_rank):
    rng = np.random.default_rng(seed)
    X = random_gaussians(rng, 1, 4, rank) + random_gaussians(rng, 1, 4, other_rank)
    distances = metric.pairwise(X, [metric.mean(X, [1, 3])])[:, 0]
    assert distances == pytest.approx(metric.distance(*X) * np.array([0.75, 0.25]), rel=1e-6)


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 4))
def test_the_mean_of_copies_is_the_gaussian(seed, copies, rank):
    X = random_gaussians(np.random.default_rng(seed), 1, 3, rank)
    assert metric.mean(X * copies).cov == pytest.approx(X[0].cov)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Gaussian([0, 0], [[1, 2], [2, 1]]), "negative eigenvalue"),
        (Gaussian([0, 0], [[0, 1], [1, 0]]), "negative eigenvalue"),
        (Gaussian([0, 0], [[1, 0.5], [0, 1]]), "not symmetric"),
        (Gaussian([0, 0], [1, -1]), "negative variance"),
        (Gaussian([0, 0], np.eye(3)), "cov of shape"),
        (Gaussian([0, 0, 0], np.eye(3)), "shape"),
        (Gaussian([0, np.nan], np.eye(2)), "NaN"),
        (Gaussian([0, 0], [[1, 0], [0]]), "two arrays"),
        (np.eye(2), "must be a Gaussian"),
    ],
)
def test_a_bad_gaussian_is_named(bad, message):
    good = Gaussian([0, 0], [1, 1])
    with pytest.raises(gc.PointError, match=f"Point 1 .*{message}"):
        metric.pairwise([good, bad, good])


def test_it_passes_check_metric():
    report = gc.check_metric(metric)
    assert report.passed, report
