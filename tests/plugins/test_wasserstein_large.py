"""The sparse solver, lower bounds, warm starts and convolutions, against POT and closed forms."""

import tracemalloc

import numpy as np
import ot
import pytest
from hypothesis import given, settings, strategies as st
from scipy.spatial.distance import cdist

import geoclust as gc
from geoclust import Measure
from geoclust.kernels import use_threads
from geoclust_plugins.wasserstein import Wasserstein
from geoclust_plugins.wasserstein.coupling import arcs
from geoclust_plugins.wasserstein.transport import Bases

GRID = np.array(list(np.ndindex(20, 20)), float)
CLOUDS = {
    "normal": lambda rng, n: rng.normal(size=(n, 2)),
    "lattice": lambda rng, n: rng.integers(0, 12, (n, 2)).astype(float),
    "islands": lambda rng, n: rng.normal(size=(n, 2)) + 300 * rng.integers(0, 3, (n, 2)),
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 2)),
    "collinear": lambda rng, n: np.outer(rng.normal(size=n), [3, 4]),
    "3-D": lambda rng, n: rng.uniform(size=(n, 3)),
}


def by_pot(a, b, p=2):
    u, v = (x.weights / x.weights.sum() for x in (a, b))
    return ot.emd2(u, v, cdist(a.points, b.points) ** p, numItermax=10**8) ** (1 / p)


def cost(metric, X, centre):
    return np.mean(metric.pairwise(X, [centre]) ** 2)


def strokes(rng, count, angle=0.0):
    """Images of bars that differ in place, length and slope."""
    images = []
    for _ in range(count):
        turn, offsets = angle + rng.normal(0, 0.25), GRID - rng.uniform(8, 11, 2)
        along, across = (offsets @ [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]).T
        images.append((abs(along) < rng.uniform(5, 9)) & (abs(across) < rng.uniform(2, 3.5)))
    return np.array(images, float)


@pytest.mark.parametrize(("p", "weighted"), [(2, False), (2, True), (1, True), (3, False)])
@pytest.mark.parametrize("name", CLOUDS)
def test_large_distances_and_plans_agree_with_an_independent_solver(name, p, weighted):
    rng, metric = np.random.default_rng(0), Wasserstein(p)
    a, b = (Measure(CLOUDS[name](rng, n), rng.random(n) ** (3 * weighted)) for n in (700, 613))
    # POT stops up to 2e-10 above the optimum. A plan with the right margins cannot be below it.
    cost = ((plan := metric.plan(a, b)) * cdist(a.points, b.points) ** p).sum() ** (1 / p)
    assert cost <= by_pot(a, b, p) * (1 + 1e-11)
    assert metric.paired([a, b], [b, a]) == pytest.approx([cost] * 2, rel=1e-11)
    assert plan.min() >= 0
    assert plan.sum(axis=1) == pytest.approx(a.weights / a.weights.sum(), abs=1e-14)
    assert plan.sum(axis=0) == pytest.approx(b.weights / b.weights.sum(), abs=1e-14)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e-6), (1, 1e6), (1e-150, 1), (1e150, 1)])
def test_a_large_translate_is_as_far_as_its_shift(scale, shift):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(900, 2))
    b = rng.permutation(a + shift * np.array([0.6, 0.8]))
    assert Wasserstein().distance(scale * a, scale * b) == pytest.approx(
        scale * shift, rel=1e-9, abs=0
    )


def test_a_shared_far_point_hides_no_cost_of_a_large_problem():
    a, b = np.random.default_rng(0).normal(size=(2, 799, 2))
    expected = by_pot(Measure(a, np.ones(799)), Measure(b, np.ones(799))) * np.sqrt(799 / 800)
    far = [[1e14, 0]]
    assert Wasserstein().distance([*a, *far], [*far, *b]) == pytest.approx(expected, rel=1e-10)


def test_memory_grows_with_the_points_and_threads_change_nothing():
    a, b = np.random.default_rng(0).uniform(size=(2, 6000, 2))
    with use_threads(1):
        expected = Wasserstein().distance(a, b)
    tracemalloc.start()
    with use_threads(2):
        assert Wasserstein().distance(a, b) == expected
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(a) * len(b) / 5


@given(st.integers(0, 999), st.sampled_from([1, 2, 3.5]), st.integers(1, 3), st.floats(-9, 9))
def test_a_lower_bound_is_one(seed, p, dimension, magnitude):
    rng, metric = np.random.default_rng(seed), Wasserstein(p)
    X = [Measure(rng.normal(size=(m, dimension)), rng.random(m)) for m in (1, 7, 60, 150)]
    X += [Measure(x.points + 0.3, x.weights) for x in X]
    X = metric.prepare([Measure(x.points + 10**magnitude, x.weights) for x in X])
    i, j = np.indices((8, 8)).reshape(2, -1)
    assert (metric.lower_bounds(X, X, i, j) <= metric.distances(X, X, i, j)).all()


