"""Reading, writing, and waiting for each command."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import geoclust as gc
from geoclust import io
from tests.benchmarks.harness import Row, once, peak_memory, timed

NEW_FAMILY = """density = "a * b * x^(a - 1) / (1 + x^a)^(b + 1)"
variables = { x = "positive" }
parameters = { a = "positive", b = "positive" }
"""
CLAIMS = 'family = "gamma"\n[claims.fisher_metric]\n"shape,rate" = "-1/rate"\n'
OSPA = "--metric ospa --param cutoff=1 --group scan"
GAMMA = "--metric fisher-rao --param family=gamma"


def rows(quick):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for count in (100,) if quick else (100, 100_000, 1_000_000):
            yield from reading(folder, count)
        yield from other_formats(folder, 100 if quick else 200_000)
        yield from writing(folder, 100 if quick else 500_000)
        write_small_files(folder)
        yield from waiting(folder, quick)
        if not quick:
            yield from cold_starts(folder)


def tables(count):
    """Yield the title, the id columns, the roles and pandas' options of each form of table."""
    numbers, grouped = np.arange(count), io.Selection(group=("scan",))
    yield "vectors", {}, io.Selection(), {}
    yield "vectors with text ids", {"name": [f"p{i}" for i in numbers]}, io.Selection(), {}
    yield "sets of 10", {"scan": numbers // 10}, grouped, {}
    scattered = {"scan": np.random.default_rng(1).permutation(count) // 10}
    yield "scattered sets, decimal commas", scattered, grouped, {"sep": ";", "decimal": ","}


def reading(folder, count):
    path, values = folder / "table.csv", np.random.default_rng(0).normal(size=(count, 3)).round(6)
    for title, ids, selection, form in tables(count):
        pd.DataFrame(ids | dict(zip("xyz", values.T, strict=True))).to_csv(
            path, index=False, **form
        )
        metric = gc.get_metric("ospa", cutoff=1) if selection.group else gc.get_metric("euclidean")

        def read(metric=metric, selection=selection):
            return io.read_points(path, metric, selection).points

        large = count == 1_000_000
        for threads in (1, 2) if large else (1,):
            with pd.option_context("mode.max_threads", threads):
                ours, points = timed(read, 1.5 if large else 0.3)
                theirs, _ = timed(lambda form=form: pd.read_csv(path, **form))
            found = getattr(points, "values", points)
            assert np.array_equal(np.sort(found, axis=0), np.sort(values, axis=0))
            job = f"read {count:,} rows: {title}" + ", two threads each" * (threads > 1)
            target, peak = (1 / 3, None) if large else (None, peak_memory(read))
            yield Row(job, ours, "pandas.read_csv", theirs, target, "exact", peak)


def other_formats(folder, count):
    sets = np.random.default_rng(0).normal(size=(count // 10, 10, 2))
    metric, text, array = gc.get_metric("ospa", cutoff=1), folder / "s.json", folder / "s.npy"
    text.write_text(json.dumps(sets.tolist()))
    np.save(array, sets)
    peers = (
        (text, "json.loads + numpy", lambda: list(map(np.array, json.loads(text.read_text())))),
        (array, "numpy.load", lambda: np.load(array)),
    )
    for path, peer, load in peers:
        ours, dataset = timed(lambda path=path: io.read_points(path, metric))
        theirs, loaded = timed(load)
        assert np.array_equal(dataset.points[len(sets) - 1], loaded[-1])
        yield Row(f"read {len(sets):,} sets from {path.suffix}", ours, peer, theirs, note="exact")


def writing(folder, count):
    rng, ours, theirs = np.random.default_rng(0), folder / "ours.csv", folder / "theirs.csv"
    ids, labels = [f"p{i}" for i in range(count)], rng.integers(8, size=count)
    outcome = io.Outcome(io.Dataset(None, ids, str), labels, [], 0.0)
    side = int(count**0.5)
    matrix, names = rng.random((side, side)), ids[:side]
    jobs = (
        (
            f"write {count:,} labels",
            lambda: outcome.write_labels(ours),
            lambda: pd.DataFrame({"id": ids, "label": labels}).to_csv(theirs, index=False),
        ),
        (
            f"write {side} × {side} distances",
            lambda: io.write_distances(ours, names, matrix),
            lambda: pd.DataFrame(matrix, names, names).to_csv(theirs, index_label="id"),
        ),
    )
    for job, write, peer in jobs:
        row = Row(job, timed(write)[0], "DataFrame.to_csv", timed(peer)[0], note="same text")
        assert ours.read_text() == theirs.read_text()
        yield row


def write_small_files(folder):
    rng = np.random.default_rng(0)
    scans = {"scan": np.arange(300) // 5, "x": rng.gamma(3, size=300), "y": rng.normal(size=300)}
    pd.DataFrame(scans).to_csv(folder / "scans.csv", index=False)
    pd.DataFrame(rng.uniform(1, 4, (60, 2)), columns=[*"ab"]).to_csv(folder / "ab.csv", index=False)
    (folder / "new.toml").write_text(NEW_FAMILY)
    (folder / "claims.toml").write_text(CLAIMS)


def python(folder, arguments, **variables):
    """Return the seconds that a new interpreter takes, and its messages."""
    options = {"cwd": folder, "env": os.environ | variables, "capture_output": True, "text": True}
    seconds, done = once(lambda: subprocess.run([sys.executable, *arguments], **options))
    assert done.returncode == 0, done.stderr
    return seconds, done.stderr


def command(arguments):
    return ["-m", "geoclust", *arguments.split()]


def waiting(folder, quick):
    def warm(arguments, runs=2):
        results = [python(folder, arguments) for _ in range(1 if quick else runs)]
        return min(seconds for seconds, _ in results), results[-1][1]

    numpy = warm(["-c", "import numpy"], 5)[0]
    for job, arguments in (
        ("import geoclust", ["-c", "import geoclust"]),
        ("geoclust --help", command("--help")),
    ):
        yield Row(job, warm(arguments, 5)[0], "import numpy", numpy, 0.5)
    if quick:
        yield Row("geoclust cluster ab.csv -k 3", warm(command("cluster ab.csv -k 3"))[0])
        return
    sklearn = warm(["-c", "import sklearn.cluster"], 3)[0]
    for arguments in (
        "cluster ab.csv -k 3",
        f"cluster scans.csv -k 3 {OSPA} --centers c.csv",
        f"cluster ab.csv -k 3 {GAMMA}",
        f"cluster scans.csv -k 3 {GAMMA} --group scan --columns x --fit",
        f"assign scans.csv --centers c.csv {OSPA}",
        f"distances scans.csv {OSPA}",
        "derive gamma",
        "verify claims.toml",
        "check-metric euclidean",
        "metrics",
        "families",
    ):
        seconds, messages = warm(command(arguments))
        target = 0.5 if arguments.startswith("cluster") else None
        note = "**compiled again**" if "Compiling" in messages else "compiles nothing"
        yield Row(f"geoclust {arguments}", seconds, "import sklearn.cluster", sklearn, target, note)
    yield Row("geoclust new-plugin mine", python(folder, command("new-plugin mine"))[0])


def cold_starts(folder):
    """Time the demo and a new family, each from an empty cache of its own."""
    for job, arguments, allowed in (
        ("geoclust demo, empty cache", "demo", 45),
        (
            "geoclust cluster with a new two-parameter family, empty cache",
            "cluster ab.csv -k 3 --metric fisher-rao --param family=new.toml",
            10,
        ),
    ):
        cache = tempfile.mkdtemp(dir=folder)
        seconds, messages = python(folder, command(arguments), GEOCLUST_CACHE_DIR=cache)
        note = f"announces {messages.count('Compiling')} compilations"
        yield Row(job, seconds, "allowed", allowed, 1, note)
