"""The compiled quadrature, against closed forms and sums that it knows nothing of."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy import special, stats

import geoclust as gc
from geoclust.kernels import evaluate
from geoclust.symbolic.expectations.compiled import quadrature
from geoclust.symbolic.expectations.symmetry import reduce
from geoclust.symbolic.formulas.evaluation import precise_values

GENERALISED_NORMAL = (
    "b / (2*s*gamma(1/b)) * exp(-(abs(x - m)/s)^b)",
    {"x": "real"},
    {"m": "real", "s": "positive", "b": "positive"},
)


def by_quadrature(family, theta, v):
    (part,), d = family.parts, len(theta)
    routine = part.block.quadrature or partial(quadrature, part.component, reduce(part.component))
    out = evaluate(routine(), theta, v, d * (d + 2))[0]
    return out[: d * d].reshape(d, d), out[d * d : -d], out[-d:]


def by_formula(family, theta, v):
    tensors = family.fisher_metric, family.christoffel(0, kind=1), family.skewness_tensor
    arrays = [np.array(tensor.tolist()) for tensor in tensors]
    g, connection, skewness = (
        precise_values(list(x.flat), family.parameters, theta).reshape(x.shape) for x in arrays
    )
    return g, v @ (v @ connection.reshape(len(v), -1)).reshape(g.shape), skewness @ v @ v


@pytest.mark.parametrize(
    ("family", "points"),
    [
        (GENERALISED_NORMAL, [[1e9, 1e-6, 0.8], [0, 1e5, 1], [-3, 2, 9]]),
        ("weibull", [[0.05, 1e-4], [2, 3], [300, 1e6]]),
    ],
    ids=["a kink", "a singular end"],
)
def test_all_three_tensors_match_their_closed_forms(family, points):
    family = gc.get_family(family) if isinstance(family, str) else gc.Family(*family)
    for theta in points:
        lengths = np.sqrt(np.diag(by_formula(family, theta, np.ones(len(theta)))[0]))
        v = np.array([0.6, -0.7, 0.4])[: len(theta)] / lengths
        scales = np.outer(lengths, lengths), lengths, lengths
        pairs = zip(by_quadrature(family, theta, v), by_formula(family, theta, v), strict=True)
        for (found, expected), scale in zip(pairs, scales, strict=True):
            assert found / scale == pytest.approx(expected / scale, rel=1e-9, abs=1e-9)


def test_locations_and_scales_are_taken_out():
    _, reduction = gc.Family(*GENERALISED_NORMAL).factors[0].block.quadrature.args
    assert reduction.shapes == [2]


def test_infinite_information_is_an_error_and_not_a_number():
    with pytest.raises(gc.ConvergenceError, match="infinite"):
        gc.Family(*GENERALISED_NORMAL).fisher_information([0, 1, 0.3])


@pytest.mark.parametrize(("r", "p"), [(0.01, 0.5), (50, 0.1), (3, 1e-4), (1e4, 0.9), (2, 1 - 1e-7)])
def test_counts_from_none_to_many(r, p):
    n = np.arange(1_000_000)
    scores = np.log(p) + special.digamma(r + n) - special.digamma(r)
    expected = [[stats.nbinom.pmf(n, r, p) @ scores**2, -1 / p], [-1 / p, r / (p * p * (1 - p))]]
    found = gc.get_family("negative-binomial").fisher_information([r, p])
    assert found == pytest.approx(np.array(expected), rel=1e-8)


def test_the_terms_of_a_mixture_are_found_however_far_apart():
    density = "(w * exp(-(x - a)^2/2) + (1 - w) * exp(-(x - b)^2/2)) / sqrt(2*pi)"
    family = gc.Family(density, {"x": "real"}, {"w": "(0, 1)", "a": "real", "b": "real"})
    expected = np.diag([1 / 0.3 + 1 / 0.7, 0.3, 0.7])
    assert family.fisher_information([0.3, 1e6, -4e4]) == pytest.approx(expected, abs=1e-9)


def test_a_narrow_term_inside_a_wide_one_is_resolved():
    density = "(exp(-x^2/2) + exp(-(x - m)^2/(2*s^2))/s) / (2*sqrt(2*pi))"
    family = gc.Family(density, {"x": "real"}, {"m": "real", "s": "positive"})
    z = np.linspace(-12, 12, 2401)
    narrow, wide = stats.norm.pdf(z) / 1e-6, stats.norm.pdf(1 + 1e-6 * z)
    expected = np.trapezoid(z**2 * narrow**2 / (narrow + wide), z) / 2e-6
    assert family.fisher_information([1, 1e-6])[0, 0] == pytest.approx(expected, rel=1e-8)


def test_a_closed_form_that_cancels_gives_way_to_quadrature():
    family = gc.Family("k * exp(-k*x) / (1 - exp(-k))", {"x": "(0, 1)"}, {"k": "positive"})
    routine = family.factors[0].block.quadrature()
    assert family.closed_form
    values = evaluate(routine, [[1e-5], [2000]], [1], 3)[:, 0]
    assert values == pytest.approx([1 / 12, 2000**-2], rel=1e-9)


def test_threads_that_fill_the_same_patches_agree():
    routine = gc.get_family("negative-binomial").factors[0].block.quadrature()
    points = np.random.default_rng(0).uniform([200, 0.6], [900, 0.9], (50, 2))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: evaluate(routine, points, [1, 1], 8), range(4)))
    assert all(np.array_equal(result, evaluate(routine, points, [1, 1], 8)) for result in results)
