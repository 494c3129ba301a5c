import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import geoclust as gc
from geoclust.geodesics import Atlas
from geoclust.geodesics.solver.flow import Flow
from geoclust.geodesics.solver.numeric import NumericGeometry
from geoclust.metric.kinds import triangles
from tests.reference.fibre import fibre_distance, random_normals

METRIC = gc.get_metric("fisher-rao", family="multivariate-normal")
seeds = st.integers(0, 999)


@pytest.mark.parametrize(("d", "expected"), [(6, 2.0809635819), (20, 3.5913693114)])
def test_reference_distances(d, expected):
    C = 2 * 0.5 ** abs(np.subtract.outer(range(d), range(d)))
    a, b = gc.Gaussian(np.zeros(d), np.eye(d)), gc.Gaussian(np.ones(d), C)
    assert METRIC.paired([a, b], [b, a]) == pytest.approx([expected] * 2, rel=1e-9)


@given(seeds, st.sampled_from([1, 2, 3, 7]), st.sampled_from([0.1, 1, 3]))
def test_distances_agree_with_an_independent_solver_and_ignore_affine_maps(seed, d, spread):
    rng = np.random.default_rng(seed)
    a, b = random_normals(rng, 2, d, spread)
    assert (distance := METRIC.distance(a, b)) == pytest.approx(fibre_distance(a, b), rel=1e-8)
    A = np.linalg.qr(rng.normal(size=(d, d))).Q * 10.0 ** rng.integers(-30, 30, (d, 1))
    moved = [gc.Gaussian(A @ (x.mean + 100), A @ x.cov @ A.T) for x in (b, a)]
    assert METRIC.distance(*moved) == pytest.approx(distance, rel=1e-8)
    assert 0.7 * distance < METRIC.lower_bound(a, b) <= distance


def test_logarithms_are_those_of_the_derived_solver():
    X = triangles(random_normals(np.random.default_rng(0), 10, 2))
    family = gc.get_family("multivariate-normal")
    derived = Atlas(family, lambda block: NumericGeometry(Flow(block, 0.0), 1e-10))
    assert METRIC.log(X[:5], X[5:]) == pytest.approx(derived.log(X[:5], X[5:]), abs=1e-7)


@pytest.mark.parametrize("shift", [1e-9, 1, 1e4, 1e9])
def test_equal_covariances_give_the_distance_of_one_axis(shift):
    (a,) = random_normals(np.random.default_rng(0), 1, 9, 0)
    step = shift * np.linalg.cholesky(a.cov) @ np.full(9, 1 / 3)
    expected = 2 * np.sqrt(2) * np.arcsinh(shift / np.sqrt(8))
    assert METRIC.distance(a, gc.Gaussian(step, a.cov)) == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_far_pair_takes_the_shorter_of_two_geodesics():
    """The expected value is the least over a fine grid of the fibre's one coordinate."""
    m, D = np.array([-375954, -13.04]), np.array([161.76, 2e-4])
    K = m.prod() / 2 * np.linspace(-3, 3, 6001)[:, None, None] * np.array([[0, 1], [-1, 0]])
    C = ((np.eye(2) - K + np.outer(m, m) / 2) / D - np.diag(D)) / 2
    C = np.concatenate((C, np.broadcast_to(m[:, None] / 2**0.5, (len(K), 2, 1))), axis=2)
    least = np.sqrt(2 * (np.arcsinh(np.linalg.svdvals(C)) ** 2).sum(axis=1)).min()
    found = METRIC.distance(gc.Gaussian([0, 0], np.eye(2)), gc.Gaussian(m, np.diag(D**2)))
    assert least * (1 - 1e-4) < found <= least * (1 + 1e-9)


@given(seeds, st.sampled_from([1, 4, 12]))
def test_geodesics_of_gaussians_are_gaussians(seed, d):
    a, b = random_normals(np.random.default_rng(seed), 2, d)
    whole, velocity = METRIC.distance(a, b), METRIC.log(a, b)
    assert METRIC.inner(a, velocity, velocity) == pytest.approx(whole**2, rel=1e-8)
    assert METRIC.exp(a, velocity).cov == pytest.approx(b.cov, abs=1e-7)
    path = METRIC.geodesic(a, b, [0.25, 1])
    assert METRIC.pairwise(path, [a, b]) == pytest.approx(
        whole * np.array([[0.25, 0.75], [1, 0]]), abs=1e-7
    )


def test_a_mean_is_where_the_logarithms_cancel():
    X, weights = random_normals(np.random.default_rng(0), 9, 6), np.arange(1.0, 10)
    centre = METRIC.mean(X, weights)
    assert weights @ METRIC.log(centre, X) == pytest.approx(0, abs=1e-5)
    assert triangles([centre])[0] == pytest.approx(METRIC.mean(triangles(X), weights))
    centred = [gc.Gaussian(np.zeros(6), x.cov) for x in X]
    expected = gc.get_metric("spd").mean([x.cov for x in X])
    assert METRIC.mean(centred).cov == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "estimator", [gc.FrechetKMeans, gc.MiniBatchFrechetKMeans, gc.FrechetKMedoids]
)
def test_estimators_return_gaussians_that_can_be_stored(estimator, tmp_path):
    X = random_normals(np.random.default_rng(0), 30, 10, 0.2)
    X = [gc.Gaussian(x.mean + 3 * (k % 3), x.cov) for k, x in enumerate(X)]
    model = pickle.loads(pickle.dumps(estimator(3, metric=METRIC, random_state=0).fit(X)))
    assert all(isinstance(centre, gc.Gaussian) for centre in model.cluster_centers_)
    laws = [stats.multivariate_normal(*x) for x in X]
    assert model.predict(laws).tolist() == model.labels_[:3].tolist() * 10
    assert len(set(model.labels_)) == 3
    for name in ("centres.csv", "centres.json"):
        gc.io.write_centres(tmp_path / name, model.cluster_centers_, METRIC)
        stored = gc.io.read_centres(tmp_path / name, METRIC).points
        assert METRIC.paired(stored, model.cluster_centers_).tolist() == [0, 0, 0]


def test_a_hundred_dimensions_need_no_derivation():
    family, rng = gc.get_family("multivariate-normal", dimension=100), np.random.default_rng(0)
    a, b = family.random_points(rng, 2)
    assert METRIC.lower_bound(a, b) <= METRIC.distance(a, b) == pytest.approx(METRIC.distance(b, a))
    assert pickle.loads(pickle.dumps(family)) == family
    with pytest.raises(gc.InputError, match="up to the dimension 5, not 100"):
        gc.get_metric("alpha-geodesic", family=family, alpha=0.5).distance(a, b)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (gc.Gaussian([0, 0], np.ones((2, 2))), "not positive definite"),
        (gc.Gaussian([0, 0], [[1, 0.5], [0, 1]]), "not symmetric"),
        (gc.Gaussian([0, 0], np.eye(3)), "but a covariance of"),
        (gc.Gaussian([0, np.nan], np.eye(2)), "NaN"),
        (gc.Gaussian([0, 0, 0], np.eye(3)), "shape"),
    ],
)
def test_a_bad_gaussian_is_named(bad, message):
    good = gc.Gaussian([0, 0], np.eye(2))
    with pytest.raises(gc.PointError, match=f"Point 1 .*{message}"):
        METRIC.pairwise([good, bad, good])
