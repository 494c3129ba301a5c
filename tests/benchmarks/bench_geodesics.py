"""Geodesics."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.integrate import quad
from scipy.optimize import fsolve

import geoclust as gc
from tests.benchmarks.harness import Row, once, peak_memory, timed
from tests.reference import bvp

PATIENCE = 60
COLD_FIT = """
import numpy as np, geoclust as gc
rng = np.random.default_rng(0)
X = np.repeat(rng.uniform(1, 10, (3, {width})), 100, axis=0) * rng.lognormal(0, 0.2, (300, {width}))
X /= X.sum(axis=1, keepdims=True) if "{family}" == "categorical" else 1
model = gc.FrechetKMeans(3, metric=gc.get_metric("fisher-rao", family="{family}")).fit(X)
assert sorted(np.bincount(model.labels_)) == [100] * 3
"""


def peer(*job):
    """Return the seconds and the result of a job of geometry_peers.py, or what went wrong."""
    if not (python := os.environ.get("GEOCLUST_PEER_PYTHON")):
        return None, "peer not installed"
    request = json.dumps([x.tolist() if isinstance(x, np.ndarray) else x for x in job])
    command = [python, str(Path(__file__).with_name("geometry_peers.py"))]
    single = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    try:
        done = subprocess.run(
            command, input=request, capture_output=True, text=True, timeout=PATIENCE, env=single
        )
    except subprocess.TimeoutExpired:
        return PATIENCE, f"peer stopped after {PATIENCE} s"
    if done.returncode:
        return None, f"peer fails: {done.stderr.splitlines()[-1][:80]}"
    return json.loads(done.stdout.splitlines()[-1])


def against(job, ours, right, name, theirs, result, target=None, count=1):
    note = result
    if not isinstance(result, str):
        errors = abs(np.subtract(result, right)) / np.maximum(right, 1e-3)
        note = f"peer off by up to {errors.max():.1g}"
    return Row(job, ours, name, theirs and theirs / count, target, note)


def taylor_by_fsolve(a, b, alpha):
    metric = bvp.normals(a[:, None], a[:, None])[0][0]

    def bend(v):
        _, connection, skew = bvp.normals(a[:, None], v[:, None])
        return (alpha / 2 * skew - connection)[:, 0] / metric.diagonal() / 2

    v = fsolve(lambda v: v + bend(v) - (b - a), b - a)
    curve = bend(v)

    def speed(t):
        return np.sqrt(
            ((v + 2 * t * curve) / np.tile((a + t * v + t * t * curve)[2:], 2)) ** 2 @ [1, 1, 2, 2]
        )

    return quad(speed, 0, 1)[0]


def solver_rows(rng, count, few):
    for family, width, target in (("beta", 2, 2000), ("gamma", 2, None), ("dirichlet", 3, None)):
        X, Y = rng.uniform(0.5, 10, (2, count, width))
        metric = gc.get_metric("fisher-rao", family=family)
        seconds, right = timed(lambda: metric.paired(X, Y))
        job, ours, right = f"{family} distance, parameters 0.5 to 10", seconds / count, right[:few]
        pairs = [(family, a, b) for a, b in zip(X[:few], Y[:few], strict=True)]
        scipy = timed(lambda: [bvp.length(*pair) for pair in pairs])
        yield against(job, ours, right, "solve_bvp", *scipy, 100, few)
        yield against(
            job, ours, right, "geomstats", *peer("paired", family, X[:few], Y[:few]), target, few
        )
    X, Y = np.exp(rng.uniform(*np.log([0.05, 500]), (2, count, 2)))
    seconds, right = timed(lambda: gc.get_metric("fisher-rao", family="beta").paired(X, Y))
    theirs = peer("paired", "beta", X[:few], Y[:few])
    job = "beta distance, parameters 0.05 to 500"
    yield against(job, seconds / count, right[:few], "geomstats", *theirs, count=few)


def alpha_rows(rng, count, few):
    X, Y = np.dstack((rng.normal(size=(2, count, 2)), rng.uniform(0.5, 2, (2, count, 2))))
    exact, taylor = (
        gc.get_metric("alpha-geodesic", family="diagonal-normal", alpha=0.7, solver=solver)
        for solver in ("exact", "taylor")
    )
    pairs = list(zip(X[:few], Y[:few], strict=True))
    seconds, right = timed(lambda: exact.paired(X, Y))
    job = "4-parameter normal at α = 0.7"
    scipy = timed(lambda: [bvp.length("diagonal-normal", a, b, 0.7) for a, b in pairs])
    yield against(job, seconds / count, right[:few], "solve_bvp", *scipy, 300, few)
    # The Taylor curve needs similar deviations to have a root.
    X[:, 2:], Y[:, 2:] = X[:, 2:] ** 0.1, Y[:, 2:] ** 0.1
    seconds, right = timed(lambda: exact.paired(X, Y))
    job += ", similar σ"
    plain = timed(lambda: [taylor_by_fsolve(a, b, 0.7) for a, b in pairs])
    yield against(job, seconds / count, right[:few], "Taylor by fsolve", *plain, 1, few)
    seconds, right = timed(lambda: taylor.paired(X, Y))
    yield against(f"{job}, Taylor", seconds / count, right[:few], "fsolve", *plain, 2, few)
    yield Row("the same, exact mean of 100", timed(lambda: exact.mean(X[:100]))[0])


def mean_rows(rng):
    beta = gc.get_metric("fisher-rao", family="beta")
    X = rng.uniform(0.5, 10, (60, 2))
    seconds, right = timed(lambda: beta.mean(X[:20]))
    yield against(
        "mean of 20 betas", seconds, right, "geomstats", *peer("mean", "beta", X[:20]), 1000
    )
    seconds, model = timed(
        lambda: gc.FrechetKMeans(3, metric=beta, random_state=0, n_jobs=1).fit(X)
    )
    theirs = peer("kmeans", "beta", X, 3)
    yield against("k-means of 60 betas", seconds, model.inertia_, "geomstats", *theirs)
    yield Row("one beta `distance` call", timed(lambda: beta.distance(X[0], X[1]))[0])
    velocity = beta.log(X[0], X[1])
    yield Row("one beta `log` call", timed(lambda: beta.log(X[0], X[1]))[0])
    yield Row("one beta `exp` call", timed(lambda: beta.exp(X[0], velocity))[0])


def closed_form_rows(rng, count):
    for family, X in (
        ("normal", rng.uniform(0.5, 10, (count, 2))),
        ("categorical", rng.dirichlet(np.ones(10), count)),
    ):
        metric = gc.get_metric("fisher-rao", family=family)
        seconds, right = timed(lambda: metric.pairwise(X, X.copy()))
        job = f"{family}, {count:,} × {count:,} `pairwise`"
        yield against(job, seconds, right[0], "geomstats", *peer("vectorised", family, X), 2)
    normal, X = gc.get_metric("fisher-rao", family="normal"), rng.uniform(0.5, 10, (100 * count, 2))
    yield Row("one normal `distance` call", timed(lambda: normal.distance(X[0], X[1]))[0])
    yield Row(f"mean of {len(X):,} normals", timed(lambda: normal.mean(X))[0])


def other_family_rows():
    density = "exp(-(x - m)^2 / (2*s^2)) / (s*sqrt(2*pi))"
    own = gc.Family(density, variables={"x": "real"}, parameters={"m": "real", "s": "positive"})
    for job, family, a, b, name, task in (
        ("a user's density", own, [0, 1], [1, 1.5], "geomstats", "own_density"),
        (
            "bivariate normal",
            "multivariate-normal",
            [0, 0, 1, 0, 0.1],
            [1, 1, 0.1, 0, 1],
            "pyBregMan",
            "bivariate_normal",
        ),
    ):
        metric = gc.get_metric("fisher-rao", family=family)
        seconds, right = timed(lambda: metric.distance(a, b))
        yield against(f"{job}, one distance", seconds, right, name, *peer(task, a, b))


def memory_rows(rng, count):
    metric, X = gc.get_metric("fisher-rao", family="beta"), rng.uniform(0.5, 10, (count, 2))
    for size in (count // 2, count):
        seconds, peak = once(lambda: peak_memory(lambda: metric.pairwise(X[:size])))
        yield Row(
            f"{size} betas `pairwise`", seconds, note="beyond the result", peak=peak - 8 * size**2
        )


def cold_rows():
    for family, width in (("diagonal-normal", 400), ("categorical", 256), ("dirichlet", 20)):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", COLD_FIT.format(family=family, width=width)]
            empty = os.environ | {"GEOCLUST_CACHE_DIR": cache}
            seconds = once(
                lambda: subprocess.run(command, env=empty, check=True, capture_output=True)
            )[0]
        yield Row(f"300 {family} points of width {width}, empty cache", seconds, "limit", 60, 1)


def rows(quick):
    rng = np.random.default_rng(2027)
    count, few = (20, 2) if quick else (5000, 20)
    yield from solver_rows(rng, count, few)
    yield from alpha_rows(rng, count, few)
    yield from mean_rows(rng)
    yield from closed_form_rows(rng, count // 5)
    yield from other_family_rows()
    yield from memory_rows(rng, count // 10 + 4)
    if not quick:
        yield from cold_rows()
