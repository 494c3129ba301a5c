import math

import numpy as np
import pytest

import geoclust as gc
from geoclust.geodesics.alpha.lines import line_of
from geoclust.geodesics.atlas import Atlas
from geoclust.geodesics.closed_forms.flat import Flat
from geoclust.geodesics.closed_forms.hyperbolic import Hyperbolic
from geoclust.geodesics.closed_forms.recognition import closed_form_of
from geoclust.geodesics.closed_forms.spherical import Spherical
from geoclust.geodesics.solver.arc import Arc
from geoclust.geodesics.solver.flow import Flow
from geoclust.geodesics.solver.numeric import NumericGeometry

PLANE = {"x": "real", "y": "real"}
HALF_PLANE = {"x": "real", "y": "positive"}
ROUND = "4 / (1 + x^2 + y^2)^2"


def tensor(entries, coordinates):
    return lambda: gc.get_metric("riemannian", tensor=entries, coordinates=coordinates)


def family(name):
    return lambda: gc.get_metric("fisher-rao", family=name)


def own_location_scale():
    density = "1 / (2 * sqrt(v) * cosh(pi * (x - m) / (2 * sqrt(v))))"
    own = gc.Family(density, variables={"x": "real"}, parameters={"v": "positive", "m": "real"})
    return gc.get_metric("fisher-rao", family=own)


@pytest.mark.parametrize(
    ("make", "shortcut"),
    [
        (family("normal"), Hyperbolic),
        (family("weibull"), Hyperbolic),
        (family("inverse-gaussian"), Hyperbolic),
        (own_location_scale, Hyperbolic),
        (family("categorical"), Spherical),
        (family("poisson"), Flat),
        (family("geometric"), Arc),
        (tensor([[ROUND, 0], [0, ROUND]], PLANE), Spherical),
        (tensor([[1, 0], [0, "sin(t)^2"]], {"t": "(0, pi)", "p": "circle"}), Spherical),
    ],
)
def test_a_shortcut_agrees_with_the_general_solver(make, shortcut):
    metric = make()
    geometry = metric.geometry()
    X = geometry.random_points(np.random.default_rng(0), 6, spread=0.3)
    assert [type(factor) for factor in metric.manifold(X.shape[1]).shortest.factors] == [shortcut]
    general = Atlas(geometry, lambda block: NumericGeometry(Flow(block, 0.0), 1e-10))
    (batch,), i, j = general.encode(X), np.arange(3), np.arange(3, 6)
    expected = np.sqrt(general.factors[0].squares(batch, batch, i, j))
    np.testing.assert_allclose(metric.paired(X[:3], X[3:]), expected, rtol=1e-8)
    np.testing.assert_allclose(metric.log(X[0], X[3]), general.log(X[0], X[3]), rtol=1e-6)
    halfway = general.geodesic(X[0], X[3], np.array([0.3]))[0]
    np.testing.assert_allclose(metric.geodesic(X[0], X[3], 0.3), halfway, rtol=1e-6)


@pytest.mark.parametrize(
    ("entry", "coordinates"),
    [
        ("(1 + exp(-(x - 50)^2)) / y^2", HALF_PLANE),
        ("Max(1, x - 50) / y^2", HALF_PLANE),
        ("1 / y^2", {"x": "real", "y": "(0, 1)"}),
    ],
)
def test_a_space_that_is_hyperbolic_only_in_part_gets_no_closed_form(entry, coordinates):
    geometry = gc.MetricTensor([[entry, 0], [0, entry]], coordinates)
    assert closed_form_of(geometry.factors[0].block) is None


@pytest.mark.parametrize(("name", "alpha"), [("normal", 1), ("normal", -1), ("gamma", 1)])
def test_straight_lines_agree_with_the_general_solver(name, alpha):
    assert line_of(gc.get_family(name).factors[0].block, alpha) is not None
    X, Y = np.random.default_rng(0).uniform(0.2, 9, (2, 20, 2))
    straight, solved = (
        gc.get_metric("alpha-geodesic", family=name, alpha=value).paired(X, Y)
        for value in (alpha, alpha * (1 - 1e-14))
    )
    np.testing.assert_allclose(straight, solved, rtol=2e-8)


def test_two_hundred_normals_are_one_block_whose_squares_add():
    rng = np.random.default_rng(0)
    a, b = np.hstack((rng.normal(size=(2, 200)), rng.uniform(0.5, 2, (2, 200))))
    metric = gc.get_metric("fisher-rao", family="diagonal-normal")
    cosh = 1 + ((a[:200] - b[:200]) ** 2 / 2 + (a[200:] - b[200:]) ** 2) / (2 * a[200:] * b[200:])
    assert metric.distance(a, b) == pytest.approx(math.sqrt(2 * (np.arccosh(cosh) ** 2).sum()))
    assert len(metric.manifold(400).shortest.factors) == 1


def test_a_categorical_with_many_bins_is_a_sphere():
    p, q = np.random.default_rng(0).dirichlet(np.ones(256), 2)
    expected = 2 * math.acos(np.sqrt(p * q).sum())
    assert gc.get_metric("fisher-rao", family="categorical").distance(p, q) == pytest.approx(
        expected
    )
