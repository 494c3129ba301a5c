import itertools
import math
import pickle
import warnings

import mpmath
import numpy as np
import pytest
from hypothesis import given, strategies as st

import geoclust as gc
from geoclust_plugins.ospa import GOSPA, OSPA
from tests.benchmarks.plain_sets import ospa as by_scipy
from tests.reference import cases


def close(expected, rel=1e-11):
    return pytest.approx(expected, rel=rel, abs=0)


def brute_force(a, b, cutoff, p, alpha=None):
    """OSPA, or GOSPA given alpha, over all assignments, in numbers that cannot overflow."""
    a, b = sorted((a, b), key=len)
    cutoff = mpmath.mpf(cutoff)
    costs = [[min(mpmath.norm(list(x - y)), cutoff) ** p for y in b] for x in a]
    orders = itertools.permutations(range(len(b)), len(a))
    total = min(sum(row[j] for row, j in zip(costs, order, strict=True)) for order in orders)
    if len(a) < len(b):
        total += cutoff**p * (len(b) - len(a)) / (alpha or 1)
    return float(mpmath.mpf(total / (1 if alpha else max(len(b), 1))) ** (1 / mpmath.mpf(p)))


# Halves on a small grid give repeated points, ties, and pairs exactly at the cutoff.
sets = st.lists(st.tuples(*[st.integers(-4, 4)] * 2), max_size=5).map(
    lambda rows: np.reshape(rows, (-1, 2)) / 2
)
metrics = st.builds(
    lambda cutoff, p, alpha: GOSPA(cutoff, p, alpha) if alpha else OSPA(cutoff, p),
    st.sampled_from([0.5, 1, 2.5, 100]),
    st.sampled_from([1, 1.5, 2, 3, 4]),
    st.sampled_from([None, None, 0.3, 1, 2]),
)


@pytest.mark.parametrize(
    "case", cases("sets", "ospa") + cases("sets", "gospa"), ids=lambda case: case["note"]
)
def test_reference_distances(case):
    cutoff = case["params"]["cutoff"] or math.inf
    metric = gc.get_metric(case["kind"], **case["params"] | {"cutoff": cutoff})
    a, b = case["a"], case["b"]
    assert metric.distance(a, b) == close(case["value"])
    assert metric.paired([a, b], [b, a]).tolist() == close([case["value"]] * 2)
    assert metric.match(a, b).distance == close(case["value"])


@given(metrics, sets, sets)
def test_distance_is_that_of_brute_force(metric, a, b):
    expected = brute_force(a, b, metric.cutoff, metric.p, getattr(metric, "alpha", None))
    assert metric.distance(a, b) == close(expected)


@given(metrics, st.lists(sets, min_size=3, max_size=8))
def test_the_metric_axioms_hold(metric, X):
    D = metric.pairwise(X, [x[::-1] for x in X])
    np.testing.assert_allclose(D, D.T, rtol=1e-13)
    assert ((D[:, :, None] + D[None]).min(axis=1) >= D - 1e-12).all()
    same = [[sorted(x.tolist()) == sorted(y.tolist()) for y in X] for x in X]
    assert (D == 0).tolist() == same


@pytest.mark.parametrize("p", [1, 2, 2.5, 3])
@pytest.mark.parametrize("cutoff", [0.05, 0.3, 10])
def test_ragged_sets_agree_with_scipy(cutoff, p):
    rng = np.random.default_rng(1)
    for dimension in (1, 2, 7):
        X = [rng.random((size, dimension)) for size in (1, 7, 8, 9, 33, 64, 150)]
        expected = [[by_scipy(a, b, cutoff, p) for b in X] for a in X]
        np.testing.assert_allclose(OSPA(cutoff, p).pairwise(X), expected, rtol=1e-11)


@pytest.mark.parametrize("p", [1, 2, 7.5, 60, 5000])
@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1, 1e160, 1e300])
def test_no_scale_order_or_cutoff_loses_digits(scale, p):
    rng = np.random.default_rng(2)
    for cutoff in (0.7 * scale, 1e7 * scale, 1e-300, 1e308, math.inf):
        for size in (4, 4, 3)[: 2 + (cutoff < math.inf)]:
            a, b = rng.random((4, 2)) * scale, rng.random((size, 2)) * scale
            assert OSPA(cutoff, p).distance(a, b) == close(brute_force(a, b, cutoff, p))


@pytest.mark.parametrize("cutoff", [1, 1e20, math.inf])
@pytest.mark.parametrize("far", [1e16, 1e300])
def test_one_huge_coordinate_hides_no_small_cost(cutoff, far):
    for a in itertools.permutations([0, 1, 2, far]):
        assert OSPA(cutoff).distance(a, [0.5, 1.5, 2.5, far]) == close(math.sqrt(3) / 4)


def test_sets_out_of_reach_are_exactly_the_cutoff_apart():
    X = [np.full((size, 2), 10.0 * size) for size in range(8)]
    assert set(OSPA(0.3, 1.7).pairwise(X).ravel()) == {0, 0.3}


def test_surplus_points_are_charged_in_either_order():
    assert OSPA(2).distance([0], [1, 9, 7]) == OSPA(2).distance([1, 9, 7], [0]) == close(3**0.5)


