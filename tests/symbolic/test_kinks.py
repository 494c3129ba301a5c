"""Densities with kinks and jumps, against metrics that are known in closed form."""

import re

import numpy as np
import pytest

import geoclust as gc
from geoclust.kernels import evaluate
from geoclust.symbolic.expectations import compiled, symmetry

P, R = "positive", "real"
QUADRANT, PLANE = {"x": P, "y": P}, {"x": R, "y": R}


@pytest.fixture(scope="module")
def freund():
    density = (
        "Piecewise((a1*b2*exp(-b2*y - (a1 + a2 - b2)*x), x < y),"
        " (a2*b1*exp(-b1*x - (a1 + a2 - b1)*y), True))"
    )
    return gc.Family(density, QUADRANT, dict.fromkeys(["a1", "b1", "a2", "b2"], P))


def freund_metric(a1, b1, a2, b2):
    return np.diag([1 / a1, a2 / b1**2, 1 / a2, a1 / b2**2]) / (a1 + a2)


def test_freunds_density_has_its_metric(freund):
    expected = np.diag([1 / 10, 3 / 5, 1 / 15, 1 / 40])
    assert freund.fisher_information([2, 1, 3, 4]) == pytest.approx(expected, abs=1e-11)
    theta = [0.002, 50, 0.3, 1e-4]
    scale = np.sqrt(freund_metric(*theta).diagonal())
    found = freund.fisher_information(theta) / np.outer(scale, scale)
    assert found == pytest.approx(np.eye(4), abs=1e-9)


def test_the_compiled_connection_is_right_across_a_jump(freund):
    """Along b1, Γ_b1b1,k = δ_k,b1 ∂g_b1b1/∂b1 − ½ ∂_k g_b1b1, with g_b1b1 = a2/(b1² (a1 + a2))."""
    component = freund.parts[0].component
    out = evaluate(
        compiled.quadrature(component, symmetry.reduce(component)), [2, 1, 3, 4], [0, 1, 0, 0], 24
    )[0]
    assert out[16:20] == pytest.approx([3 / 50, -3 / 5, -1 / 25, 0], abs=1e-9)


def test_claims_about_freunds_density_are_judged_by_right_digits(freund):
    right = {"a1,a1": "1/(a1*(a1 + a2))", "b1,b1": "a2/(b1^2*(a1 + a2))"}
    assert freund.verify(fisher_metric=right).passed
    (wrong,) = freund.verify(fisher_metric={"a1,a1": "1.0001/(a1*(a1 + a2))"}).failures
    quoted = wrong.detail.split()[-1]
    expected = freund_metric(*wrong.point.values())[0, 0]
    assert len(quoted) >= 8
    assert abs(float(quoted) - expected) <= 10.0 ** -len(quoted.partition(".")[2])


# Each has its density, variables, parameters, a point and the diagonal of the metric there.
KNOWN = {
    "a line that turns": (
        "exp(-x^2/2 - abs(y - b*x)/s) / (2*s*sqrt(2*pi))",
        PLANE, {"b": R, "s": P}, [-3, 2], [1 / 4, 1 / 4],
    ),
    "a kink at a multiple of a count": (
        "a^n * exp(-a) / factorial(n) * exp(-abs(x - b*n)) / 2",
        {"x": R, "n": "counts"}, {"a": P, "b": R}, [2, 1], [1 / 2, 6],
    ),
    "a jump along a ray": (
        "exp(-x - y) * Piecewise((3*w, y/(x + y) < 1/3), (3*(1 - w)/2, True))",
        QUADRANT, {"w": "(0, 1)"}, [0.2], [1 / 0.16],
    ),
    "a support that is a wedge": (
        "a * b * exp(-a*x - b*(y - x)) * Heaviside(y - x)",
        QUADRANT, {"a": P, "b": P}, [2, 3], [1 / 4, 1 / 9],
    ),
    "a cube root of either sign": (
        "3*x^2 * exp(-abs(x^3 - m)) / 2", {"x": R}, {"m": R}, [-0.7], [1],
    ),
    "a change of law that ordinary points never reach": (
        "Piecewise((r*exp(-r*x), x < 365), (exp(-365*r - (x - 365)/100)/100, True))",
        {"x": P}, {"r": P}, [0.002], [-np.expm1(-0.73) / 0.002**2],
    ),
    "a change of law in the tail of a count": (
        "Piecewise(((1 - q)*q^n, n < 365), (q^365 * (99/100)^(n - 365) / 100, True))",
        {"n": "counts"}, {"q": "(0, 1)"}, [0.998], [(1 - 0.998**365) / (0.998 * 0.002**2)],
    ),
    "a scale that is a scale only near 1": (
        "sech(x/(s + exp(s - 100))) / (pi*(s + exp(s - 100)))",
        {"x": R}, {"s": P}, [100], [np.pi**2 / 8 * (2 / 101) ** 2],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", KNOWN)
def test_the_metric_is_the_known_one(name):
    *declaration, theta, diagonal = KNOWN[name]
    found = gc.Family(*declaration).fisher_information(theta)
    assert found == pytest.approx(np.diag(diagonal), rel=1e-9, abs=1e-12)


def test_kinks_that_change_places_far_from_the_origin():
    far, near = (
        gc.Family(f"(exp(-abs(x - m)) + exp(-abs(x - {c})))/4", {"x": R}, {"m": R})
        for c in (500, 0)
    )
    assert far.fisher_information(501) == pytest.approx(near.fisher_information(1), rel=1e-9)


def test_a_jump_of_two_variables_that_moves_with_a_parameter_is_refused():
    density = "exp(-x - y) * Piecewise((1/(2*c), y/(x + y) < c), (1/(2*(1 - c)), True))"
    with pytest.raises(gc.InputError, match="jumps at a point that depends on c"):
        gc.Family(density, QUADRANT, {"c": "(0, 1)"})


def test_a_kink_that_cannot_be_located_gives_no_digit_that_is_wrong():
    """x + x³ is Laplace's, so g = diag(1/s², 1/s²)."""
    density = "(1 + 3*x^2) * exp(-abs(x + x^3 - m)/s) / (2*s)"
    family = gc.Family(density, {"x": R}, {"m": R, "s": P})
    with pytest.raises(gc.ConvergenceError, match="kink or jump"):
        family.fisher_information([0.3, 2])
    (mean,), (error,) = family.expectations(["sign(x + x^3 - m)"], [0.3, 2])
    assert abs(mean) <= error < 1e-2
    found = family.verify(fisher_metric={"m,m": "1/s^2"}).findings[0]
    assert found.status == "undecided" or int(re.search(r"(\d+) digits", found.detail)[1]) <= 5
    assert not family.verify(fisher_metric={"m,m": "1.001/s^2"}).passed
