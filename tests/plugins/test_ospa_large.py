"""Sets of hundreds of points and more, which are matched on their near pairs."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import geoclust as gc
from geoclust_plugins.ospa import GOSPA, OSPA, pairs
from geoclust_plugins.ospa.sparse import match_sparse

CLOUDS = {
    "line": lambda rng, n: rng.random((n, 1)),
    "square": lambda rng, n: rng.random((n, 2)),
    "sorted": lambda rng, n: np.sort(rng.random((n, 2)), axis=0),
    "five axes": lambda rng, n: rng.random((n, 5)) * [0, 0.1, 1, 0.05, 2],
    "grid with ties": lambda rng, n: rng.integers(12, size=(n, 2)) / 16,
    "one place": lambda rng, n: np.ones((n, 2)),
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 2)) ** 3 / 10,
    "far outlier": lambda rng, n: np.r_[rng.random((n - 1, 2)), [[1e150, -1e150]]],
}


def by_scipy(a, b, cutoff, p):
    """GOSPA with alpha = 1."""
    costs = np.minimum(cdist(a, b), cutoff) ** p
    return (costs[linear_sum_assignment(costs)].sum() + cutoff**p * abs(len(a) - len(b))) ** (1 / p)


def patterns(rng, count, size, k=1, noise=0.01):
    truth = rng.random((k, size, 2))
    seen = (truth[i % k] + rng.normal(0, noise, (size, 2)) for i in range(count))
    return truth, [rng.permutation(x[rng.random(size) < 0.95]) for x in seen]


def cost(metric, X, centre):
    return np.mean(metric.pairwise(X, [centre]) ** 2)


@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_sparse_matching_costs_what_scipys_does(cloud, p):
    rng = np.random.default_rng(0)
    for _ in range(25):
        m, cutoff = rng.integers(1, 200), rng.choice([0.01, 0.0625, 0.2, 3])
        a, b = CLOUDS[cloud](rng, m), CLOUDS[cloud](rng, m + rng.choice([0, 1, 30]))
        partners = np.empty(m, np.intp)
        distance, _ = match_sparse(a, b, (cutoff, float(p), 1.0, 0.0), 1 << 30, partners)
        assert distance == pytest.approx(by_scipy(a, b, cutoff, p), rel=1e-11, abs=0)
        taken = partners[partners >= 0]
        located = np.sum(np.linalg.norm(a[partners >= 0] - b[taken], axis=1) ** p)
        assert len(set(taken)) == len(taken)
        assert located + cutoff**p * (len(b) - len(taken)) == pytest.approx(distance**p, rel=1e-9)


@pytest.mark.parametrize("cutoff", [0.02, 0.1, 2])
@pytest.mark.parametrize("scale", [1e-280, 1, 1e280])
def test_distances_and_matches_are_exact_at_any_scale(scale, cutoff):
    _, (a, b) = patterns(np.random.default_rng(1), 2, 600)
    metric, expected = GOSPA(cutoff * scale, alpha=1), by_scipy(a, b, cutoff, 2)
    for x, y in ((a, b), (b, a)):
        match = metric.match(x * scale, y * scale)
        assert match.distance / scale == pytest.approx(expected, rel=1e-11)
        located = np.sum((x[match.pairs[:, 0]] - y[match.pairs[:, 1]]) ** 2)
        unpaired = max(len(x), len(y)) - len(match.pairs)
        assert located + cutoff**2 * unpaired == pytest.approx(expected**2, rel=1e-11)


def test_gaps_that_underflow_beside_the_cutoff_keep_their_digits():
    rng = np.random.default_rng(2)
    heights, places = rng.random((2, 500)), np.arange(500) // 5
    a, b = (np.column_stack((places, 1e-200 * y)) for y in heights)
    ours, theirs = np.sort(heights.reshape(2, 100, 5))
    assert OSPA(0.5).distance(a, b) * 1e200 == pytest.approx(np.mean((ours - theirs) ** 2) ** 0.5)
    assert OSPA(0.5).distance(a, a[::-1]) == 0


def test_too_many_near_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_COSTS", 10_000)
    with pytest.raises(gc.InputError, match="1,000 points with 1,000 needs"):
        OSPA(0.1).distance(*np.random.default_rng(3).random((2, 1000, 2)))


@pytest.mark.parametrize("metric", [OSPA(0.05), GOSPA(0.05, p=1), GOSPA(0.05, p=3)], ids=repr)
def test_a_barycenter_beats_the_pattern_behind_the_sets_and_no_step_costs_more(metric):
    (truth,), X = patterns(np.random.default_rng(4), 8, 500)
    centre = metric.mean(X)
    assert cost(metric, X, centre) < cost(metric, X, truth)
    for start in (centre, X[0], X[0][:0], np.r_[X[0], X[1]]):
        after = metric.improve_mean(X, np.ones(8), start)
        assert cost(metric, X, after) <= cost(metric, X, start)


def test_k_means_finds_the_patterns_on_any_number_of_threads():
    truth, X = patterns(np.random.default_rng(5), 15, 500, k=3)
    metric = OSPA(0.05)
    one, two = (gc.FrechetKMeans(3, metric=metric, random_state=0, n_jobs=n).fit(X) for n in (1, 2))
    assert one.labels_.tolist() == one.labels_[:3].tolist() * 5
    assert one.inertia_ == two.inertia_ < np.sum(metric.pairwise(X, truth).min(axis=1) ** 2)
    assert all(map(np.array_equal, one.cluster_centers_, two.cluster_centers_))


def test_the_search_measures_as_the_metric_does():
    metric, (_, X) = OSPA(0.05), patterns(np.random.default_rng(6), 3, 500)
    # Sets that begin alike must not be taken for each other.
    X += [X[0].copy(), np.r_[X[0][:-1], [[9, 9]]]]
    search = metric.coarsened(metric.prepare(X))
    assert search.pairwise(X, X[::-1]) == pytest.approx(metric.pairwise(X, X[::-1]), rel=1e-12)


def test_centres_obey_max_size_and_serve_as_factors():
    _, X = patterns(np.random.default_rng(7), 6, 500, k=2)
    model = gc.FrechetKMeans(2, metric=OSPA(0.05, max_size=450), random_state=0).fit(X)
    assert max(map(len, model.cluster_centers_)) <= 450
    product = gc.get_metric("product", metrics=[OSPA(0.05), "euclidean"])
    labels = gc.FrechetKMeans(2, metric=product, random_state=0).fit_predict([(x, [0]) for x in X])
    assert labels.tolist() == [labels[0], 1 - labels[0]] * 3
