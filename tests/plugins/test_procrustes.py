import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import special_ortho_group

import geoclust as gc

T = np.array([[0.0, 0], [4, 0], [0, 3]])


def by_svd(a, b, keep_size=False, reflect=False):
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    if not keep_size:
        a, b = a / np.linalg.norm(a), b / np.linalg.norm(b)
    values = np.linalg.svd(a.T @ b, compute_uv=False)
    if not reflect and np.linalg.det(a.T @ b) < 0:
        values[-1] *= -1
    if keep_size:
        return np.sqrt((a**2).sum() + (b**2).sum() - 2 * values.sum())
    return np.arccos(values.sum())


@pytest.mark.parametrize("shape", [(3, 2), (17, 2), (3, 3), (9, 3), (7, 4), (5, 1)])
@pytest.mark.parametrize("keep_size", [False, True])
@pytest.mark.parametrize("reflect", [False, True])
def test_distances_match_the_singular_values(shape, keep_size, reflect):
    X, Y = np.random.default_rng(0).normal(size=(2, 40, *shape))
    metric = gc.get_metric("procrustes", keep_size=keep_size, reflect=reflect)
    expected = [by_svd(a, b, keep_size, reflect) for a, b in zip(X, Y, strict=True)]
    np.testing.assert_allclose(metric.paired(X, Y), expected, rtol=1e-10)


def test_a_mirror_image_is_undone_only_with_reflect():
    mirror = T * [1, -1] + [0, 10]
    assert gc.get_metric("procrustes").distance(T, mirror) == pytest.approx(0.981594, abs=1e-6)
    assert gc.get_metric("procrustes", reflect=True).distance(T, mirror) < 1e-15


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_similar_copies_are_at_distance_zero_whatever_their_rank_and_size(scale, rank):
    a = np.random.default_rng(1).normal(size=(6, 3)) * (np.arange(3) < rank)
    b = scale * (a @ special_ortho_group.rvs(3, random_state=2) + 5)
    assert gc.get_metric("procrustes").distance(a, b) < 1e-14


def test_near_shapes_keep_their_digits():
    # Stretching a square by 1 + e turns its preshape by e / 2, to first order.
    square = np.array([[1.0, 1], [-1, 1], [-1, -1], [1, -1]])
    distance = gc.get_metric("procrustes").distance(square, square * [1 + 1e-9, 1])
    assert distance == pytest.approx(5e-10, rel=1e-5)


@pytest.mark.parametrize(("d", "keep_size"), [(2, False), (3, False), (2, True)])
def test_the_mean_costs_what_a_general_optimiser_reaches(d, keep_size):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(4, d)) + 0.3 * rng.normal(size=(6, 4, d))
    weights = rng.uniform(0.5, 2, 6)

    def cost(centre):
        return weights @ [by_svd(x, centre.reshape(4, d), keep_size) ** 2 for x in X]

    best = minimize(cost, X.mean(axis=0).ravel()).fun
    mean = gc.get_metric("procrustes", keep_size=keep_size).mean(X, weights)
    assert cost(mean) == pytest.approx(best, rel=1e-7)


def test_exp_undoes_log():
    a, b = np.random.default_rng(4).normal(size=(2, 5, 3))
    metric = gc.get_metric("procrustes")
    velocity = metric.log(a, b)
    assert np.linalg.norm(velocity) == pytest.approx(by_svd(a, b))
    assert metric.distance(metric.exp(a, velocity), b) < 1e-14


def test_a_configuration_without_extent_is_named():
    with pytest.raises(gc.PointError, match="Point 1 has all its landmarks in one place"):
        gc.get_metric("procrustes").pairwise([T, np.full((3, 2), 0.1)])


def test_a_switch_must_be_true_or_false():
    with pytest.raises(gc.InputError, match="reflect must be True or False"):
        gc.get_metric("procrustes", reflect="no")


@pytest.mark.parametrize("keep_size", [False, True])
def test_the_mean_of_copies_of_a_shape_settles_on_it(keep_size):
    metric = gc.get_metric("procrustes", keep_size=keep_size)
    for shape in np.random.default_rng(0).normal(10, 1, (40, 21, 3)):
        copies = [shape, shape + 0.1]
        assert metric.distance(shape, shape) == 0
        assert metric.distance(metric.mean(copies), shape) < 1e-12
