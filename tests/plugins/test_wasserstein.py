import itertools

import mpmath
import numpy as np
import ot
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import geoclust as gc
from geoclust import Measure
from tests.reference import cases

seeds = st.integers(0, 2**32 - 1)
GRID = np.array(list(np.ndindex(4, 4)), dtype=float)


def wasserstein(**parameters):
    return gc.get_metric("wasserstein", **parameters)


def in_plane(points):
    return np.outer(points, [1.0, 0.0])


def by_permutations(a, b, p):
    with mpmath.workdps(60):
        costs = [[mpmath.norm(mpmath.matrix(x) - mpmath.matrix(y)) ** p for y in b] for x in a]
        orders = itertools.permutations(range(len(a)))
        least = min(sum(row[j] for row, j in zip(costs, order, strict=True)) for order in orders)
        return float((least / len(a)) ** (mpmath.mpf(1) / p))


@pytest.mark.parametrize("case", cases("sets", "wasserstein"), ids=lambda case: case["note"])
@pytest.mark.parametrize("padding", [0, 1])
def test_reference_distances_also_with_an_idle_axis(case, padding):
    a, b = (
        Measure(np.pad(case[k]["points"], [(0, 0), (0, padding)]), case[k]["weights"]) for k in "ab"
    )
    both_ways = wasserstein(**case["params"]).paired([a, b], [b, a])
    assert both_ways == pytest.approx([case["value"]] * 2, rel=1e-13, abs=0)


@given(seeds, st.sampled_from([1, 1.5, 2, 3]), st.integers(1, 3), st.booleans())
def test_distances_and_plans_agree_with_an_independent_solver(seed, p, dimension, ties):
    rng, metric = np.random.default_rng(seed), wasserstein(p=p)
    for m, n in rng.integers(1, 40, (8, 2)):
        x, y = (rng.normal(size=(size, dimension)) * 2 for size in (m, n))
        u, v = (rng.uniform(size=size) ** 4 for size in (m, n))
        if ties:
            x, y, u, v = x.round(), y.round(), (3 * u).round(), np.ones(n)
            u[0] = 1
        a, b, costs = Measure(x, u), Measure(y, v), cdist(x, y) ** p
        expected, plan = ot.emd2(u / u.sum(), v / v.sum(), costs), metric.plan(a, b)
        assert metric.distance(a, b) ** p == pytest.approx(expected, rel=1e-11)
        assert (plan * costs).sum() == pytest.approx(expected, rel=1e-11)
        assert plan.min() >= 0
        assert plan.sum(axis=1) == pytest.approx(u / u.sum(), abs=1e-14)
        assert plan.sum(axis=0) == pytest.approx(v / v.sum(), abs=1e-14)


def test_a_large_problem_reaches_the_optimum():
    a, b = np.random.default_rng(0).normal(size=(2, 700, 2))
    costs = cdist(a, b, "sqeuclidean")
    expected = np.sqrt(costs[linear_sum_assignment(costs)].mean())
    assert wasserstein().distance(a, b) == pytest.approx(expected, rel=1e-12)


@given(seeds, st.sampled_from([1, 2, 7.5, 60, 2000]))
def test_points_of_very_different_scales_match_brute_force(seed, p):
    rng = np.random.default_rng(seed)
    places = rng.choice([0, 0, 0, 1e3, 1e9, 1e16, 1e120], size=(5, 1)) * [1, 0]
    a, b = (places + rng.normal(size=(2, 5, 2))) * 10.0 ** rng.integers(-150, 150)
    distance = wasserstein(p=p).distance(a, rng.permutation(b))
    assert distance == pytest.approx(by_permutations(a, b, p), rel=1e-10, abs=0)


@pytest.mark.parametrize("embed", [np.vstack, in_plane])
def test_one_huge_coordinate_hides_no_small_cost_in_any_order(embed):
    b = embed([0.5, 1.5, 2.5, 1e16])
    orders = [embed(order) for order in itertools.permutations([0, 1, 2, 1e16])]
    assert wasserstein().pairwise(orders, [b]) == pytest.approx(np.sqrt(0.1875), rel=1e-14)


@given(seeds, st.integers(1, 2))
def test_rounding_of_the_masses_never_crosses_a_huge_gap(seed, dimension):
    rng, metric = np.random.default_rng(seed), wasserstein()
    for m, n in rng.integers(1, 60, (8, 2)):
        x, y = rng.normal(size=(m, dimension)), rng.normal(size=(n, dimension))
        u, v = rng.integers(1, 9, m), rng.integers(1, 9, n)
        far = np.full((1, dimension), rng.choice([-1e16, 1e16]))
        a = Measure(np.vstack([x, far]), [*(2 * u), u.sum()])
        b = Measure(np.vstack([far, y, far]), [v.sum(), *(6 * v), 2 * v.sum()])
        expected = metric.distance(Measure(x, u), Measure(y, v)) * np.sqrt(2 / 3)
        assert metric.distance(a, b) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("embed", [np.vstack, in_plane])
