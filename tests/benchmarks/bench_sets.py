"""OSPA and GOSPA: distances and barycenters."""

import datetime
import math
import os
import runpy

import numpy as np
from scipy.spatial.distance import cdist

import geoclust as gc
from tests.benchmarks import plain_sets
from tests.benchmarks.harness import Row, once, optional, peak_memory, timed

# Points in each set, and sets on each side of the matrix.
SIZES = (5, 100), (10, 70), (30, 30), (100, 10), (500, 3)


def rows(quick):
    rng = np.random.default_rng(7)
    budget = 0.001 if quick else 0.25
    for size, count in ((5, 4),) if quick else SIZES:
        # Under the tight cutoff a point has about one neighbour; the loose one cuts nothing.
        for name, cutoff in (("tight", 0.6 / math.sqrt(size)), ("loose", 2.0)):
            yield from matrices(*rng.random((2, count, size, 2)), name, cutoff, budget)
    yield from interfaces(rng, quick, budget)
    yield from barycenters(rng, quick, budget)


def agreement(ours, theirs):
    return f"agree to {np.max(np.abs(np.divide(theirs, ours) - 1)):.0e}"


def by_lapx(lap, X, Y, cutoff):
    """Build the costs of a whole column of pairs in one call, and solve them in another."""
    count, size, dimension = X.shape
    totals = []
    for b in Y:
        costs = cdist(X.reshape(-1, dimension), b, "sqeuclidean")
        np.minimum(costs, cutoff**2, out=costs)
        totals.append(lap.lapjvr_batch(costs.reshape(count, size, size), n_threads=1)[0])
    return np.sqrt(np.transpose(totals) / size)


def matrices(X, Y, name, cutoff, budget):
    size, pairs = X.shape[1], len(X) * len(Y)
    job = f"OSPA `pairwise`, {size} points, {name} cutoff, per pair"
    metric = gc.get_metric("ospa", cutoff=cutoff)
    ours, values = timed(lambda: metric.pairwise(X, Y), budget)
    peers = {"SciPy": lambda: [[plain_sets.ospa(a, b, cutoff) for b in Y] for a in X]}
    if lap := optional("lap"):
        peers["lapx"] = lambda: by_lapx(lap, X, Y, cutoff)
    for peer, function in peers.items():
        theirs, expected = timed(function, budget)
        target = 15 if (peer, size) == ("SciPy", 5) else 2
        yield Row(job, ours / pairs, peer, theirs / pairs, target, agreement(values, expected))
    if size in (5, 30) and name == "loose" and optional("stonesoup"):
        theirs, value = timed(stone_soup(X[0], Y[0], cutoff), budget)
        note = f"its value is off by {abs(value / values[0, 0] - 1):.1%}"
        yield Row(job, ours / pairs, "Stone Soup", theirs, 2, note)


def stone_soup(a, b, cutoff):
    from stonesoup.metricgenerator.ospametric import OSPAMetric
    from stonesoup.types.state import State

    moment = datetime.datetime(2020, 1, 1)
    a, b = ([State(point, timestamp=moment) for point in points] for points in (a, b))
    metric = OSPAMetric(c=cutoff, p=2)
    return lambda: metric.compute_OSPA_distance(a, b).value


def beside_scipy(job, ours, theirs, budget):
    seconds, values = timed(ours, budget / 2)
    peer, expected = timed(theirs, budget / 2)
    return Row(job, seconds, "SciPy", peer, 1, agreement(values, expected), peak_memory(ours))


