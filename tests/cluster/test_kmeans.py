import _thread
import threading
import time
import warnings

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import geoclust as gc
from geoclust.cluster.data import in_memory
from tests.cluster import plugins
from tests.cluster.plugins import blobs, inertia

TRUE_MEANS = [
    lambda: "euclidean",
    plugins.WithMean,
    plugins.WithAxioms,
    plugins.WithTriangleOnly,
    plugins.WithBound,
    plugins.WithLogarithm,
]


def lloyd(X, init, metric="euclidean", weights=None, **options):
    model = gc.FrechetKMeans(len(init), metric=metric, init=init, local_search=False, **options)
    return model.fit(X, sample_weight=weights)


def sets(*points):
    return [np.array(point, float).reshape(-1, 1) for point in points]


@pytest.mark.parametrize("make", TRUE_MEANS)
def test_lloyd_gives_scikit_learns_result(make):
    X = np.random.default_rng(1).normal(size=(200, 3))
    ours, theirs = lloyd(X, X[:5], make()), KMeans(5, init=X[:5], tol=0).fit(X)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.labels_, ours.predict(X))
    assert ours.cluster_centers_ == pytest.approx(theirs.cluster_centers_, abs=1e-9)
    assert ours.inertia_ == pytest.approx(theirs.inertia_) == -ours.score(X)


@pytest.mark.parametrize("make", [*TRUE_MEANS, plugins.WithStep, plugins.DistanceOnly])
def test_a_weight_equals_repetition(make):
    X, _ = blobs(60, spread=1.5)
    counts = np.random.default_rng(0).integers(0, 3, len(X))
    weighted, repeated = lloyd(X, X[:3], make(), counts), lloyd(X.repeat(counts, 0), X[:3], make())
    assert np.array_equal(weighted.labels_.repeat(counts), repeated.labels_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize("make", [plugins.WithMean, plugins.WithLogarithm, plugins.WithStep])
@pytest.mark.parametrize("form", [np.array, list], ids=["array", "list"])
def test_centres_end_as_means_and_the_input_is_untouched(make, form):
    X, truth = blobs(60)
    model = gc.FrechetKMeans(4, metric=make(), random_state=0).fit(given := form(X.copy()))
    assert adjusted_rand_score(truth, model.labels_) == 1
    for j, centre in enumerate(model.cluster_centers_):
        assert centre == pytest.approx(X[model.labels_ == j].mean(axis=0), abs=1e-5)
    assert np.array_equal(given, X)


def test_a_function_clusters_strings_around_medoids():
    words = ["cat", "cot", "cut", "cob", "dime", "dome", "dame", "dose"]

    def hamming(a, b):
        return sum(x != y for x, y in zip(a, b, strict=False)) + abs(len(a) - len(b))

    model = gc.FrechetKMeans(2, metric=hamming, random_state=0).fit(words)
    assert sorted(model.cluster_centers_) == ["cot", "dome"]
    assert (model.mean_kind_, model.inertia_) == ("medoid", 6)
    assert model.predict(["cop"]) == model.labels_[0]


def test_tuples_stay_tuples():
    points = [("a", 0), ("a", 1), ("a", 2), ("b", 0), ("b", 1), ("b", 2)]
    model = gc.FrechetKMeans(2, metric=lambda p, q: 9 * (p[0] != q[0]) + abs(p[1] - q[1]))
    assert sorted(model.fit(points).cluster_centers_) == [("a", 1), ("b", 1)]


def test_large_clusters_get_nearly_their_medoid():
    X, _ = blobs(2400, k=2)
    metric = plugins.DistanceOnly()
    metric.distances = gc.get_metric("euclidean").distances
    model = gc.FrechetKMeans(2, metric=metric, random_state=0).fit(X)
    clusters = [X[model.labels_ == j] for j in range(2)]
    best = sum(min(inertia(points, [point]) for point in points) for points in clusters)
    assert best <= model.inertia_ * (1 + 1e-12) < best * 1.01


@pytest.mark.parametrize("make", [lambda: "euclidean", plugins.WithStep, plugins.DistanceOnly])
def test_inertia_never_rises(make):
    X = np.random.default_rng(2).random((120, 2))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gc.GeoclustWarning)
        path = [lloyd(X, X[:4], make(), max_iter=n).inertia_ for n in range(1, 12)]
    assert (np.diff([inertia(X, X[:4]), *path]) <= 1e-12).all()


