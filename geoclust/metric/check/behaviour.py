"""The laws of a metric as an object: it changes no input, survives copying, and shares threads."""

import io
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier
from typing import Any

import numpy as np

from geoclust.kernels import Floats
from geoclust.metric.batches import Point
from geoclust.metric.check.subject import Subject
from geoclust.metric.check.variants import fingerprint
from geoclust.metric.contract import Metric

_THREADS = 4
_INTERRUPTIONS = 600
_RACE_SECONDS = 0.1


def inputs_are_unchanged(subject: Subject, points: list[Point]) -> str | None:
    """No method writes to its arguments."""
    for name, arguments in _calls(subject, points):
        before = fingerprint(arguments)
        try:
            getattr(subject.metric, name)(*arguments)
        except Exception:
            continue  # The method's own check reports this.
        if fingerprint(arguments) != before:
            return f"{name} changes its arguments when given points of X"
    return None


def _calls(subject: Subject, points: list[Point]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    metric, weights, rows = subject.metric, np.arange(1.0, len(points) + 1), np.arange(len(points))
    a, b = subject.copies([points[0], points[-1]])
    yield from ((name, (a, b)) for name in ("distance", "lower_bound", "log"))
    yield "prepare", (points,)
    X = metric.prepare(points)
    yield from ((name, (X, X, rows, rows[::-1].copy())) for name in ("distances", "lower_bounds"))
    yield from (("pairwise", (points,)), ("paired", (points, points[::-1])))
    yield from (("mean", (points, weights)), ("initial_mean", (X, weights)))
    (centre,) = subject.copies([X[0]])
    yield from ((name, (X, weights, centre)) for name in ("improve_mean", "summarize"))
    if subject.has_geodesics and subject.metric.distance(a, b) > 0:
        yield "exp", (a, metric.log(a, b))


def survives_pickling(subject: Subject, points: list[Point]) -> str | None:
    """A pickled metric gives the same distances."""
    return _compare_twin(subject, points, "unpickled", _pickled(subject.metric))


def survives_cloning(subject: Subject, points: list[Point]) -> str | None:
    """A metric constructed from this one's parameters equals it and gives the same distances."""
    twin = subject.metric.__sklearn_clone__()
    if twin != subject.metric:
        return "the constructor must store its arguments unchanged, but a clone's differ"
    return _compare_twin(subject, points, "cloned", twin)


def _compare_twin(subject: Subject, points: list[Point], how: str, twin: Metric) -> str | None:
    ours, theirs = subject.metric.distance(*points), twin.distance(*points)
    message = f"d(a, b) = {ours:.9g}, but {theirs:.9g} once {how}"
    return message if subject.differ(ours, theirs) else None


def _pickled(metric: Metric) -> Any:
    """Pickle and load a metric. Code from a notebook or a test is no fault of the metric's."""
    code: dict[int, Any] = {}
    given = [value for value in metric.get_params().values() if not isinstance(value, Metric)]

    class Writer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if isinstance(value, type) or (callable(value) and any(value is g for g in given)):
                code[id(value)] = value
                return id(value)
            return None

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return code[key]

    Writer(stream := io.BytesIO()).dump(metric)
    return Reader(io.BytesIO(stream.getvalue())).load()


def threads_agree(subject: Subject, points: list[Point]) -> str | None:
    """Threads that share the metric get what one thread gets."""
    metric, count = subject.metric, len(points)
    X = metric.prepare(points)

    def from_mean(weights: Floats) -> Floats:
        return subject.single_distances(points, [metric.mean(X, weights)])

    pairs = [np.divmod(subject.rng.permutation(count**2), count) for _ in range(_THREADS)]
    races: dict[str, list[Callable[[], Floats]]]
    races = {"a distance within X": [partial(metric.distances, X, X, i, j) for i, j in pairs]}
    if metric.thread_safe and metric.mean_kind != "medoid":
        weightings = subject.rng.uniform(0.1, 1, (_THREADS, count))
        races["a distance to a mean of X"] = [partial(from_mean, w) for w in weightings]
    for what, jobs in races.items():
        expected = [np.array(job()) for job in jobs]
        if subject.differ(jobs[0](), expected[0]).any():
            continue  # A randomised mean differs from itself on one thread too.
        with ThreadPoolExecutor(_THREADS) as pool:
            changes = pool.map(partial(_race, subject, Barrier(_THREADS)), jobs, expected)
            for change in filter(None, changes):
                return f"the metric is used from threads, but on {_THREADS} of them {what} {change}"
    return None


def _race(subject: Subject, start: Barrier, job: Callable[[], Any], expected: Any) -> str | None:
    """Repeat a job, giving way at the author's first lines so that they interleave."""
    interruptions = iter(range(_INTERRUPTIONS))

    def give_way(frame: Any, *_: Any) -> Any:
        if frame.f_globals.get("__name__", "").startswith(("geoclust.", "numpy.")):
            return None
        if next(interruptions, None) is None:
            return sys.settrace(None)
        time.sleep(1e-6)
        return give_way

    start.wait()
    sys.settrace(give_way)
    deadline = None
    while deadline is None or time.monotonic() < deadline:
        got = np.array(job())
        if (wrong := subject.differ(got, expected)).any():
            return f"changed from {expected[wrong][0]:.9g} to {got[wrong][0]:.9g}"
        deadline = deadline or time.monotonic() + _RACE_SECONDS
    return None