def test_the_bound_from_potentials_is_close():
    metric = Wasserstein(support=GRID)
    X = metric.prepare(
        [*strokes(np.random.default_rng(0), 3), *strokes(np.random.default_rng(1), 3, 1)]
    )
    i, j = np.arange(3), np.arange(3, 6)
    assert (metric.lower_bounds(X, X, i, j) > 0.85 * metric.distances(X, X, i, j)).all()


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from([1.0, 2.0]))
def test_solves_from_the_last_basis_reach_the_optimum(seed, p):
    rng, metric = np.random.default_rng(seed), Wasserstein()
    X = [Measure(rng.normal(size=(m, 2)).round(1), rng.integers(1, 4, m)) for m in (1, 9, 40)]
    bases, centre = Bases(packed := metric.prepare(X)), Measure(np.zeros((17, 2)), np.ones(17))
    for step in range(5):
        masses = rng.random(17) if step == 3 else centre.weights
        centre = Measure(centre.points + rng.normal(0, 0.5, (17, 2)), masses)
        found = arcs(packed, metric.prepare([centre]), p, bases).distances
        assert found == pytest.approx([by_pot(x, centre, p) for x in X], rel=1e-11)


def test_the_barycenter_of_images_costs_no_more_than_the_convolutional_one():
    X, metric = strokes(np.random.default_rng(0), 12), Wasserstein(support=GRID)
    images = (X / X.sum(axis=1, keepdims=True)).reshape(-1, 20, 20)
    theirs = ot.bregman.convolutional_barycenter2d_debiased(images, 0.004, warn=False).ravel()
    assert cost(metric, X, metric.mean(X)) <= cost(metric, X, theirs)


@pytest.mark.parametrize("shifts", [[0, 0, 0], [-2, -1, 3], [-41, 20, 21]])
def test_the_barycenter_of_translated_images_is_the_middle_one(shifts):
    image = (abs(GRID - 10) < 6).all(axis=1) * np.random.default_rng(0).uniform(0.2, 1, len(GRID))
    centre = Wasserstein(support=GRID).mean([np.roll(image, shift) for shift in shifts])
    assert centre == pytest.approx(image / image.sum(), abs=1e-9)


def test_the_barycenter_of_images_follows_their_bins():
    rng = np.random.default_rng(0)
    X, order = strokes(rng, 8), rng.permutation(len(GRID))
    moved = Wasserstein(support=1e4 + 1e-3 * GRID[order]).mean(X[:, order])
    assert moved == pytest.approx(Wasserstein(support=GRID).mean(X)[order], abs=1e-6)


def groups(kind, rng):
    if kind == "images":
        return np.vstack([strokes(rng, 20, angle) for angle in (0, 1.1, 2.2)]), {"support": GRID}
    if kind == "line":
        chances = np.exp(-((np.arange(30) - np.repeat([[8], [14], [22]], 20, 0)) ** 2) / 20)
        return rng.poisson(30 * chances), {"support": np.arange(30)}
    spreads = np.repeat([[1, 1], [3, 0.4], [0.4, 3]], 20, 0)
    return [rng.normal(size=(rng.integers(60, 90), 2)) * spread for spread in spreads], {}


@pytest.mark.parametrize("kind", ["images", "line", "clouds"])
def test_a_fit_has_exact_labels_and_inertia(kind):
    X, parameters = groups(kind, np.random.default_rng(0))
    metric = Wasserstein(**parameters)
    model, twin = (
        gc.FrechetKMeans(3, metric=metric, random_state=0, n_jobs=n).fit(X) for n in (1, 2)
    )

    def weighted(x):
        if not parameters:
            return x if isinstance(x, Measure) else Measure(x, np.ones(len(x)))
        return Measure(parameters["support"].reshape(len(x), -1)[x > 0], x[x > 0])

    table = np.array(
        [[by_pot(weighted(x), weighted(c)) for c in model.cluster_centers_] for x in X]
    )
    assert model.labels_.tolist() == table.argmin(axis=1).tolist() == model.predict(X).tolist()
    assert model.inertia_ == pytest.approx((table.min(axis=1) ** 2).sum(), rel=1e-10)
    assert model.inertia_ == twin.inertia_
    truth = [[X[k] for k in range(at, at + 20)] for at in (0, 20, 40)]
    assert model.inertia_ < 1.01 * sum(20 * cost(metric, x, metric.mean(x)) for x in truth)
