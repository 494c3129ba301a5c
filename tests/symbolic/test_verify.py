import json
import re
import tomllib

import numpy as np
import pytest
import sympy

import geoclust as gc
from geoclust.symbolic import verify_claims
from geoclust.symbolic.notation import Tensor

# Worked out by hand. In natural parameters Γ_ij,k = (1 − α)/2 ∂i∂j∂k ψ; the normal's symbols are
# Amari's; the Cauchy family is symmetric enough that T = 0.
BETA = "(alpha - 1) * polygamma(2, a + b) / 2"
RIGHT = {
    "normal": {
        "fisher_metric": [["1/sigma^2", 0], [0, "2/sigma^2"]],
        "christoffel_second_kind": [
            [[0, "-(1 + alpha)/sigma"], ["-(1 + alpha)/sigma", 0]],
            [["(1 - alpha)/(2*sigma)", 0], [0, "-(1 + 2*alpha)/sigma"]],
        ],
        "scalar_curvature": "alpha^2 - 1",
    },
    "beta": {
        "fisher_metric": [
            ["trigamma(a) - trigamma(a + b)", "-trigamma(a + b)"],
            ["-trigamma(a + b)", "trigamma(b) - trigamma(a + b)"],
        ],
        "christoffel_first_kind": [
            [[f"(1 - alpha) * polygamma(2, a) / 2 + {BETA}", BETA], [BETA, BETA]],
            [[BETA, BETA], [BETA, f"(1 - alpha) * polygamma(2, b) / 2 + {BETA}"]],
        ],
    },
    "weibull": {
        "fisher_metric": [
            ["((1 - EulerGamma)^2 + pi^2/6) / shape^2", "(EulerGamma - 1) / scale"],
            ["(EulerGamma - 1) / scale", "shape^2 / scale^2"],
        ]
    },
    "cauchy": {
        "fisher_metric": [["1/(2*scale^2)", 0], [0, "1/(2*scale^2)"]],
        "ricci": [["-1/scale^2", 0], [0, "-1/scale^2"]],
        "scalar_curvature": -4,
    },
    "categorical": {
        "fisher_metric": [["1/p1 + 1/p3", "1/p3"], ["1/(1 - p1 - p2)", "1/p2 + 1/p3"]],
        "scalar_curvature": "(1 - alpha^2) / 2",
    },
}
HYPERBOLIC = "acosh(1 + ((mu1 - mu2)^2/2 + (sigma1 - sigma2)^2) / (2*sigma_1*sigma_2))"


@pytest.fixture(scope="module")
def gamma():
    density = "r**k * x**(k - 1) * exp(-r*x) / gamma(k)"
    return gc.Family(density, {"x": "positive"}, {"k": "positive", "r": "positive"})


@pytest.mark.parametrize("name", RIGHT)
def test_changing_any_single_entry_of_a_right_claim_fails_and_names_that_entry(name):
    family = gc.get_family(name)
    assert {f.status for f in family.verify(**RIGHT[name]).findings} == {"proved"}
    for key, claim in RIGHT[name].items():
        right = np.array(claim, dtype=object)
        for index in np.ndindex(right.shape):
            changed = right.copy()
            changed[index] = f"({right[index]}) * 1.000001" if right[index] else "1e-7"
            report = family.verify(**{key: changed.tolist()})
            names = ",".join(str(family.parameters[i]) for i in index)
            assert [f.name for f in report.failures] == [f"{key}[{names}]" if index else key]
            assert report.failures[0].name in str(report)


@pytest.mark.parametrize("name", gc.list_families())
def test_every_family_of_the_catalogue_satisfies_the_identities(name):
    report = gc.get_family(name).verify()
    assert report.passed, report
    # The mean Hessian says nothing across a kink or a moving edge.
    kinked = name in ("laplace", "generalized-normal", "generalized-pareto", "gev")
    assert sum(f.status == "numerical" for f in report.findings) >= (5 if kinked else 6)


def test_the_identities_notice_a_derivation_that_is_wrong():
    family = gc.Family("r * exp(-r*x)", {"x": "positive"}, {"r": "positive"})
    family.forms = {b: f._replace(quadratic=2 * f.quadratic) for b, f in family.forms.items()}
    assert "g_ij = -E[∂i ∂j l]" in [f.name for f in family.verify().failures]


