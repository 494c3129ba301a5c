import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize

import geoclust as gc

metric = gc.get_metric("sphere")


def on_equator(*angles):
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])


@pytest.mark.parametrize("angle", [0, 1e-12, 1, np.pi / 2, 3, np.pi - 1e-9])
def test_near_and_nearly_opposite_points_keep_their_digits(angle):
    a, b = on_equator(0, angle)
    assert metric.distance(a, b) == pytest.approx(angle, rel=1e-15, abs=0)
    assert metric.log(a, b) == pytest.approx([0, angle, 0], rel=1e-14, abs=1e-15)
    assert metric.exp(a, [0, angle, 0]) == pytest.approx(b)


def test_the_antipode_is_at_pi_and_has_no_unique_logarithm():
    assert metric.distance([0, 1, 0], [0, -1, 0]) == np.pi
    with pytest.raises(gc.InputError, match="not unique"):
        metric.log([0, 1, 0], [0, -1, 0])


def test_the_mean_averages_angles_and_not_coordinates():
    assert metric.mean(on_equator(0, 2), [1, 3]) == pytest.approx(on_equator(1.5)[0])


def test_opposite_points_have_a_mean_between_them():
    X = [[1, 0, 0], [-1, 0, 0]]
    assert metric.pairwise(X, [metric.mean(X)]) == pytest.approx(np.pi / 2)


@given(st.integers(0, 1000), st.sampled_from([0, 2]))
def test_a_general_optimiser_cannot_improve_the_mean(seed, bias):
    X = np.random.default_rng(seed).normal(loc=bias, size=(30, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)

    def cost(direction):
        return (np.arccos(X @ direction / np.linalg.norm(direction)) ** 2).sum()

    mean = metric.mean(X)
    assert cost(mean) <= minimize(cost, mean).fun + 1e-9


def test_rounded_unit_vectors_pass_and_others_are_named():
    assert metric.distance([0.707, 0.707], [1, 0]) == pytest.approx(np.pi / 4, rel=1e-15)
    with pytest.raises(gc.PointError, match="Point 1 has length 5, but must be a unit vector"):
        metric.distance([1, 0], [3, 4])


def test_it_passes_check_metric():
    report = gc.check_metric(metric)
    assert report.passed, report


def test_angles_all_round_the_circle_are_exact_to_rounding():
    angles = np.linspace(0, np.pi, 2001)
    circle = np.column_stack((np.cos(angles), np.sin(angles)))
    found = gc.get_metric("sphere").pairwise(circle, [[1, 0]])[:, 0]
    assert found == pytest.approx(angles, rel=2e-15, abs=0)
