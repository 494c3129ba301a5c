import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.spatial.distance import cdist

import geoclust as gc
from tests.cluster import plugins

PARAMETERS = {
    "alpha-geodesic": {"family": "diagonal-normal", "alpha": 0.7},
    "fisher-rao": {"family": "beta"},
    "gospa": {"cutoff": 1.0},
    "graph": {"graph": nx.grid_2d_graph(6, 6)},
    "ospa": {"cutoff": 0.7},
    "product": {"metrics": ["euclidean", "sphere"], "weights": [1, 2]},
    "riemannian": {
        "tensor": [["1/y**2", "0"], ["0", "1/y**2"]],
        "coordinates": {"x": "real", "y": "positive"},
    },
}
PLAIN = ["bures-wasserstein", "euclidean", "procrustes", "spd", "sphere", "wasserstein"]


@pytest.mark.filterwarnings("ignore::geoclust.GeoclustWarning")
@pytest.mark.parametrize("name", [*PARAMETERS, *PLAIN])
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_pruning_changes_no_label(name, seed):
    metric = gc.get_metric(name, **PARAMETERS.get(name, {}))
    X = metric.sample_points(np.random.default_rng(seed), 30)
    options = {"init": X[:4], "local_search": False}
    pruned, plain = (
        gc.FrechetKMeans(4, metric=m, **options).fit(X) for m in (metric, plugins.unpruned(metric))
    )
    assert np.array_equal(pruned.labels_, plain.labels_)
    assert np.array_equal(pruned.labels_, pruned.predict(X))
    distances = pruned.transform(X)
    assert np.array_equal(pruned.labels_, distances.argmin(axis=1))
    assert pruned.inertia_ == pytest.approx((distances.min(axis=1) ** 2).sum(), rel=1e-6)


class Manhattan(gc.Metric):
    axioms = frozenset({"symmetry", "triangle"})

    def distance(self, a, b):
        return np.abs(a - b).sum()

    def lower_bound(self, a, b):
        return np.abs(a - b).max()


@given(seed=st.integers(0, 10**6))
def test_the_lowest_index_wins_a_tie(seed):
    X = np.random.default_rng(seed).integers(0, 6, (40, 2))
    model = gc.FrechetKMeans(4, metric=Manhattan(), n_init=1, local_search=False, random_state=seed)
    distances = np.abs(X[:, None] - model.fit(X).cluster_centers_).sum(axis=2)
    assert np.array_equal(model.labels_, distances.argmin(axis=1))
    assert np.array_equal(model.predict(X), distances.argmin(axis=1))


def test_noise_in_a_solver_changes_no_label():
    class Noisy(gc.Metric):
        axioms = frozenset({"symmetry", "triangle"})

        def distance(self, a, b):
            return abs(a - b) * (1 + 1e-8 * np.sin(1e3 * a + 77 * b))

    X, centres = np.arange(0.0, 41), np.arange(0.0, 41, 2)[::-1][:10].copy()
    expected = Noisy().pairwise(X, centres).argmin(axis=1)
    assert np.array_equal(Noisy().nearest(X, centres)[0], expected)


@pytest.mark.parametrize(
    ("make", "share"),
    [(plugins.WithAxioms, 0.4), (plugins.WithTriangleOnly, 0.6), (plugins.WithBound, 0.6)],
)
def test_what_is_declared_saves_distances(make, share):
    X = np.random.default_rng(0).random((300, 2))
    plain, pruned = plugins.WithMean(), make()
    for metric in (plain, pruned):
        gc.FrechetKMeans(8, metric=metric, init=X[:8], local_search=False).fit(X)
    assert pruned.calls < share * plain.calls


def test_a_lower_bound_is_not_asked_where_it_cannot_save_a_distance():
    class Strict(plugins.WithBound):
        def lower_bound(self, a, b):
            raise AssertionError("with one centre, every distance is needed")

    X, _ = plugins.blobs(20)
    assert gc.FrechetKMeans(1, metric=Strict()).fit(X).inertia_ == pytest.approx(
        X.var(0).sum() * 20
    )


def test_means_are_taken_only_of_clusters_that_changed():
    class Counting(plugins.WithMean):
        def mean(self, X, weights=None):
            sizes.append(len(X))
            return super().mean(X, weights)

    sizes, X = [], np.concatenate([np.arange(50.0), [1e3, 1e3 + 1, 1e3 + 3]])[:, None]
    model = gc.FrechetKMeans(3, metric=Counting(), init=X[[0, 8, 50]], local_search=False).fit(X)
    assert model.n_iter_ > 3
    assert sizes.count(3) == 1


@pytest.mark.parametrize("make", [plugins.WithMean, plugins.WithAxioms, plugins.WithBound])
def test_bounds_that_rule_out_little_still_give_the_nearest_of_many_centres(make):
    X = np.random.default_rng(0).normal(size=(90, 40))
    model = gc.FrechetKMeans(30, metric=make(), init=X[:30], local_search=False).fit(X)
    assert np.array_equal(model.labels_, cdist(X, model.cluster_centers_).argmin(axis=1))
