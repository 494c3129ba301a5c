import mpmath
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.linalg import eigvalsh, logm, sqrtm

import geoclust as gc

metric = gc.get_metric("spd")


def random_matrices(rng, count, size, spread=1.0):
    rotations = np.linalg.qr(rng.normal(size=(count, size, size)))[0]
    roots = rotations * np.exp(spread * rng.normal(size=(count, 1, size)) / 2)
    return roots @ roots.mT


def in_high_precision(a, b):
    with mpmath.workdps(80):
        whitener = mpmath.cholesky(mpmath.matrix(b)) ** -1
        values = mpmath.eigsy(whitener * mpmath.matrix(a) * whitener.T, eigvals_only=True)
        return float(mpmath.norm(values.apply(mpmath.log)))


@pytest.mark.parametrize("size", [1, 2, 3, 8, 32])
def test_distances_agree_with_generalised_eigenvalues(size):
    X = random_matrices(np.random.default_rng(size), 7, size)
    expected = [[np.linalg.norm(np.log(eigvalsh(a, b))) for b in X] for a in X]
    assert metric.pairwise(X, X.copy()) == pytest.approx(np.array(expected), rel=1e-10, abs=1e-13)


@given(st.integers(0, 1000), st.sampled_from([1e-13, 1e-6, 1e-3, 1]), st.booleans())
def test_near_and_badly_scaled_matrices_keep_their_digits(seed, gap, graded):
    a, change = random_matrices(np.random.default_rng(seed), 2, 4)
    units = np.logspace(-9, 9, 4) if graded else np.ones(4)
    a, b = (matrix * np.outer(units, units) for matrix in (a, a + gap * change))
    assert metric.distance(a, b) == pytest.approx(in_high_precision(a, b), rel=1e-10, abs=0)


@given(st.integers(0, 1000))
def test_far_matrices_keep_their_digits(seed):
    a, b = random_matrices(np.random.default_rng(seed), 2, 4, spread=4)
    assert metric.distance(a, b) == pytest.approx(in_high_precision(a, b), rel=1e-8)


def test_the_mean_is_geometric():
    mean = metric.mean([np.diag([1, 9]), np.diag([16, 1])])
    assert mean == pytest.approx(np.diag([4, 3]), rel=1e-14)


@pytest.mark.parametrize("spread", [0.01, 1, 4])
def test_the_logarithms_at_the_mean_add_up_to_zero(spread):
    rng = np.random.default_rng(0)
    X, weights = random_matrices(rng, 20, 4, spread), rng.dirichlet(np.ones(20))
    whitener = np.linalg.inv(sqrtm(metric.mean(X, weights)))
    values, vectors = np.linalg.eigh(whitener @ X @ whitener)
    logs = vectors * np.log(values)[:, None] @ vectors.mT
    assert np.abs(np.tensordot(weights, logs, 1)).max() < 1e-7 * spread


@given(st.integers(0, 1000), st.integers(1, 4))
def test_the_mean_of_copies_is_the_matrix(seed, copies):
    (a,) = random_matrices(np.random.default_rng(seed), 1, 3, spread=3)
    assert metric.mean([a] * copies) == pytest.approx(a, rel=1e-9)


def test_exp_and_log_follow_their_formulas():
    a, b = random_matrices(np.random.default_rng(0), 2, 3)
    velocity = a @ logm(np.linalg.solve(a, b))
    assert metric.log(a, b) == pytest.approx(velocity)
    assert metric.exp(a, velocity) == pytest.approx(b)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([[1, 1], [1, 1]], "not positive definite"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[0, 0], [0, 0]], "not positive definite"),
        (np.outer([0.1, 0.7], [0.1, 0.7]), "not positive definite"),
        ([[1, 0.5], [0, 1]], "not symmetric"),
        ([[1, 0], [0, np.inf]], "infinity"),
    ],
)
def test_a_bad_matrix_is_named(bad, message):
    with pytest.raises(gc.PointError, match=f"Point 1 .*{message}"):
        metric.distance(np.eye(2), bad)


def test_it_passes_check_metric():
    report = gc.check_metric(metric)
    assert report.passed, report
