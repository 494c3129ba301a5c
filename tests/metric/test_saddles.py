import dask.array as da
import numpy as np
import pytest
from scipy.linalg import expm, logm, solve
from scipy.optimize import minimize_scalar
from scipy.spatial.transform import Rotation

import geoclust as gc
from tests.metric.test_means import TextbookSphere

CROSS = np.array([[1.0, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
# Four collinear triangles, a quarter turn apart on the equator of a sphere of radius 1/2.
TRIANGLES = np.cos(np.pi * (np.arange(4)[:, None] / 4 + np.arange(3) * 2 / 3))[..., None]


def costs_of_means(metric, X):
    centres = [metric.mean(X), gc.FrechetKMeans(1, metric=metric).fit(X).cluster_centers_[0]]
    return (metric.pairwise(X, centres) ** 2).sum(axis=0)


class Circle(gc.Metric):
    def distance(self, a, b):
        return abs(self.log(a, b))

    def log(self, a, b):
        return np.arctan2(np.sin(b - a), np.cos(b - a))

    def exp(self, a, v):
        return a + v

    def initial_mean(self, X, weights):
        return X[0]


class Rotations(gc.Metric):
    """Given a velocity that is not tangent, its `exp` leaves the group, where distances shrink."""

    def distance(self, a, b):
        return np.arccos(np.clip((np.trace(a.T @ b) - 1) / 2, -1, 1))

    def log(self, a, b):
        return a @ logm(a.T @ b).real

    def exp(self, a, v):
        return a @ expm(a.T @ v)


@pytest.mark.parametrize("turn", [np.eye(3), Rotation.random(random_state=0).as_matrix()])
@pytest.mark.parametrize("width", [3, 40])
def test_the_mean_of_a_cross_on_the_equator_is_a_pole(turn, width):
    X = np.pad(CROSS @ turn, ((0, 0), (0, width - 3)))
    assert costs_of_means(gc.get_metric("sphere"), X) == pytest.approx(np.pi**2)


def test_exp_and_log_alone_reach_the_pole():
    assert costs_of_means(TextbookSphere(), CROSS) == pytest.approx(np.pi**2)


def test_a_factor_of_a_product_reaches_the_pole():
    metric = gc.get_metric("product", metrics=["euclidean", "sphere"])
    assert costs_of_means(metric, [([0.0], x) for x in CROSS]) == pytest.approx(np.pi**2)


def test_partitions_reach_the_pole():
    X = da.from_array(np.tile(CROSS, (10, 1)), chunks=(15, 3))
    model = gc.FrechetKMeans(1, metric="sphere", random_state=0).fit(X)
    assert model.inertia_ == pytest.approx(10 * np.pi**2)


def test_mini_batches_reach_the_pole():
    model = gc.MiniBatchFrechetKMeans(1, metric="sphere", random_state=0).fit(CROSS)
    assert model.inertia_ == pytest.approx(np.pi**2)


@pytest.mark.filterwarnings("ignore:logm")
@pytest.mark.parametrize("seed", range(3))
def test_the_mean_of_symmetric_matrices_stays_symmetric(seed):
    class Covariances(gc.Metric):
        def distance(self, a, b):
            return np.sqrt(abs((np.log(np.linalg.eigvals(solve(a, b))) ** 2).sum().real))

        def log(self, a, b):
            return a @ logm(solve(a, b))

        def exp(self, a, v):
            return a @ expm(solve(a, v))

    X = [np.cov(x) for x in np.random.default_rng(seed).normal(size=(6, 3, 6))]
    assert Covariances().mean(X) == pytest.approx(gc.get_metric("spd").mean(X), abs=1e-7)


def test_two_stragglers_make_a_saddle_of_a_tight_cluster():
    X = np.array([[0, 0, 1]] * 60 + [[s * np.sin(0.01), 0, -np.cos(0.01)] for s in (1, -1)])
    least = minimize_scalar(
        lambda t: (np.arccos(X @ [0, np.sin(t), np.cos(t)]) ** 2).sum(), bounds=(0, 1)
    )
    assert costs_of_means(gc.get_metric("sphere"), X) == pytest.approx(least.fun)


@pytest.mark.parametrize("reflect", [False, True])
@pytest.mark.parametrize("d", [2, 3])
def test_the_mean_of_collinear_triangles_is_equilateral(d, reflect):
    X = np.pad(TRIANGLES, ((0, 0), (0, 0), (0, d - 1)))
    metric = gc.get_metric("procrustes", reflect=reflect)
    assert costs_of_means(metric, X) == pytest.approx(4 * (np.pi / 4) ** 2)


@pytest.mark.parametrize("unit", [1, 10**6])
def test_a_mean_leaves_the_equator_of_a_tensor(unit):
    tensor = [[f"1/{unit}**2", 0], [0, f"sin(t/{unit})**2"]]
    coordinates = {"t": (0, np.pi * unit), "p": "circle"}
    metric = gc.get_metric("riemannian", tensor=tensor, coordinates=coordinates)
    angles = np.array([0, 1.9, -1.9])
    least = minimize_scalar(
        lambda t: (np.arccos(np.sin(t) * np.cos(angles)) ** 2).sum(), bounds=(0, np.pi / 2)
    )
    X = [[np.pi / 2 * unit, p] for p in angles]
    assert costs_of_means(metric, X) == pytest.approx(least.fun)


def test_a_mean_leaves_a_ridge_of_the_cost():
    assert costs_of_means(Circle(), [0.0, np.pi, -np.pi]) == pytest.approx(2 * np.pi**2 / 3)


@pytest.mark.filterwarnings("ignore:logm")
def test_a_perturbation_does_not_take_the_mean_out_of_its_space():
    X = Rotation.from_rotvec([[0, 0, 0.0], [0, 0, 0.3], [0, 0, 1.2]]).as_matrix()
    assert Rotations().mean(X) == pytest.approx(Rotation.from_rotvec([0, 0, 0.5]).as_matrix())


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("sphere", {}), ("spd", {}), ("procrustes", {}), ("fisher-rao", {"family": "beta"})],
)
def test_an_ordinary_cluster_is_not_probed(name, parameters, monkeypatch):
    metric, rng = gc.get_metric(name, **parameters), np.random.default_rng(0)
    shapes = rng.normal(rng.normal(size=(8, 3)), 0.1, (30, 8, 3))
    X = shapes if name == "procrustes" else metric.sample_points(rng, 30)
    monkeypatch.setattr("geoclust.metric.means.karcher.perturbed", pytest.fail)
    centre = metric.mean(X)
    assert sum(metric.log(centre, x) for x in X) == pytest.approx(0, abs=1e-5)
