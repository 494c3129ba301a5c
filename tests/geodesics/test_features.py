"""Hills, walls and wells are found wherever they lie, and however narrow they are."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, optimize

import geoclust as gc
from geoclust.geodesics.solver.features import features_of

PLANE = {"x": "real", "y": "real"}
LANDSCAPES = {
    "hill": "1 + 30*exp(-(X^2 + Y^2)/0.5)",
    "well": "1 - 0.95*exp(-(X^2 + Y^2)/0.7)",
    "wall": "1 + 100*exp(-(0.6*X + 0.8*Y)^2/0.05)",
    "gate": "1 + 100*exp(-X^2/0.05)*(1 - exp(-(Y - 1)^2))",
    "needles": "1 + 100*exp(-(X^2 + Y^2)/0.003) - 0.95*exp(-((X - 1)^2 + Y^2)/0.01)",
    "mixed": "1 + (X^2 + Y^2)/1000 + 20/(1 + 9*(X + 1)^2 + 9*Y^2) - 0.9*exp(-X^2 - (Y + 2)^2)",
}


def conformal(formula, origin=(0, 0), units=(1, 1)):
    """Return the metric g(X, Y) I, in the coordinates origin + units · (X, Y)."""
    for name, centre, unit in zip("xy", origin, units, strict=True):
        formula = formula.replace(name.upper(), f"(({name} - ({centre}))/{unit})")
    tensor = [[f"({formula})/{units[0]}^2", 0], [0, f"({formula})/{units[1]}^2"]]
    return gc.get_metric("riemannian", tensor=tensor, coordinates=PLANE)


def line(formula, domain="real"):
    return gc.get_metric("riemannian", tensor=[[formula]], coordinates={"x": domain})


def past_a_round_hill(g, radius):
    """Return the length from (−radius, 0) to (radius, 0) under g(r) I, by Clairaut's relation."""

    def swept(nearest, length=False):
        c = nearest * math.sqrt(g(nearest))

        def integrand(s):
            r = nearest + s * s
            root = math.sqrt(r * r * g(r) - c * c)
            return 4 * s * (r * g(r) if length else c / r) / root

        return integrate.quad(integrand, 0, math.sqrt(radius - nearest), epsabs=1e-11)[0]

    return swept(optimize.brentq(lambda r: swept(r) - math.pi, 1.85, 2.5, xtol=1e-13), True)


@pytest.mark.parametrize("centre", [0, 7, -93.5])
def test_a_hill_is_passed_wherever_it_stands(centre):
    metric = conformal("1 + (X^2 + Y^2)/1000 + 10*exp(-X^2 - Y^2)", (centre, 0))
    expected = past_a_round_hill(lambda r: 1 + r * r / 1000 + 10 * math.exp(-r * r), 3)
    assert round(expected, 3) == 7.782
    assert metric.distance([centre - 3, 0], [centre + 3, 0]) == pytest.approx(expected, rel=1e-8)


def test_a_thin_wall_refracts_by_snells_law():
    def g(x):
        return 1 + 100 * math.exp(-(((x - 40) / 0.05) ** 2))

    def across(f):
        return integrate.quad(f, 0, 100, points=[39.5, 40, 40.5], epsabs=1e-11, limit=200)[0]

    c = optimize.brentq(lambda c: across(lambda x: c / math.sqrt(g(x) - c * c)) - 30, 0, 0.9)
    metric = conformal("1 + 100*exp(-((X - 40)/0.05)^2)")
    expected = across(lambda x: g(x) / math.sqrt(g(x) - c * c))
    assert metric.distance([0, 0], [100, 30]) == pytest.approx(expected, rel=1e-8)
    velocity = metric.log([0, 0], [100, 30])
    assert velocity == pytest.approx(expected * np.array([math.sqrt(1 - c * c), c]), rel=1e-7)
    assert metric.exp([0, 0], velocity) == pytest.approx([100, 30], rel=1e-6)
    middle = metric.geodesic([0, 0], [100, 30], 0.7)
    assert metric.distance([0, 0], middle) == pytest.approx(0.7 * expected, rel=1e-7)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(LANDSCAPES)))
def test_distances_survive_a_shift_and_a_rescaling_and_obey_the_triangle_inequality(seed, name):
    rng = np.random.default_rng(seed)
    points = np.vstack(([[1, 0.02], [2, 0], [-3.93, -0.21]], rng.uniform(-4, 4, (4, 2))))
    origin, units = rng.uniform(-100, 100, 2).round(1), (10 ** rng.uniform(-2, 2, 2)).round(3)
    d = conformal(LANDSCAPES[name]).pairwise(points)
    moved = conformal(LANDSCAPES[name], origin, units).pairwise((origin + units * points)[::-1])
    assert moved[::-1, ::-1] == pytest.approx(d, rel=2e-8)
    assert (d[:, None] <= (d[:, :, None] + d) * (1 + 2e-8)).all()


