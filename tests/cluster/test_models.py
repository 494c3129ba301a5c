"""k-means searches in a flat model, and must end as if it had not."""

import dask.array as da
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import geoclust as gc
from geoclust.metric import Embedding
from tests.cluster import plugins


class Hyperboloid(gc.Metric):
    """A stranger's manifold, whose velocities have an entry to spare and an indefinite product."""

    kind = gc.Kind.VECTOR
    axioms = frozenset({"identity", "symmetry", "triangle"})
    calls = 0

    def inner(self, a, u, v):
        return u[1:] @ v[1:] - u[0] * v[0]

    def distance(self, a, b):
        self.calls += 1
        return 2 * np.arcsinh(np.sqrt(max(self.inner(a, a - b, a - b), 0)) / 2)

    def log(self, a, b):
        cosh = max(-self.inner(a, a, b), 1)
        return (b - cosh * a) / np.sinc(1j * np.arccosh(cosh) / np.pi).real

    def exp(self, a, v):
        v = v + self.inner(a, a, v) * a
        length = np.sqrt(max(self.inner(a, v, v), 0))
        return lifted((np.cosh(length) * a + np.sinc(1j * length / np.pi).real * v)[None, 1:])[0]


def lifted(places):
    return np.column_stack((np.sqrt(1 + (places**2).sum(axis=1)), places))


def fisher_rao(family):
    return gc.get_metric("fisher-rao", family=family)


def parameters(seed, count, k=4, spread=0.3):
    rng = np.random.default_rng(seed)
    return np.exp(
        rng.uniform(0, 3, (k, 2))[rng.integers(k, size=count)] + rng.normal(0, spread, (count, 2))
    )


def assert_finished(model, X, weights=None):
    """Labels, inertia and means, against single solves and `mean` on a few points at a time."""
    metric, weights = model.metric_, np.ones(len(X)) if weights is None else weights
    table = np.transpose([metric.paired(X, [c] * len(X)) for c in model.cluster_centers_])
    assert np.array_equal(model.labels_, table.argmin(axis=1))
    assert np.array_equal(model.labels_, model.predict(X))
    assert model.inertia_ == pytest.approx(weights @ table.min(axis=1) ** 2, rel=2e-8)
    for j, centre in enumerate(model.cluster_centers_):
        rows = (model.labels_ == j).nonzero()[0]
        logs = np.array([metric.log(centre, x) for x in X[rows]])
        drift = np.average(logs, axis=0, weights=weights[rows])
        assert metric.inner(centre, drift, drift) < 1e-10 * model.inertia_ / weights.sum()


@pytest.mark.parametrize("family", ["beta", "gamma", "normal"])
@pytest.mark.parametrize("count", [200, 2500])
def test_labels_inertia_and_means_are_exact(family, count):
    X, weights = parameters(1, count), np.random.default_rng(0).exponential(size=count)
    model = gc.FrechetKMeans(5, metric=fisher_rao(family), random_state=0)
    assert_finished(model.fit(X, sample_weight=weights), X, weights)


def test_a_seed_gives_one_result_for_any_threads_and_history():
    X, metric = parameters(2, 9000), fisher_rao("beta")
    one = gc.FrechetKMeans(5, metric=metric, random_state=0, n_jobs=1).fit(X)
    metric.pairwise(X[:2000], X[:3])
    many = gc.FrechetKMeans(5, metric=metric, random_state=0, n_jobs=4).fit(X)
    assert np.array_equal(one.cluster_centers_, many.cluster_centers_)
    assert one.inertia_ == many.inertia_


def test_swaps_that_run_ahead_change_nothing():
    X = list(np.random.default_rng(0).uniform(size=(40, 4, 2)))
    metric = gc.get_metric("ospa", cutoff=0.5)
    one, many = (
        gc.FrechetKMeans(5, metric=metric, random_state=1, n_jobs=n).fit(X) for n in (1, 4)
    )
    assert np.array_equal(one.labels_, many.labels_)
    assert one.inertia_ == many.inertia_


def test_exp_log_and_inner_give_a_model_for_free():
    class Bare(Hyperboloid):
        has_embedding = False

    places, truth = plugins.blobs(120, spread=0.4)
    X = lifted((places - 3) / 8)
    assert gc.check_metric(Hyperboloid(), X[:12]).passed
    modelled, bare = (
        gc.FrechetKMeans(6, metric=m(), random_state=0).fit(X) for m in (Hyperboloid, Bare)
    )
    assert modelled.metric_.calls < bare.metric_.calls / 4
    assert modelled.inertia_ < 1.005 * bare.inertia_
    assert_finished(modelled, X)
    assert adjusted_rand_score(truth, modelled.set_params(n_clusters=4).fit_predict(X)) == 1


