"""Landmark shapes."""

import runpy
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist
from scipy.stats import special_ortho_group
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import geoclust as gc
from geoclust.io import read_landmarks, write_tps
from geoclust.io.landmarks.specimens import Record
from geoclust.shapes import align
from tests.benchmarks.harness import Row, once, peak_memory, timed

STUDY = Path(__file__).parents[2] / "docs/examples/shape_study.py"


def population(count, landmarks, d=2, k=5):
    """Return shapes of k groups that overlap a little, each placed at random, and their groups."""
    rng = np.random.default_rng([count, landmarks, d])
    means = (
        rng.normal(size=(landmarks, d)) + rng.normal(size=(k, landmarks, d)) / 5 / landmarks**0.5
    )
    groups = np.arange(count) % k
    X = rng.normal(means[groups], 0.05 * rng.uniform(0.5, 1.5, (landmarks, 1)))
    X = X @ special_ortho_group.rvs(d, size=count, random_state=rng)
    return X * rng.uniform(1, 3, (count, 1, 1)) + rng.normal(size=(count, 1, d)), groups


def unit(X):
    X = X - X.mean(axis=-2, keepdims=True)
    return X / np.linalg.norm(X, axis=(-2, -1), keepdims=True)


def turned(X, target):
    U, _, Vt = np.linalg.svd(X.mT @ target)
    U[..., -1] *= np.linalg.det(U @ Vt)[..., None]
    return X @ (U @ Vt)


def arcs(X, Y):
    return np.arccos(np.minimum(np.sum(turned(X, Y) * Y, axis=(-2, -1)), 1))


def numpy_align(X):
    X = unit(X)
    mean, previous = X[0], 0
    while np.abs(mean - previous).max() > 1e-10:
        aligned = turned(X, mean)
        mean, previous = aligned.mean(axis=0), mean
    return aligned


def numpy_pairwise(X):
    X = unit(X)
    if X.shape[2] == 2:
        z = X[..., 0] + 1j * X[..., 1]
        return np.arccos(np.minimum(np.abs(z @ z.conj().T), 1))
    return np.array([arcs(X, x) for x in X])


def numpy_mean(X):
    X = unit(X)
    mean, previous = X[0], 0
    while np.abs(mean - previous).max() > 1e-10:
        aligned = turned(X, mean)
        angles = np.arccos(np.minimum(np.sum(aligned * mean, axis=(1, 2)), 1))
        mean, previous = unit(np.tensordot(1 / np.sinc(angles / np.pi), aligned, 1)), mean
    return mean


def sklearn_labels(X, k):
    return KMeans(k, n_init=10, random_state=0).fit_predict(numpy_align(X).reshape(len(X), -1))


def beside(job, ours, peer, theirs, gap=lambda a, b: np.abs(a - b).max(), target=1):
    (our_time, our_result), (their_time, their_result) = timed(ours, 0.1), timed(theirs, 0.1)
    difference = gap(our_result, their_result)
    assert difference < 1e-6, job
    note = f"agree to {difference:.0e}"
    return Row(job, our_time, peer, their_time, target, note, peak_memory(ours))


def same_layout(ours, theirs):
    return np.abs(pdist(ours.shapes[:50, 0]) - pdist(theirs[:50, 0])).max()


def metric_rows(count, landmarks, d):
    metric, size = gc.get_metric("procrustes"), f"{landmarks} landmarks in {d}-D"
    X, _ = population(count, landmarks, d)
    Y, few = X[::-1].copy(), X[: min(count, 300)]
    yield beside(
        f"procrustes distance, {size}",
        lambda: metric.distance(X[0], X[1]),
        "SciPy",
        lambda: np.arcsin(np.sqrt(procrustes(X[0], X[1])[2])),
    )
    size = f"{count:,} shapes of {size}"
    yield beside(
        f"paired, {size}", lambda: metric.paired(X, Y), "NumPy", lambda: arcs(unit(X), unit(Y))
    )
    job = f"pairwise, {len(few)} shapes of {landmarks} landmarks in {d}-D"
    yield beside(job, lambda: metric.pairwise(few), "NumPy", lambda: numpy_pairwise(few))
    yield beside(
        f"mean, {size}", lambda: metric.mean(X), "NumPy", lambda: numpy_mean(X), metric.distance
    )
    yield beside(f"align, {size}", lambda: align(X), "NumPy", lambda: numpy_align(X), same_layout)


def estimator_rows(count, landmarks, k, target=None, **parameters):
    X, groups = population(count, landmarks, k=k)
    model = gc.ShapeKMeans(k, random_state=0, **parameters)
    (ours, labels), (theirs, plain) = map(
        timed, (lambda: model.fit_predict(X), lambda: sklearn_labels(X, k))
    )
    scores = (adjusted_rand_score(groups, found) for found in (labels, plain))
    size = ", ".join([f"{count:,} shapes of {landmarks} landmarks, k = {k}", *parameters.values()])
    note, peak = "ARI {:.3f} against {:.3f}".format(*scores), peak_memory(partial(model.fit, X))
    yield Row(f"ShapeKMeans, {size}", ours, "NumPy + scikit-learn", theirs, target, note, peak)
    yield Row(f"predict, {size}", timed(lambda: model.predict(X))[0])


def reader_rows(count, folder):
    X, _ = population(count, 50)
    tps, table = folder / "a.tps", folder / "a.csv"
    write_tps(tps, X, [Record(i + 1, f"s{i}") for i in range(count)])
    specimen, landmark = np.indices(X.shape[:2]).reshape(2, -1)
    columns = {"specimen": specimen, "landmark": landmark, "x": X[..., 0].ravel()}
    pd.DataFrame(columns | {"y": X[..., 1].ravel()}).to_csv(table, index=False)
    yield beside(
        f"read TPS, {count:,} shapes of 50 landmarks",
        lambda: read_landmarks(tps).landmarks,
        "NumPy, without keys or checks",
        lambda: np.loadtxt(tps, comments=("LM", "ID")).reshape(X.shape),
        target=None,
    )
    yield beside(
        f"read long CSV, {count:,} shapes of 50 landmarks",
        lambda: read_landmarks(table).landmarks,
        "pandas",
        lambda: pd.read_csv(table).pivot(index="specimen", columns="landmark").to_numpy(),
        lambda ours, theirs: np.abs(ours.mT.reshape(count, -1) - theirs).max(),
        target=1 / 3,
    )


def study_row():
    score_sample = runpy.run_path(str(STUDY))["score_sample"]
    score_sample(("isotropic", 1000))
    seconds, _ = once(lambda: [score_sample((noise, 1001)) for noise in gc.datasets.RAT_NOISE])
    job = "the rat-skull study on one core: 100 times one sample of each noise model"
    return Row(job, 100 * seconds, "two cores for half an hour,", 3600, 1, "extrapolated")


def rows(quick):
    for size in (
        [(10, 8, 2)] if quick else [(10, 8, 2), (1000, 50, 2), (1000, 20, 3), (10_000, 50, 2)]
    ):
        yield from metric_rows(*size)
    yield from estimator_rows(40, 8, 2)
    with tempfile.TemporaryDirectory() as folder:
        yield from reader_rows(10 if quick else 2000, Path(folder))
    if not quick:
        yield from estimator_rows(1000, 50, 5)
        yield from estimator_rows(10_000, 50, 2, target=0.2)
        yield from estimator_rows(10_000, 50, 5, target=0.2)
        yield from estimator_rows(10_000, 50, 5, variances="per-cluster")
        yield from estimator_rows(10_000, 50, 5, metric="bures-wasserstein")
        yield study_row()
