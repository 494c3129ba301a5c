import functools
import json
import re

import mpmath
import numpy as np
import pytest
import sympy
from scipy import special, stats

import geoclust as gc
from geoclust.symbolic.block import Block
from geoclust.symbolic.curvature import ALPHA, tensor_of
from geoclust.symbolic.export.formats import export
from geoclust.symbolic.export.numpy_module import numpy_module
from geoclust.symbolic.notation import (
    FIRST_KIND,
    METRIC,
    RICCI,
    SCALAR,
    SECOND_KIND,
    SKEWNESS,
    TENSORS,
)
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


@functools.cache
def kumaraswamy():
    domains = {"a": "positive", "b": "positive"}
    family = gc.Family("a*b*x^(a-1)*(1-x^a)^(b-1)", {"x": "(0, 1)"}, domains)
    # Simplifying its curvature takes most of a minute, so that is left as it is derived.
    alpha, (block,) = sympy.Rational(1, 2), family.forms
    own = dict(zip(block.coordinates, family.parameters, strict=True)) | {ALPHA: alpha}
    symbolic = Block(block.coordinates, block.velocities, (), *family.forms[block][:2])
    tensors = {t: t.entries(family, alpha) for t in (METRIC, SKEWNESS, FIRST_KIND, SECOND_KIND)}
    for tensor in RICCI, SCALAR:
        entries = tensor_of(tensor.source, symbolic, False)
        tensors[tensor] = {index: entry.xreplace(own) for index, entry in entries.items()}
    exec(numpy_module(family, alpha, tensors), module := {})
    return family, module, tensors


def kumaraswamy_moments(a, b):
    """Return g and T by quadrature in u = (1 − xᵃ)ᵇ, which is uniform."""
    t = np.arange(-3.5, 3.5, 1 / 32)
    s = np.pi * np.sinh(t)
    log_u, weights = (
        special.log_expit(s),
        special.expit(s) * special.expit(-s) * np.pi * np.cosh(t) / 32,
    )
    y, rest = -np.expm1(log_u / b), np.exp(log_u / b)
    log_y = np.where(y < 0.5, np.log(y), np.log1p(-np.minimum(rest, 0.5)))
    scores = np.array([(1 + log_y * (1 - (b - 1) * y / rest)) / a, (1 + log_u) / b])
    return (
        np.einsum("in,jn,n->ij", scores, scores, weights),
        np.einsum("in,jn,kn,n->ijk", scores, scores, scores, weights),
    )


POLES = [1, 2, 3, 1 + 1e-9, 1 - 1e-15, 2 - 1e-5, 1.01, 4.5]


def test_the_module_is_right_at_and_near_removable_poles():
    family, module, _ = kumaraswamy()
    points = [[1.7, b] for b in POLES]
    g, T = zip(*(kumaraswamy_moments(*point) for point in points), strict=True)
    np.testing.assert_allclose(module["fisher_metric"](points), g, rtol=1e-10)
    np.testing.assert_allclose(module["skewness_tensor"](points), T, rtol=1e-10)
    np.testing.assert_allclose(
        module["fisher_metric"]([1.7, 2]), family.fisher_information([1.7, 2])
    )


@pytest.mark.parametrize(
    "key", ["christoffel_first_kind", "christoffel_second_kind", "ricci", "scalar_curvature"]
)
def test_derived_tensors_are_right_at_and_near_removable_poles(key):
    family, module, tensors = kumaraswamy()
    entries = tensors[TENSORS[key]]
    function = sympy.lambdify(family.parameters, [*entries.values()], "mpmath", cse=True)
    for b in POLES:
        with mpmath.workdps(220):
            expected = function(mpmath.mpf(1.7), b + mpmath.mpf(1e-17))
        found = np.asarray(module[key]([1.7, b]))
        assert [found[i] for i in entries] == pytest.approx([*map(float, expected)], rel=1e-10)


def test_a_pole_is_removed_wherever_it_lies_and_a_true_one_stays():
    plane = gc.MetricTensor(
        [
            ["(exp(u) - exp(v))/(u - v)", 0],
            [0, "Piecewise((1/(u - 5)^2, u > 4), (max(1, v), True))"],
        ],
        {"u": "real", "v": "real"},
    )
    g = module_of(plane)["fisher_metric"]([[0, 0], [2, 2], [2, 2 + 1e-12], [5, 5], [np.nan, 1]])
    np.testing.assert_allclose(g[:, 0, 0], np.exp([0, 2, 2, 5, np.nan]), rtol=1e-11)
    np.testing.assert_allclose(g[:4, 1, 1], [1, 2, 2, np.inf])


def test_a_module_without_poles_is_plain_numpy():
    assert re.findall("import .*", gc.get_family("normal").export("python")) == ["import numpy"]
