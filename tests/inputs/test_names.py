import pytest

import geoclust as gc
from geoclust.inputs.names import order_by_name, present_names


@pytest.mark.parametrize(
    ("labels", "names", "expected"),
    [
        ("Sigma MU", "mu sigma", "MU Sigma"),
        ("sd mean", "mu sigma", "mean sd"),
        ("scale loc", "mu sigma", "loc scale"),
        ("σ μ", "mu sigma", "μ σ"),
        ("df loc scale", "loc scale dof", "loc scale df"),
        ("nu sigma mu", "loc scale dof", "mu sigma nu"),
        ("beta alpha", "a b", "alpha beta"),
        ("first second", "a b", "first second"),
        ("shape scale", "a s", "shape scale"),
        ("k lambda", "shape scale", "k lambda"),
        ("mean", "p", "mean"),
        ("sigma2 mu2", "mu sigma", "mu2 sigma2"),
        ("a0 a1 a2", "a1 a2 a3", "a0 a1 a2"),
        ("a2 a0 a1", "a1 a2 a3", "a0 a1 a2"),
        ("mean_x mean_y sd_y sd_x", "mu1 mu2 sigma1 sigma2", "mean_x mean_y sd_x sd_y"),
        ("sd2 mean2 sd1 mean1", "mu1 mu2 sigma1 sigma2", "mean1 mean2 sd1 sd2"),
        ("m1 m2 cov11 cov21 cov22", "mu1 mu2 cov11 cov12 cov22", "m1 m2 cov11 cov21 cov22"),
    ],
)
def test_labels_find_their_places(labels, names, expected):
    labels = tuple(labels.split())
    assert [labels[j] for j in order_by_name(labels, tuple(names.split()))] == expected.split()


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ("shape scale", "shape rate"),
        ("shape rate", "shape scale"),
        ("mean var", "mu sigma"),
        ("mu precision", "mu sigma"),
        ("mu sigma2", "mu sigma"),
        ("mu sigma²", "mu sigma"),
        ("mu sigma_sq", "mu sigma"),
        ("mu log_sigma", "mu sigma"),
        ("mean sd", "shape rate"),
        ("mean var", "a b"),
        ("loc sd", "loc scale"),
        ("mean scale", "loc scale"),
        ("s scale", "mu sigma"),
        ("mean", "rate"),
    ],
)
def test_another_quantity_is_refused(labels, names):
    with pytest.raises(gc.InputError, match="stands where"):
        order_by_name(tuple(labels.split()), tuple(names.split()))


def test_a_lower_dimension_is_taken_only_if_no_member_is_left_over():
    def naming(width):
        return tuple(f"a{i + 1}" for i in range(width))

    assert present_names(["a1", "a2", "age"], naming(3), naming) == ("a1", "a2")
    assert present_names(["a0", "a1", "a2"], naming(3), naming) == ()