def test_a_wrong_entry_comes_with_the_right_formula_and_a_point(gamma):
    (wrong,) = gamma.verify(fisher_metric={"r,r": "k/r"}).failures
    k, r = gamma.parameters
    assert wrong.correct == k / r**2
    assert f"should be {wrong.point['k'] / wrong.point['r'] ** 2:.10g}" in str(wrong)


@pytest.mark.parametrize(
    ("claims", "slip"),
    [
        ({"fisher_metric": {"sigma,sigma": "1/sigma^2"}}, "constant factor 1/2"),
        ({"fisher_metric": {"mu,mu": "-1/sigma^2"}}, "sign is wrong"),
        ({"fisher_metric": {"mu,mu": "1.0001/sigma^2"}}, "rounded"),
        ({"christoffel": {"mu,mu,sigma": "(alpha - 1)/sigma"}}, "opposite sign convention"),
        ({"christoffel": {"mu,mu,sigma": "-0.5/sigma"}, "alpha": 0.5}, "opposite sign convention"),
        ({"christoffel": {"mu,mu,sigma": "(1 - alpha)/(2*sigma)"}}, "odd index is put last"),
        ({"christoffel": {"sigma,mu,mu": "(1 - alpha)/sigma^3"}}, "symbol of the first kind"),
        ({"christoffel": {"mu,mu,sigma": "-2/sigma"}}, "right for alpha = 1"),
        ({"scalar_curvature": "-1/2"}, "Gaussian curvature"),
    ],
)
def test_the_usual_slips_are_recognised(claims, slip):
    (wrong,) = gc.get_family("normal").verify(**claims).failures
    assert slip in wrong.slip


def test_claims_may_be_sympy_objects_with_the_users_own_symbols(gamma):
    k, r, a = sympy.symbols("k r a")
    metric = sympy.Matrix([[sympy.polygamma(1, k), -1 / r], [-1 / r, k / r**2]])
    assert gamma.verify(fisher_metric=metric).passed
    assert gamma.verify(christoffel={(r, "r", 1): (a - 1) * k / r**3}, kind=1, alpha=a).passed
    assert gamma.verify(christoffel=gamma.christoffel(0.7), alpha=0.7).passed
    assert not gamma.verify(christoffel=gamma.christoffel(0.7), alpha=0.7, kind=1).passed


def test_a_table_of_sparse_claims_reports_the_rest_as_unchecked(gamma):
    table = """
        fisher_metric = { "k,k" = "polygamma(1, k)", "k, r" = "-1/r" }
        christoffel_first_kind = { "r,r,r" = "(alpha - 1) * k / r^3" }
    """
    report = json.loads(json.dumps(verify_claims(gamma, tomllib.loads(table)).to_dict()))
    unchecked = [f["name"] for f in report["findings"] if f["status"] == "unchecked"]
    assert report["passed"]
    assert unchecked[0] == "fisher_metric[r,r]"
    assert len(unchecked) == 1 + 5


def test_a_parameter_may_be_called_alpha():
    family = gc.Family("alpha * exp(-alpha*x)", {"x": "positive"}, {"alpha": "positive"})
    assert family.verify(fisher_metric="1/alpha^2", christoffel="-1/alpha").passed
    assert family.verify(christoffel="(a - 1)/alpha", alpha="a").passed


def test_a_claim_that_holds_only_for_some_signs_is_wrong():
    claim = {"mu,mu": "sign(mu)/sigma^2"}
    assert not gc.get_family("normal").verify(fisher_metric=claim).passed


def test_a_metric_tensor_can_be_checked_too():
    sphere = gc.MetricTensor([[1, 0], [0, "sin(t)^2"]], {"t": "(0, pi)", "f": "circle"})
    claims = {"riemann": {"t,f,t,f": "1 - cos(t)^2"}, "scalar_curvature": 2}
    claims["distance"] = "acos(cos(t1)*cos(t2) + sin(t1)*sin(t2)*cos(f1 - f2))"
    assert verify_claims(sphere, claims).passed
    assert verify_claims(sphere, {}).passed


