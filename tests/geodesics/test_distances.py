import math

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import geoclust as gc
from tests.reference import bvp, cases

NORMAL = "exp(-(x - m)^2 / (2*s^2)) / (s*sqrt(2*pi))"


def fisher_rao(family, **options):
    return gc.get_metric("fisher-rao", family=family, **options)


def alpha_geodesic(family, alpha, **options):
    return gc.get_metric("alpha-geodesic", family=family, alpha=alpha, **options)


def far_pairs(count, width, seed=0):
    return np.exp(np.random.default_rng(seed).uniform(*np.log([0.05, 500]), (2, count, width)))


@pytest.mark.parametrize("case", cases("information", "distance"), ids=lambda c: c["family"])
def test_fisher_rao_matches_the_reference(case):
    metric = fisher_rao(gc.get_family(case["family"], **case["options"]))
    assert metric.distance(case["a"], case["b"]) == pytest.approx(case["value"], rel=1e-8, abs=0)


@pytest.mark.parametrize("case", cases("alpha"), ids=lambda c: f"{c['family']}{c['alpha']}")
def test_alpha_geodesics_match_the_reference(case):
    metric = alpha_geodesic(case["family"], case["alpha"])
    assert metric.distance(case["a"], case["b"]) == pytest.approx(case["value"], rel=1e-8)


@pytest.mark.parametrize("alpha", [0, 0.5, -0.5, 0.7])
@pytest.mark.parametrize(("family", "width"), [("gamma", 2), ("beta", 2), ("dirichlet", 3)])
def test_far_pairs_agree_in_both_directions_and_with_scipy(family, width, alpha):
    X, Y = far_pairs(200, width)
    metric = alpha_geodesic(family, alpha)
    there, back = metric.paired(X, Y), metric.paired(Y, X)
    np.testing.assert_allclose(there, back, rtol=2e-8)
    assert there[0] == pytest.approx(bvp.careful_length(family, X[0], Y[0], alpha), rel=1e-7)
    assert (there >= fisher_rao(family).paired(X, Y) * (1 - 1e-8)).all()


def test_speeds_of_blocks_add_in_squares_under_the_integral():
    a, b = np.array([0, 5, 1, 0.2]), np.array([6, 4, 3, 2.0])
    for alpha in (0.7, -0.5, 1, -1):
        expected = bvp.careful_length("diagonal-normal", a, b, alpha)
        found = alpha_geodesic("diagonal-normal", alpha).distance(a, b)
        assert found == pytest.approx(expected, rel=1e-7)


def test_a_typed_density_gives_a_distance():
    family = gc.Family(NORMAL, variables={"x": "real"}, parameters={"m": "real", "s": "positive"})
    assert fisher_rao(family).distance([0, 1], [1, 1.5]) == pytest.approx(0.9802581435, abs=1e-10)


def test_a_data_frame_is_matched_to_the_parameters_by_name():
    frame, metric = pd.DataFrame({"rate": [3, 1], "shape": [2, 5]}), fisher_rao("gamma")
    assert metric.pairwise(frame)[0, 1] == pytest.approx(3.083191232113449)
    model = gc.FrechetKMeans(2, metric=metric, random_state=0).fit(frame)
    assert model.cluster_centers_[model.predict(frame)].tolist() == [[2, 3], [5, 1]]


def test_far_points_keep_their_digits():
    expected = 2 * math.sqrt(2) * math.asinh(1e4 / (2 * math.sqrt(2) * 1e-4))
    assert fisher_rao("normal").distance([0, 1e-4], [1e4, 1e-4]) == pytest.approx(expected, 1e-14)


@pytest.mark.parametrize("alpha", [0, 0.7, -1])
def test_a_large_location_costs_no_digits(alpha):
    metric = alpha_geodesic("normal", alpha)
    moved = metric.distance([1e12, 1.1], [1e12 + 1, 1.5])
    assert moved == pytest.approx(metric.distance([0, 1.1], [1, 1.5]), rel=1e-8)


@pytest.mark.parametrize("alpha", [0, 0.7])
@pytest.mark.parametrize("family", ["beta", "normal", "von-mises"])
def test_near_points_keep_their_digits(family, alpha):
    a = np.array([0.7, 300.0])
    b = a * (1 + 1e-12)
    expected = math.sqrt((b - a) @ gc.get_family(family).fisher_information(a) @ (b - a))
    assert alpha_geodesic(family, alpha).distance(a, b) == pytest.approx(expected, rel=1e-8, abs=0)
    assert alpha_geodesic(family, alpha).distance(a, a) == 0


def test_the_von_mises_geodesic_passes_through_the_uniform_distribution():
    metric = fisher_rao("von-mises")
    assert metric.distance([0, 2], [math.pi, 2]) == pytest.approx(2.33110317, abs=1e-8)
    assert metric.geodesic([0, 2], [math.pi, 2], 0.5)[1] == pytest.approx(0, abs=1e-7)


def test_a_concentrated_von_mises_is_nearly_normal():
    found = fisher_rao("von-mises").distance([0, 800], [0.03, 900])
    assert found == pytest.approx(
        fisher_rao("normal").distance([0, 800**-0.5], [0.03, 1 / 30]), 1e-3
    )


