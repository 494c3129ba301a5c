import numpy as np
import pytest
import sympy
from scipy import special, stats

import geoclust as gc
from geoclust.kernels import compile_formulas, evaluate
from geoclust.symbolic import resolve_family
from tests.reference import cases


def label(case):
    return f"{case['family']}-{case['a']}"


@pytest.mark.parametrize("case", cases("information", "fisher_matrix"), ids=label)
def test_fisher_matrices_match_the_reference(case):
    family = gc.get_family(case["family"], **case["options"])
    assert list(family.names) == case["parameters"]
    expected = pytest.approx(np.array(case["value"]), rel=1e-9, abs=1e-14)
    assert family.fisher_information(case["a"]) == expected
    if family.closed_form:
        values = family.fisher_metric.subs(dict(zip(family.parameters, case["a"], strict=True)))
        assert np.array(values.evalf(), dtype=float) == expected


@pytest.mark.parametrize("case", cases("information", "scalar_curvature"), ids=label)
def test_curvatures_match_the_reference(case):
    family = gc.get_family(case["family"], **case["options"])
    point = dict(zip(family.parameters, map(sympy.Rational, case["a"]), strict=True))
    value = family.scalar_curvature(case["alpha"]).subs(point).evalf(20)
    assert float(value) == pytest.approx(case["value"], rel=1e-9, abs=1e-14)


def test_only_the_negative_binomial_with_free_r_lacks_a_closed_form():
    names = gc.list_families()
    assert len(names) == 34
    assert [name for name in names if not gc.get_family(name).closed_form] == ["negative-binomial"]


def test_the_diagonal_normal_has_the_tensors_of_oikonomou_and_de_sanctis():
    family, alpha = gc.get_family("diagonal-normal"), sympy.Symbol("alpha")
    mu1, mu2, sigma1, sigma2 = theta = family.parameters
    assert family.fisher_metric == sympy.diag(sigma1**-2, sigma2**-2, 2 / sigma1**2, 2 / sigma2**2)

    # Eq. (3) itself, with the standard normal's moments put in by hand.
    x, y, u, w = sympy.symbols("x y u w")
    log_p = -(((x - mu1) / sigma1) ** 2 + ((y - mu2) / sigma2) ** 2) / 2
    log_p -= sympy.log(sigma1 * sigma2)
    moments = [1, 0, 1, 0, 3, 0, 15]
    derived = family.christoffel(alpha, kind=1)
    for i, j, k in np.ndindex(4, 4, 4):
        a, b, c = (log_p.diff(theta[n]) for n in (i, j, k))
        integrand = (a.diff(theta[j]) + (1 - alpha) / 2 * a * b) * c
        terms = sympy.Poly(integrand.subs({x: mu1 + sigma1 * u, y: mu2 + sigma2 * w}), u, w).terms()
        mean = sum(value * moments[m] * moments[n] for (m, n), value in terms)
        assert sympy.expand(derived[i, j, k] - mean) == 0


@pytest.mark.parametrize(
    ("name", "theta", "reference", "x"),
    [
        ("gamma", [2.5, 2], stats.gamma(2.5, scale=0.5).pdf, [-1, 0.3, 4]),
        ("gumbel", [1, 2], stats.gumbel_r(1, 2).pdf, [-3, 0, 9]),
        ("inverse-gaussian", [2, 3], stats.invgauss(2 / 3, scale=3).pdf, [0.5, 4]),
        ("poisson", [500], stats.poisson(500).pmf, [480, 500.5, -1]),
        ("geometric", [0.3], stats.geom(0.3).pmf, [0, 1, 5]),
        ("negative-binomial", [2.5, 0.4], stats.nbinom(2.5, 0.4).pmf, [0, 3, 300]),
        ("von-mises", [3, 800], stats.vonmises(800, 3).pdf, [3.01, -3.2]),
        ("categorical", [0.2, 0.3, 0.5], lambda _: [0.2, 0.5, 0], [0, 2, 3]),
        ("dirichlet", [1, 2, 3], lambda x: stats.dirichlet([1, 2, 3]).pdf(x), [0.2, 0.3, 0.5]),
    ],
)
def test_densities_follow_the_usual_conventions(name, theta, reference, x):
    assert gc.get_family(name).pdf(x, theta) == pytest.approx(reference(x), rel=1e-10)


