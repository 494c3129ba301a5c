"""Densities of no catalogue, against SciPy's, differentiated and integrated numerically."""

import itertools

import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats

import geoclust as gc
from geoclust.symbolic.derivation.routes import exponential, integration

P, R, UNIT = "positive", "real", "(0, 1)"
EXPONENTIAL, STANDARDISED = "exponential family", "standardised variable"

# Each has its formula, domain, parameters, SciPy's distribution, a point and the route to take.
DENSITIES = {
    "nakagami": (
        "2 * m^m / (gamma(m) * w^m) * x^(2*m - 1) * exp(-m*x^2/w)",
        P, {"m": P, "w": P}, lambda m, w: stats.nakagami(m, scale=w**0.5), [1.5, 2], EXPONENTIAL,
    ),
    "logarithmic series": (
        "-p^x / (x * log(1 - p))", "1..oo", {"p": UNIT}, stats.logser, [0.6], EXPONENTIAL,
    ),
    "zipf": ("x^-s / zeta(s)", "1..oo", {"s": "(1, oo)"}, stats.zipf, [6], EXPONENTIAL),
    "indicator": (
        "Heaviside(x) * x * exp(-x/s) / s^2",
        R, {"s": P}, lambda s: stats.gamma(2, scale=s), [1.5], EXPONENTIAL,
    ),
    "curved normal": (
        "exp(-(x - t)^2 / (2*t^2)) / (sqrt(2*pi) * t)",
        R, {"t": P}, lambda t: stats.norm(t, t), [1.5], STANDARDISED,
    ),
    "burr": (
        "c*k * x^(c - 1) / (1 + x^c)^(k + 1)",
        P, {"c": P, "k": P}, stats.burr12, [2, 3], STANDARDISED,
    ),
    "generalised gamma": (
        "c/s * (x/s)^(c*a - 1) * exp(-(x/s)^c) / gamma(a)",
        P, {"a": P, "c": P, "s": P}, lambda a, c, s: stats.gengamma(a, c, scale=s),
        [2, 1.5, 3], STANDARDISED,
    ),
    "exponentiated exponential, at a pole of its closed form": (
        "a * exp(-x/s) * (1 - exp(-x/s))^(a - 1) / s",
        P, {"a": P, "s": P}, lambda a, s: stats.exponweib(a, 1, scale=s), [2, 3], STANDARDISED,
    ),
    "hyperbolic secant": (
        "sech((x - m)/s) / (pi*s)", R, {"m": R, "s": P}, stats.hypsecant, [1, 2], STANDARDISED,
    ),
    "triangular": (
        "Piecewise((2*x/c, x < c), (2*(1 - x)/(1 - c), True))",
        UNIT, {"c": UNIT}, stats.triang, [0.5], "integration",
    ),
    "skew-normal": (
        "exp(-((x - m)/s)^2 / 2) * (1 + erf(a*(x - m)/(s*sqrt(2)))) / (s*sqrt(2*pi))",
        R, {"a": R, "m": R, "s": P}, stats.skewnorm, [2, 1, 3], "quadrature",
    ),
    "yule–simon": ("r * beta(x, r + 1)", "1..oo", {"r": P}, stats.yulesimon, [6], "quadrature"),
}  # fmt: skip


def score_moments(distribution, theta):
    """Return g and T from central differences of SciPy's log density."""
    theta, at = np.array(theta, dtype=float), distribution(*theta)
    discrete = hasattr(at, "pmf")
    steps = 1e-5 * np.eye(len(theta))
    pairs = [(distribution(*theta + step), distribution(*theta - step)) for step in steps]
    if discrete:
        x = np.arange(at.support()[0], 3000)
        weights = at.pmf(x)
    else:
        u = np.arange(-30.0125, 30, 0.025)
        x, weights = at.ppf(special.expit(u)), 0.025 * special.expit(u) * special.expit(-u)
    x, weights = x[weights > 1e-200], weights[weights > 1e-200]
    log = "logpmf" if discrete else "logpdf"
    s = np.array([getattr(a, log)(x) - getattr(b, log)(x) for a, b in pairs]) / 2e-5
    return (s * weights) @ s.T, np.einsum("n,in,jn,kn->ijk", weights, s, s, s)


@pytest.mark.parametrize("name", DENSITIES)
def test_tensors_agree_with_scipy(name):
    density, domain, parameters, distribution, theta, route = DENSITIES[name]
    family = gc.Family(density, {"x": domain}, parameters)
    g, skewness = score_moments(distribution, theta)
    assert family.route == route
    assert family.fisher_information(theta) == pytest.approx(g, rel=1e-6, abs=1e-8)
    block = family.factors[0].block
    if block.quadrature is None:
        point = dict(zip(family.parameters, theta, strict=True))
        derived = np.array(family.skewness_tensor.subs(point).tolist(), dtype=float)
        assert derived == pytest.approx(skewness, rel=1e-6, abs=1e-6)


