"""Ordinary k-means jobs. Run as a script, it times one of them with whichever geoclust it finds.

A job takes a generator and a size factor, and returns the points, k and the metric.
"""

import json
import os
import sys
import time

import networkx as nx
import numpy as np
from scipy.ndimage import zoom
from sklearn.base import clone
from sklearn.datasets import load_digits

import geoclust as gc

JOBS = {}
FURTHER = []
"""The jobs that the engine was not tuned on."""


def job(function):
    JOBS[function.__name__] = function
    return function


def further(name, k, metric, points, **parameters):
    def make(rng, size):
        return points(rng, size), k, gc.get_metric(metric, **parameters)

    JOBS[name] = make
    FURTHER.append(name)


def fisher_rao(family):
    return gc.get_metric("fisher-rao", family=family)


def blobs(rng, n, k, width, spread=0.3, shares=None):
    places = rng.uniform(0, 3, (k, width))
    groups = rng.integers(k, size=n) if shares is None else rng.choice(k, n, p=shares)
    return np.exp(places[groups] + rng.normal(0, spread, (n, width)))


def unit(X):
    return X / np.linalg.norm(X, axis=-1, keepdims=True)


def scatter_matrices(rng, n, d, k, apart):
    mixing = np.eye(d) + rng.normal(0, apart / d**0.5, (k, d, d))
    signals = mixing[np.arange(n) % k] @ rng.normal(size=(n, d, 3 * d))
    return signals @ signals.mT


@job
def betas(rng, size):
    return blobs(rng, size(20_000), 8, 2), 8, fisher_rao("beta")


@job
def student(rng, size):
    n = size(300)
    X = np.column_stack([rng.normal(0, 3, n), rng.uniform(0.5, 3, n), rng.uniform(2, 20, n)])
    return X, 3, fisher_rao("student-t")


@job
def dirichlets(rng, size):
    return rng.uniform(0.5, 20, (size(300), size(30, 3))), 3, fisher_rao("dirichlet")


@job
def streets(rng, size):
    graph = nx.grid_2d_graph(size(140), size(140))
    lengths = rng.uniform(1, 2, len(graph.edges))
    nx.set_edge_attributes(graph, dict(zip(graph.edges, lengths, strict=True)), "weight")
    return list(graph), size(100), gc.get_metric("graph", graph=graph)


@job
def covariances(rng, size):
    return scatter_matrices(rng, size(300), size(64), 4, 0.25), 4, gc.get_metric("spd")


@job
def directions(rng, size):
    n, k = size(20_000), 30
    X = rng.normal(size=(k, 384))[rng.integers(k, size=n)] + rng.normal(0, 2.5, (n, 384))
    return unit(X), k, gc.get_metric("sphere")


@job
def categoricals(rng, size):
    chances = rng.dirichlet(np.full(50, 3.0), 8)[rng.integers(8, size=size(20_000))]
    counts = rng.multinomial(200, chances) + 0.5
    return counts / counts.sum(axis=1, keepdims=True), 8, fisher_rao("categorical")


def digits(count):
    """Return images of 28 × 28: those of GEOCLUST_DIGITS, or scikit-learn's, enlarged."""
    if file := os.environ.get("GEOCLUST_DIGITS"):
        return np.load(file)["points"][:count].astype(float)
    small = load_digits().images[:count]
    return np.pad(zoom(small, (1, 2, 2), order=1), [(0, 0), (6, 6), (6, 6)]).reshape(count, -1)


@job
def images(rng, size, count=300):
    metric = gc.get_metric("wasserstein", support=list(np.ndindex(28, 28)))
    return digits(size(count)), size(10, 2), metric


@job
def all_images(rng, size):
    return images(rng, size, 1000)


@job
def clouds(rng, size, count=200, atoms=100, k=5):
    modes, atoms = rng.normal(0, 1.2, (k, 4, 2)), size(atoms)
    X = [
        modes[i % k][rng.integers(4, size=atoms)]
        + rng.normal(0, 0.7, (atoms, 2))
        + rng.normal(0, 0.2, 2)
        for i in range(size(count))
    ]
    return X, k, gc.get_metric("wasserstein")


@job
def large_clouds(rng, size):
    return clouds(rng, size, 30, 1000, 3)


@job
def line_histograms(rng, size):
    n, k, bins = size(20_000), 8, np.arange(100.0)
    group = rng.integers(k, size=n)
    mean = rng.uniform(25, 75, k)[group] + rng.normal(0, 2, n)
    deviation = rng.uniform(4, 14, k)[group] * np.exp(rng.normal(0, 0.1, n))
    chances = np.exp(-0.5 * ((bins - mean[:, None]) / deviation[:, None]) ** 2)
    X = rng.multinomial(500, chances / chances.sum(axis=1, keepdims=True))
    return X.astype(float), k, gc.get_metric("wasserstein", support=bins)