def test_a_step_that_overshoots_is_shortened():
    class Overshooting(plugins.WithLogarithm):
        def log(self, a, b):
            return 3 * np.subtract(b, a)

    X, _ = blobs(60)
    model = lloyd(X, X[:4], Overshooting())
    assert model.inertia_ == pytest.approx(KMeans(4, init=X[:4]).fit(X).inertia_)


def test_a_worse_mean_is_not_kept():
    class Careless(plugins.DistanceOnly):
        def mean(self, X, weights=None):
            return np.max(X, axis=0) + 9

    X, _ = blobs(40)
    assert np.array_equal(lloyd(X, X[:4], Careless()).cluster_centers_, X[:4])


def test_an_unsettled_fit_warns():
    X = np.random.default_rng(0).random((200, 2))
    with pytest.warns(gc.GeoclustWarning, match="max_iter=2"):
        assert lloyd(X, X[:6], max_iter=2).n_iter_ == 2


def test_swaps_leave_an_optimum_in_which_lloyd_is_stuck():
    X, truth = blobs(360, k=9, spread=0.3)
    crowded = X[truth < 3][:9]
    swapped = gc.FrechetKMeans(9, init=crowded, random_state=0).fit(X)
    assert adjusted_rand_score(truth, lloyd(X, crowded).labels_) < 0.9
    assert adjusted_rand_score(truth, swapped.labels_) == 1


@pytest.mark.parametrize("local_search", [True, False])
def test_a_search_on_samples_finds_a_tiny_distant_group(local_search):
    X, _ = blobs(30_000, k=3)
    X[[5, 500, 20_000]] += 1000
    model = gc.FrechetKMeans(4, local_search=local_search, random_state=0).fit(X)
    assert sorted(np.bincount(model.labels_))[:2] == pytest.approx([3, 10_000], rel=0.01)


def test_the_result_does_not_depend_on_threads():
    X = np.random.default_rng(0).normal(size=(40_000, 3))
    one, many = (gc.FrechetKMeans(4, random_state=3, n_jobs=n, tol=0.01).fit(X) for n in (1, 4))
    assert np.array_equal(one.cluster_centers_, many.cluster_centers_)
    assert one.inertia_ == many.inertia_


def test_only_a_thread_safe_metric_leaves_the_calling_thread():
    class Watched(plugins.WithMean):
        def distance(self, a, b):
            threads.add(threading.get_ident())
            time.sleep(1e-5)
            return super().distance(a, b)

    for Watched.thread_safe in (False, True):
        threads = set()
        lloyd(X := blobs(100)[0], X[:4], Watched(), n_jobs=3)
        assert (threads != {threading.get_ident()}) == Watched.thread_safe


def test_ctrl_c_ends_a_fit_and_its_threads():
    class Interrupted(plugins.WithMean):
        thread_safe = True

        def distance(self, a, b):
            time.sleep(1e-3)
            if next(calls) == 200:
                _thread.interrupt_main()
            return 1.0

    calls = iter(range(10**6))
    with pytest.raises(KeyboardInterrupt):
        lloyd(np.zeros((10_000, 1)), np.zeros((2, 1)), Interrupted(), n_jobs=2)
    assert next(calls) < 1000


