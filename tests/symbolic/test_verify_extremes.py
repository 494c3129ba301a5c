"""Claims that hold near 1 only, and right ones that rounding would spoil further out."""

import numpy as np
import pytest

import geoclust as gc
from geoclust.symbolic.verify.truth import Values, judge

NORMAL_DISTANCE = "sqrt(2) * acosh(1 + ((mu1 - mu2)^2/2 + (sigma1 - sigma2)^2) / (2*{}))"


@pytest.mark.parametrize(
    "claim",
    [
        "1/max(sigma, 1/100)^2",
        "1/min(sigma, 10^30)^2",
        "abs(mu + 10^5) / ((mu + 10^5) * sigma^2)",
        "Piecewise((2, abs(mu - 500) < 1/1000), (1/sigma^2, True))",
        "Piecewise((2, (sigma - 50)^2 < 1e-8), (1/sigma^2, True))",
        "Piecewise((Piecewise((3, mu < -1e15), (sigma^-2, True)), sigma > 1e15), (sigma^-2, True))",
        "Piecewise((1/sigma^2, sigma < 1000))",
        "1/sigma^2 + floor(sigma/1000)",
        "1/(sigma^2 + 1e-14)",
        "tanh(1000*sigma) / sigma^2",
        "sin(mu)^2 + cos(mu)^2 - 1",
    ],
)
def test_a_claim_that_holds_only_in_part_of_the_domain_is_wrong(claim):
    (wrong,) = gc.get_family("normal").verify(fisher_metric={"mu,mu": claim}).failures
    assert wrong.status == "wrong"
    assert wrong.detail.endswith(f"should be {wrong.point['sigma'] ** -2:.10g}")


@pytest.mark.parametrize(
    "one",
    [
        "(1 - tanh(mu)^2) * cosh(mu)^2",
        "(1 - erf(sigma)) / erfc(sigma)",
        "log(tanh(sigma)) / (log(sinh(sigma)) - log(cosh(sigma)))",
        "(log(1 + exp(-sigma)) + sigma) / log(1 + exp(sigma))",
        "1 + exp(-exp(sigma)) * (sin(mu)^2 + cos(mu)^2 - 1)",
        "(max(mu, 7) + min(mu, 7) - mu) / 7",
    ],
)
def test_rounding_makes_no_right_claim_wrong(one):
    report = gc.get_family("normal").verify(fisher_metric={"mu,mu": f"({one}) / sigma^2"})
    assert report.passed, report


def test_a_constant_may_be_given_by_its_digits():
    constant = (1 - np.euler_gamma) ** 2 + np.pi**2 / 6
    claim = {"shape,shape": f"{constant:.13f} / shape^2"}
    assert gc.get_family("weibull").verify(fisher_metric=claim).passed


def test_alpha_is_tried_far_out_too():
    assert not gc.get_family("normal").verify(scalar_curvature="min(alpha^2, 100) - 1").passed


@pytest.mark.parametrize(("r", "passed"), [("r", True), ("max(r, 1/100)", False)])
def test_claims_without_a_closed_form_are_tried_far_out(r, passed):
    """Γ_pp,p = ½ ∂g_pp/∂p, with g_pp = r/(p² (1 − p))."""
    claim = {"p,p,p": f"{r} * (3*p - 2) / (2 * p^3 * (1 - p)^2)"}
    assert gc.get_family("negative-binomial").verify(christoffel=claim, kind=1).passed == passed


@pytest.mark.parametrize(
    "distance",
    [
        f"min(30, {NORMAL_DISTANCE.format('sigma1*sigma2')})",
        NORMAL_DISTANCE.format("max(sigma1, 1/100)*max(sigma2, 1/100)"),
    ],
)
def test_a_distance_that_holds_only_nearby_is_wrong(distance):
    assert not gc.get_family("normal").verify(distance=distance).passed


def test_only_the_digits_that_are_known_are_quoted():
    truth, points = Values(np.full(2, 0.123456789), np.full(2, 2e-5)), np.ones((2, 1))
    assert judge("g", np.ones(2), truth, ["t"], points).detail.endswith("should be 0.1235")
    assert judge("g", truth.values, truth, ["t"], points).detail.endswith("to 3 digits")