@job
def large_sets(rng, size):
    patterns = rng.uniform(0, 1, (3, m := size(1000), 2))
    X = [
        (patterns[i % 3] + rng.normal(0, 0.02, (m, 2)))[rng.random(m) < 0.95]
        for i in range(size(30))
    ]
    return X, 3, gc.get_metric("ospa", cutoff=0.1)


def positive(n, k, width=2, spread=0.3, shares=None):
    return lambda rng, size: blobs(rng, size(n, 120), k, width, spread, shares)


def gaussians(rng, size):
    n = size(800)
    means = np.log(blobs(rng, n, 5, 4, 0.6))
    return list(map(gc.Gaussian, means, scatter_matrices(rng, n, 4, 5, 1) / 12))


def poses(rng, size):
    n = size(700)
    return list(zip(blobs(rng, n, 4, 2), unit(np.log(blobs(rng, n, 3, 3)) - 1.5), strict=True))


def winds(rng, size):
    n = size(400)
    return np.column_stack((rng.uniform(-np.pi, np.pi, n), rng.uniform(1, 12, n)))


def landmarks(rng, size):
    forms = rng.normal(size=(12, 3)) + rng.normal(0, 0.15, (6, 12, 3))
    return forms[rng.integers(6, size=size(900))] + rng.normal(0, 0.2, (size(900), 12, 3))


UNEVEN = [0.7, 0.2, 0.07, 0.02, 0.01]
further("gammas, k = 2", 2, "fisher-rao", positive(5000, 2), family="gamma")
further("uneven gammas", 5, "fisher-rao", positive(2500, 5, shares=UNEVEN), family="gamma")
further("overlapping betas", 6, "fisher-rao", positive(1500, 6, spread=0.7), family="beta")
further("betas, k = 40", 40, "fisher-rao", positive(1200, 25, spread=0.15), family="beta")
further("Weibulls", 12, "fisher-rao", positive(30_000, 12), family="weibull")
further("lognormals, k = 100", 100, "fisher-rao", positive(8000, 60), family="lognormal")
further(
    "inverse Gaussians", 4, "fisher-rao", positive(600, 4, spread=0.6), family="inverse-gaussian"
)
further("Poissons", 7, "fisher-rao", positive(10_000, 7, 1), family="poisson")
further("Dirichlet(4)", 5, "fisher-rao", positive(600, 5, 4), family="dirichlet")
further("diagonal normals", 6, "fisher-rao", positive(3000, 6, 12), family="diagonal-normal")
further("betas at α = 0.7", 4, "alpha-geodesic", positive(500, 4), family="beta", alpha=0.7)
further(
    "normals at α = −0.5",
    3,
    "alpha-geodesic",
    positive(400, 5, spread=0.2),
    family="normal",
    alpha=-0.5,
)
further("von Mises round the circle", 6, "fisher-rao", winds, family="von-mises")
further(
    "all over a sphere", 20, "sphere", lambda rng, size: unit(rng.normal(size=(size(15_000), 3)))
)
further(
    "all over a sphere in 10-D",
    5,
    "sphere",
    lambda rng, size: unit(rng.normal(size=(size(2000), 10))),
)
further(
    "betas × directions",
    6,
    "product",
    poses,
    metrics=[("fisher-rao", {"family": "beta"}), "sphere"],
)
further(
    "covariances of 5 × 5", 7, "spd", lambda rng, size: scatter_matrices(rng, size(1500), 5, 7, 0.6)
)
further("Gaussians under W2", 5, "bures-wasserstein", gaussians)
further("shapes in 3-D", 6, "procrustes", landmarks)
further("uneven vectors", 5, "euclidean", positive(40_000, 5, 6, shares=UNEVEN))


def make(name, quick, seed=0):
    """Return a job's points, k and metric."""

    def size(usual, least=12):
        return max(usual // 100, least) if quick else usual

    return JOBS[name](np.random.default_rng(seed), size)


def default_fit(X, k, metric, n_jobs=1):
    return gc.FrechetKMeans(k, metric=clone(metric), random_state=0, n_jobs=n_jobs).fit(X)


def measured(name, quick, seed):
    """Return the seconds and the inertia. A short job is repeated, since the first may compile."""
    if name == "pairwise":
        X, metric = (
            blobs(np.random.default_rng(seed), 60 if quick else 5000, 8, 2),
            fisher_rao("beta"),
        )

        def work(X):
            return metric.pairwise(X, n_jobs=1).sum()
    else:
        X, k, metric = make(name, quick, seed)

        def work(X):
            return default_fit(X, min(k, len(X) // 2), metric).inertia_

    work(X[:6])
    times = []
    while len(times) < 3 and sum(times) < (0.01 if quick else 20):
        began = time.perf_counter()
        result = work(X)
        times.append(time.perf_counter() - began)
    return min(times), float(result)


if __name__ == "__main__":
    print(json.dumps(measured(*json.loads(sys.argv[1]))))
