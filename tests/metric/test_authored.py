import numba
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import geoclust as gc
from geoclust.metric import resolve_metric
from geoclust.metric.distances import authored

X = np.random.default_rng(0).random((30, 3))


@numba.njit
def minkowski(a, b, p=1.0):
    total = 0.0
    for k in range(min(len(a), len(b))):
        total += abs(a[k] - b[k]) ** p
    return total ** (1 / p) + abs(len(a) - len(b))


class Compiled(gc.Metric):
    distance = staticmethod(minkowski)

    def __init__(self, p=2.0):
        self.p = p


class OwnPairwise(gc.Metric):
    def pairwise(self, X, Y=None):
        return cdist(X, X if Y is None else Y)


class OwnPaired(gc.Metric):
    def paired(self, X, Y):
        return np.linalg.norm(X - Y, axis=1)


@pytest.fixture
def no_python_call_per_pair(monkeypatch):
    monkeypatch.setattr(authored, "one_by_one", None)


@pytest.mark.usefixtures("no_python_call_per_pair")
@pytest.mark.parametrize(
    "metric", [Compiled(), resolve_metric(minkowski, {"p": 2.0}), OwnPairwise(), OwnPaired()]
)
def test_a_fast_method_serves_every_form(metric):
    table = cdist(X, X)
    assert metric.pairwise(X) == pytest.approx(table)
    assert metric.paired(X, X[::-1]) == pytest.approx(table[:, ::-1].diagonal())
    assert metric.distance(X[0], X[1]) == pytest.approx(table[0, 1])
    ours, expected = (
        gc.FrechetKMeans(3, metric=m, random_state=0).fit(X) for m in (metric, OwnPairwise())
    )
    assert np.array_equal(ours.labels_, cdist(X, ours.cluster_centers_).argmin(axis=1))
    assert ours.inertia_ == pytest.approx(expected.inertia_)


@pytest.mark.usefixtures("no_python_call_per_pair")
def test_a_numba_function_takes_ragged_points():
    points = [np.array([0.0, 1.0]), np.array([0.5]), [0.0, 3.0, 1.0], []]
    expected = [[minkowski.py_func(a, b) for b in points] for a in points]
    assert resolve_metric(minkowski).pairwise(points).tolist() == expected


def test_a_numba_function_of_other_objects_is_called_from_python():
    gap = numba.njit(lambda a, b: abs(len(a) - len(b)))
    assert resolve_metric(gap).pairwise(["a", "abc"]).tolist() == [[0, 2], [2, 0]]


def test_a_numba_function_that_raises_names_the_pair():
    inverse = numba.njit(lambda a, b: abs(a // b))
    with pytest.raises(gc.InputError, match="point 0 to point 1 raised ZeroDivisionError"):
        resolve_metric(inverse).pairwise([1, 0])


def test_an_override_may_call_the_inherited_method():
    class Logged(gc.Metric):
        def distance(self, a, b):
            return abs(a - b)

        def pairwise(self, X, Y=None):
            return super().pairwise(X, Y)

        def paired(self, X, Y):
            return super().paired(X, Y)

    assert Logged().pairwise([0, 2]).tolist() == [[0, 2], [2, 0]]
    assert Logged().mean([0, 2, 3]) == 2


def faulty(method, value):
    """Return a metric that gives ``value`` from 13 to 11, through one method."""

    def gap(a, b):
        return np.where((np.asarray(a) == 13) & (np.asarray(b) == 11), value, abs(a - b))

    methods = {
        "distance": lambda _, a, b: gap(a, b),
        "distances": lambda _, X, Y, i, j: gap(np.take(X, i), np.take(Y, j)),
        "paired": lambda _, X, Y: gap(np.array(X), np.array(Y)),
        "pairwise": lambda _, X, Y: gap(np.array(X)[:, None], np.array(Y)),
    }
    return type("Faulty", (gc.Metric,), {method: methods[method]})()


@pytest.mark.parametrize("value", [np.nan, -1.0, np.inf])
@pytest.mark.parametrize("method", ["distance", "distances", "paired", "pairwise"])
def test_what_is_no_distance_is_an_error_however_it_is_reached(method, value):
    metric, points = faulty(method, value), [10, 11, 12, 13]
    with pytest.raises(gc.InputError, match=f"from point 3 to point 1 is {value}"):
        metric.pairwise(points)
    with pytest.raises(gc.InputError, match=f"from point 1 to point 1 is {value}"):
        metric.paired([10, 13], [10, 11])
    with pytest.raises(gc.InputError, match=f"is {value}"):
        metric.distance(13, 11)
    with pytest.raises(gc.InputError, match=f"from point 3 to point 1 is {value}"):
        gc.FrechetKMeans(2, metric=metric).fit(points)


def test_a_distance_that_raises_names_the_pair_and_keeps_the_cause():
    with pytest.raises(gc.InputError, match="point 0 to point 1 raised TypeError") as caught:
        resolve_metric(lambda a, b: abs(a - b)).pairwise([1, "x"])
    assert isinstance(caught.value.__cause__, TypeError)


def test_an_override_of_the_wrong_shape_is_refused():
    transposed = type("Flipped", (gc.Metric,), {"pairwise": lambda _, X, Y: cdist(Y, X)})()
    with pytest.raises(gc.InputError, match=r"must return the shape \(30, 2\)"):
        transposed.pairwise(X, X[:2])


def test_a_numba_functions_unknown_parameter_is_refused():
    with pytest.raises(gc.InputError, match="Unknown parameter 'q'"):
        resolve_metric(minkowski, {"q": 2})
