import json
import threading

import numba
import numpy as np
import pytest

import geoclust as gc

ALL = frozenset({"identity", "symmetry", "triangle"})
VECTORS = np.random.default_rng(1).normal(size=(12, 3))
UNIT = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)


class Plain(gc.Metric):
    kind = gc.Kind.VECTOR
    axioms = ALL

    def distance(self, a, b):
        return float(np.linalg.norm(a - b))


class Averaged(Plain):
    exact_mean = True

    def mean(self, X, weights=None):
        return np.average(X, axis=0, weights=weights)


class Flat(Plain):
    def exp(self, a, v):
        return a + v

    def log(self, a, b):
        return b - a


def variant(base, **members):
    return type("Variant", (base,), members)()


def norm(a, b):
    return float(np.linalg.norm(a - b))


def overwriting(self, a, b):
    a -= b
    return float(np.linalg.norm(a))


def normalising_mean(self, X, weights=None):
    weights /= weights.sum()
    return weights @ np.asarray(X)


def through_buffer(self, a, b, buffer=np.empty(3)):  # noqa: B008
    np.subtract(a, b, out=buffer)
    return float(np.sqrt(buffer @ buffer))


def buffered_mean(self, X, weights=None, buffer=np.empty(3)):  # noqa: B008
    buffer[:] = np.average(X, axis=0, weights=weights)
    return buffer.copy()