def test_the_tangent_space_keeps_lengths_and_leads_back():
    metric, X = Hyperboloid(), lifted(np.random.default_rng(0).normal(size=(9, 3)))
    embedding = metric.embedding_at(X[0], X)
    vectors = embedding.to_vectors(X)
    assert vectors.shape == (9, 3)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(metric.pairwise(X[:1], X)[0], abs=1e-7)
    assert np.allclose(embedding.to_points(vectors), X)


def test_a_wrong_inner_product_is_found():
    class Doubled(plugins.WithLogarithm):
        def inner(self, a, u, v):
            return 2 * u @ v

    assert [f.check for f in gc.check_metric(Doubled(), plugins.blobs(9)[0]).failures] == ["inner"]


@pytest.mark.parametrize("seed", range(4))
def test_a_cluster_across_the_seam_stays_whole(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(range(4), [150, 100, 100, 20])
    angles = np.array([0, 1.2, -1.2, np.pi])[truth] + rng.normal(0, 0.12, len(truth))
    model = gc.FrechetKMeans(4, metric="sphere", random_state=seed)
    assert adjusted_rand_score(truth, model.fit_predict(np.c_[np.cos(angles), np.sin(angles)])) == 1


@pytest.mark.parametrize(
    "to_vectors", [lambda X: X[:, :1], lambda X: X * [1, 50], lambda X: X * np.nan]
)
def test_a_poor_model_is_noticed(to_vectors):
    class Misleading(plugins.WithAxioms):
        def embedding_at(self, base, X):
            return Embedding(
                lambda points: to_vectors(np.array(points)), lambda rows: [base] * len(rows)
            )

    X, truth = plugins.blobs(120, k=6, spread=0.3)
    labels = gc.FrechetKMeans(6, metric=Misleading(), random_state=0).fit_predict(X)
    assert adjusted_rand_score(truth, labels) == 1


def test_a_subclass_with_its_own_mean_does_not_inherit_the_model():
    class OnGrid(type(gc.get_metric("euclidean"))):
        def mean(self, X, weights=None):
            return np.average(X, axis=0, weights=weights).round()

    assert not OnGrid().has_embedding


def test_a_helper_that_happens_to_be_called_inner_is_left_alone():
    class Old(plugins.WithLogarithm):
        def inner(self, u):
            return u @ u

    assert not Old().has_embedding
    assert Old().inner(np.ones(2)) == 2


@pytest.mark.parametrize("name", ["euclidean", "normal", "beta"])
def test_the_centre_of_equal_points_is_that_point(name):
    X = parameters(0, 3).repeat(50, axis=0)
    metric = name if name == "euclidean" else fisher_rao(name)
    model = gc.FrechetKMeans(3, metric=metric, random_state=0).fit(X)
    assert np.array_equal(model.cluster_centers_[model.labels_], X)
    assert model.inertia_ == 0


@pytest.mark.parametrize("form", [np.asarray, lambda X: da.from_array(X, chunks=(7000, 2))])
def test_creeping_boundaries_take_few_iterations(form):
    """One blob that is cut in five turns slowly: plain Lloyd takes dozens of iterations."""
    X, metric = parameters(3, 20_000, k=1), fisher_rao("normal")
    model = gc.FrechetKMeans(5, metric=metric, random_state=0).fit(form(X))
    plain = gc.FrechetKMeans(5, metric=metric, init=X[:5], local_search=False).fit(X)
    assert model.n_iter_ <= 12 < plain.n_iter_
    assert model.inertia_ < 1.002 * plain.inertia_
    assert np.array_equal(np.asarray(model.labels_), model.predict(X))


def test_a_tiny_distant_group_is_found_by_estimates():
    X = parameters(4, 12_000, k=2, spread=0.02)
    X[[5, 500, 9000]] = [[3000, 0.02], [3100, 0.021], [2900, 0.02]]
    model = gc.FrechetKMeans(3, metric=fisher_rao("beta"), random_state=0).fit(X)
    assert np.bincount(model.labels_).min() == 3
