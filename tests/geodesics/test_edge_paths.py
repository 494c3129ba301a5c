"""Shortest paths that touch an edge, or cross a singular shape."""

import functools

import numpy as np
import pytest
from scipy import stats

import geoclust as gc

SKEW_NORMAL = "exp(-((x - m)/s)^2/2) * (1 + erf(a*(x - m)/(s*sqrt(2)))) / (s*sqrt(2*pi))"
RANGES = {
    "truncated-normal": [(-3, 5), (0.3, 8)],
    "zero-inflated-poisson": [(0.05, 0.9), (0.5, 30)],
    "generalized-gamma": [(0.5, 8), (0.5, 6), (0.5, 4)],
    "skew-normal": [(-3, 3), (0.5, 3), (-5, 5)],
    "gev": [(0, 10), (1, 5), (-0.3, 0.4)],
}


@functools.cache
def fisher_rao(name):
    if name == "skew-normal":
        name = gc.Family(SKEW_NORMAL, {"x": "real"}, {"m": "real", "s": "positive", "a": "real"})
    return gc.get_metric("fisher-rao", family=name)


def points(name, count):
    return np.random.default_rng(0).uniform(*np.transpose(RANGES[name]), (count, len(RANGES[name])))


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        ("zero-inflated-poisson", [0.15, 29.1], [0.42, 3.9], 4.0539),
        ("truncated-normal", [0, 1], [0, 10], 2.653852),
        ("truncated-normal", [0, 1e-6], [0, 1e-5], 2.653852),
    ],
)
def test_reference_distances(name, a, b, expected):
    assert fisher_rao(name).paired([a, b], [b, a]) == pytest.approx([expected] * 2, rel=1e-3)
    with pytest.raises(gc.ConvergenceError, match="has a length but is no geodesic"):
        fisher_rao(name).log(a, b)


def test_skew_normals_cross_the_normals():
    """Mirror images are nearest by way of the normal between them, whose deviation is searched."""
    metric, a, b = fisher_rao("skew-normal"), [-1, 1, 3], [1, 1, -3]
    normals = np.column_stack((np.zeros(60), np.linspace(0.6, 0.9, 60), np.zeros(60)))
    assert metric.distance(a, b) == pytest.approx(2 * metric.pairwise([a], normals).min(), rel=1e-3)
    assert metric.distance([0, 1, 0], [0.3, 1.2, 0]) == pytest.approx(
        fisher_rao("normal").distance([0, 1], [0.3, 1.2]), rel=1e-2
    )


@pytest.mark.parametrize(
    ("name", "law"),
    [
        (
            "generalized-gamma",
            lambda scale, shape, power: stats.gengamma(shape, power, scale=scale),
        ),
        ("skew-normal", lambda m, s, a: stats.skewnorm(a, m, s)),
    ],
)
def test_distances_obey_triangles_and_the_chord_bound(name, law):
    X, x = points(name, 12), np.sinh(np.linspace(-12, 12, 40_001))
    table, roots = (
        fisher_rao(name).pairwise(X, X.copy()),
        np.sqrt([law(*theta).pdf(x + 1e-9) for theta in X]),
    )
    assert table == pytest.approx(table.T, rel=1e-3)
    assert (table[:, None] <= (table[:, :, None] + table) * (1 + 1e-3)).all()
    overlaps = roots * np.gradient(x) @ roots.T
    overlaps /= np.sqrt(np.outer(overlaps.diagonal(), overlaps.diagonal()))
    assert (table >= 2 * np.arccos(overlaps.clip(max=1)) - 1e-2).all()


@pytest.mark.parametrize("name", RANGES)
def test_random_points_cluster(name):
    X, metric = points(name, 40), fisher_rao(name)
    model = gc.FrechetKMeans(3, metric=metric, random_state=0).fit(X)
    table = model.transform(X)
    assert model.labels_.tolist() == table.argmin(axis=1).tolist()
    assert model.inertia_ == pytest.approx((table.min(axis=1) ** 2).sum(), rel=1e-6)
    for j, centre in enumerate(model.cluster_centers_):
        nearby = centre * (1 + 0.03 * np.vstack((np.eye(len(centre)), -np.eye(len(centre)))))
        costs = (metric.pairwise(X[model.labels_ == j], [centre, *nearby]) ** 2).sum(axis=0)
        assert costs[0] <= costs[1:].min() * (1 + 1e-3)


def test_check_metric_allows_for_them():
    report = gc.check_metric(fisher_rao("truncated-normal"), points("truncated-normal", 4))
    assert report.passed, report


class Shortsighted(gc.Metric):
    kind, axioms = gc.Kind.VECTOR, frozenset({"symmetry", "triangle"})

    def distance(self, a, b):
        if (gap := abs(a - b).sum()) > 20.2:
            raise gc.ConvergenceError("These are too far apart.")
        return gap

    def mean(self, X, weights=None):
        return np.average(X, axis=0, weights=weights)


def test_a_far_pair_that_a_bound_rules_out_ends_no_fit():
    X = np.array([[20.5], [0], [0.1], [9], [10], [11], [19.5]])
    model = gc.FrechetKMeans(3, metric=Shortsighted(), init=[[0], [10], [20]], local_search=False)
    assert model.fit(X).labels_.tolist() == model.predict(X).tolist() == [2, 0, 0, 1, 1, 1, 2]
    with pytest.raises(gc.ConvergenceError, match="too far apart"):
        model.predict([[100]])
