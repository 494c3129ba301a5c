"""Repeat the study of Oikonomou and De Sanctis (2020), and print its tables as Markdown.

Each sample of 40 rat skulls, under each of 3 noise models, is clustered with 3 types of variances,
6 values of α and 2 solvers, and by plain Procrustes k-means. The whole study is ``--samples 100``.
"""

import argparse
import itertools
import math
import multiprocessing
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.metrics import adjusted_rand_score
from tqdm import tqdm

import geoclust as gc
from geoclust.datasets import RAT_NOISE, rat_skulls
from geoclust.shapes import align

TYPES = {
    "0": {"variances": "constant", "deviation": 13},
    "I": {"variances": "pooled"},
    "II": {"variances": "per-cluster"},
}
SOLVERS = "exact", "taylor"
ALPHAS = -1, 0, 0.5, 0.7, 0.8, 1
PLAIN = "Procrustes k-means"
COMPARISONS = {
    "Type I − Procrustes k-means": (("I", "exact", 0), PLAIN),
    "Type I − Type 0": (("I", "exact", 0), ("0", "exact", 0)),
    "Type I − Type II": (("I", "exact", 0), ("II", "exact", 0)),
    **{
        f"α = {alpha} − α = 0, {solver}": (("I", solver, alpha), ("I", solver, 0))
        for solver in SOLVERS
        for alpha in (0.7, 0.8)
    },
    "Taylor − exact, α = 0.7": (("I", "taylor", 0.7), ("I", "exact", 0.7)),
}


def score_sample(task):
    """Return every method's ARI on one sample, with NaN where its solver failed."""
    noise, seed = task
    X, ages = rat_skulls(noise=noise, random_state=seed)
    settings = {"n_clusters": 2, "n_init": 10, "random_state": seed, "n_jobs": 1}
    labels = gc.FrechetKMeans(**settings).fit_predict(align(X).shapes.reshape(len(X), -1))
    scores = {PLAIN: adjusted_rand_score(ages, labels)}
    for kind, solver, alpha in itertools.product(TYPES, SOLVERS, ALPHAS):
        geodesics = {"metric": "alpha-geodesic", "alpha": alpha, "solver": solver}
        try:
            labels = gc.ShapeKMeans(**TYPES[kind], **geodesics, **settings).fit_predict(X)
            scores[kind, solver, alpha] = adjusted_rand_score(ages, labels)
        except gc.ConvergenceError:
            scores[kind, solver, alpha] = math.nan
    return noise, scores


def run(samples, jobs=1):
    """Return, for each noise model and method, the ARI on each sample."""
    tasks = [(noise, seed) for seed in range(samples) for noise in RAT_NOISE]
    results = defaultdict(list)
    for noise, scores in tqdm(scored(tasks, jobs), total=len(tasks), disable=None, leave=False):
        for method, score in scores.items():
            results[noise, method].append(score)
    return {key: np.array(scores) for key, scores in results.items()}


def scored(tasks, jobs):
    if jobs == 1:
        yield from map(score_sample, tasks)
        return
    # The first sample fills the cache of compiled code, so that no worker has to.
    yield score_sample(tasks[0])
    with multiprocessing.get_context("spawn").Pool(jobs) as pool:
        yield from pool.imap(score_sample, tasks[1:])


def estimate(values, form=".3f"):
    """Return the mean ± half its 95% Student interval, and the number of failures left out."""
    kept = values[~np.isnan(values)]
    parts = [format(kept.mean(), form)] if len(kept) else []
    if len(kept) > 1:
        parts.append(f"± {stats.t.ppf(0.975, len(kept) - 1) * stats.sem(kept):.3f}")
    if len(kept) < len(values):
        parts.append(f"({len(values) - len(kept)} failed)")
    return " ".join(parts)


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def report(results):
    """Return a table for each noise model, one of paired differences, and the failures."""
    parts = []
    for noise in RAT_NOISE:
        rows = [
            [kind, solver, *(estimate(results[noise, (kind, solver, alpha)]) for alpha in ALPHAS)]
            for kind, solver in itertools.product(TYPES, SOLVERS)
        ]
        parts += [f"### {noise.capitalize()} noise", f"{PLAIN}: {estimate(results[noise, PLAIN])}."]
        parts.append(table(["type", "solver", *(f"α = {alpha}" for alpha in ALPHAS)], rows))
    rows = [
        [name, *(estimate(results[noise, a] - results[noise, b], "+z.3f") for noise in RAT_NOISE)]
        for name, (a, b) in COMPARISONS.items()
    ]
    parts += ["### Paired differences", table(["difference in ARI", *RAT_NOISE], rows)]
    for solver in SOLVERS:
        methods = itertools.product(RAT_NOISE, itertools.product(TYPES, [solver], ALPHAS))
        failed = np.isnan([results[method] for method in methods])
        parts.append(f"With the {solver} solver, {failed.sum():,} of {failed.size:,} fits failed.")
    return "\n\n".join(parts) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2, help="for each noise model; default 2")
    parser.add_argument("--jobs", type=int, default=1, help="processes; default 1")
    parser.add_argument("--out", type=Path, help="write the tables here, and not to the screen")
    arguments = parser.parse_args()
    if min(arguments.samples, arguments.jobs) < 1:
        parser.error("--samples and --jobs must be at least 1")
    if arguments.out:
        gc.io.check_outputs([arguments.out], [])
    text = report(run(arguments.samples, arguments.jobs))
    if arguments.out:
        arguments.out.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)


if __name__ == "__main__":
    main()
