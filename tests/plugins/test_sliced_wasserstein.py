import pickle

import numpy as np
import ot
import pytest
from hypothesis import given, strategies as st

import geoclust as gc
from geoclust import Measure
from geoclust_plugins.wasserstein import slices
from geoclust_plugins.wasserstein.sliced import SlicedWasserstein


def by_pot(metric, a, b):
    directions = metric.directions_in(a.points.shape[1]).T
    u, v = (x.weights / x.weights.sum() for x in (a, b))
    return ot.sliced_wasserstein_distance(
        a.points, b.points, u, v, p=metric.p, projections=directions
    )


def cost(metric, X, centre, weights=None):
    return np.average(metric.pairwise(X, [centre])[:, 0] ** 2, weights=weights)


@given(st.integers(0, 999), st.sampled_from([1, 2, 3.5]), st.sampled_from([1, 2, 5, 40]))
def test_distances_agree_with_an_independent_solver(seed, p, dimension):
    rng, metric = np.random.default_rng(seed), SlicedWasserstein(p, 13, seed)
    X = [
        Measure(rng.normal(size=(m, dimension)), rng.random(m) ** power)
        for m, power in [(1, 0), (12, 0), (12, 0), (17, 0), (9, 2)]
    ]
    expected = [[by_pot(metric, a, b) for b in X] for a in X]
    assert metric.pairwise(X) == pytest.approx(np.array(expected), rel=1e-9)


def test_clouds_that_are_projected_in_blocks_give_the_same(monkeypatch):
    monkeypatch.setattr(slices, "_BLOCK", 100)
    rng, metric = np.random.default_rng(0), SlicedWasserstein()
    a, b = (Measure(rng.normal(size=(m, 3)), np.ones(m)) for m in (30, 41))
    assert metric.distance(a, b) == pytest.approx(by_pot(metric, a, b), rel=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("dimension", [1, 2, 8])
def test_a_translate_is_as_far_as_its_shift_over_the_root_of_the_dimension(dimension, scale):
    a, shift = np.random.default_rng(0).normal(size=(20, dimension)), np.arange(dimension) + 1.0
    distance = SlicedWasserstein().distance(scale * a, scale * (a + shift)[::-1])
    assert distance / scale == pytest.approx(np.linalg.norm(shift) / dimension**0.5, rel=1e-12)


def test_the_directions_belong_to_the_metric():
    a, b = np.random.default_rng(0).normal(size=(2, 20, 6))
    metric = SlicedWasserstein()
    assert pickle.loads(pickle.dumps(metric)).distance(a, b) == metric.distance(a, b)
    assert SlicedWasserstein(seed=1).distance(a, b) != metric.distance(a, b)
    along_one = SlicedWasserstein(1, directions=[[0, 7, 0, 0, 0, 0]]).distance(a, b)
    assert along_one == pytest.approx(abs(np.sort(a[:, 1]) - np.sort(b[:, 1])).mean())
    with pytest.raises(gc.InputError, match="directions have 2 coordinates, the points 6"):
        SlicedWasserstein(directions=np.eye(2)).distance(a, b)


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_the_mean_of_translates_is_the_average_translate(p, dimension):
    rng, metric = np.random.default_rng(0), SlicedWasserstein(p)
    a, shifts = rng.normal(size=(15, dimension)), np.outer([-1, 0, 2, 5], np.ones(dimension))
    X, weights = [a + shift for shift in shifts], np.array([0.1, 0.2, 0.3, 0.4])
    best = cost(metric, X, a + weights @ shifts, weights)
    assert cost(metric, X, metric.mean(X, weights), weights) == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_cost_of_a_centre_never_rises(p):
    rng, metric = np.random.default_rng(0), SlicedWasserstein(p, 16)
    X = [Measure(rng.normal(size=(m, 3)), rng.random(m)) for m in (3, 8, 20, 11)]
    costs = [cost(metric, X, centre := X[1])]
    for _ in range(3):
        costs.append(cost(metric, X, centre := metric.improve_mean(X, np.ones(4), centre)))
    assert costs[1] < costs[0]
    assert (np.diff(costs) <= 1e-12).all()


@pytest.mark.parametrize("estimator", [gc.FrechetKMeans, gc.MiniBatchFrechetKMeans])
def test_estimators_tell_clouds_apart_by_their_shapes(estimator):
    rng, spreads = np.random.default_rng(0), np.tile(1 + 3 * np.eye(3, 5), (15, 1))
    X = [rng.normal(size=(rng.integers(50, 80), 5)) * spread for spread in spreads]
    model = estimator(3, metric=SlicedWasserstein(support_size=30), random_state=0).fit(X)
    assert model.labels_.tolist() == model.labels_[:3].tolist() * 15
    assert len(set(model.labels_)) == 3
    assert all(len(centre.points) <= 30 for centre in model.cluster_centers_)
    assert model.inertia_ == pytest.approx((model.transform(X).min(axis=1) ** 2).sum())


@pytest.mark.parametrize(
    "parameters",
    [
        {"p": 0.5},
        {"n_projections": 0},
        {"n_projections": 2.5},
        {"n_projections": 10**9},
        {"seed": -1},
        {"seed": None},
        {"directions": [[0, 0]]},
        {"directions": [[1, np.nan]]},
        {"directions": []},
        {"support_size": 0},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(gc.InputError, match=next(iter(parameters))):
        SlicedWasserstein(**parameters)


def test_rounding_of_the_masses_never_crosses_a_wide_gap():
    rng = np.random.default_rng(0)
    points, masses = (
        rng.normal(size=(300, 3)) + 1e6 * rng.integers(2, size=(300, 1)),
        rng.random(300),
    )
    split = Measure(np.tile(points, (2, 1)), np.append(0.3 * masses, 0.7 * masses))
    assert SlicedWasserstein().distance(Measure(points, masses), split) < 1e-9


def test_a_mass_within_rounding_shifts_no_other():
    a, b = Measure([0, 1, 2]), Measure([0, 2, 3], [2, 1, 1e-20])
    assert SlicedWasserstein(1).distance(a, b) == pytest.approx(1 / 3)
