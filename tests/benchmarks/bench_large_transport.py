"""Transport and sets at real sizes.

GEOCLUST_DIGITS names an .npz file whose ``points`` are 1,000 MNIST digits, as rows of 784 pixels.
"""

from functools import partial

import numpy as np
import ot
from scipy.ndimage import zoom

import geoclust as gc
from tests.benchmarks import expert_scripts, fit_jobs
from tests.benchmarks.bench_fits import release_row, script_row
from tests.benchmarks.bench_transport import clouds, cost_under, pot_distance, race, table
from tests.benchmarks.harness import Row, once, peak_memory, timed

SCRIPTS = {
    "images": lambda X, k: expert_scripts.images(X, 28, k),
    "clouds": expert_scripts.clouds,
    "large_clouds": expert_scripts.clouds,
    "line_histograms": expert_scripts.line_histograms,
}


def rows(quick):
    rng = np.random.default_rng(2)
    for job in (pair_rows, image_rows, sliced_rows, mixture_rows):
        yield from job(rng, quick, partial(race, budget=0.001 if quick else 0.5))
    for name, script in SCRIPTS.items():
        yield script_row(name, quick, script, 2)
    few, many = (fit_jobs.measured(name, quick, 0)[0] for name in ("images", "all_images"))
    yield Row("1,000 images", many, "300 images", few, 1 / 4)
    yield release_row("large_sets", quick, 10)


def pair_rows(rng, quick, race):
    metric, size = gc.get_metric("wasserstein"), 20 if quick else 10_000
    for weighted in (False, True):
        a, b = clouds(rng, 2, size, weighted)
        ours, distance = timed(partial(metric.distance, a, b), 0.01)
        theirs, expected = once(partial(pot_distance, a, b))
        job = f"W2 distance, {size:,} {'weighted ' * weighted}points"
        yield Row(job, ours, "POT", theirs, 10, f"agree to {abs(distance / expected - 1):.0e}")
    work = partial(metric.distance, *clouds(rng, 2, 5 * size, False))
    yield Row(f"W2 distance, {5 * size:,} points", once(work)[0], peak=peak_memory(work))


def image_rows(rng, quick, race):
    for count, side in [(2, 12)] if quick else [(30, 28), (10, 64)]:
        X = zoom(fit_jobs.digits(count).reshape(-1, 28, 28), (1, side / 28, side / 28), order=1)
        X /= X.sum(axis=(1, 2), keepdims=True)
        metric = gc.get_metric("wasserstein", support=list(np.ndindex(side, side)))
        yield race(
            f"barycenter of {count} images of {side} × {side}",
            partial(metric.mean, X.reshape(count, -1)),
            "POT's debiased convolution",
            lambda: ot.bregman.convolutional_barycenter2d_debiased(X, 0.004, warn=False).ravel(),
            2,
            cost=cost_under(metric, X.reshape(count, -1)),
        )


def sliced_rows(rng, quick, race):
    metric = gc.get_metric("sliced-wasserstein")

    def theirs(a, b):
        lines = metric.directions_in(a.points.shape[1]).T
        return ot.sliced_wasserstein_distance(
            a.points, b.points, a.weights, b.weights, projections=lines
        )

    for size, dimension in [(9, 3)] if quick else [(100, 2), (10_000, 50)]:
        for weighted in (False, True):
            a, b = clouds(rng, 2, size, weighted, dimension)
            job = f"sliced distance, {size:,} {'weighted ' * weighted}points in {dimension}-D"
            yield race(job, partial(metric.distance, a, b), "POT", partial(theirs, a, b), 2)
    count, size = (2, 9) if quick else (10, 500)
    for weighted in (False, True):
        X, Y = (clouds(rng, count, size, weighted, 10) for _ in "XY")
        job = f"sliced pairwise, {count} × {count} {'weighted ' * weighted}clouds of {size}"
        yield race(job, partial(metric.pairwise, X, Y), "POT", partial(table, theirs, X, Y), 10)


def mixture_rows(rng, quick, race):
    count, metric = 6 if quick else 200, gc.get_metric("wasserstein", base="bures-wasserstein")
    means = rng.normal(0, 3, (3, 4, 2))[np.arange(count) % 3] + rng.normal(size=(count, 4, 2))
    covariances = fit_jobs.scatter_matrices(rng, 4 * count, 2, 1, 0).reshape(count, 4, 2, 2) / 6
    parts = list(zip(means, covariances, rng.dirichlet(np.full(4, 5), count), strict=True))
    X = [gc.Measure(list(map(gc.Gaussian, m, c)), w) for m, c, w in parts]

    def theirs(a, b):
        return ot.gmm.gmm_ot_loss(a[0], b[0], a[1], b[1], a[2], b[2]) ** 0.5

    ours, job = partial(metric.pairwise, X[:30], X[-30:]), "mixtures of 4 Gaussians"
    yield race(f"{job}, pairwise", ours, "POT", partial(table, theirs, parts[:30], parts[-30:]), 2)
    yield race(f"k-means of {count} {job}", partial(fit_jobs.default_fit, X, 3, metric))
