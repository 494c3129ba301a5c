"""A subclass that changes the distance is measured by that distance everywhere."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import geoclust as gc
from geoclust_plugins.euclidean import Euclidean
from tests.stored.cases import jobs


class Manhattan(Euclidean):
    def distance(self, a, b):
        return np.abs(np.subtract(a, b)).sum()


class BatchedManhattan(Euclidean):
    def distances(self, X, Y, i, j):
        return abs(X[i] - Y[j]).sum(axis=1)


class Blocks:
    distance = Manhattan.distance


class MixedIn(Blocks, Euclidean):
    pass


class Grandchild(Manhattan):
    pass


@pytest.mark.parametrize("cls", [Manhattan, BatchedManhattan, MixedIn, Grandchild])
def test_no_fast_path_contradicts_a_new_distance(cls):
    metric, X = cls(), np.random.default_rng(0).normal(size=(60, 2))
    assert metric.distance(np.zeros(2), np.array([3.0, 4])) == 7
    assert metric.pairwise([[0, 0], [3, 4]])[0, 1] == metric.paired([[0, 0]], [[3, 4]]) == 7
    model = gc.FrechetKMeans(3, metric=metric, random_state=0).fit(X)
    table = cdist(X, model.cluster_centers_, "cityblock")
    assert np.array_equal(model.labels_, table.argmin(axis=1))
    assert model.inertia_ == pytest.approx((table.min(axis=1) ** 2).sum())
    assert model.mean_kind_ != "exact"
    assert gc.check_metric(metric).passed


@pytest.mark.parametrize("job", [job for job in jobs(0) if job not in ("frame", "own-family")])
def test_a_distance_may_build_on_its_parents(job):
    make, X = jobs(0)[job]
    parent = make()

    class Halved(type(parent)):
        def distance(self, a, b):
            return super().distance(a, b) / 2

    metric, X = Halved(**parent.get_params()), X[:9]
    assert metric.pairwise(X) == pytest.approx(parent.pairwise(X) / 2, abs=1e-7)
    model = gc.FrechetKMeans(3, metric=metric, random_state=0).fit(X)
    table = parent.pairwise(X, model.cluster_centers_) / 2
    assert np.array_equal(model.labels_, table.argmin(axis=1))
    assert model.inertia_ == pytest.approx((table.min(axis=1) ** 2).sum())


def test_a_parent_with_only_a_matrix_can_be_built_on():
    class Matrix(gc.Metric):
        def pairwise(self, X, Y=None):
            return cdist(X, Y)

    class Doubled(Matrix):
        def distance(self, a, b):
            return 2 * super().distance(np.array(a), np.array(b))

    assert Doubled().pairwise([[0, 0], [3, 4]])[0, 1] == 10


def test_what_was_written_without_a_distance_or_is_restated_stays():
    class Bounded(gc.Metric):
        def lower_bound(self, a, b):
            return 0.5

    class Complete(Bounded):
        distance = Manhattan.distance

    class Restated(Manhattan):
        thread_safe = True

    assert Complete().lower_bound([0], [1]) == 0.5
    assert Restated().thread_safe > Manhattan().thread_safe