def test_claims_are_checked_without_a_closed_form():
    """A mixture that slides is a translation family, so its symbols at α = 0 vanish along it."""
    density = "(w*exp(-(x - m)^2/2) + (1 - w)*exp(-(x - m - 2)^2/2)) / sqrt(2*pi)"
    family = gc.Family(density, {"x": "real"}, {"m": "real", "w": "(0, 1)"})
    flat = {"christoffel_first_kind": {"m,m,m": 0}}
    assert not family.closed_form
    assert family.verify(**flat).findings[0].status == "numerical"
    assert not family.verify(**flat, alpha=1).passed
    # The weight is a mixture coordinate, along which the connection for α = −1 is straight.
    assert family.verify(christoffel={"m,w,w": 0, "w,w,w": 0}, alpha=-1).passed
    assert not family.verify(christoffel={"w,w,w": 1e-4}, alpha=-1).passed
    assert family.verify().passed


def test_numeric_curvature_agrees_with_the_closed_form(monkeypatch):
    monkeypatch.setattr(Tensor, "is_closed", lambda *_: False)
    normal = gc.get_family("normal")
    claims = {"riemann": {"mu,sigma,mu,sigma": "(alpha^2 - 1)/sigma^2"}, "scalar_curvature": -1}
    assert [f.status for f in normal.verify(**claims).findings].count("numerical") == 2
    assert not normal.verify(scalar_curvature=-1.001).passed


def test_the_known_entries_of_a_family_with_no_closed_form_agree():
    family = gc.get_family("negative-binomial")
    right = {"r,p": "-1/p", "p,p": "r / (p^2 * (1 - p))"}
    assert family.verify(fisher_metric=right).passed
    report = family.verify(fisher_metric=right | {"r,r": "trigamma(r)"})
    assert [f.name for f in report.failures] == ["fisher_metric[r,r]"]


@pytest.mark.parametrize(
    ("name", "distance"),
    [
        ("normal", f"sqrt(2) * {HYPERBOLIC}"),
        ("poisson", "2 * abs(sqrt(rate_1) - sqrt(rate_2))"),
        ("categorical", "2 * acos(sqrt(p1_1*p1_2) + sqrt(p2_1*p2_2) + sqrt(p3_1*p3_2))"),
    ],
)
def test_a_right_distance_passes(name, distance):
    report = gc.get_family(name).verify(distance=distance)
    assert {f.status for f in report.findings} == {"numerical"}, report


@pytest.mark.parametrize(
    ("distance", "complaint"),
    [
        (HYPERBOLIC, "constant factor sqrt(1/2)"),
        ("sqrt(((mu1 - mu2)^2 + 2*(sigma1 - sigma2)^2) / (sigma1*sigma2))", "length 1: WRONG"),
        (f"1 + sqrt(2) * {HYPERBOLIC}", "beside it: WRONG"),
        (f"acos(cos(sqrt(2) * {HYPERBOLIC}))", "length of a path: WRONG"),
    ],
)
def test_a_wrong_distance_fails(distance, complaint):
    assert complaint in str(gc.get_family("normal").verify(distance=distance))


def test_a_distance_between_angles_must_wrap():
    circle = gc.MetricTensor([[1]], {"t": "circle"})
    assert not verify_claims(circle, {"distance": "abs(t1 - t2)"}).passed
    assert verify_claims(circle, {"distance": "acos(cos(t1 - t2))"}).passed


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ({"fisher_matric": [[1]]}, "did you mean 'fisher_metric'"),
        ({"fisher_metric": [[1, 0]]}, "2 × 2"),
        ({"fisher_metric": {"k": 1}}, "2 indices"),
        ({"fisher_metric": {"k,q": 1}}, "'q'"),
        ({"fisher_metric": {}}, "no entries"),
        ({"fisher_metric": {"k,k": "x"}}, "variable x"),
        ({"fisher_metric": {"k,k": "z"}}, "In fisher_metric[k,k]"),
        ({"fisher_metric": {"k,k": "__import__('os')"}}, "In fisher_metric[k,k]"),
        ({"christoffel": {"k,k,k": 1}, "kind": 3}, "kind must be"),
        ({"christoffel": {"k,k,k": 1}, "alpha": "k"}, "declared name"),
        ({"distance": "k"}, "k_1 and k_2"),
        ({"distance": "k_1", "alpha": 1}, "alpha = 0"),
    ],
)
def test_a_malformed_claim_is_refused_with_the_cause(gamma, claims, message):
    with pytest.raises(gc.InputError, match=re.escape(message)):
        gamma.verify(**claims)


def test_a_report_displays_as_mathematics(gamma):
    shown = gamma.verify(fisher_metric={"r,r": "k/r"})._repr_latex_()
    assert r"g_{r\,r} = \frac{k}{r^{2}}" in shown
