import pickle

import numpy as np
import pytest
import sympy

import geoclust as gc

ALPHA = sympy.Symbol("a")
SPHERE = [["4", 0], [0, "4*sin(u)^2"]], {"u": "(0, pi)", "w": "circle"}


def test_the_sphere_of_radius_two():
    sphere = gc.MetricTensor(*SPHERE)
    u, _ = sphere.parameters
    assert sphere.christoffel()[0, 1, 1] == -sympy.sin(u) * sympy.cos(u)
    assert sphere.riemann()[0, 1, 0, 1] == sympy.sin(u) ** 2 == -sphere.riemann()[0, 1, 1, 0]
    assert sphere.ricci() == sphere.metric_tensor / 4
    assert sphere.scalar_curvature() == sympy.S.Half
    assert sphere.sectional_curvature(plane=([1, 2], ["u", 1])) == sympy.Rational(1, 4)
    assert pickle.loads(pickle.dumps(sphere)) == sphere


def test_the_normal_family_for_every_alpha():
    family = gc.get_family("normal")
    assert sympy.expand(family.scalar_curvature(ALPHA)) == ALPHA**2 - 1
    assert sympy.expand(family.sectional_curvature(ALPHA, ("mu", "sigma"))) == (ALPHA**2 - 1) / 2


def test_a_product_is_flat_across_its_factors():
    family = gc.get_family("diagonal-normal")
    assert family.scalar_curvature() == -2
    assert family.sectional_curvature(plane=("mu1", "sigma2")) == 0


@pytest.mark.parametrize("name", ["beta", "von-mises", "categorical"])
def test_an_exponential_family_is_flat_at_plus_and_minus_one(name):
    family = gc.get_family(name)
    assert set(sympy.flatten(family.riemann(1))) == set(sympy.flatten(family.riemann(-1))) == {0}


def test_riemann_is_the_usual_combination_of_christoffel_symbols():
    family = gc.get_family("weibull")
    theta, gamma, riemann = family.parameters, family.christoffel(ALPHA), family.riemann(ALPHA)
    point = {theta[0]: 1.3, theta[1]: 0.7, ALPHA: 0.4}
    for m, k, i, j in np.ndindex(2, 2, 2, 2):
        expected = gamma[m, j, k].diff(theta[i]) - gamma[m, i, k].diff(theta[j])
        for n in range(2):
            expected += gamma[m, i, n] * gamma[n, j, k] - gamma[m, j, n] * gamma[n, i, k]
        assert float((riemann[m, k, i, j] - expected).subs(point)) == pytest.approx(0, abs=1e-12)


def test_half_ellipses_solve_the_normal_geodesic_equations():
    equations = gc.get_family("normal").geodesic_equations(0)
    (t,) = equations[0].free_symbols
    curves = {"mu": sympy.sqrt(2) * sympy.tanh(t), "sigma": 1 / sympy.cosh(t)}
    path = {f: curves[f.name] for f in equations[0].atoms(sympy.core.function.AppliedUndef)}
    for equation in equations:
        assert float(equation.lhs.subs(path).doit().subs(t, 0.3)) == pytest.approx(0, abs=1e-12)


def test_a_given_tensor_splits_into_equal_blocks():
    y, q = sympy.symbols("y q")
    coordinates = {"x": "real", "p": "real", y: "positive", q: "positive"}
    first, second = gc.MetricTensor(sympy.diag(y**-2, q**-2, y**-2, q**-2), coordinates).factors
    assert (first.columns, second.columns) == ((0, 2), (1, 3))
    assert first.block == second.block


@pytest.mark.parametrize(
    ("tensor", "reason"),
    [
        ([[1, "x/9"], [0, 1]], "not symmetric"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([["sqrt(x)", 0], [0, 1]], "undefined at x = -"),
        ([[1]], "2 × 2"),
        ("x", "list of rows"),
    ],
)
def test_a_bad_tensor_is_refused(tensor, reason):
    with pytest.raises(gc.InputError, match=reason):
        gc.MetricTensor(tensor, {"x": "real", "y": "real"})


def test_a_huge_dense_tensor_is_refused():
    with pytest.raises(gc.InputError, match="over the limit"):
        gc.get_family("diagonal-normal", dimension=200).christoffel()
