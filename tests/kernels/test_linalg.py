import numpy as np
import pytest

from geoclust.kernels import cholesky, product_svd


def awkward_matrices(rng, size):
    rotation = np.linalg.qr(rng.normal(size=(size, size)))[0]
    return np.array(
        [
            *rng.normal(size=(9, size, size)),
            np.eye(size),
            np.zeros((size, size)),
            np.ones((size, size)),
            rotation,
            rotation * (1 + np.arange(size) % 2),
            np.diag(np.arange(1.0, size + 1)),
            np.eye(size) + 1e-9 * rng.normal(size=(size, size)),
            np.eye(size) + np.eye(size, k=1) * (np.arange(size) != size // 2),
            rotation * np.logspace(0, -9, size),
            1e100 * rotation,
            1e-100 * rotation,
        ]
    )


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 32, 100])
def test_singular_values_and_vectors_agree_with_lapack(size):
    F = awkward_matrices(np.random.default_rng(size), size)
    i = np.arange(len(F))
    values, rows = product_svd(F, np.eye(size)[None], i, 0 * i, vectors=True)
    for matrix, found, U in zip(F, values, rows, strict=True):
        expected = np.linalg.svdvals(matrix)
        assert np.sort(found)[::-1] == pytest.approx(expected, rel=1e-9, abs=1e-15 * expected[0])
        assert pytest.approx(np.eye(size), abs=1e-13) == U @ U.T
        gram = matrix @ matrix.T
        assert (U.T * found**2) @ U == pytest.approx(gram, abs=1e-13 * expected[0] ** 2)


def test_a_result_does_not_depend_on_its_neighbours():
    F = awkward_matrices(np.random.default_rng(0), 5)
    i = np.arange(len(F))
    values, rows = product_svd(F, F, i, 0 * i, vectors=True)
    for k in i:
        alone = product_svd(F, F, i[k : k + 1], i[:1], vectors=True)
        assert np.array_equal(alone[0][0], values[k])
        assert np.array_equal(alone[1][0], rows[k])


def test_cholesky_gives_the_root_the_whitener_and_a_condition_free_of_units():
    A = np.cov(np.random.default_rng(0).normal(size=(4, 9)))
    units = np.logspace(-8, 8, 4)
    roots, whiteners, conditions, _ = cholesky(np.array([A, A * np.outer(units, units), -A]))
    assert roots[0] == pytest.approx(np.linalg.cholesky(A).T)
    assert whiteners[0] @ A @ whiteners[0].T == pytest.approx(np.eye(4))
    expected = A.diagonal() @ np.linalg.inv(A).diagonal()
    assert conditions == pytest.approx([expected, expected, np.inf])
