"""Wasserstein and Bures–Wasserstein distances and barycenters."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

import geoclust as gc
from tests.benchmarks.harness import Row, optional, peak_memory, timed

ot = optional("ot")
TARGETS = {10: 5, 30: 2, 100: 2, 500: 1, 2000: 1}


def rows(quick):
    rng = np.random.default_rng(1)
    for job in (cloud_rows, line_rows, histogram_rows, barycenter_rows, gaussian_rows):
        yield from job(rng, quick, partial(race, budget=0.001 if quick else 0.2))


def race(job, ours, peer=None, theirs=None, target=None, *, budget, cost=None):
    """Time both sides, and compare their values or, given ``cost``, the costs of their centres."""
    seconds, result = timed(ours, budget)
    row = Row(job, seconds, peak=peak_memory(ours))
    if peer and theirs:
        row.peer, row.target, (row.theirs, expected) = peer, target, timed(theirs, budget)
        if cost:
            row.note = f"{cost(result) / cost(expected):.4f} times their cost"
        else:
            error = np.abs(np.subtract(result, expected)).max() / np.abs(expected).max()
            assert error < 1e-7, (job, error)
            row.note = f"agree to {error:.0e}"
    return row


def cost_under(metric, X):
    return lambda centre: (metric.pairwise(X, [centre]) ** 2).sum()


def clouds(rng, count, size, weighted, dimension=2):
    masses = (
        rng.dirichlet(np.full(size, 2), count) if weighted else np.full((count, size), 1 / size)
    )
    return list(map(gc.Measure, rng.normal(size=(count, size, dimension)), masses))


def pot_distance(a, b, p=2):
    costs = cdist(a.points, b.points, "sqeuclidean" if p == 2 else "euclidean")
    return ot.emd2(a.weights, b.weights, costs, numItermax=10**9) ** (1 / p)


def table(distance, X, Y):
    return [[distance(a, b) for b in Y] for a in X]


def cloud_rows(rng, quick, race):
    metric, pot = gc.get_metric("wasserstein"), ot and "POT"
    counts = {10: 3} if quick else {10: 30, 30: 20, 100: 10, 500: 2, 2000: 1}
    for size, count in counts.items():
        for weighted in (False, True):
            X, Y = (clouds(rng, count, size, weighted) for _ in "XY")
            job = f"W2 pairwise, {count} × {count} {'weighted ' * weighted}clouds of {size}"
            ours, theirs = partial(metric.pairwise, X, Y), partial(table, pot_distance, X, Y)
            yield race(job, ours, pot, theirs, TARGETS[size])
    for size in (3,) if quick else (3, 10, 100):
        a, b = clouds(rng, 2, size, True)
        ours, theirs = partial(metric.distance, a, b), partial(pot_distance, a, b)
        yield race(f"W2 distance, {size} points", ours, pot, theirs, 1)
    yield race(
        f"W2 plan, {size} points",
        partial(metric.plan, a, b),
        pot,
        lambda: ot.emd(a.weights, b.weights, cdist(a.points, b.points, "sqeuclidean")),
        1,
    )
    for count in (3,) if quick else (100, 1000):
        X, Y = (clouds(rng, count, 20, True, 5) for _ in "XY")
        ours = partial(gc.get_metric("wasserstein", p=1).paired, X, Y)
        theirs = partial(lambda X, Y: list(map(partial(pot_distance, p=1), X, Y)), X, Y)
        yield race(f"W1 paired, {count} clouds of 20 in 5-D", ours, pot, theirs, 1)


def line_rows(rng, quick, race):
    def scipy_distance(a, b):
        return wasserstein_distance(a.points[:, 0], b.points[:, 0], a.weights, b.weights)

    metric = gc.get_metric("wasserstein", p=1)
    for size in (10,) if quick else (10, 100_000):
        a, b = clouds(rng, 2, size, True, 1)
        ours, theirs = partial(metric.distance, a, b), partial(scipy_distance, a, b)
        yield race(f"W1 distance on a line, {size:,} points", ours, "SciPy", theirs, 1)
    X, Y = (clouds(rng, 3 if quick else 30, 200, True, 1) for _ in "XY")
    ours, theirs = partial(metric.pairwise, X, Y), partial(table, scipy_distance, X, Y)
    yield race(f"W1 pairwise on a line, {len(X)} × {len(Y)} of 200", ours, "SciPy", theirs, 1)
    metric = gc.get_metric("wasserstein")
    for count in (5,) if quick else (100, 1000):
        X = clouds(rng, count, 200, True, 1)
        yield race(f"W2 mean on a line, {count} weighted of 200", partial(metric.mean, X))


def histogram_rows(rng, quick, race):
    side = 3 if quick else 12
    bins = np.array([*np.ndindex(side, side)], dtype=float)
    costs, metric = cdist(bins, bins, "sqeuclidean"), gc.get_metric("wasserstein", support=bins)
    H = np.exp(-cdist(side * rng.uniform(0.2, 0.8, (10, 2)), bins, "sqeuclidean") / side)
    H /= H.sum(axis=1, keepdims=True)
    yield race(
        f"W2 pairwise, 5 × 5 images of {side} × {side}",
        partial(metric.pairwise, H[:5], H[5:]),
        ot and "POT",
        partial(table, lambda a, b: ot.emd2(a, b, costs) ** 0.5, H[:5], H[5:]),
        1,
    )
    yield race(
        f"W2 mean, 5 images of {side} × {side}",
        partial(metric.mean, H[:5]),
        ot and "POT's linear program",
        lambda: ot.lp.barycenter(H[:5].T, costs, solver="highs").clip(0),
        cost=cost_under(metric, H[:5]),
    )


def barycenter_rows(rng, quick, race):
    metric = gc.get_metric("wasserstein")
    shapes = [(4, 5, False)] if quick else [(10, 10, False), (100, 30, False), (100, 30, True)]
    for count, size, weighted in shapes:
        X = clouds(rng, count, size, weighted)
        points, masses = map(list, zip(*X, strict=True))
        yield race(
            f"free-support barycenter, {count} {'weighted ' * weighted}clouds of {size}",
            partial(metric.mean, X),
            ot and "POT",
            ot and partial(ot.lp.free_support_barycenter, points, masses, points[0]),
            2 if count == 100 else 1,
            cost=cost_under(metric, X),
        )
    X = clouds(rng, 6 if quick else 1000, 30, False)
    yield race(f"free-support barycenter, {len(X)} clouds of 30", partial(metric.mean, X))
    model = gc.FrechetKMeans(2 if quick else 4, metric=metric, random_state=0, n_jobs=1)
    yield race(f"k-means, {len(X[:200])} clouds of 30", partial(model.fit, X[:200]))


def gaussian_rows(rng, quick, race):
    metric, pot = gc.get_metric("bures-wasserstein"), ot and "POT"
    for size, count in {2: 4}.items() if quick else {2: 300, 8: 100, 32: 15}.items():
        means, roots = (
            rng.normal(size=(2, count, size)),
            rng.normal(size=(2, count, size, 2 * size)),
        )
        covariances = roots @ roots.mT / size
        X, Y = (list(map(gc.Gaussian, *parts)) for parts in zip(means, covariances, strict=True))
        batched = ot and partial(ot.gaussian.bures_wasserstein_distance, *means, *covariances)
        job, target = f"Bures–Wasserstein {{}}, d = {size}", 2 if size <= 8 else 1
        ours = partial(metric.pairwise, X, Y)
        yield race(job.format(f"pairwise, {count} × {count}"), ours, pot, batched, target)
        theirs = ot and partial(batched, paired=True)
        yield race(job.format(f"paired, {count}"), partial(metric.paired, X, Y), pot, theirs, 1)
        theirs = ot and partial(batched.func, *means[:, 0], *covariances[:, 0])
        yield race(job.format("distance"), partial(metric.distance, X[0], Y[0]), pot, theirs, 1)
        theirs = ot and partial(ot.gaussian.bures_wasserstein_barycenter, means[0], covariances[0])
        ours, cost = partial(metric.mean, X), cost_under(metric, X)
        yield race(job.format(f"mean of {count}"), ours, pot, theirs, 1, cost=cost)
    means, deviations = rng.uniform(size=(2, 5 if quick else 1000, 300))
    X, flat = list(map(gc.Gaussian, means, deviations**2)), np.hstack([means, deviations])
    job = f"Bures–Wasserstein pairwise, {len(X)} diagonal, d = 300"
    yield race(job, partial(metric.pairwise, X), "SciPy", partial(cdist, flat, flat), 1)
