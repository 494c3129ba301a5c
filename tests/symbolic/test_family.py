import pickle

import numpy as np
import pytest
import sympy

import geoclust as gc

P, R = "positive", "real"


def test_the_tensors_are_in_the_users_own_symbols():
    n, rate = sympy.Symbol("n", integer=True, nonnegative=True), sympy.Symbol("rate")
    density = rate**n * sympy.exp(-rate) / sympy.factorial(n)
    family = gc.Family(density, {n: sympy.S.Naturals0}, {"rate": sympy.Interval.open(0, sympy.oo)})
    assert family.parameters == (rate,)
    assert family.fisher_metric == sympy.Matrix([1 / rate])
    assert family.pdf(400, 400) == pytest.approx(1 / np.sqrt(800 * np.pi), rel=1e-3)


@pytest.mark.parametrize(("first", "step"), [(0, 2), (1, 3), (-7, 4)])
def test_a_discrete_density_is_zero_between_the_steps_of_its_domain(first, step):
    k = f"((x - ({first}))/{step})"
    density = f"binomial(2, {k}) * p^{k} * (1 - p)^(2 - {k})"
    family = gc.Family(density, {"x": range(first, first + 3 * step, step)}, {"p": "(0, 1)"})
    masses = {first: 0.7**2, first + step: 2 * 0.3 * 0.7, first + 2 * step: 0.3**2}
    x = [*np.arange(-12, 12, 0.5), np.inf, np.nan]
    assert family.pdf(x, 0.3) == pytest.approx([masses.get(value, 0) for value in x], rel=1e-12)


def test_a_range_that_ends_at_a_constant_keeps_its_step():
    evens = sympy.Range(0, sympy.Symbol("n"), 2)
    density = "binomial(2, x/2) * p^(x/2) * (1 - p)^(2 - x/2)"
    family = gc.Family(density, {"x": evens}, {"p": "(0, 1)"}, {"n": 6})
    assert family.pdf([0, 1, 2, 4, 6], 0.5) == pytest.approx([0.25, 0, 0.5, 0.25, 0])


def test_a_density_on_a_simplex_refuses_other_shares():
    dirichlet = gc.get_family("dirichlet")
    assert dirichlet.pdf([0.2, 0.3, 0.5], [1, 2, 3]) == pytest.approx(60 * 0.3 * 0.25)
    with pytest.raises(gc.InputError, match="add up to 1"):
        dirichlet.pdf([0.5, 0.5, 0.5], [1, 2, 3])


def test_parameters_may_bear_the_names_of_functions_and_keywords():
    density = "lambda^gamma * x^(gamma - 1) * exp(-lambda*x) / gamma(gamma)"
    family = gc.Family(density, {"x": P}, {"gamma": P, "lambda": P})
    assert str(family.fisher_metric[1, 1]) == "gamma/lambda**2"
    assert family.fisher_information([2, 4])[1, 1] == 0.125


@pytest.mark.parametrize("domain", ["0..n", sympy.Range(4), range(4), sympy.FiniteSet(0, 1, 2, 3)])
def test_a_domain_may_be_written_in_several_ways(domain):
    density = "binomial(n, x) * p^x * (1 - p)^(n - x)"
    family = gc.Family(density, {"x": domain}, {"p": (0, 1)}, constants={"n": 3})
    assert family.fisher_information(0.5) == 12


def test_a_sample_space_may_be_matrices():
    wishart = "(x*z - y^2)^((n - 3)/2) * exp(-(x + z)/2)"
    wishart += " / (2^n * sqrt(pi) * gamma(n/2) * gamma((n - 1)/2))"
    family = gc.Family(wishart, {("x", "y", "z"): "positive-definite"}, {"n": "(1, oo)"})
    assert family.fisher_information(2) == pytest.approx((np.pi**2 / 6 + np.pi**2 / 2) / 4)


