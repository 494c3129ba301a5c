"""Every function of the parser, in every evaluator, against mpmath."""

import functools
import itertools
from types import SimpleNamespace

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

import geoclust as gc
from geoclust.kernels import compile_formulas, evaluate
from geoclust.symbolic.export.numpy_module import numpy_module
from geoclust.symbolic.formulas import array_function, parse_formula, parser, precise_values

a, x = sp.symbols("a x", real=True)
rng = np.random.default_rng(14)


def both_signs(*values):
    return np.r_[0.0, np.hstack(values), -np.hstack(values)]


LINE = both_signs(
    [
        1e-300,
        1e-20,
        1e-9,
        0.5,
        1 - 1e-9,
        1,
        1.5,
        2,
        2 + 1e-9,
        7,
        26,
        170.5,
        690,
        1e6 + 0.25,
        1e20,
        1e300,
    ],
    10 ** rng.uniform(-3, 3, 12),
)
ORDERS = both_signs([1e-20, 1 / 3, 0.5, 1, 4 / 3, 2, 3 + 1e-9, 25.5, 200], rng.uniform(0, 60, 2))
PLACES = both_signs(
    [1e-200, 1e-9, 0.9, 1, 1.5, 30, 210.25, 1e7 + 0.5, 1e20], 10 ** rng.uniform(-2, 3, 2)
)
PLANE = np.array([*itertools.product(ORDERS, PLACES)])


def polygamma(n, x):
    if x > 0:
        return mp.psi(n, x)
    cotangent = mp.diff(lambda t: mp.cospi(t) / mp.sinpi(t), x, n, h=mp.mpf(2) ** -150 * min(1, -x))
    return (-1) ** n * mp.psi(n, 1 - x) - mp.pi * cotangent if not mp.isint(x) else mp.nan


def lowergamma(a, x):
    return x**a / a * mp.hyp1f1(a, a + 1, -x) if a > 0 or not mp.isint(a) else mp.nan


def uppergamma(a, x):
    # The integral diverges at 0, and no relative error is small at the zero of Γ(2, x).
    return mp.inf if (x == 0 and a <= 0) or (a, x) == (2, -1) else mp.gammainc(a, x)


def expint(p, x):
    if x < 0 and not mp.isint(p):
        return mp.j
    # At whole orders mpmath loses up to x digits.
    with mp.workdps(300 if mp.isint(p) else 40):
        return mp.expint(p, x) if (p, x) != (-1, -1) else mp.inf


def wide(function):
    """Give a function the digits in which sums of its arguments are exact."""
    return mp.workdps(260)(function)


SAME = """exp log ln log1p expm1 sqrt cbrt sin cos tan cot sec csc asin acos atan sinh cosh tanh
coth sech csch asinh acosh atanh sign floor erf erfi erfinv gamma loggamma digamma factorial zeta"""
UNARY = {
    **{f"{name}(x)": getattr(mp, name) for name in SAME.split()},
    **{f"arc{name}(x)": getattr(mp, f"a{name}") for name in ("sin", "cos", "tan")},
    **{f"polygamma({n}, x)": functools.partial(polygamma, n) for n in (2, 3, 8)},
    "trigamma(x)": functools.partial(polygamma, 1),
    "erfc(x)": lambda x: mp.erfc(min(max(x, -100), 100)),
    "Ei(x)": mp.ei,
    "abs(x) + Abs(x)": lambda x: 2 * abs(x),
    "ceiling(x)": mp.ceil,
    "Heaviside(x)": lambda x: (1 + mp.sign(x)) / 2,
    "log(gamma(x))": lambda x: mp.log(mp.gamma(x)),
    "log(1 - exp(x))": lambda x: mp.log1p(-mp.exp(x)) if x < -1 else mp.log(-mp.expm1(x)),
    "expint(Rational(4, 3), x)": lambda x: mp.expint(mp.mpf(4) / 3, x),
    "uppergamma(-1/3, x)": lambda x: uppergamma(-mp.mpf(1) / 3, x),
}
BINARY = {
    **{f"bessel{kind}(a, x)": getattr(mp, f"bessel{kind}") for kind in "jky"},
    "besseli(a, x)": lambda a, x: mp.besseli(abs(a) if mp.isint(a) else a, x),
    "atan2(a, x)": lambda a, x: mp.atan2(a, x) if a or x else mp.inf,
    "beta(a, x)": wide(mp.beta),
    "binomial(a, x)": wide(lambda n, k: 0 if mp.isint(k) and k < 0 else mp.binomial(n, k)),
    "binomial(x, a)": wide(lambda k, n: 0 if mp.isint(k) and k < 0 else mp.binomial(n, k)),
    "expint(a, x)": expint,
    "lowergamma(a, x)": lowergamma,
    "uppergamma(a, x)": uppergamma,
    "max(a, x) + Max(a, 1)": lambda a, x: max(a, x) + max(a, 1),
    "min(a, x) + Min(a, 1)": lambda a, x: min(a, x) + min(a, 1),
    "KroneckerDelta(a, x)": lambda a, x: a == x,
    "Piecewise((1, Eq(a, x)), (2, Ne(a, 1) & (a < x)), (3, True))": (
        lambda a, x: 1 if a == x else 2 if a != 1 and a < x else 3
    ),
}
TEXTS = [*UNARY, *BINARY]


