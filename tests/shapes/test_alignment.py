import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.stats import special_ortho_group

import geoclust as gc
from geoclust.shapes import align, mirrored


def scattered(X, rng, scale=True):
    rotations = special_ortho_group.rvs(X.shape[2], size=len(X), random_state=rng)
    sizes = rng.uniform(0.1, 10, (len(X), 1, 1)) if scale else 1
    return sizes * X @ rotations + rng.normal(0, 50, (len(X), 1, X.shape[2]))


def population(d, count=30):
    rng = np.random.default_rng(d)
    return rng.normal(size=(7, d)) + 0.05 * rng.normal(size=(count, 7, d)), rng


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("keep_size", [False, True])
def test_the_result_does_not_depend_on_how_each_shape_was_placed(d, keep_size):
    X, rng = population(d)
    moved = scattered(X, rng, scale=not keep_size)
    first, second = (align(shapes, keep_size=keep_size).shapes for shapes in (X, moved[::-1]))
    np.testing.assert_allclose(first, second[::-1], atol=1e-9)


@pytest.mark.parametrize("d", [2, 3])
def test_no_shape_can_be_turned_nearer_to_the_mean_whose_axes_are_the_frame(d):
    X, rng = population(d)
    shapes = align(scattered(X, rng)).shapes
    mean = shapes.mean(axis=0)
    for shape in shapes:
        np.testing.assert_allclose(orthogonal_procrustes(shape, mean)[0], np.eye(d), atol=1e-9)
    moments = np.linalg.svd(mean, compute_uv=False) ** 2
    np.testing.assert_allclose(mean.T @ mean, np.diag(moments), atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(shapes, axis=(1, 2)), 1)


def test_squares_have_one_frame_although_they_have_no_principal_axes():
    squares = np.tile([[1.0, 1], [-1, 1], [-1, -1], [1, -1]], (4, 1, 1))
    rng = np.random.default_rng(0)
    first, second = (align(scattered(squares, rng)).shapes for _ in range(2))
    np.testing.assert_allclose(first, second, atol=1e-12)


@pytest.mark.parametrize("d", [2, 3])
def test_mirror_images_stay_apart_unless_reflect_is_set(d):
    X, rng = population(d)
    X[[0, 5], :, 0] *= -1
    X = scattered(X, rng)
    for reflect, far in ((False, [0, 5]), (True, [])):
        result = align(X, reflect=reflect)
        gaps = np.linalg.norm(result.shapes - result.reference, axis=(1, 2))
        assert np.flatnonzero(gaps > 0.2).tolist() == far


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("flipped", [[], [0], list(range(0, 28, 2))])
def test_the_minority_hand_is_pointed_out(d, flipped):
    X, rng = population(d)
    X[flipped, :, 1] *= -1
    assert mirrored(scattered(X, rng)).tolist() == flipped


def test_new_shapes_need_the_same_landmarks():
    with pytest.raises(gc.InputError, match=r"6 landmarks in 2-D .* 7 landmarks in 2-D"):
        align(population(2)[0]).transform(population(2)[0][:, :6])
