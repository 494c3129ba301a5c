"""Transport between measures of any metric's points."""

import itertools
import pickle
import runpy
from pathlib import Path

import numpy as np
import ot
import pytest
from hypothesis import given, settings, strategies as st

import geoclust as gc
from geoclust import Measure
from geoclust_plugins.wasserstein import Wasserstein
from tests.cli.running import result_of
from tests.plugins.bases import BASES, NEAR, Plane, cost, costs_while_improving, scans, uphill


@pytest.mark.parametrize("name", [*BASES, "asymmetric"])
@settings(max_examples=6)
@given(st.integers(0, 999), st.sampled_from([1, 2, 3.5]))
def test_distances_and_plans_are_those_of_brute_force(name, seed, p):
    base, rng = BASES.get(name, uphill), np.random.default_rng(seed)
    metric, between = Wasserstein(p, base=base), getattr(base, "distance", base)
    points = list(metric.base_metric.sample_points(rng, 7))
    a, b = points[:3], points[3:]
    # Whole weights stand for repeated atoms, between which some permutation is optimal.
    u, v = rng.multinomial(5, np.ones(3) / 3), rng.multinomial(5, np.ones(4) / 4)
    costs = np.array([[between(x, y) ** p for y in b] for x in a])
    repeated = costs.repeat(u, axis=0).repeat(v, axis=1)
    least = min(repeated[range(5), order].mean() for order in itertools.permutations(range(5)))
    assert metric.distance(Measure(a, u), Measure(b, v)) ** p == pytest.approx(least, rel=1e-9)
    plan = metric.plan(Measure(a, u), Measure(b, v))
    assert (plan * costs).sum() == pytest.approx(least, rel=1e-9)
    assert [*plan.sum(axis=1), *plan.sum(axis=0)] == pytest.approx(np.append(u, v) / 5)


@pytest.mark.parametrize("name", BASES)
def test_a_table_of_measures_of_many_sizes_agrees_with_an_independent_solver(name):
    base, rng = BASES[name], np.random.default_rng(0)
    points = list(base.sample_points(rng, 40))
    X = [Measure(points[m : 2 * m], rng.dirichlet(np.ones(m))) for m in (1, 20, 3, 9, 3)]
    expected = [
        [ot.emd2(a.weights, b.weights, base.pairwise(a.points, b.points) ** 2) for b in X]
        for a in X
    ]
    assert Wasserstein(base=base).pairwise(X) ** 2 == pytest.approx(np.array(expected), rel=1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_no_scale_costs_digits(scale):
    a, b = np.array([[0.0], [10]]) * scale, np.array([[11.0], [7]]) * scale
    assert Wasserstein(base=Plane()).distance(a, b) / scale == pytest.approx(5)


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("name", BASES)
def test_the_cost_of_a_centre_never_rises(name, p):
    metric, rng = Wasserstein(p, base=BASES[name]), np.random.default_rng(1)
    X, weights = metric.sample_points(rng, 8), rng.random(8)
    for centre in X[:3]:
        costs = costs_while_improving(metric, X, weights, centre)
        assert (np.diff(costs) <= 1e-12 * costs[0]).all()


@pytest.mark.parametrize("name", BASES)
def test_a_mean_has_each_component_at_its_own_mean(name):
    base, rng, weights = BASES[name], np.random.default_rng(0), np.array([1, 2, 3, 4.0])
    components = [[NEAR[name](rng, k) for _ in weights] for k in range(3)]
    X = [Measure(list(atoms), [1, 2, 5]) for atoms in zip(*components, strict=True)]
    expected = Measure([base.mean(each, weights) for each in components], [1, 2, 5])
    metric = Wasserstein(base=base)
    assert cost(metric, X, weights, metric.mean(X, weights)) == pytest.approx(
        cost(metric, X, weights, expected), rel=1e-4
    )


@pytest.mark.parametrize("p", [1, 2])
def test_a_plugin_for_the_plane_finds_as_good_a_centre_as_the_built_in_steps(p):
    rng = np.random.default_rng(0)
    X = [Measure(rng.normal(size=(5, 2)) + 6 * np.eye(5, 2), rng.random(5)) for _ in range(10)]
    ours, theirs, weights = Wasserstein(p, base=Plane()), Wasserstein(p), np.ones(10)
    centre = ours.mean(X)
    assert cost(theirs, X, weights, centre) < 1.03 * cost(theirs, X, weights, theirs.mean(X))


@pytest.mark.parametrize("estimator", [gc.FrechetKMeans, gc.MiniBatchFrechetKMeans])
@pytest.mark.parametrize("name", BASES)
def test_estimators_find_the_groups_and_survive_pickling(name, estimator):
    X = scans(name, [[0, 1, 2], [3, 4], [0, 5, 5, 5]], 5)
    model = estimator(3, metric=Wasserstein(base=BASES[name]), random_state=0).fit(X)
    assert len(set(model.labels_)) == 3
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == model.labels_[:3].tolist() * 5
    assert model.inertia_ == pytest.approx((model.transform(X).min(axis=1) ** 2).sum())


@pytest.mark.parametrize(
    ("name", "options"),
    [("fisher-rao", {}), ("sphere", {"support_size": 2}), ("graph", {"p": 1}), ("words", {"p": 3})],
)
def test_it_passes_check_metric(name, options):
    report = gc.check_metric(Wasserstein(base=BASES[name], **options))
    assert report.passed, report


def test_a_euclidean_base_is_the_plain_metric():
    X = np.random.default_rng(0).normal(size=(4, 6, 2))
    for base in ("euclidean", gc.get_metric("euclidean")):
        assert Wasserstein(base=base).kind == gc.Kind.MEASURE
        assert np.array_equal(Wasserstein(base=base).pairwise(X), Wasserstein().pairwise(X))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([[1, 0], [0, 1], [3, 3]], "Point 1 .*element 2"),
        ([], "Point 1 has no elements"),
        (Measure([[1, 0]], [-1]), "Point 1 .*negative"),
    ],
)
def test_a_bad_element_is_named_by_its_measure_and_position(bad, message):
    with pytest.raises(gc.PointError, match=message):
        Wasserstein(base="sphere").pairwise([np.eye(2), bad])


def test_a_problem_too_large_for_memory_is_refused():
    a = np.tile([1.0, 0.0], (20_000, 1))
    with pytest.raises(gc.InputError, match="20,000 and 20,000 points of a base needs over 3 GiB"):
        Wasserstein(base="sphere").distance(a, a)


def test_a_support_needs_the_euclidean_base():
    with pytest.raises(gc.InputError, match="with a base, pass Measures"):
        Wasserstein(support=[0, 1], base="sphere")


def test_the_example_tells_mixtures_apart():
    example = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/mixtures.py"))
    assert example["agreement"](12) == 1


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_centres_go_round_the_command_line(suffix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"m{i},{9 * k},{1 + i / 50},{1 + 8 * (k == i % 2)}" for i in range(6) for k in (0, 1)]
    Path("parts.csv").write_text("\n".join(["id,mu,sigma,share", *rows]))
    Path("base.toml").write_text('[base]\nname = "fisher-rao"\nfamily = "normal"\n')
    job = "parts.csv --group id --mass share --metric wasserstein --param base=base.toml"
    fitted = result_of(f"cluster {job} -k 2 --centers centres.{suffix}")
    assigned = result_of(f"assign {job} --centers centres.{suffix}")
    assert assigned["labels"] == fitted["labels"] in ([0, 1] * 3, [1, 0] * 3)
    assert assigned["inertia"] == pytest.approx(fitted["inertia"])