def test_constants_are_recognised_from_their_digits():
    family = gc.Family("sech((x - m)/s) / (pi*s)", {"x": R}, {"m": R, "s": P})
    s = family.parameters[1]
    assert family.fisher_metric == sympy.diag(1 / (2 * s**2), sympy.pi**2 / (8 * s**2))


def test_each_side_of_a_kink_gets_its_own_substitution():
    family = gc.Family("c/(2*x) * exp(-c*abs(log(x/s)))", {"x": P}, {"c": P, "s": P})
    c, s = family.parameters
    assert family.fisher_metric == sympy.diag(c**-2, c**2 / s**2)


def test_a_power_of_a_count_has_a_score_at_zero():
    family = gc.Family("q^(x^b) - q^((x + 1)^b)", {"x": "counts"}, {"q": UNIT, "b": P})
    # At b = 1 it is geometric.
    assert family.fisher_information([0.8, 1])[0, 0] == pytest.approx(1 / (0.8 * 0.2**2), rel=1e-9)


def test_only_the_entries_without_a_closed_form_stay_unevaluated():
    family = gc.get_family("negative-binomial")
    r, p = family.parameters
    g = family.fisher_metric
    assert (g[0, 1], g[1, 1]) == (-1 / p, r / (p**2 * (1 - p)))
    assert isinstance(g[0, 0], sympy.Sum)
    first_terms = sympy.Sum(g[0, 0].function, (*family.variables, 0, 60))
    assert float(first_terms.subs({r: 2.5, p: 0.4}).doit()) == pytest.approx(0.26553315821922)


def test_a_bivariate_normal_with_only_a_correlation():
    density = "exp(-(x^2 - 2*r*x*y + y^2) / (2*(1 - r^2))) / (2*pi*sqrt(1 - r^2))"
    family = gc.Family(density, {"x": R, "y": R}, {"r": "(-1, 1)"})
    (r,) = family.parameters
    assert sympy.cancel(family.fisher_metric[0] - (1 + r**2) / (1 - r**2) ** 2) == 0


def test_a_count_may_depend_on_a_continuous_variable():
    density = "a*exp(-a*x) * (b*x)^y * exp(-b*x) / factorial(y)"
    family = gc.Family(density, {"x": P, "y": "counts"}, {"a": P, "b": P})
    a, b = family.parameters
    assert len(family.factors) == 1
    assert family.fisher_metric == sympy.diag(a**-2, 1 / (a * b))


def test_a_bivariate_density_without_a_closed_form():
    family = gc.Family("1 + t*(1 - 2*x)*(1 - 2*y)", {("x", "y"): UNIT}, {"t": "(-1, 1)"})
    expected = integrate.dblquad(lambda a, b: (a * b) ** 2 / (4 + 2.4 * a * b), -1, 1, -1, 1)[0]
    assert family.fisher_information(0.6) == pytest.approx(expected, rel=1e-9)


def test_independent_factors_take_their_own_routes():
    density = "k*exp(-k*x) * exp(-abs(y - m)/s) / (2*s) * exp(-z^2)/sqrt(pi)"
    family = gc.Family(density, {"x": P, "y": R, "z": R}, {"m": R, "k": P, "s": P})
    _, k, s = family.parameters
    assert [factor.columns for factor in family.factors] == [(0, 2), (1,)]
    assert family.route == f"{STANDARDISED}, {EXPONENTIAL}"
    assert family.fisher_metric == sympy.diag(s**-2, k**-2, s**-2)
    mixed = (i for i in itertools.product(range(3), repeat=3) if 0 < i.count(1) < 3)
    assert all(family.skewness_tensor[index] == 0 for index in mixed)


def faulty_route(component):
    return component.variables[7]


def test_a_bug_in_a_route_is_not_taken_for_a_missing_closed_form(monkeypatch):
    monkeypatch.setattr(exponential, "derive", faulty_route)
    with pytest.raises(IndexError) as caught:
        gc.Family("17*r * exp(-17*r*x)", {"x": P}, {"r": P})
    assert "faulty_route" in caught.value.__notes__[0]


def test_sympys_integrator_may_give_up_in_any_way(monkeypatch):
    (part,) = gc.get_family("exponential").parts
    assert integration.integrated(part.component, [(0, 0)])
    monkeypatch.setattr(sympy.Integral, "doit", lambda *_, **__: {}["antiderivative"])
    assert integration.integrated(part.component, [(0, 0)]) == {}
