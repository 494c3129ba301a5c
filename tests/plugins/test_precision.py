"""Definiteness is judged at the precision in which a matrix came."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import pascal

import geoclust as gc

spd = gc.get_metric("spd")
FORMS = {
    "array": lambda A: A[None],
    "list": lambda A: [A],
    "frame": lambda A: [pd.DataFrame(A)],
    "scalars": lambda A: [[list(row) for row in A]],
}


def covariances(dtype, *, referenced, count=100, size=8):
    """Return those of correlated channels, which if ``referenced`` are less their average."""
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(count, size, 200)) + rng.normal(size=(count, 1, 200))
    signals = signals.astype(np.result_type(dtype, np.float32))
    signals -= referenced * signals.mean(axis=1, keepdims=True)
    return (signals @ signals.mT / 200).astype(dtype)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_singular_covariances_are_all_refused(dtype, form):
    for A in covariances(dtype, referenced=True):
        with pytest.raises(gc.PointError, match=r"not positive definite.*singular.*shrink"):
            spd.prepare(FORMS[form](A))


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_widening_does_not_hide_the_rounding(unit):
    for A in covariances(np.float32, referenced=True) * np.float32(unit):
        with pytest.raises(gc.PointError, match=r"Point 1 is not positive definite"):
            spd.distance(np.eye(8), A.tolist())


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_files_keep_their_precision(tmp_path, dtype, suffix):
    X = covariances(dtype, referenced=True)
    X = X[np.linalg.eigvalsh(X.astype(float))[:, 0] > 0]
    path = tmp_path / f"covariances.{suffix}"
    np.save(path, X) if suffix == "npy" else np.savez(path, *X)
    with pytest.raises(gc.InputError, match=f"precision of {dtype.__name__}"):
        spd.prepare(gc.io.read_points(path, spd).points)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_factor_of_a_product_keeps_its_precision(dtype):
    metric = gc.get_metric("product", metrics=["euclidean", "spd"])
    for A in covariances(dtype, referenced=True):
        with pytest.raises(gc.PointError, match="part 1 that is not positive definite"):
            metric.prepare([([0.0], A)])


def test_a_normal_with_a_singular_covariance_is_refused():
    metric = gc.get_metric("fisher-rao", family="multivariate-normal")

    def points(X):
        return np.hstack((np.zeros((len(X), 3)), X[:, *np.tril_indices(3)]))

    assert len(metric.prepare(points(covariances(np.float32, referenced=False, size=3)))) == 100
    for A in covariances(np.float32, referenced=True, size=3):
        with pytest.raises(gc.PointError, match="not positive definite"):
            metric.prepare(points(A[None]))


@pytest.mark.parametrize(("dtype", "shrinkage"), [(np.float16, 1e-2), (np.float32, 1e-5)])
@pytest.mark.parametrize("size", [8, 64])
def test_definite_covariances_and_their_centres_are_accepted(dtype, shrinkage, size):
    X = covariances(np.float64, referenced=True, count=10, size=size) + shrinkage * np.eye(size)
    X = np.vstack((X.astype(dtype), covariances(dtype, referenced=False, count=10, size=size)))
    model = gc.FrechetKMeans(2, metric="spd", random_state=0).fit(X)
    assert np.array_equal(model.labels_ == model.labels_[0], np.arange(20) < 10)
    assert model.predict(model.cluster_centers_).tolist() == [0, 1]


@pytest.mark.parametrize(
    "A",
    [
        pascal(12),
        [[1, 0.999999], [0.999999, 1]],
        [[1, 1], [1, 1 + 2**-22]],
        [[1, 1 - 1e-12], [1 - 1e-12, 1]],
    ],
)
def test_exact_and_float64_matrices_may_be_nearly_singular(A):
    assert spd.distance(A, 4 * np.array(A)) == pytest.approx(np.log(4) * len(A) ** 0.5, rel=1e-4)


@pytest.mark.parametrize("form", ["%.4g", "%g", "%.6f", "%.10e", "%.15g", "float32"])
@pytest.mark.parametrize("size", [3, 8])
def test_text_is_judged_by_its_digits(form, size):
    def written(X):
        text = X.astype(form).astype(str) if form == "float32" else np.char.mod(form, X)
        return text.astype(float)

    assert len(spd.prepare(written(covariances(np.float64, referenced=False, size=size)))) == 100
    for A in written(covariances(np.float64, referenced=True, size=size)):
        with pytest.raises(gc.PointError, match=r"not positive definite.*singular"):
            spd.prepare([A])


def test_the_mean_of_exact_matrices_is_not_taken_for_rounded():
    A = pascal(10).astype(float)
    assert spd.mean([A, 4 * A]) == pytest.approx(2 * A, rel=1e-6)