def test_without_room_for_bounds_the_result_is_the_same(monkeypatch):
    X, _ = blobs(80, spread=1.5)
    expected = lloyd(X, X[:4], plugins.WithAxioms())
    monkeypatch.setattr(in_memory, "_BOUNDED_CENTRES", 0)
    monkeypatch.setattr(in_memory, "_BOUNDED_PAIRS", 0)
    assert np.array_equal(lloyd(X, X[:4], plugins.WithAxioms()).labels_, expected.labels_)


def test_the_metric_reviews_the_data_once():
    class Reviewing(plugins.WithMean):
        def review(self, X):
            seen.append(len(X))

    seen = []
    gc.FrechetKMeans(2, metric=Reviewing()).fit(blobs(20)[0])
    assert seen == [20]


def test_progress_goes_to_standard_error_when_asked(capsys):
    gc.FrechetKMeans(2).fit(X := blobs(20)[0])
    assert "iterations" not in capsys.readouterr().err
    gc.FrechetKMeans(2, verbose=True).fit(X)
    assert "iterations" in capsys.readouterr().err


def test_the_centre_of_sets_is_not_averaged_by_position():
    model = gc.FrechetKMeans(1, metric="ospa", metric_params={"cutoff": 10})
    (centre,) = model.fit(sets([0, 4], [5, 1])).cluster_centers_
    assert sorted(centre.ravel()) == pytest.approx([0.5, 4.5])


@pytest.mark.parametrize("init", ["k-means++", sets([10])])
def test_an_outlier_does_not_drag_the_centre(init):
    model = gc.FrechetKMeans(1, metric=gc.get_metric("ospa", cutoff=1), init=init)
    (centre,) = model.fit(sets([0], [0.25], [0.5], [10])).cluster_centers_
    assert centre.ravel() == pytest.approx([0.25])


def test_an_empty_cluster_is_reseeded():
    metric = gc.get_metric("ospa", cutoff=1000)
    model = lloyd(sets([0], [1], [10], [11]), sets([0], [10], [100]), metric)
    assert model.inertia_ == pytest.approx(0.5)
    assert set(model.labels_) == {0, 1, 2}


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_more_clusters_than_distinct_points_stop_at_once_and_warn(init):
    model = gc.FrechetKMeans(3, metric=gc.get_metric("ospa", cutoff=1), init=init, random_state=0)
    with pytest.warns(gc.GeoclustWarning, match="distinct points"):
        model.fit(sets([0], [0], [5], [5]))
    assert model.inertia_ == 0
    assert model.n_iter_ <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 9}, "9 clusters from 8 points"),
        ({"n_clusters": 2.5}, "n_clusters must be a positive whole number"),
        ({"n_init": 0}, "n_init must be"),
        ({"tol": -1}, "tol must be"),
        ({"init": "kmeans++"}, "did you mean 'k-means\\+\\+'"),
        ({"init": [[0, 0]]}, "init has 1 centres, but n_clusters is 2"),
        ({"init": [[0, 0], [0, np.nan]]}, "Centre 1 of init contains NaN"),
        ({"init": [[0], [1]]}, "cannot be compared"),
        ({"metric": "euclidian"}, "did you mean 'euclidean'"),
        ({"metric": "precomputed"}, "use FrechetKMedoids"),
        ({"random_state": "x"}, "random_state must be"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(gc.InputError, match=message):
        gc.FrechetKMeans(**{"n_clusters": 2} | options).fit(blobs(8)[0])


@pytest.mark.parametrize(
    "estimator", ["FrechetKMeans", "FrechetKMedoids", "MiniBatchFrechetKMeans"]
)
def test_a_failing_pair_is_numbered_as_in_the_input(estimator):
    def distance(a, b):
        return np.nan if 1017.0 in (a, b) and a != b else abs(a - b)

    with pytest.raises(gc.InputError, match=r"point 17\b.* is nan"):
        getattr(gc, estimator)(2, metric=distance, random_state=0).fit(1000.0 + np.arange(30))
