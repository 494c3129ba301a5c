"""Threads."""

import numpy as np

import geoclust as gc
from geoclust.kernels import thread_count, use_threads
from tests.benchmarks import fit_jobs
from tests.benchmarks.harness import Row, timed


def jobs(rng, scale):
    def count(usual):
        return max(int(usual * scale), 8)

    betas = rng.uniform(0.5, 10, (count(10_000), 2))
    beta = gc.get_metric("fisher-rao", family="beta")
    yield "beta `pairwise`", lambda n: beta.pairwise(betas[: count(500)], n_jobs=n)
    scans = rng.normal(size=(9, 15, 12))[rng.integers(9, size=count(640))] * 0.15
    for name, (X, k, metric) in {
        "beta": (betas, 8, beta),
        "SPD": fit_jobs.make("covariances", scale < 1),
        "OSPA": (
            list(scans + rng.normal(0, 0.2, scans.shape)),
            4 if scale < 1 else 9,
            gc.get_metric("ospa", cutoff=1),
        ),
    }.items():
        yield f"{name} k-means", lambda n: fit_jobs.default_fit(X, k, metric, n).labels_
    for name, parameters, points in (
        ("fisher-rao", {"family": "normal"}, rng.uniform(0.5, 10, (count(8000), 2))),
        ("ospa", {"cutoff": 0.3}, rng.uniform(size=(count(700), 30, 2))),
        ("wasserstein", {}, rng.uniform(size=(count(400), 30, 2))),
        ("spd", {}, np.array([np.cov(x) for x in rng.normal(size=(count(1500), 8, 20))])),
    ):
        metric = gc.get_metric(name, **parameters)
        yield (
            f"{parameters.get('family', name)} `pairwise`",
            lambda n: metric.pairwise(points, n_jobs=n),
        )


def rows(quick):
    with use_threads(-1):
        cores = thread_count()
    budget = 0.01 if quick else 1.5
    for job, run in jobs(np.random.default_rng(2027), 0.01 if quick else 1):
        one, expected = timed(lambda: run(1), budget)
        for threads in sorted({2, cores}):
            seconds, result = timed(lambda: run(threads), budget)
            assert np.array_equal(result, expected)
            target = 1.8 if job == "beta `pairwise`" else 1.7 if "k-means" in job else None
            yield Row(
                f"{job}, {threads} threads",
                seconds,
                "1 thread",
                one,
                target if threads == 2 else None,
            )