def parsed(text):
    return parse_formula(text, {"a": a, "x": x})


@functools.cache
def truth(text):
    """Return the points where a function has no pole, and its values: NaN if not real."""
    rows = []
    for order, place in PLANE if text in BINARY else np.c_[0 * LINE, LINE]:
        with mp.workdps(60 if "poly" in text or "tri" in text else 40):
            try:
                arguments = mp.mpf(order), mp.mpf(place)
                value = BINARY[text](*arguments) if text in BINARY else UNARY[text](arguments[1])
            except (ValueError, ZeroDivisionError):
                continue
            if mp.isfinite(value):
                rows.append((order, place, np.nan if mp.im(value) else float(mp.re(value))))
    return np.array(rows)[:, :2], np.array(rows)[:, 2]


@functools.cache
def routine():
    return compile_formulas(map(parsed, TEXTS), [a, x], [], "a test")


def exported(formula, points):
    geometry = SimpleNamespace(
        forms={},
        parameter_space=SimpleNamespace(symbols=(a,)),
        variables=(x,),
        log_density=formula,
        names=("a",),
    )
    exec(numpy_module(geometry, sp.S.Zero, {}), module := {})
    with np.errstate(all="ignore"):
        return module["log_density"](points[:, 1], points[:, :1])


EVALUATORS = {
    "numpy": lambda formula, points: array_function([formula], [a, x])(*points.T)[0],
    "mpmath": lambda formula, points: [precise_values([formula], [a, x], p)[0] for p in points],
    "exported": exported,
}


def assert_close(found, expected, points):
    wrong = ~np.isclose(found, expected, rtol=1e-10, atol=1e-290, equal_nan=True)
    assert np.c_[points, found, expected][wrong].tolist() == []


def test_the_grid_covers_every_function_of_the_parser():
    assert [name for name in parser._FUNCTIONS if f"{name}(" not in " ".join(TEXTS)] == []


@pytest.mark.parametrize("text", TEXTS)
def test_kernels_agree_with_mpmath(text):
    points, expected = truth(text)
    found = evaluate(routine(), points, None, len(TEXTS))[:, TEXTS.index(text)]
    assert_close(found, expected, points)


