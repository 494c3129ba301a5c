"""The default fit.

GEOCLUST_RELEASE names a checkout of release 0.1.0, and GEOCLUST_KMEDOIDS_PYTHON the Python of an
environment with the package kmedoids, which is under the GPL.
"""

import json
import os
import runpy
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import geoclust as gc
from tests.benchmarks import expert_scripts, fit_jobs
from tests.benchmarks.fit_jobs import blobs, default_fit, fisher_rao
from tests.benchmarks.harness import Row, once, optional, peak_memory, timed

SINGLE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
KMEDOIDS = """
import json, sys, time, kmedoids, numpy as np
X = np.array(json.load(sys.stdin))
table = np.array([np.linalg.norm(X - x, axis=1) for x in X])
began = time.perf_counter()
loss = kmedoids.fasterpam(table, 8, random_state=0, n_cpu=1).loss
print(json.dumps([time.perf_counter() - began, loss]))
"""


def elsewhere(command, stdin=None, **environment):
    """Return the seconds and the cost that another process prints."""
    settings = os.environ | SINGLE | environment
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=settings, check=True
    )
    return json.loads(done.stdout)


def compared(job, ours, peer, theirs, target):
    """Return the row of two pairs of seconds and cost."""
    if theirs is None:
        return Row(job, ours[0], note="peer not installed")
    return Row(job, ours[0], peer, theirs[0], target, f"cost {ours[1] / theirs[1] - 1:+.2%}")


def release_row(name, quick, target, seed=0):
    ours, theirs = fit_jobs.measured(name, quick, seed), None
    if folder := os.environ.get("GEOCLUST_RELEASE"):
        command = [sys.executable, "-P", fit_jobs.__file__, json.dumps([name, quick, seed])]
        theirs = elsewhere(command, PYTHONPATH=os.pathsep.join((folder, f"{folder}/plugins")))
    return compared(name, ours, "0.1.0", theirs, target)


def script_row(name, quick, script, target):
    X, k, _ = fit_jobs.make(name, quick)
    seconds, (_, cost) = timed(partial(script, X, k), 0.01)
    return compared(name, fit_jobs.measured(name, quick, 0), "script", (seconds, cost), target)


def million_row(family, count):
    X, metric = blobs(np.random.default_rng(0), count, 8, 2), fisher_rao(family)
    fit, tenth = (partial(default_fit, X[:n], 8, metric) for n in (count, count // 10))
    note = f"a tenth peaks at {peak_memory(tenth) / 2**20:.3g} MiB"
    theirs, _ = timed(partial(KMeans(8, n_init=3, random_state=0).fit, X))
    job = f"{count:,} of the {family} family"
    return Row(job, timed(fit)[0], "scikit-learn on vectors", theirs, 1 / 3, note, peak_memory(fit))


def dtw_row(count):
    """Saito's cylinders, bells and funnels."""
    rng, t = np.random.default_rng(0), np.arange(128)
    starts, lengths = rng.integers(16, 32, (count, 1)), rng.integers(32, 96, (count, 1))
    rise = (t - starts) / lengths
    forms = np.choose(np.arange(count)[:, None] % 3, [1, rise, 1 - rise]) * (abs(rise - 0.5) <= 0.5)
    X = rng.normal(6, 1, (count, 1)) * forms + rng.normal(size=forms.shape)
    metric = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/dtw.py"))["DTW"]()
    seconds, model = timed(partial(default_fit, X, 3, metric))
    theirs = None
    if peer := optional("dtaidistance.clustering.kmeans"):
        found = []
        for seed in range(3):
            np.random.seed(seed)  # noqa: NPY002
            fit = peer.KMeans(k=3, dists_options={"use_c": True}, show_progress=False)
            took, _ = once(partial(fit.fit, X, use_parallel=False))
            found.append(
                (took, (metric.pairwise(X, list(map(np.array, fit.means))).min(1) ** 2).sum())
            )
        theirs = np.mean(found, axis=0)
    return compared(f"DTW, {count} series", (seconds, model.inertia_), "dtaidistance", theirs, 1)


def medoids_row(count):
    X = np.log(blobs(np.random.default_rng(0), count, 8, 4))
    fit = gc.FrechetKMedoids(8, metric="precomputed", random_state=0).fit
    (seconds, model), theirs = timed(partial(fit, cdist(X, X))), None
    if python := os.environ.get("GEOCLUST_KMEDOIDS_PYTHON"):
        theirs = elsewhere([python, "-c", KMEDOIDS], json.dumps(X.tolist()))
    return compared(
        f"k-medoids of a {count:,}² matrix", (seconds, model.inertia_), "kmedoids", theirs, 1
    )


def rows(quick):
    targets = {"betas": 30, "student": 20, "dirichlets": 20, "streets": 10, "pairwise": 30}
    for name, target in targets.items():
        yield release_row(name, quick, target)
    if optional("pyriemann"):
        yield script_row("covariances", quick, expert_scripts.matrices, 4)
    yield script_row("directions", quick, expert_scripts.directions, 2)
    row = script_row("categoricals", quick, expert_scripts.kl_categoricals, 2)
    yield replace(row, note="the script lowers another cost")
    for family in ("beta", "gamma", "normal"):
        yield million_row(family, 400 if quick else 10**6)
    yield dtw_row(9 if quick else 300)
    yield medoids_row(50 if quick else 10_000)
    for name in fit_jobs.FURTHER[-2:] if quick else fit_jobs.FURTHER:
        yield release_row(name, quick, 1, seed=2027)