def test_the_alpha_distance_lacks_the_triangle_inequality():
    metric, via = alpha_geodesic("normal", 0.7), [2, math.sqrt(3)]
    assert metric.distance([0, 1], via) + metric.distance(via, [4, 1]) < metric.distance(
        [0, 1], [4, 1]
    )
    assert "triangle" not in metric.axioms
    assert metric.lower_bound([0, 1], via) == pytest.approx(
        fisher_rao("normal").distance([0, 1], via)
    )


def test_a_geodesic_that_does_not_exist_is_an_error_that_names_the_pair():
    # At α = 3 the normal's geodesics are hyperbolas σ² − μ² = const, so none is flatter than 45°.
    with pytest.raises(gc.ConvergenceError, match=r"point 1 \(0, 1\) to point 1 \(9, 1\).*alpha"):
        alpha_geodesic("normal", 3).paired([[0, 1], [0, 1]], [[0.1, 1], [9, 1]])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((0, 0, 1, 1), (1, 0.5, 1.5, 0.8), 1.184391),
        ((1, 0.5, 1.5, 0.8), (0, 0, 1, 1), 1.202488),
        ((0, 0, 13, 13), (20, -10, 13, 13), 1.696161),
        ((0, 0, 13, 13), (80, 40, 13, 13), 6.423045),
    ],
)
def test_the_taylor_curve_matches_the_table(a, b, expected):
    metric = alpha_geodesic("diagonal-normal", 0.7, solver="taylor")
    assert metric.distance(a, b) == pytest.approx(expected, abs=1e-6)
    assert "symmetry" not in metric.axioms
    np.testing.assert_allclose(metric.exp(a, metric.log(a, b)), b, atol=1e-9)


def test_a_taylor_equation_without_a_root_points_to_the_exact_solver():
    # With μ fixed the equation is v + (1 + 2α) v² / 2σ = Δσ, which needs Δσ ≥ −σ / (2 + 4α).
    metric, least = alpha_geodesic("normal", 0.7, solver="taylor"), 1 - 1 / 4.8
    assert metric.distance([0, 1], [0, least + 1e-4]) > 0
    with pytest.raises(gc.ConvergenceError, match='no root; use solver="exact"'):
        metric.distance([0, 1], [0, least - 1e-4])


def test_a_path_goes_round_a_bump():
    bump = "1 + 10*exp(-x^2 - y^2)"
    metric = gc.get_metric(
        "riemannian", tensor=[[bump, 0], [0, bump]], coordinates={"x": "real", "y": "real"}
    )
    straight = quad(lambda x: math.sqrt(1 + 10 * math.exp(-x * x)), -3, 3)[0]
    assert straight == pytest.approx(10.82, abs=0.005)
    assert metric.distance([-3, 0], [3, 0]) == pytest.approx(7.77, abs=0.005)
    # Starting a little to one side, the first geodesic found passes the bump on the wrong one.
    for offset in (0.01, 0.3):
        path = metric.geodesic([-3, offset], [3, offset], np.linspace(0, 1, 9))
        assert path[4, 1] > 1.5


def test_an_angle_goes_the_long_way_round_if_that_is_shorter():
    metric = gc.get_metric("riemannian", tensor=[["exp(8*cos(a))"]], coordinates={"a": "circle"})
    expected = quad(lambda a: math.exp(4 * math.cos(a)), 1, math.tau - 1)[0]
    assert metric.distance([-1], [1]) == pytest.approx(expected, rel=1e-8)


def test_a_torus_wraps_in_both_angles():
    metric = gc.get_metric(
        "riemannian", tensor=[[2, 1], [1, 2]], coordinates={"a": "circle", "b": "circle"}
    )
    turns = np.array([(2.5 + math.tau * m, 2.5 + math.tau * n) for m in (-1, 0) for n in (-1, 0)])
    expected = np.sqrt(np.einsum("pi,ij,pj->p", turns, [[2, 1], [1, 2]], turns)).min()
    assert metric.distance([-1, -1], [1.5, 1.5]) == pytest.approx(expected, rel=1e-8)


def test_a_path_that_runs_into_the_edge_is_an_error():
    strip = {"x": "real", "y": "(0, 1)"}
    metric = gc.get_metric("riemannian", tensor=[["1/y^2", 0], [0, "1/y^2"]], coordinates=strip)
    assert metric.distance([0, 0.5], [1, 0.5]) == pytest.approx(math.acosh(3), rel=1e-8)
    with pytest.raises(gc.ConvergenceError, match="edge of the domain"):
        metric.distance([0, 0.5], [4, 0.5])


def test_a_tensor_that_fails_at_a_point_names_it():
    metric = gc.get_metric(
        "riemannian", tensor=[["1", "0"], ["0", "50 - x"]], coordinates={"x": "real", "y": "real"}
    )
    with pytest.raises(gc.InputError, match=r"Point 1 .*positive definite"):
        metric.pairwise([[0, 0], [60, 0]])


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[0, 1], [0, 0]], "Point 1.*sigma"),
        ([[0, 1], [np.nan, 1]], "Point 1.*NaN"),
        ([[0, 1], [0, 1], [0, 1, 2]], "Point 2.*shape"),
        ([[0, 1, 2]], "Point 0.*mu, sigma"),
    ],
)
def test_a_bad_point_is_named(points, message):
    with pytest.raises(gc.InputError, match=message):
        fisher_rao("normal").pairwise(points)