@pytest.mark.parametrize("evaluator", EVALUATORS)
@pytest.mark.parametrize("text", TEXTS)
def test_evaluation_and_export_agree_with_mpmath(text, evaluator):
    points, expected = truth(text)
    if evaluator == "mpmath":
        # Beyond these sizes the digits that it takes make the test slow.
        kept = np.flatnonzero((abs(np.log10(abs(points) + (points == 0))) < 10).all(axis=1))
        points, expected = (
            points[kept[:: 1 + len(kept) // 60]],
            expected[kept[:: 1 + len(kept) // 60]],
        )
    assert_close(EVALUATORS[evaluator](parsed(text), points), expected, points)


UNCOMPILED = [
    (sp.zeta(a, x), mp.zeta, "zeta"),
    (sp.polygamma(12, x), lambda a, x: mp.psi(12, x), "polygamma"),
    (sp.zeta(2 * a).diff(a, 3), lambda a, x: 8 * mp.zeta(2 * a, 1, 3), "zeta"),
    (sp.besselk(a, x).diff(a), lambda a, x: mp.diff(lambda t: mp.besselk(t, x), a), "besselk"),
    (sp.besseli(a, x).diff(a, x), lambda a, x: mp.diff(mp.besseli, (a, x), (1, 1)), "besseli"),
    (
        sp.uppergamma(a, x).diff(a),
        lambda a, x: mp.diff(lambda t: mp.gammainc(t, x), a),
        "uppergamma",
    ),
]


@pytest.mark.parametrize(("formula", "function", "name"), UNCOMPILED)
def test_what_kernels_refuse_by_name_is_right_elsewhere(formula, function, name):
    with pytest.raises(gc.InputError, match=name):
        compile_formulas([formula], [a, x], [], "a test")
    points = np.array([[-2.3, 0.7], [0.5001, 1e-6], [3.5, 12]])
    with mp.workdps(30):
        expected = [float(function(*map(mp.mpf, point))) for point in points]
    for evaluator in EVALUATORS.values():
        assert_close(evaluator(formula, points), expected, points)


@pytest.mark.parametrize("text", ["polygamma(1/2, x)", "polygamma(a, x)", "polygamma(-2, x)"])
def test_polygamma_of_an_order_that_is_not_whole_is_refused(text):
    compiled = lambda formula, _: compile_formulas([formula], [a, x], [], "a test")  # noqa: E731
    for evaluator in [*EVALUATORS.values(), compiled]:
        with pytest.raises(gc.InputError, match="order of polygamma"):
            evaluator(parsed(text), np.ones((1, 2)))


def test_steps_are_flat_between_their_jumps():
    slope = (x * sp.floor(2 * x) + sp.ceiling(x)).diff(x)
    points = np.array([[0, 1.5001]])
    assert evaluate(compile_formulas([slope], [a, x], [], "a test"), points, None, 1) == 3
    for evaluator in EVALUATORS.values():
        assert evaluator(slope, points)[0] == 3


def test_a_density_may_have_an_exponential_integral_of_any_order():
    family = gc.Family("x^(-4/3) * exp(-r*x) / expint(4/3, r)", {"x": "(1, oo)"}, {"r": "positive"})
    mass, mean, square = (
        mp.quad(lambda t, k=k: t ** (k - 4 / 3) * mp.exp(-t / 2), [1, 10, mp.inf]) for k in range(3)
    )
    variance = float(square / mass - (mean / mass) ** 2)
    assert family.fisher_information([0.5])[0, 0] == pytest.approx(variance, rel=1e-10)


def test_a_density_may_have_a_gamma_function_of_a_negative_number():
    # Γ(a − 2) (a − 2) (a − 1) = Γ(a), so this is the gamma law of shape a.
    density = "x^(a - 1) * exp(-x) / (gamma(a - 2) * (a - 2) * (a - 1))"
    family = gc.Family(density, {"x": "positive"}, {"a": "(0, 1)"})
    assert family.fisher_information([0.5])[0, 0] == pytest.approx(np.pi**2 / 2)
    exec(family.export("python"), module := {})
    expected = np.exp(-2) / np.sqrt(2 * np.pi)
    assert family.pdf(2, [0.5]) == pytest.approx(expected)
    assert np.exp(module["log_density"](2, [0.5])) == pytest.approx(expected)


def log_integral(exponent, peak, lower):
    """Return log ∫ exp(exponent) from ``lower`` up, for an integrand that is narrow at ``peak``."""
    rest = mp.quad(lambda t: mp.exp(exponent(t) - exponent(peak)), mp.linspace(lower, peak + 1, 40))
    return exponent(peak) + mp.log(rest)


@pytest.mark.parametrize(
    ("text", "point", "integral"),
    [
        (
            "besselk(a, x)",
            (745.5, 593),
            (lambda t: mp.log(mp.cosh(745.5 * t)) - 593 * mp.cosh(t), 1.05, 0),
        ),
        ("expint(a, x)", (1243.5, 518), (lambda t: -518 * t - 1243.5 * mp.log(t), 1, 1)),
        ("expint(a, x)", (200, 210), (lambda t: -210 * t - 200 * mp.log(t), 1, 1)),
        ("besseli(a, x)", (0, 713), (lambda t: 713 * mp.cos(t) - mp.log(mp.pi), 0, 0)),
    ],
)
def test_large_orders_and_arguments_agree_with_integrals(text, point, integral):
    with mp.workdps(25):
        expected = [float(mp.exp(log_integral(*integral)))]
    points = np.array([point], float)
    assert_close(
        evaluate(routine(), points, None, len(TEXTS))[:, TEXTS.index(text)], expected, points
    )
    for evaluator in EVALUATORS.values():
        assert_close(evaluator(parsed(text), points), expected, points)