BROKEN = {
    "barely convex": ("triangle", variant(Plain, distance=lambda _, a, b: norm(a, b) ** 1.001)),
    "lopsided": (
        "symmetry",
        variant(Plain, distance=lambda _, a, b: norm(a, b) + 1e-4 * (a[0] - b[0])),
    ),
    "offset": ("identity", variant(Plain, distance=lambda _, a, b: norm(a, b) + 1e-4)),
    "misspelt axiom": ("axioms", variant(Plain, axioms={"symmetric"})),
    "negative": ("distance", variant(Plain, distance=lambda _, a, b: float(a[0] - b[0]))),
    "nan": ("distance", variant(Plain, distance=lambda _, a, b: np.sqrt(a[0] - b[0]))),
    "raising": ("distance", variant(Plain, distance=lambda _, a, b: 1 / norm(a, b))),
    "random": ("distance", variant(Plain, distance=lambda *_: np.random.default_rng().random())),
    "high bound": (
        "lower bound",
        variant(Plain, lower_bound=lambda _, a, b: np.abs(a - b).sum() / 1.65),
    ),
    "batch off by a little": (
        "batches",
        variant(Plain, distances=lambda _, X, Y, i, j: np.linalg.norm(X[i] - Y[j] + 1e-4, axis=1)),
    ),
    "batch ignores Y": (
        "batches",
        variant(Plain, distances=lambda _, X, Y, i, j: np.linalg.norm(X[i] - X[j], axis=1)),
    ),
    "overwrites a point": ("inputs unchanged", variant(Plain, distance=overwriting)),
    "overwrites the weights": ("inputs unchanged", variant(Averaged, mean=normalising_mean)),
    "shared buffer": ("threads", variant(Plain, distance=through_buffer, thread_safe=True)),
    "mean in a shared buffer": ("threads", variant(Averaged, mean=buffered_mean, thread_safe=True)),
    "nearest is the farthest": (
        "batches",
        variant(Plain, nearest=lambda s, X, C: ((d := s.pairwise(X, C)).argmax(1), d.min(1))),
    ),
    "own pairwise is squared": (
        "batches",
        variant(Plain, pairwise=lambda _, X, Y: ((np.array(X)[:, None] - Y) ** 2).sum(axis=2)),
    ),
    "mean ignores weights": ("mean", variant(Averaged, mean=lambda _, X, w=None: np.mean(X, 0))),
    "mean of another distance": (
        "mean",
        variant(Averaged, distance=lambda _, a, b: float(np.abs(a - b).sum())),
    ),
    "local mean far off": ("mean", variant(Plain, mean=lambda _, X, w=None: np.mean(X, 0) + 3)),
    "worsening step": ("improve_mean", variant(Plain, improve_mean=lambda _, X, w, c: c + 1)),
    "short exp": ("exp and log", variant(Flat, exp=lambda _, a, v: a + 0.99 * v)),
    "squared summary": (
        "summarize",
        variant(
            Flat, summarize=lambda s, X, w, c: Flat.summarize(s, X, w, c) * [1, 1, len(X), 1, 1]
        ),
    ),
    "holds a lock": (
        "pickling",
        variant(Plain, __init__=lambda self: setattr(self, "lock", threading.Lock())),
    ),
    "hides a parameter": (
        "cloning",
        variant(Plain, __init__=lambda self, p=2: setattr(self, "power", p)),
    ),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_metric_fails_the_check_that_names_its_fault(fault):
    check, metric = BROKEN[fault]
    report = gc.check_metric(metric)
    assert not report.passed
    assert check in [failure.check for failure in report.failures]
    assert f"FAIL  {check}" in str(report)
    assert json.loads(json.dumps(report.to_dict()))["passed"] is False


@pytest.mark.parametrize("fault", ["high bound", "overwrites a point", "mean of another distance"])
def test_faults_are_found_on_given_points_which_stay_unchanged(fault):
    check, metric = BROKEN[fault]
    points = VECTORS.copy()
    assert check in [failure.check for failure in gc.check_metric(metric, points).failures]
    assert np.array_equal(points, VECTORS)


def noisy(_, a, b):
    return norm(a, b) * (1 + 3e-8 * np.sin(1e6 * (a @ [1, 2, 3] - b.sum())))


def locked(self, a, b, lock=threading.Lock()):  # noqa: B008
    with lock:
        return through_buffer(self, a, b)


@pytest.mark.parametrize(
    "metric",
    [
        Plain(),
        Averaged(),
        Flat(),
        variant(Flat, distance=noisy, exact_mean=True, lower_bound=lambda _, a, b: norm(a, b)),
        variant(Plain, distance=locked, thread_safe=True),
        variant(Plain, distance=through_buffer),
        lambda a, b: norm(a, b) ** 2,
    ],
)
@pytest.mark.parametrize("points", [None, VECTORS[:6] * 1e-9, VECTORS[:6] * 1e9])
def test_a_sound_metric_passes_at_any_scale(metric, points):
    report = gc.check_metric(metric, points)
    assert report.passed, report


def test_a_numba_distance_is_tried_on_threads_without_declaring_them():
    report = gc.check_metric(numba.njit(lambda a, b: abs(a[0] - b[0])), VECTORS)
    assert report.passed, report
    assert "threads" in report.checks


def test_points_that_obey_an_unstated_rule_are_not_blended():
    arc = variant(Plain, distance=lambda _, a, b: 2 * np.arcsin(min(norm(a, b) / 2, 1)))
    assert gc.check_metric(arc, UNIT).passed


def test_the_counterexample_is_small_and_real():
    squared = variant(Plain, distance=lambda _, a, b: norm(a, b) ** 2)
    (failure,) = gc.check_metric(squared, VECTORS).failures
    a, b, c = failure.counterexample
    assert norm(a, c) ** 2 > norm(a, b) ** 2 + norm(b, c) ** 2
    assert np.array_equal(failure.counterexample, np.round(failure.counterexample, 1))


def test_a_counterexample_of_sets_loses_the_rows_that_it_does_not_need():
    metric = variant(
        gc.Metric, kind=gc.Kind.SET, axioms={"symmetry"}, distance=lambda _, a, b: len(a) > len(b)
    )
    sets = [np.ones((size, 2)) for size in (30, 17, 9)]
    failure = gc.check_metric(metric, sets).failures[0]
    assert sorted(map(len, failure.counterexample)) == [1, 2]


def test_undeclared_axioms_that_seem_to_hold_are_listed():
    assert gc.check_metric(norm).undeclared == ("identity", "symmetry", "triangle")
    assert gc.check_metric(lambda a, b: norm(a, b) ** 2).undeclared == ("identity", "symmetry")


def test_points_can_be_any_objects():
    words = ["geodesic", "geometry", "metric", "mean", "medoid"]
    assert gc.check_metric(lambda a, b: len(set(a) ^ set(b)), words).passed


def test_one_bad_point_among_many_is_found():
    points = np.arange(1.0, 501)[:, None]
    report = gc.check_metric(lambda a, b: np.nan if a[0] == 333 else norm(a, b), points)
    assert report.failures[0].counterexample[0] == [333]


def test_invalid_points_are_refused():
    with pytest.raises(gc.PointError, match="Point 1 contains NaN"):
        gc.check_metric(Plain(), [[0.0], [np.nan]])
    with pytest.raises(gc.InputError, match="at least 2"):
        gc.check_metric(Plain(), [[0.0]])


def test_a_metric_that_declares_its_kind_is_checked_on_arrays_when_given_lists():
    class CityBlock(gc.Metric):
        kind = "vector"

        def distance(self, a, b):
            return abs(a - b).sum()

    assert gc.check_metric(CityBlock(), [[0, 1], [2, 5], [3, 3]]).passed
