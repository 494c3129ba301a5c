"""Large data: mini-batches and Dask."""

import numpy as np

import geoclust as gc
from geoclust.cluster import connect
from geoclust.kernels import use_threads
from tests.benchmarks.harness import Row, once, optional, peak_memory

K = 8
PARTITIONS = 8


def sets(count, seed):
    """Return noisy scans of 8 patterns of 11 points, with up to 2 of the points missed."""
    rng, patterns = np.random.default_rng(seed), np.random.default_rng(99).uniform(0, 4, (K, 11, 2))
    scans = patterns[rng.integers(K, size=count)] + rng.normal(0, 0.15, (count, 11, 2))
    missed = rng.integers(3, size=count).tolist()
    return [scan[skip:] for scan, skip in zip(scans, missed, strict=True)]


def normals(count, seed):
    """Return (μ, σ) from 8 groups that overlap."""
    rng, groups = np.random.default_rng(seed), np.random.default_rng(99).uniform(0, 2.5, (K, 2))
    X = groups[rng.integers(K, size=count)] + rng.normal(0, 0.25, (count, 2))
    return np.column_stack([3 * X[:, 0], np.exp(X[:, 1] / 2)])


def jobs():
    yield "sets", gc.get_metric("ospa", cutoff=1), sets
    yield "normals", gc.get_metric("fisher-rao", family="normal"), normals


def fit(metric, X, cls=gc.FrechetKMeans):
    return cls(K, metric=metric, random_state=0).fit(X)


def mini_batch_rows(count):
    for name, metric, make in jobs():
        fit(metric, make(100, 0))
        X = metric.prepare(make(count, 0))
        theirs, full = once(lambda: fit(metric, X))
        ours, mini = once(lambda: fit(metric, X, gc.MiniBatchFrechetKMeans))
        excess = mini.inertia_ / full.inertia_ - 1
        assert excess < 0.03
        note = f"inertia {excess:+.2%}; the full fit took {full.n_iter_} iterations"
        yield Row(f"mini-batches, {count:,} packed {name}", ours, "full fit", theirs, 5, note)


def on_workers(metric, make, count):
    """Return a function that fits points which the workers have made and hold."""
    import dask
    import dask.bag
    from distributed import wait

    parts = [dask.delayed(make)(count // PARTITIONS, seed) for seed in range(PARTITIONS)]
    X = dask.bag.from_delayed(parts).persist()
    wait(X)
    return lambda: fit(metric, X)


def dask_rows(count, quick):
    alone = {}
    for workers in (2,) if quick else (1, 2):
        with use_threads(workers), connect("local"):
            for name, metric, make in jobs():
                on_workers(metric, make, 200)()
                seconds, model = once(run := on_workers(metric, make, count))
                if workers == 1:
                    alone[name] = seconds, model.inertia_
                    continue
                theirs, inertia = alone.get(name, (None, model.inertia_))
                assert inertia == model.inertia_
                note = ""
                if not quick:
                    tenth = peak_memory(on_workers(metric, make, count // 10))
                    note = f"client and scheduler peak at {tenth / 2**20:.3g} MiB on a tenth"
                job = f"Dask, two workers, {count:,} {name}"
                peak = None if quick else peak_memory(run)
                yield Row(job, seconds, "one worker", theirs, 1.6, note, peak)


def rows(quick):
    count = 400 if quick else 1_000_000
    yield from mini_batch_rows(count)
    if optional("distributed"):
        yield from dask_rows(count, quick)
