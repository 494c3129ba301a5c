"""The clustering engine."""

import warnings
from functools import partial

import numba
import numpy as np
from scipy.spatial import distance
from sklearn import metrics
from sklearn.cluster import KMeans, MiniBatchKMeans

import geoclust as gc
from geoclust.metric import resolve_metric
from tests.benchmarks.harness import Row, once, peak_memory, timed

EUCLIDEAN = gc.get_metric("euclidean")


def groups(count, k, width, spread, seed=0):
    rng = np.random.default_rng(seed)
    places = rng.uniform(-0.5, 2.5, (k, width))
    return places[rng.integers(k, size=count)] + rng.normal(0, spread, (count, width))


def lloyd(X, init, metric=EUCLIDEAN, **options):
    return gc.FrechetKMeans(len(init), metric=metric, init=init, local_search=False, **options).fit(
        X
    )


def plain_loop(X, centres, pairwise, mean):
    """Every distance and every mean, in each iteration."""
    labels = None
    while not np.array_equal(labels, labels := pairwise(X, centres).argmin(axis=1)):
        centres = np.array([mean(X[labels == j]) for j in range(len(centres))])
    return labels


def versus(job, ours, peer, theirs, target=1, measure=timed):
    """Return the row of two functions that must give the same numbers."""
    (seconds, result), (other, expected) = measure(ours), measure(theirs)
    assert np.allclose(result, expected), job
    return Row(job, seconds, peer, other, target)


def euclidean_rows(sizes):
    a, b = groups(2, 1, 8, 1)
    ours, theirs = partial(EUCLIDEAN.distance, a, b), partial(distance.euclidean, a, b)
    yield versus("euclidean distance, d = 8", ours, "SciPy", theirs)
    for count in sizes:
        yield from _euclidean_batches(*groups(2 * count, 1, 8, 1).reshape(2, count, 8))


def _euclidean_batches(X, Y):
    size = f"{len(X):,} × 8"
    ours, theirs = partial(EUCLIDEAN.pairwise, X, Y), partial(distance.cdist, X, Y)
    yield versus(f"euclidean pairwise, {size}", ours, "cdist", theirs)
    ours = partial(EUCLIDEAN.paired, X, Y)
    yield versus(f"euclidean paired, {size}", ours, "NumPy", lambda: np.linalg.norm(X - Y, axis=1))
    yield versus(f"euclidean mean, {size}", lambda: EUCLIDEAN.mean(X), "NumPy", lambda: X.mean(0))


def lloyd_row(count):
    X = groups(count, 1, 8, 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gc.GeoclustWarning)
        ours, model = timed(lambda: lloyd(X, X[:16], max_iter=30))
    theirs, peer = timed(lambda: KMeans(16, init=X[:16], max_iter=30, tol=0).fit(X))
    assert np.array_equal(model.labels_, peer.labels_)
    job = f"one Lloyd iteration, euclidean, {count:,} × 8, k = 16"
    return Row(job, ours / model.n_iter_, "scikit-learn", theirs / peer.n_iter_, 1 / 1.5)