@pytest.mark.parametrize("far", [-1e15, 1e15])
def test_a_tiny_mass_far_away_still_counts(embed, far):
    a, b = Measure(embed([0, 1, far]), [0.5, 0.5, 1e-24]), embed([0, 1])
    assert wasserstein().paired([a, b], [b, a]) == pytest.approx([1000, 1000], rel=1e-12)


def test_weights_of_two_precisions_balance():
    a, b = Measure([0, 1, 2], np.full(3, 1 / 3, np.float32)), Measure([1, 2, 3], np.full(3, 1 / 3))
    assert wasserstein().distance(a, b) == pytest.approx(1, rel=1e-15)


def test_histograms_are_measures_on_their_support():
    metric, a, b = wasserstein(p=1, support=[3, 2, 1, 0]), [9, 1, 0, 0], [0, 0, 1, 9]
    assert metric.distance(a, b) == pytest.approx(2.8)
    expected = np.zeros((4, 4))
    expected[0, 2:], expected[1, 3] = (0.1, 0.8), 0.1
    assert metric.plan(a, b) == pytest.approx(expected)


def test_histograms_in_the_plane_agree_with_an_independent_solver():
    metric = wasserstein(support=GRID)
    H = metric.sample_points(np.random.default_rng(0), 6) / 20
    expected = [[ot.emd2(a, b, cdist(GRID, GRID) ** 2) ** 0.5 for b in H] for a in H]
    assert metric.pairwise(H) == pytest.approx(np.array(expected), abs=1e-7)


@pytest.mark.parametrize("X", [[[9, 1, 0, 0], [0, 0, 1, 9]], np.eye(2), [np.ones(2), np.ones(3)]])
def test_a_flat_row_is_refused_with_the_remedy(X):
    with pytest.raises(gc.PointError, match=r"Point 0 is a flat row.*support="):
        wasserstein().pairwise(X)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.empty((0, 2)), "no mass"),
        ([], "no mass"),
        (Measure(np.eye(2), [0, 0]), "no mass"),
        (Measure(np.eye(2), [2, -1]), "negative"),
        (Measure(np.eye(2), [1, np.nan]), "NaN"),
        (Measure(np.eye(2), [1, np.inf]), "infinite"),
        (Measure(np.eye(2), [1]), "needs 2 weights"),
        (Measure(np.eye(2), ["a", "b"]), "needs 2 weights"),
        ([[0, np.nan]], "NaN"),
        (np.eye(3), "dimension 3"),
        ("text", "not a rectangular array"),
    ],
)
def test_a_bad_measure_is_named(bad, message):
    with pytest.raises(gc.PointError, match=f"Point 1 .*{message}"):
        wasserstein().pairwise([np.eye(2), bad, np.eye(2)])


@pytest.mark.parametrize(
    ("X", "message"),
    [([[1, 1], [0, 0]], "1 has no mass"), ([[1, 1], [2, -1]], "1 .*negative"), ([[1]], "2 bins")],
)
def test_a_bad_histogram_is_named(X, message):
    with pytest.raises(gc.PointError, match=message):
        wasserstein(support=[0, 1]).pairwise(X)


@pytest.mark.parametrize(
    "parameters",
    [
        {"p": 0.5},
        {"p": np.inf},
        {"p": "2"},
        {"support_size": 0},
        {"support_size": 2.5},
        {"support": []},
        {"support": 4},
        {"support": [0, np.nan]},
        {"support": [0, 1], "support_size": 1},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(gc.InputError, match=next(iter(parameters))):
        wasserstein(**parameters)


def test_a_problem_past_the_limit_is_refused_but_not_on_a_line():
    line = np.arange(600_000.0)[:, None]
    assert wasserstein().distance(line, line + 3) == pytest.approx(3)
    with pytest.raises(gc.InputError, match="600,000 and 600,000 points is over the limit"):
        wasserstein().distance(in_plane(line), in_plane(line))
    with pytest.raises(gc.InputError, match="600,000 by 600,000 entries needs over 4 GiB"):
        wasserstein().plan(line, line)


@pytest.mark.parametrize(
    "parameters", [{}, {"p": 1}, {"p": 3}, {"support": range(6)}, {"support": GRID, "p": 1}]
)
def test_it_passes_check_metric(parameters):
    report = gc.check_metric(wasserstein(**parameters))
    assert report.passed, report
