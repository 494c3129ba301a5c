import math

import numpy as np
import pytest
from scipy.optimize import minimize

import geoclust as gc
from geoclust.kernels import use_threads
from geoclust_plugins.ospa import GOSPA, OSPA
from tests.benchmarks.plain_sets import barycenter
from tests.reference import cases

METRICS = [OSPA(0.3), OSPA(0.3, 1), OSPA(2, 1.5), OSPA(0.5, 4), GOSPA(0.3), GOSPA(0.4, 1, 0.5)]


def cost(metric, X, centre, weights=None):
    return np.average(metric.pairwise(X, [centre])[:, 0] ** 2, weights=weights)


def cluttered(seed, count=8, size=5):
    rng = np.random.default_rng(seed)
    pattern = rng.random((size, 2))
    seen = (rng.normal(pattern[rng.random(size) < 0.8], 0.05) for _ in range(count))
    return [np.vstack((points, rng.random((rng.integers(3), 2)))) for points in seen]


def ordered(points):
    return points[np.lexsort(points.round(6).T[::-1])]


@pytest.mark.parametrize("case", cases("sets", "ospa-barycenter"), ids=lambda case: case["note"])
def test_the_global_optimum_is_found(case):
    metric = OSPA(**case["params"])
    centre = metric.mean(case["sets"], case["weights"])
    assert cost(metric, case["sets"], centre, case["weights"]) == pytest.approx(case["cost"], 1e-12)
    assert len(centre) == len(case["barycenter"])


@pytest.mark.parametrize("seed", range(6))
def test_the_papers_algorithm_is_reproduced_and_not_better(seed):
    X, cutoff = cluttered(seed), (0.1, 0.3, 1)[seed % 3]
    metric = OSPA(cutoff)
    expected = cost(metric, X, barycenter(X, cutoff))
    assert cost(metric, X, OSPA(cutoff, barycenter="paper").mean(X)) == pytest.approx(expected)
    assert cost(metric, X, metric.mean(X)) <= expected * (1 + 1e-9)


@pytest.mark.parametrize("barycenter", ["search", "paper"])
@pytest.mark.parametrize("cutoff", [10, 1e200, math.inf])
def test_points_are_averaged_with_their_partners_not_by_position(cutoff, barycenter):
    centre = OSPA(cutoff, barycenter=barycenter).mean([[0, 4], [5, 1]])
    assert sorted(centre.ravel()) == [0.5, 4.5]


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_no_nearby_set_and_no_input_costs_less(metric):
    X, weights = cluttered(10), np.arange(1.0, 9)
    centre = metric.mean(X, weights)
    least = cost(metric, X, centre, weights)

    def moved(flat):
        return cost(metric, X, flat.reshape(-1, 2), weights)

    assert minimize(moved, centre.ravel(), options={"maxiter": 10}).fun >= least * (1 - 1e-6)
    fewer = [np.delete(centre, point, axis=0) for point in range(len(centre))]
    more = [np.vstack((centre, point)) for point in np.concatenate(X)]
    assert min(cost(metric, X, other, weights) for other in X + fewer + more) >= least * (1 - 1e-9)


@pytest.mark.parametrize("p", [1, 1.5, 3, 20])
def test_the_mean_of_single_points_is_their_average_at_any_order(p):
    assert OSPA(100, p).mean([[0], [1], [5]]).item() == pytest.approx(2, 1e-5)


def test_at_order_one_the_mean_still_minimises_squares():
    # With y = (s, 10 + s) the cost is s² + 3 (2 − s)², least at s = 1.5.
    X, weights = [[0, 10], [2, 12]], [1, 3]
    assert cost(OSPA(5, 1), X, OSPA(5, 1).mean(X, weights), weights) == pytest.approx(0.75)


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_improving_never_raises_the_cost(metric):
    X = cluttered(11, 12)
    for centre in ([], X[0], np.full((9, 2), 0.5)):
        costs = [cost(metric, X, centre)]
        for _ in range(4):
            centre = metric.improve_mean(X, np.ones(12), centre)
            costs.append(cost(metric, X, centre))
        assert (np.diff(costs) <= 1e-14).all()
        assert costs[-1] < costs[0]


def test_improving_merges_deletes_and_inserts():
    X = [[0.1, 5.1], [-0.1, 4.9]] * 2
    centre = [-0.05, 0.05, 20, 30]
    for _ in range(2):
        centre = OSPA(1).improve_mean(X, np.ones(4), centre)
    assert sorted(centre.ravel()) == pytest.approx([0, 5])


def test_a_weight_is_a_repeated_set_and_a_zero_an_absent_one():
    X, metric = cluttered(12, 5), OSPA(0.3)
    weighted = metric.mean(X, [2e-300, 1e-300, 0, 1e-300, 3e-300])
    repeated = metric.mean([X[i] for i in (0, 0, 1, 3, 4, 4, 4)])
    np.testing.assert_allclose(ordered(weighted), ordered(repeated))


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
@pytest.mark.parametrize("p", [1, 2])
def test_the_mean_scales_with_the_data(scale, p):
    X = cluttered(13)
    scaled = OSPA(0.3 * scale, p).mean([x * scale for x in X]) / scale
    np.testing.assert_allclose(ordered(scaled), ordered(OSPA(0.3, p).mean(X)), atol=1e-6)


@pytest.mark.parametrize("barycenter", ["search", "paper"])
def test_max_size_keeps_the_points_that_matter_most(barycenter):
    X = [[0, 10, 20], [10, 20, 30], [20, 10, 0], [10, 40, 50]]
    for size, expected in enumerate([[], [10], [10, 20]]):
        metric = OSPA(1, max_size=size, barycenter=barycenter)
        assert sorted(metric.mean(X).ravel()) == expected
        assert sorted(metric.improve_mean(X, np.ones(4), X[0]).ravel()) == expected


def test_max_size_cannot_be_below_the_only_size_that_an_infinite_cutoff_allows():
    with pytest.raises(gc.InputError, match="2 points like the sets"):
        OSPA(math.inf, max_size=1).mean([[0, 1], [2, 3]])


def test_empty_sets_and_single_sets_are_their_own_mean():
    assert len(OSPA(1).mean([[], []])) == 0
    assert OSPA(1).improve_mean([[], []], np.ones(2), [[1, 2]]).shape == (0, 2)
    only = np.array([[1.0, 2], [1, 2], [3, 4]])
    np.testing.assert_array_equal(ordered(OSPA(1, 1).mean([only])), only)


def test_many_sets_give_their_exact_average_on_any_number_of_threads():
    rng = np.random.default_rng(14)
    X = rng.normal(np.arange(12.0).reshape(6, 2), 0.05, (6000, 6, 2))
    with use_threads(1):
        alone = OSPA(1).mean(X)
    with use_threads(3):
        np.testing.assert_array_equal(OSPA(1).mean(X), alone)
    np.testing.assert_allclose(ordered(alone), X.mean(axis=0), atol=1e-12)


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_summaries_add_up_and_step_downhill(metric):
    X, weights = [[], *cluttered(15)], np.arange(9.0)[::-1]
    centre = X[1] + 0.02
    whole = metric.summarize(X, weights, centre)
    parts = (slice(1), slice(1, 4), slice(4, 8), slice(8, 9))
    np.testing.assert_allclose(
        sum(metric.summarize(X[part], weights[part], centre) for part in parts), whole
    )
    assert whole[:2] == pytest.approx([36 * cost(metric, X, centre, weights), 36])
    assert 36 * cost(metric, X, metric.step(whole, centre), weights) < whole[0]
