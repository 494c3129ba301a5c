import numpy as np
import pytest

import geoclust as gc


def test_a_deviation_becomes_a_variance():
    family = gc.get_family("normal").reparametrize({"sigma": "sqrt(v)"}, {"v": "positive"})
    assert family.names == ("mu", "v")
    assert family.verify(fisher_metric=[["1/v", 0], [0, "1/(2*v^2)"]], scalar_curvature=-1).passed


def test_the_metric_transforms_as_a_tensor_in_the_order_asked_for():
    gamma = gc.get_family("gamma")
    family = gamma.reparametrize({"rate": "shape/mean"}, {"mean": "positive", "shape": "positive"})
    mean, shape = 2.0, 3.0
    J = np.array([[0, 1], [-shape / mean**2, 1 / mean]])
    expected = J.T @ gamma.fisher_information([shape, shape / mean]) @ J
    np.testing.assert_allclose(family.fisher_information([mean, shape]), expected, atol=1e-12)


def test_a_simplex_becomes_logits():
    odds = {"p1": "exp(a) / (1 + exp(a) + exp(b))", "p2": "exp(b) / (1 + exp(a) + exp(b))"}
    family = gc.get_family("categorical").reparametrize(odds, {"a": "real", "b": "real"})
    np.testing.assert_allclose(family.fisher_information([0, 0]), np.eye(2) / 3 - 1 / 9)


def test_a_name_can_be_used_again():
    family = gc.get_family("exponential").reparametrize({"rate": "1/rate"}, {"rate": "positive"})
    assert family.fit([1, 5]) == pytest.approx([3])


@pytest.mark.parametrize(
    ("substitutions", "parameters", "message"),
    [
        ({"sigm": "v"}, {"v": "positive"}, "did you mean 'sigma'"),
        ({"sigma": "v"}, {"v": "real"}, "sigma = -.*must be positive"),
        ({"sigma": "sqrt(w)"}, {"v": "positive"}, "undeclared name 'w'"),
        ({}, {"v": "positive"}, "dict of formulas"),
    ],
)
def test_a_bad_substitution_is_refused(substitutions, parameters, message):
    with pytest.raises(gc.InputError, match=message):
        gc.get_family("normal").reparametrize(substitutions, parameters)