def test_a_ridge_with_kinks_refracts_and_a_jump_is_an_error():
    def across(f):
        def integrand(x):
            return f(1 + 5 * max(0, 1 - abs(x - 3)))

        return integrate.quad(integrand, 0, 6, points=[2, 3, 4], epsabs=1e-12)[0]

    c = optimize.brentq(lambda c: across(lambda g: c / math.sqrt(g - c * c)) - 3, 0, 0.9)
    distance = conformal("1 + 5*max(0, 1 - abs(X - 3))").distance([0, 0], [6, 3])
    assert distance == pytest.approx(across(lambda g: g / math.sqrt(g - c * c)), rel=1e-8)
    with pytest.raises(gc.ConvergenceError, match="across a jump"):
        conformal("Piecewise((1, X < 3), (4, True))").distance([0, 0], [6, 3])


def test_paths_on_a_paraboloid_go_round_its_tip():
    tensor = [["1 + 4*x^2", "4*x*y"], ["4*x*y", "1 + 4*y^2"]]
    metric = gc.get_metric("riemannian", tensor=tensor, coordinates=PLANE)
    d = metric.pairwise(np.random.default_rng(1).uniform(-3, 3, (14, 2)))
    assert (d[:, None] <= (d[:, :, None] + d) * (1 + 2e-8)).all()


def test_a_steep_step_far_from_the_origin_is_read_and_measured():
    metric = line("(1 + 2/(1 + exp(-(x - 57)/0.01)))^2")
    assert metric.distance([54], [60]) == pytest.approx(12, rel=1e-8)


def test_a_ball_in_space_is_passed_as_its_cross_section_is():
    g = "1 + 10*exp(-(x - 20)^2 - y^2 - (z + 5)^2)"
    tensor = [[g if i == j else 0 for i in range(3)] for j in range(3)]
    metric = gc.get_metric("riemannian", tensor=tensor, coordinates=PLANE | {"z": "real"})
    expected = past_a_round_hill(lambda r: 1 + 10 * math.exp(-r * r), 3)
    assert metric.distance([18, -2, -6], [22, 2, -4]) == pytest.approx(expected, rel=1e-8)


def test_an_integral_does_not_step_over_a_bump():
    assert line("1 + 100*exp(-x^2)").distance([-70], [130]) == pytest.approx(220.732, abs=5e-4)


@pytest.mark.parametrize(
    ("speed", "area"),
    [
        ("9*exp(-U^2)", 9 * math.sqrt(math.pi)),
        ("-0.9/cosh(U)^2", -1.8),
        ("0.3*max(0, 1 - abs(U))", 0.3),
        ("Piecewise((2, abs(U) < 1), (0, True))", 4),
        ("exp(-U^8)/1000", 2 * math.gamma(9 / 8) / 1000),
    ],
)
def test_lengths_of_one_coordinate_are_areas_and_add_up(speed, area):
    rng = np.random.default_rng(len(speed))
    for width, domain in [(0.2, "real"), (2e-3, "positive")]:
        centre = round(rng.uniform(20, 100), 2)
        metric = line(f"(1 + {speed.replace('U', f'((x - {centre})/{width})')})^2", domain)
        for _ in range(20):
            a, b = centre - rng.uniform(10, 19), centre + rng.uniform(10, 190)
            expected, split = b - a + area * width, centre + width * rng.normal()
            assert metric.distance([a], [b]) == pytest.approx(expected, rel=1e-8)
            parts = metric.paired([[a], [split]], [[split], [b]])
            assert parts.sum() == pytest.approx(expected, rel=1e-8)


def test_the_exponential_map_does_not_step_over_a_bump():
    metric = line("(1 + 9*exp(-(x/0.1)^2))^2")
    assert metric.exp([-70], [200]) == pytest.approx([130 - 0.9 * math.sqrt(math.pi)], rel=1e-8)


@pytest.mark.parametrize(("name", "alpha"), [("fisher-rao", ()), ("alpha-geodesic", (1,))])
def test_a_feature_of_a_density_is_found(name, alpha):
    mean = "t + 5*tanh(10*(t - 50))"
    family = gc.Family(f"exp(-(x - ({mean}))^2/2)/sqrt(2*pi)", {"x": "real"}, {"t": "real"})
    metric = gc.get_metric(name, family=family, **dict(zip(["alpha"], alpha, strict=False)))
    try:
        assert metric.distance([-70], [130]) == pytest.approx(210, rel=1e-8)
    except gc.ConvergenceError:
        assert alpha


def test_the_classical_families_need_no_examination():
    names = "beta gamma inverse-gamma dirichlet student-t negative-binomial generalized-gamma"
    blocks = (factor.block for name in names.split() for factor in gc.get_family(name).factors)
    curved = [block for block in blocks if block.quadratic is None or "gamma" in str(block)]
    assert len(curved) >= 6
    assert all(features_of(block).tame for block in curved)


def test_a_mean_beside_a_hill_is_a_minimum():
    metric = conformal("1 + 10*exp(-X^2 - Y^2)", (30, 0))
    points = np.array([[27, 0.5], [33, 0.4], [30, 3]])
    mean = metric.mean(points)
    near = [mean + step for step in itertools.product((-0.01, 0, 0.01), repeat=2)]
    assert (metric.pairwise(points, near) ** 2).sum(axis=0).argmin() == 4
