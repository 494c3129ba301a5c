import mpmath
import numpy as np
import pytest
import sympy as sp

from geoclust import InputError
from geoclust.kernels import LogBesselI0, compile_formulas, evaluate

x, y = sp.symbols("x y", real=True)
WIDE = np.geomspace(1e-6, 1e6, 49)


def compiled(formulas, xs, ys=None):
    address = compile_formulas(formulas, [x], [y], "a test")
    return evaluate(address, np.vstack(xs), None if ys is None else np.vstack(ys), len(formulas))


def test_functions_agree_with_sympy():
    formulas = [
        *(
            f(x)
            for f in (sp.exp, sp.erf, sp.erfc, sp.erfi, sp.erfinv, sp.gamma, sp.loggamma, sp.Ei)
        ),
        *(f(x - y) for f in (sp.Abs, sp.sign, sp.Heaviside, sp.floor, sp.cot, sp.sech)),
        *(f(y, x) for f in (sp.besseli, sp.besselk, sp.besselj, sp.bessely, sp.beta, sp.atan2)),
        *(f(y, x) for f in (sp.lowergamma, sp.uppergamma, sp.binomial, sp.Max, sp.Min)),
        sp.zeta(1 + y),
        sp.expint(2, x),
        sp.hyper([1, y], [3], x),
        sp.log(1 + x**20),
        x ** sp.Rational(-3, 2) / y**3 - (-x) ** 3 * x**y / (2 * sp.pi * sp.sqrt(x + y)),
        sp.Piecewise((x, (x < y) & (y > 1)), (-sp.EulerGamma, True)),
    ]
    points = sp.Matrix([[6, 50], [16, 9]]) / 20
    expected = [[float(f.subs({x: a, y: b})) for f in formulas] for a, b in points.tolist()]
    np.testing.assert_allclose(compiled(formulas, *np.array(points, float).T), expected, rtol=1e-12)


def test_polygamma_keeps_its_digits_over_twelve_decades():
    expected = [[float(mpmath.polygamma(n, value)) for n in range(5)] for value in WIDE]
    found = compiled([sp.polygamma(n, x) for n in range(5)], WIDE)
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_derivatives_of_log_bessel_keep_their_digits_over_twelve_decades():
    values = np.r_[WIDE, 0.499, 24.9, 25.1, -3.0]
    with mpmath.workdps(60):
        derivatives = (
            mpmath.diffs(lambda z: mpmath.log(mpmath.besseli(0, z)), v, 3) for v in values
        )
        expected = np.array([list(map(float, row)) for row in derivatives])
    found = compiled([LogBesselI0(n, x) for n in range(4)], values)
    np.testing.assert_allclose(found[:, 1:], expected[:, 1:], rtol=1e-10)
    np.testing.assert_allclose(found[:, 0], expected[:, 0], rtol=1e-13, atol=1e-15)
    assert float(LogBesselI0(3, 25.1).evalf()) == pytest.approx(expected[-2, 3], rel=1e-13)


def test_a_symbol_name_is_never_run():
    hostile = sp.Symbol("1); raise SystemExit(")
    address = compile_formulas([2 * hostile], [hostile], [], "a test")
    assert evaluate(address, np.array([[4.0]]), None, 1) == 8


def test_a_function_without_a_kernel_is_named():
    with pytest.raises(InputError, match="LambertW"):
        compile_formulas([sp.LambertW(x)], [x], [], "a test")
