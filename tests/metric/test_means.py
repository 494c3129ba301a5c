import numpy as np
import pytest
from scipy.optimize import minimize

import geoclust as gc
from geoclust.metric.means import karcher, medoid


class TextbookSphere(gc.Metric):
    """Its logarithm divides zero by zero at the point itself."""

    def distance(self, a, b):
        return np.arccos(np.clip(np.dot(a, b), -1, 1))

    def log(self, a, b):
        across = b - np.dot(a, b) * a
        return self.distance(a, b) * across / np.linalg.norm(across)

    def exp(self, a, v):
        angle = np.linalg.norm(v)
        return np.cos(angle) * a + np.sin(angle) * v / angle


class Ratio(gc.Metric):
    def distance(self, a, b):
        return abs(np.log(a / b))

    def log(self, a, b):
        return np.log(b / a)

    def exp(self, a, v):
        return a * np.exp(v)


class Halving(gc.Metric):
    def distance(self, a, b):
        return abs(a - b)

    def improve_mean(self, X, weights, start):
        return (start + np.average(X, weights=weights)) / 2


def test_exp_and_log_give_the_mean_that_an_optimiser_finds():
    rng, metric = np.random.default_rng(0), TextbookSphere()
    X = np.vstack([[0, 0, 1], rng.normal([0, 0, 1], 0.5, (11, 3))])
    X, weights = X / np.linalg.norm(X, axis=1, keepdims=True), rng.random(12)

    def cost(c):
        return weights @ np.arccos(np.clip(X @ c / np.linalg.norm(c), -1, 1)) ** 2

    best = minimize(cost, X.mean(axis=0), tol=1e-10).x
    assert metric.mean(X, weights) == pytest.approx(best / np.linalg.norm(best), abs=1e-6)
    assert metric.mean(X[:1]).tolist() == [0, 0, 1]
    model = gc.FrechetKMeans(1, metric=metric).fit(X, sample_weight=weights)
    assert model.inertia_ == pytest.approx(cost(best), rel=1e-10)


def test_points_may_be_bare_numbers():
    assert Ratio().mean([1, 4, 16], [1, 0, 1]) == pytest.approx(4)
    model = gc.FrechetKMeans(2, metric=Ratio(), random_state=0).fit([1, 4, 1000, 4000])
    assert sorted(model.cluster_centers_) == pytest.approx([2, 2000])


def test_a_step_is_repeated_until_it_gains_nothing():
    assert Halving().mean([0, 1, 8]) == pytest.approx(3, abs=1e-4)


def test_each_kind_of_mean_is_declared():
    kinds = [m.mean_kind for m in (gc.get_metric("euclidean"), Ratio(), Halving(), gc.Metric())]
    assert kinds == ["exact", "local", "local", "medoid"]


def test_a_logarithm_that_is_not_finite_is_an_error():
    broken = type("Broken", (Ratio,), {"log": lambda self, a, b: np.nan})()
    with pytest.raises(gc.InputError, match=r"Broken\.log\(.*\) is not finite"):
        broken.mean([1, 2])


def test_a_mean_that_is_no_point_is_blamed_on_the_metric():
    class Broken(gc.Metric):
        kind = gc.Kind.VECTOR

        def distance(self, a, b):
            return np.abs(a - b).sum()

        def mean(self, X, weights=None):
            return X[0] * np.nan

    with pytest.raises(gc.InputError, match="Broken gave a centre that contains NaN"):
        gc.FrechetKMeans(2, metric=Broken()).fit(np.eye(4))


def test_the_medoid_of_many_points_is_that_of_brute_force():
    X, metric = np.random.default_rng(0).normal(size=(1500, 2)), gc.get_metric("euclidean")
    weights = np.random.default_rng(1).random(1500)
    costs = weights @ ((X[:, None] - X) ** 2).sum(axis=2)
    assert medoid.medoid(metric, X, weights) == costs.argmin()
    assert costs[medoid.raced_medoid(metric, X, weights, 64)] < 1.002 * costs.min()


def test_a_mean_in_a_flat_valley_settles_in_few_steps(monkeypatch):
    monkeypatch.setattr(karcher, "MAX_STEPS", 150)
    X = np.random.default_rng(0).normal(size=(2000, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    centre = gc.get_metric("sphere").mean(X)
    assert np.linalg.norm(np.mean([TextbookSphere().log(centre, x) for x in X], axis=0)) < 1e-7


@pytest.mark.parametrize("seed", [13, 54])
def test_the_slow_mean_of_singular_gaussians_is_that_of_an_optimiser(seed):
    rng, metric = np.random.default_rng(seed), gc.get_metric("bures-wasserstein")
    d = rng.integers(2, 6)
    roots = rng.normal(size=(rng.integers(2, 8), d, rng.integers(1, d)))
    X = [gc.Gaussian(np.zeros(d), F @ F.T) for F in roots]

    def cost(G):
        overlap = np.linalg.svd(G.reshape(d, d) @ roots, compute_uv=False).sum()
        return (roots**2).sum() + len(X) * G @ G - 2 * overlap

    least = minimize(cost, np.eye(d).ravel()).fun
    assert (metric.pairwise(X, [metric.mean(X)]) ** 2).sum() == pytest.approx(least, rel=1e-7)
