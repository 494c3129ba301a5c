import json

import numpy as np
import pytest
import sympy
from scipy import stats

import geoclust as gc
from geoclust.symbolic.export.formats import export
from tests.reference import cases


def module_of(geometry, alpha=None):
    source, names = export(geometry, "python", alpha), {}
    assert "sympy" not in source
    assert "import geoclust" not in source
    exec(source, names)
    return names


@pytest.mark.parametrize("name", ["gamma", "weibull", "von-mises", "laplace"])
def test_the_numpy_module_gives_the_reference_matrices(name):
    case = next(c for c in cases("information", "fisher_matrix") if c["family"] == name)
    matrices = module_of(gc.get_family(name))["fisher_metric"]([case["a"]] * 3)
    np.testing.assert_allclose(matrices, [case["value"]] * 3, rtol=1e-9, atol=1e-12)


def test_the_numpy_module_has_the_density_and_takes_alpha():
    normal = module_of(gc.get_family("normal"))
    assert normal["log_density"]([0, 3], [1, 2]) == pytest.approx(stats.norm(1, 2).logpdf([0, 3]))
    assert normal["scalar_curvature"]([1, 2], alpha=0.5) == pytest.approx(-0.75)
    fixed = module_of(gc.get_family("normal"), alpha="1/2")
    assert fixed["christoffel_second_kind"]([1, 2])[1, 1, 1] == pytest.approx(-1)


def test_the_numpy_module_takes_all_the_probabilities_of_a_simplex():
    module = module_of(gc.get_family("categorical"))
    assert module["log_density"]([0, 2], [0.2, 0.3, 0.5]) == pytest.approx(np.log([0.2, 0.5]))
    np.testing.assert_allclose(module["fisher_metric"]([0.25, 0.25, 0.5]), [[6, 2], [2, 6]])


def test_bessel_functions_do_not_overflow_in_the_module():
    module = module_of(gc.get_family("von-mises"))
    assert module["fisher_metric"]([0, 800])[0, 0] == pytest.approx(799.5, rel=1e-6)
    assert module["log_density"](0.01, [0, 800]) == pytest.approx(stats.vonmises(800).logpdf(0.01))


@pytest.mark.parametrize(
    "names", [("lambda", "lambda_"), ("numpy", "theta"), ("alpha", "result"), ("a=1/0", '"""\né')]
)
def test_users_names_cannot_break_the_module(names):
    k, r, x = (sympy.Symbol(name, positive=True) for name in (*names, "scipy"))
    density = r**k * x ** (k - 1) * sympy.exp(-r * x) / sympy.gamma(k)
    family = gc.Family(density, {x: "positive"}, {k: "positive", r: "positive"}, name='"""\n1/0')
    module = module_of(family)
    assert module["PARAMETERS"] == names
    assert module["christoffel_first_kind"]([3, 2], alpha=0.5)[1, 1, 1] == pytest.approx(-1.5 / 8)
    assert module["log_density"](1, [3, 2]) == pytest.approx(stats.gamma(3, scale=0.5).logpdf(1))


def test_the_json_reads_back_as_claims_that_hold():
    family = gc.Family("exp(-x/E - 1)/E * exp(1)", {"x": "positive"}, {"E": "positive"})
    for geometry in (family, gc.get_family("gamma")):
        content = json.loads(geometry.export("json"))
        keys = ["fisher_metric", "christoffel_second_kind", "scalar_curvature", "alpha"]
        assert geometry.verify(**{key: content[key] for key in keys}).passed
    assert content["fisher_metric"]["shape,rate"] == "-1/rate"


def test_text_and_latex_give_each_tensor():
    normal = gc.get_family("normal")
    assert "fisher_metric[sigma,sigma] = 2/sigma**2" in normal.export("text")
    assert "-2*mu'*sigma'/sigma + mu'' = 0" in normal.export("text", alpha=0)
    assert r"g_{\sigma\,\sigma} &= \frac{2}{\sigma^{2}}" in normal.export("latex")
    assert "R &= -1" in normal.export("latex", alpha=0)
    assert r"\frac{2}{\sigma^{2}}" in normal._repr_latex_()


def test_a_metric_tensor_is_exported_like_a_family():
    plane = gc.MetricTensor([["1/y^2", 0], [0, "1/y^2"]], {"x": "real", "y": "positive"})
    assert json.loads(export(plane, "json"))["scalar_curvature"] == "-2"
    assert module_of(plane)["ricci"]([0, 2])[0, 0] == pytest.approx(-0.25)


def test_what_has_no_closed_form_is_said_to_be_left_out():
    family = gc.get_family("negative-binomial")
    assert json.loads(family.export("json"))["omitted"]["scalar_curvature"] == "no closed form"
    with pytest.raises(gc.InputError, match="no closed form"):
        family.export("python")


def test_an_unknown_format_is_refused():
    with pytest.raises(gc.InputError, match="did you mean 'latex'"):
        gc.get_family("normal").export("LaTeX2")
