import pickle

import numpy as np
import pytest
from sklearn.base import clone

import geoclust as gc
from geoclust.metric import Ragged, as_ragged, as_stack, as_weights, take
from geoclust.metric.distances import tables


class Uphill(gc.Metric):
    """Going up costs ``slope`` times as much as going down."""

    def __init__(self, slope=2.0):
        if slope <= 0:
            raise gc.InputError("slope must be positive.")
        self.slope = slope

    def distance(self, a, b):
        return self.slope * (b - a) if b > a else a - b


class Counted(gc.Metric):
    def __init__(self, axioms):
        self.axioms, self.calls = axioms, 0

    def distance(self, a, b):
        self.calls += 1
        return abs(a - b)


def test_a_distance_alone_gives_every_form():
    metric = Uphill()
    assert metric.pairwise([0, 1, 3]).tolist() == [[0, 2, 6], [1, 0, 4], [3, 2, 0]]
    assert metric.pairwise([0, 1], [3]).tolist() == [[6], [4]]
    assert metric.paired([0, 5], [1, 1]).tolist() == [2, 4]
    assert (metric.mean([0, 1, 3]), metric.mean_kind) == (1, "medoid")
    assert metric.pairwise([], [1]).shape == (0, 1)


@pytest.mark.parametrize("count", [1, 2, 33, 100])
@pytest.mark.parametrize("axioms", [set(), {"symmetry"}, {"symmetry", "identity"}])
def test_axioms_halve_the_work_of_a_matrix(axioms, count):
    X, metric = np.random.default_rng(0).random(count), Counted(axioms)
    assert np.array_equal(metric.pairwise(X), np.abs(X[:, None] - X))
    halves = [count**2, count * (count + 1) // 2, count * (count - 1) // 2]
    assert metric.calls == halves[len(axioms)]


def test_a_matrix_past_the_limit_is_refused_before_any_distance():
    with pytest.raises(gc.InputError, match=f"limit of {tables.MAX_MATRIX_BYTES >> 30} GiB"):
        Uphill().pairwise(np.zeros(100_000))


def test_a_metric_without_a_distance_says_so():
    with pytest.raises(gc.InputError, match=r"must define distance\(a, b\)"):
        type("Blank", (gc.Metric,), {})().pairwise([1, 2])


def test_paired_needs_equal_lengths():
    with pytest.raises(gc.InputError, match="not 2 and 1"):
        Uphill().paired([1, 2], [1])


def test_metrics_compare_copy_and_print_by_their_parameters():
    metric = Uphill(3.0)
    assert metric == clone(metric) == pickle.loads(pickle.dumps(metric)) != Uphill()
    assert repr(metric) == "Uphill(slope=3.0)"
    assert metric.set_params(slope=5).distance(0, 1) == 5
    with pytest.raises(gc.InputError, match="must be positive"):
        metric.set_params(slope=-1)
    with pytest.raises(gc.InputError, match="did you mean 'slope'"):
        metric.set_params(slop=1)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[0, 1], [2, np.inf]], "Point 1 contains NaN or infinity"),
        ([[0, 1], [2], [3, 4]], r"Point 1 has shape \(1,\), but the others have shape \(2,\)"),
        ([[0, 1], ["a", 2]], "Point 1 is not a rectangular array of real numbers"),
        ([[0, 1], [1j, 2]], "Point 1 is not an array of real numbers"),
        ([1, 2], r"Point 0 has shape \(\), but must be a vector"),
        ("ab", "Expected a sequence of points"),
    ],
)
def test_a_bad_vector_is_named(X, message):
    with pytest.raises(gc.InputError, match=message):
        as_stack(X, 1)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1], "Expected 2 weights"), ([1, -1], "Point 1 has a weight"), ([0, 0], "all zero")],
)
def test_bad_weights_are_explained(weights, message):
    with pytest.raises(gc.InputError, match=message):
        as_weights(weights, 2)


def test_a_selection_of_ragged_points_pickles_without_the_rest():
    batch = as_ragged([np.ones((1000, 2)), [], [[1, 2]], [[3, 4], [5, 6]]])
    stored = pickle.dumps(take(batch, np.array([3, 1, 2])))
    assert isinstance(loaded := pickle.loads(stored), Ragged)
    assert [point.tolist() for point in loaded] == [[[3, 4], [5, 6]], [], [[1, 2]]]
    assert len(stored) < 1000


@pytest.mark.parametrize("axioms", [set(), {"symmetry"}, {"symmetry", "identity"}])
@pytest.mark.parametrize("count", [1, 2, 300])
def test_chunks_that_start_within_a_row_fill_the_whole_matrix(axioms, count):
    class Gap(gc.Metric):
        kind, thread_safe = gc.Kind.VECTOR, True

        def distances(self, X, Y, i, j):
            return abs(X[i, 0] - Y[j, 0])

    Gap.axioms = axioms
    X = np.random.default_rng(0).normal(size=(count, 1))
    assert np.array_equal(Gap().pairwise(X), abs(X - X.T))