def pruning_row(count):
    X, metric = np.exp(groups(count, 8, 2, 0.2)), gc.get_metric("fisher-rao", family="beta")
    lloyd(X[:20], X[:2], metric)
    init = gc.FrechetKMeans(8, n_init=1, random_state=0).fit(X[: count // 5]).cluster_centers_
    return versus(
        f"k-means, {count:,} betas, k = 8",
        lambda: lloyd(X, init, metric).labels_,
        "the plain loop",
        lambda: plain_loop(X, init, metric.pairwise, metric.mean),
        5,
        once,
    )


def growth_row(count):
    metric = gc.get_metric("fisher-rao", family="normal")
    model = gc.FrechetKMeans(8, metric=metric, random_state=0)
    small, large = (partial(model.fit, np.exp(groups(n, 8, 2, 0.1))) for n in (count // 10, count))
    note = f"a tenth peaks at {peak_memory(small) / 2**20:.3g} MiB"
    job, tenfold = f"default k-means, {count:,} normals", 10 * timed(small)[0]
    return Row(job, timed(large)[0], "ten times a tenth", tenfold, 1, note, peak_memory(large))


def default_row(count, k, width, spread):
    X = groups(count, k, width, spread)
    ours, model = timed(lambda: gc.FrechetKMeans(k, random_state=0).fit(X))
    theirs, peer = timed(lambda: KMeans(k, n_init=10, random_state=0).fit(X))
    note = f"inertia {model.inertia_ / peer.inertia_ - 1:+.2%}"
    job = f"default k-means, euclidean, {count:,} × {width}, k = {k}"
    return Row(job, ours, "scikit-learn, 10 starts", theirs, note=note)


def swaps_row(count, seeds):
    """Compare the default with at least as much time spent on restarts."""
    X, metric = np.exp(groups(count, 25, 2, 0.05)), gc.get_metric("fisher-rao", family="normal")

    def run(**options):
        fits = (gc.FrechetKMeans(25, metric=metric, random_state=s, **options) for s in seeds)
        return np.mean([model.fit(X).inertia_ for model in fits])

    run(n_init=1)
    ours, swapped = once(run)
    starts, theirs = 2, 0
    while theirs < ours:
        starts = starts * 3 // 2
        theirs, restarted = once(partial(run, local_search=False, n_init=starts))
    note = f"mean inertia {swapped / restarted - 1:+.2%}"
    job = f"default k-means, {count:,} normals, k = 25"
    return Row(job, ours / len(seeds), f"{starts} restarts", theirs / len(seeds), note=note)


def manhattan(a, b):
    total = 0.0
    for k in range(len(a)):
        total += abs(a[k] - b[k])
    return total


def function_rows(count):
    X = groups(count, 4, 8, 0.3)
    compiled, python = resolve_metric(numba.njit(manhattan)), resolve_metric(manhattan)
    ours, theirs = partial(compiled.pairwise, X), partial(distance.cdist, X, X, "cityblock")
    yield versus(f"pairwise of a Numba function, {count:,} × 8", ours, "cdist", theirs, None)
    few = X[: count // 10]
    ours, theirs = partial(python.pairwise, few), partial(distance.cdist, few, few, manhattan)
    yield versus(f"pairwise of a Python function, {len(few):,} × 8", ours, "cdist", theirs, None)


def numpy_pam(table, medoids):
    """Make the best swap until none helps."""
    while True:
        kept = [table[np.delete(medoids, m)].min(axis=0) for m in range(len(medoids))]
        costs = np.array([np.minimum(table, rest).sum(axis=1) for rest in kept])
        if costs.min() >= (cost := table[medoids].min(axis=0).sum()) * (1 - 1e-12):
            return cost
        slot, medoids[slot] = np.unravel_index(costs.argmin(), costs.shape)


def medoids_row(count):
    table = distance.cdist(X := groups(count, 8, 4, 0.3), X)
    fit = partial(gc.FrechetKMedoids(8, metric="precomputed", init=np.arange(8)).fit, table)
    (ours, model), (theirs, cost) = timed(fit), once(lambda: numpy_pam(table, np.arange(8)))
    note = f"cost {model.inertia_ / cost - 1:+.2%}"
    return Row(f"k-medoids, {count:,} points, k = 8", ours, "PAM in NumPy", theirs, 2, note)


def other_rows(count):
    X = groups(count, 8, 8, 0.4)
    fit = partial(gc.FrechetKMedoids(8, random_state=0).fit, X)
    yield Row(f"k-medoids on samples, {count:,} × 8", timed(fit)[0], peak=peak_memory(fit))
    ours, mini = timed(lambda: gc.MiniBatchFrechetKMeans(8, random_state=0).fit(X))
    theirs, peer = timed(lambda: MiniBatchKMeans(8, random_state=0).fit(X))
    note = f"inertia {mini.inertia_ / peer.inertia_ - 1:+.2%}"
    yield Row(f"mini-batches, euclidean, {count:,} × 8", ours, "scikit-learn", theirs, note=note)
    model, peer = lloyd(X, X[:8]), KMeans(8, init=X[:8], tol=0).fit(X)
    ours, theirs = partial(model.predict, X), partial(peer.predict, X)
    yield versus(f"predict, euclidean, {count:,} × 8", ours, "scikit-learn", theirs, None)
    few = X[: count // 20], model.labels_[: count // 20]
    ours, theirs = partial(gc.silhouette_samples, *few), partial(metrics.silhouette_samples, *few)
    yield versus(f"silhouettes, {len(few[0]):,} × 8", ours, "scikit-learn", theirs, 2)
    ours, _ = once(lambda: gc.choose_n_clusters(few[0], range(2, 11), random_state=0))
    theirs, _ = once(lambda: [_silhouette_of_fit(few[0], k) for k in range(2, 11)])
    yield Row(f"choosing k from 2 to 10, {len(few[0]):,} × 8", ours, "scikit-learn", theirs)


def _silhouette_of_fit(X, k):
    return metrics.silhouette_score(X, KMeans(k, n_init=10, random_state=0).fit_predict(X))


def rows(quick):
    scale = 100 if quick else 1
    yield from euclidean_rows([5] if quick else [5, 300, 3000])
    yield lloyd_row(200_000 // scale)
    yield pruning_row(10_000 // scale)
    yield growth_row(100_000 // scale)
    for count, *shape in [(40, 2, 16, 1), (2000, 20, 2, 0.08), (100_000, 16, 8, 0.5)][
        : 1 if quick else 3
    ]:
        yield default_row(count, *shape)
    yield swaps_row(60 if quick else 2000, range(1 if quick else 5))
    yield from function_rows(2000 // scale)
    for count in [50] if quick else [50, 2000]:
        yield medoids_row(count)
    yield from other_rows(100_000 // scale)