def ragged(rng, count, size, dimension):
    return [rng.random((m, dimension)) for m in rng.integers(size // 2 + 1, size + 1, count)]


def interfaces(rng, quick, budget):
    def single(job, a, b, cutoff):
        metric = gc.get_metric("ospa", cutoff=cutoff)
        return beside_scipy(
            job, lambda: metric.distance(a, b), lambda: plain_sets.ospa(a, b, cutoff), budget
        )

    def paired(count, size, dimension, p):
        X, Y = (ragged(rng, count, size, dimension) for _ in "XY")
        cutoff = 0.25 * dimension**0.75
        metric = gc.get_metric("ospa", cutoff=cutoff, p=p)
        return beside_scipy(
            f"OSPA `paired`, {count:,} pairs of up to {size} points, d = {dimension}, p = {p}",
            lambda: metric.paired(X, Y),
            lambda: [plain_sets.ospa(a, b, cutoff, p) for a, b in zip(X, Y, strict=True)],
            budget,
        )

    for size in (3,) if quick else (3, 30, 300, 5000):
        a, b = rng.random((2, size, 2))
        yield single(f"OSPA `distance`, {size:,} points", a, b, 0.7 / math.sqrt(size))
    yield single("OSPA `distance`, lists of 3 points", a[:3].tolist(), b[:3].tolist(), 0.5)
    shapes = (
        (10, 6, 2, 2),
        (1000, 25, 12, 2),
        (10_000, 25, 3, 1),
        (300, 60, 2, 3),
        (300, 60, 2, 1.5),
    )
    for shape in shapes[: 1 if quick else None]:
        yield paired(*shape)
    a, b = ragged(rng, 2, 30, 2)
    gospa = gc.get_metric("gospa", cutoff=0.3)
    yield Row("GOSPA `match`, up to 30 points", timed(lambda: gospa.match(a, b), budget)[0])


def cluttered(rng, count, size):
    pattern = rng.random((size, 2))
    seen = (rng.normal(pattern[rng.random(size) < 0.9], 0.02) for _ in range(count))
    return [np.vstack((points, rng.random((rng.integers(4), 2)))) for points in seen]


def baseline():
    """Return Algorithm 2 from the file that the environment names, or else our SciPy version."""
    if path := os.environ.get("GEOCLUST_BARYCENTER_BASELINE"):
        function = runpy.run_path(path)["barycenter"]
        return lambda sets, cutoff: function(sets, cutoff)[0]
    return plain_sets.barycenter


def barycenters(rng, quick, budget):
    def against_the_paper(job, X, cutoff, target):
        metric = gc.get_metric("ospa", cutoff=cutoff)
        ours, centre = timed(lambda: metric.mean(X), budget)
        theirs, expected = once(lambda: baseline()(X, cutoff))
        cost, other = (metric.pairwise(X, [centre, expected]) ** 2).sum(axis=0)
        note = f"our cost differs by {cost / other - 1:+.2%}"
        return Row(f"OSPA `mean`, {job}", ours, "Algorithm 2 in SciPy", theirs, target, note)

    def alone(job, function):
        return Row(job, timed(function, budget)[0], peak=peak_memory(function))

    yield against_the_paper("5 scans of 4 points", cluttered(rng, 5, 4), 0.2, 1)
    if quick:
        return
    yield against_the_paper("20 scans of 9 points", cluttered(rng, 20, 9), 0.2, 1)
    X = cluttered(rng, 50, 20)
    yield against_the_paper("50 scans of 20 points", X, 0.15, 100)
    yield against_the_paper("50 sets of 20 random points", list(rng.random((50, 20, 2))), 0.3, 100)
    for name, p in (("ospa", 1), ("ospa", 3), ("gospa", 2)):
        metric = gc.get_metric(name, cutoff=0.15, p=p)
        job = f"{name.upper()} `mean`, 50 scans of 20 points, p = {p}"
        yield alone(job, lambda metric=metric: metric.mean(X))
    metric = gc.get_metric("ospa", cutoff=0.15)
    many = metric.prepare(cluttered(rng, 50_000, 20))
    for count in (500, 5000, 50_000):
        yield alone(
            f"OSPA `mean`, {count:,} scans of 20 points", lambda n=count: metric.mean(many[:n])
        )