def test_large_families_stay_compact():
    normals = resolve_family("diagonal-normal", 400)
    assert len(normals.factors) == 200
    assert {factor.block for factor in normals.factors} == {
        gc.get_family("normal").factors[0].block
    }
    assert normals.factors[7].columns == (7, 207)

    dirichlet, a = resolve_family("dirichlet", 20), np.arange(1.0, 21)
    assert len(dirichlet.factors[0].block.cubic.args) == 21
    expected = np.diag(special.polygamma(1, a)) - special.polygamma(1, a.sum())
    assert dirichlet.fisher_information(a) == pytest.approx(expected)

    categorical, p = resolve_family("categorical", 64), np.arange(1, 65) / 2080
    assert len(categorical.factors[0].block.cubic.args) == 64
    assert categorical.factors[0].implied == (63,)
    for point in (p, p[:-1]):
        assert categorical.fisher_information(point) == pytest.approx(
            np.diag(1 / p[:-1]) + 1 / p[-1]
        )


def test_a_trivariate_normal_has_the_trace_metric():
    cov = np.array([[2, 0.5, -0.3], [0.5, 1, 0.2], [-0.3, 0.2, 3]])
    rows, columns = np.tril_indices(3)
    v = np.random.default_rng(0).normal(size=9)
    change = np.zeros((3, 3))
    change[rows, columns] = change[columns, rows] = v[3:]
    relative = np.linalg.solve(cov, change)
    g = resolve_family("multivariate-normal", 9).fisher_information([1, 2, 3, *cov[rows, columns]])
    assert v @ g @ v == pytest.approx(
        v[:3] @ np.linalg.solve(cov, v[:3]) + np.trace(relative @ relative) / 2
    )


@pytest.mark.parametrize(
    ("name", "theta", "v", "expected"),
    [
        ("normal", [1e8, 1e-3], [1, 1], 3e6),
        ("von-mises", [0, 1e-6], [1, 0], 5e-13),
        ("von-mises", [0, 1e6], [0, 1], 5e-13 + 2.5e-19),
    ],
)
def test_compiled_forms_keep_their_digits(name, theta, v, expected):
    block = gc.get_family(name).factors[0].block
    routine = compile_formulas([block.quadratic], block.coordinates, block.velocities, "a test")
    assert evaluate(routine, theta, v, 1)[0, 0] == pytest.approx(expected, rel=1e-10, abs=0)


def test_exponential_families_know_their_affine_coordinates():
    block = gc.get_family("gamma").factors[0].block
    natural = sympy.Matrix(block.natural).jacobian(block.coordinates)
    mean = sympy.Matrix(block.expectation).jacobian(block.coordinates)
    g = sympy.hessian(block.quadratic, block.velocities) / 2
    assert (natural.T * mean - g).expand().is_zero_matrix


def test_a_binomial_may_have_many_trials():
    assert gc.get_family("binomial", n=5000).fisher_information(0.2) == pytest.approx(31250)


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("gama", {}, "did you mean 'gamma'"),
        ("student-t", {"df": 3}, "did you mean 'dof'"),
        ("student-t", {"dof": -1}, "outside its domain"),
        ("binomial", {"n": 2.5}, "whole numbers"),
        ("dirichlet", {"dimension": 1}, "from 2 to 100"),
        ("pareto", {"minimum": "1"}, "must be a number"),
    ],
)
def test_bad_options_are_named(name, options, reason):
    with pytest.raises(gc.InputError, match=reason):
        gc.get_family(name, **options)