def test_a_pair_beyond_the_cutoff_is_missed_and_false():
    match = GOSPA(2).match([0, 10], [20, 1])
    assert match.distance == close(math.sqrt(5))
    assert match.pairs.tolist() == [[0, 1]]
    assert (match.localisation, match.missed, match.false) == (1, 2, 2)
    assert (match.missed_points.tolist(), match.false_points.tolist()) == ([1], [0])


def test_a_pair_at_the_cutoff_is_not_matched():
    assert len(GOSPA(13).match([[0, 0]], [[5, 12]]).pairs) == 0


def test_the_pairs_are_optimal_under_a_cutoff_that_dwarfs_them():
    assert OSPA(1e200).match([0, 5], [5.1, 9, 0.1]).pairs.tolist() == [[0, 2], [1, 0]]


@given(metrics, sets, sets)
def test_the_parts_of_a_match_add_up(metric, a, b):
    match = metric.match(a, b)
    assert match.localisation + match.missed + match.false == close(match.distance**metric.p)
    assert sorted([*match.pairs[:, 0], *match.missed_points]) == list(range(len(a)))
    assert sorted([*match.pairs[:, 1], *match.false_points]) == list(range(len(b)))


@pytest.mark.parametrize(
    "convert",
    [np.ndarray.tolist, np.asfortranarray, np.float32, np.int8, lambda a: a.astype(">f8")],
)
def test_any_kind_of_array_gives_the_same_distance(convert):
    a, b = np.array([[0.0, 0], [5, 0]]), np.array([[0.0, 0], [-3, 4]])
    assert OSPA(100).distance(convert(a), convert(b)) == close(5)


def test_sets_too_large_for_a_table_are_matched_on_their_near_pairs():
    rng = np.random.default_rng(3)
    patches = [(rng.random((30, 2)), rng.random((28, 2))) for _ in range(1000)]
    a, b = (np.concatenate([pair[k] + 2 * i for i, pair in enumerate(patches)]) for k in (0, 1))
    expected = np.mean([by_scipy(*pair, 0.2, 1) for pair in patches])
    match = OSPA(0.2, 1).match(rng.permutation(a), rng.permutation(b))
    assert match.distance == close(expected, 1e-9)
    assert match.localisation + match.missed + match.false == close(expected, 1e-9)


@pytest.mark.parametrize("cutoff", [1, math.inf])
def test_a_problem_too_large_for_memory_is_refused_with_its_size(cutoff):
    a, b = np.random.default_rng(4).random((2, 100_000, 2))
    with pytest.raises(gc.InputError, match=r"100,000 points with 100,000 needs 74\.5 GiB"):
        OSPA(cutoff).distance(a, b)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([[0, 0]], [[1, np.nan]], "Point 1 contains NaN"),
        ([[np.inf, 0]], [[1, 1]], "Point 0 contains NaN or infinity"),
        ([[0, 0]], [[1, 1, 1]], "dimension"),
        ([[0, 0], [1]], [[1, 1]], "Point 0 is not a rectangular"),
        ([1j], [1], "Point 0 .* real numbers"),
        ([1], 2, "Point 1 has shape"),
        ([0, 1], [0], "2 and 1 points have no finite distance"),
        ([], [0], "0 and 1 points have no finite distance"),
    ],
)
def test_bad_sets_are_named(a, b, message):
    with pytest.raises(gc.InputError, match=message):
        OSPA(math.inf).distance(a, b)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("cutoff", value) for value in (0, -1, math.nan, "1", None)],
        *[("p", value) for value in (0.5, math.inf, math.nan)],
        *[("alpha", value) for value in (0, 2.1)],
        *[("max_size", value) for value in (-1, 1.5)],
        ("barycenter", "papr"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(gc.InputError, match=name):
        GOSPA(**{"cutoff": 1, name: value})


@pytest.mark.parametrize("metric", [OSPA(1), OSPA(math.inf, 3), GOSPA(1.5, 1, 0.5)], ids=repr)
def test_the_metric_passes_its_checks(metric):
    report = gc.check_metric(metric)
    assert report.passed, str(report)
    assert pickle.loads(pickle.dumps(metric)) == metric


def test_the_suggested_cutoff_follows_the_scale_of_the_data():
    X = [[[0, 0], [30, 0]], [[0, 2], [30, 2]], []]
    assert OSPA.suggest_cutoff(X) == 2
    assert OSPA.suggest_cutoff([np.multiply(x, 1e-200) for x in X]) == 2e-200
    for scaleless in ([], [[]], [[1, 2]], [[1], [1]]):
        assert OSPA.suggest_cutoff(scaleless) == 1


def test_leaving_the_cutoff_out_gives_the_suggestion():
    with pytest.raises(gc.InputError, match="suggest cutoff=2"):
        gc.FrechetKMeans(2, metric="ospa").fit([[0, 30], [2, 32]])


@pytest.mark.parametrize("name", ["ospa", "gospa"])
def test_a_cutoff_that_blinds_clustering_is_warned_of(name):
    X = np.random.default_rng(5).random((20, 4, 2))
    with pytest.warns(gc.GeoclustWarning, match="at the cutoff 0.001.*suggest cutoff="):
        gc.FrechetKMeans(2, metric=name, metric_params={"cutoff": 0.001}, n_init=1).fit(X)
    with warnings.catch_warnings(action="error"):
        gc.get_metric(name, cutoff=OSPA.suggest_cutoff(X)).review(X)
