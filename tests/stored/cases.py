"""A job for each kind of point and each built-in metric, and the files that a release stores of it.

``python -m tests.stored.cases FOLDER`` stores them with the release that is installed.
"""

import json
import pickle
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import geoclust as gc
from geoclust import io
from geoclust.metric import resolve_metric

COUNT = 18
ESTIMATORS = "FrechetKMeans", "FrechetKMedoids", "MiniBatchFrechetKMeans"
SHAPE_MODELS = {
    "pooled": {},
    "per-cluster": {"variances": "per-cluster"},
    "bures": {"metric": "bures-wasserstein"},
}


class Warping(gc.Metric):
    kind = gc.Kind.SERIES

    def distance(self, a, b):
        return float(abs(a.mean() - b.mean()) + abs(a[0, 0] - b[0, 0]))


def largest_gap(a, b):
    return float(np.abs(np.subtract(a, b)).max())


def skulls(seed):
    rng = np.random.RandomState(seed)
    forms = np.random.RandomState(0).normal(size=(3, 5, 2))
    return forms[np.arange(COUNT) % 3] + rng.normal(0, 0.1, (COUNT, 5, 2))


def jobs(seed):
    """Return by name a function that makes a metric, and its points."""
    rng, shift = np.random.RandomState(seed), np.arange(COUNT) % 3
    pairs = 1 + 2 * shift[:, None] + rng.uniform(size=(COUNT, 2))
    sets = [rng.normal(3 * s, 0.5, (rng.randint(2, 6), 2)) for s in shift]
    covariances = np.array([np.cov(rng.normal(0, 1 + 3 * s, (2, 9))) for s in shift])
    counts = rng.poisson(1 + 20 * np.eye(3, 4)[shift]) + 1.0
    directions = np.eye(3)[shift] + rng.normal(0, 0.2, (COUNT, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    measures = [gc.Measure(rows, rng.uniform(0.5, 1, len(rows))) for rows in sets]
    nodes = [f"n{i}" for i in rng.permutation(30)[:COUNT]]
    road = nx.path_graph([f"n{i}" for i in range(30)])
    half_plane = {
        "tensor": [["1/y^2", 0], [0, "1/y^2"]],
        "coordinates": {"x": "real", "y": "positive"},
    }

    def named(name, **parameters):
        return lambda: gc.get_metric(name, **parameters)

    def lomax():
        parameters = {"a": "positive", "s": "positive"}
        family = gc.Family("a/s * (1 + x/s)^(-a - 1)", {"x": "positive"}, parameters)
        return gc.get_metric("fisher-rao", family=family)

    return {
        "euclidean": (named("euclidean"), pairs),
        "frame": (named("euclidean"), pd.DataFrame(pairs, columns=["x", "y"])),
        "sphere": (named("sphere"), directions),
        "fisher-rao": (named("fisher-rao", family="normal"), pairs),
        "own-family": (lomax, pairs),
        "alpha-geodesic": (named("alpha-geodesic", family="normal", alpha=0.5), pairs),
        "riemannian": (named("riemannian", **half_plane), pairs),
        "histogram": (named("wasserstein", support=[0, 1, 2, 4]), counts),
        "spd": (named("spd"), covariances),
        "procrustes": (named("procrustes"), skulls(seed)),
        "ospa": (named("ospa", cutoff=3), sets),
        "gospa": (named("gospa", cutoff=3), sets),
        "series": (Warping, sets),
        "wasserstein": (named("wasserstein"), measures),
        "gaussian": (named("bures-wasserstein"), list(map(gc.Gaussian, pairs, covariances))),
        "graph": (named("graph", graph=road), nodes),
        "product": (
            named("product", metrics=["euclidean", ("ospa", {"cutoff": 3})]),
            list(zip(pairs, sets, strict=True)),
        ),
        "function": (lambda: resolve_metric(largest_gap), pairs),
        "blocks": (lambda: resolve_metric(largest_gap), skulls(seed)),
    }


def store(folder):
    """Write centre files and pickles, and what each one assigns to the points of seed 1."""
    expected = {}

    def keep(name, model, points):
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        distances = model.transform(points).tolist()
        expected[name] = {"labels": model.predict(points).tolist(), "distances": distances}

    for name, (make, X) in jobs(0).items():
        metric, fresh = make(), jobs(1)[name][1]
        for estimator in reversed(ESTIMATORS):
            model = getattr(gc, estimator)(3, metric=metric, random_state=0).fit(X)
            keep(f"{name}-{estimator}", model, fresh)
        for suffix in [".json"] if name == "product" else [".csv", ".json"]:
            io.write_centres(folder / f"{name}{suffix}", model.cluster_centers_, metric)
    for name, options in SHAPE_MODELS.items():
        model = gc.ShapeKMeans(3, random_state=0, **options).fit(skulls(0))
        keep(f"{name}-ShapeKMeans", model, skulls(1))
    table = gc.get_metric("euclidean").pairwise(jobs(0)["euclidean"][1])
    model = gc.FrechetKMedoids(3, metric="precomputed", random_state=0).fit(table)
    keep("precomputed-FrechetKMedoids", model, table)
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    from tests.stored import cases

    cases.store(Path(sys.argv[1]))