def test_families_pickle_and_compare_by_what_was_given():
    family = gc.Family("k*exp(-k*x)", {"x": P}, {"k": P})
    copy = pickle.loads(pickle.dumps(family))
    assert (copy, hash(copy), copy.factors) == (family, hash(family), family.factors)
    assert family != gc.Family("k*exp(-k*x)", {"x": P}, {"k": "(1, 2)"})


def test_any_expectation_can_be_taken_numerically():
    values, errors = gc.get_family("gamma").expectations(["x", "(x - shape/rate)^2"], [3, 2])
    assert values == pytest.approx([1.5, 0.75], rel=1e-12)
    assert errors.max() < 1e-10


@pytest.mark.parametrize(
    ("density", "domain", "parameters", "reason"),
    [
        ("exp(-(x - m)^2/2)", R, {"m": R}, "does not integrate to 1: it gives 2.506628"),
        ("k*exp(k*x)", P, {"k": P}, "diverges"),
        ("-k*exp(-k*x)", P, {"k": P}, "is negative"),
        ("k*exp(-k*x) * (2*k*x - 1)", P, {"k": P}, "negative or undefined at x = "),
        ("(1 + k*x)/2", "(-1, 1)", {"k": R}, "negative or undefined"),
        ("a*b*exp(-a*b*x)", P, {"a": P, "b": P}, "a and b cannot be told apart"),
        ("a*exp(-a*x)", P, {"a": P, "b": P}, "does not depend on b"),
        ("1/k", "(0, k)", {"k": P}, "depends on k.*constants="),
        ("Piecewise((1/k, x < k), (0, True))", P, {"k": P}, "depends on k.*constants="),
        ("Heaviside(x - k) * exp(k - x)", R, {"k": R}, "depends on k.*constants="),
        ("a * m^a / x^(a + 1)", P, {"a": P, "m": P}, "constants="),
        ("(1 + k*x)^(-1 - 1/k)", P, {"k": R}, "constants="),
        ("Piecewise((2*exp(x - m), x < m), (exp(m - x), True)) / 3", R, {"m": R}, "jumps"),
        ("k*exp(-k*x)", "postive", {"k": P}, "Unknown domain"),
        ("k*exp(-k*x)", "(2, 1)", {"k": P}, "lower end"),
        ("k*exp(-k*x)", P, {"k": "counts"}, "must be continuous"),
        ("k*exp(-k*x)", P, {"k": P, "x": P}, "declared twice"),
        ("k*exp(-k*x)", P, ["k"], "dict from names to domains"),
    ],
)
def test_what_is_no_regular_family_is_refused(density, domain, parameters, reason):
    with pytest.raises(gc.InputError, match=reason):
        gc.Family(density, {"x": domain}, parameters)


@pytest.mark.parametrize(
    ("name", "good", "bad", "reason"),
    [
        ("normal", [0, 1], [0, 0], "sigma = 0, which must be positive"),
        ("normal", [0, 1], [np.nan, 1], "mu = nan, which must be finite"),
        ("von-mises", [40, 1], [np.inf, 1], "mu = inf"),
        ("bernoulli", [1], [1.5], "between 0 and 1"),
        ("categorical", [1, 1e-20, 1e-20], [0.2, 0.3, 0.4], "sum to 0.9, not 1"),
        ("multivariate-normal", [0, 0, 1e-12, 0, 1e12], [0, 0, 1, 1, 1], "not positive definite"),
    ],
)
def test_the_first_bad_point_is_named(name, good, bad, reason):
    with pytest.raises(gc.PointError, match=f"Point 1 .*{reason}"):
        gc.get_family(name).check_points(np.array([good, bad, bad], dtype=float))


def test_a_point_of_the_wrong_length_is_told_what_it_needs():
    with pytest.raises(gc.InputError, match="needs 2: mu, sigma"):
        gc.get_family("normal").fisher_information([1, 2, 3])
