"""Points on an edge that is at a finite distance, and sparse categoricals."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.integrate import quad
from scipy.special import i0, i1

import geoclust as gc

CATEGORICAL = gc.get_metric("fisher-rao", family="categorical")


def fisher_rao(family, **options):
    return gc.get_metric("fisher-rao", family=gc.get_family(family, **options))


def angles(P, Q):
    roots = [np.sqrt(X / X.sum(axis=1, keepdims=True)) for X in (P, Q)]
    return 4 * np.arcsin(np.linalg.norm(roots[0][:, None] - roots[1], axis=2) / 2)


def documents(rng, count, words):
    topics = rng.dirichlet(np.full(words, 0.02), 3)
    return sparse.csr_array(rng.multinomial(40, topics[np.arange(count) % 3]))


@pytest.mark.parametrize(
    ("family", "options", "a", "b", "expected"),
    [
        ("categorical", {}, [0.5, 0.5, 0], [0, 0.5, 0.5], 2 * np.pi / 3),
        ("categorical", {}, [7, 7, 0], [0, 1, 1], 2 * np.pi / 3),
        ("multinomial", {"n": 4}, [0.5, 0.5, 0], [0, 0.5, 0.5], 4 * np.pi / 3),
        ("poisson", {}, [0], [4], 4),
        ("bernoulli", {}, [0], [1], np.pi),
        ("binomial", {"n": 9}, [1], [0.5], 1.5 * np.pi),
    ],
)
def test_distances_from_edges(family, options, a, b, expected):
    metric = fisher_rao(family, **options)
    assert metric.pairwise([a, b]) == pytest.approx(expected * (1 - np.eye(2)), rel=1e-12)
    middle = metric.mean([a, b])
    assert metric.pairwise([a, b], [middle]) == pytest.approx(expected / 2)
    assert metric.geodesic(a, b, 0.5) == pytest.approx(middle)
    assert gc.check_metric(
        metric, [a, b, *metric.sample_points(np.random.default_rng(0), 4)]
    ).passed


def test_the_uniform_law_is_a_von_mises_one_at_any_angle():
    def speed(kappa):
        return np.sqrt(1 - (r := i1(kappa) / i0(kappa)) / kappa - r**2)

    metric, expected = fisher_rao("von-mises"), quad(speed, 0, 3)[0]
    assert metric.pairwise([[0, 0], [2, 0]], [[1, 3]]) == pytest.approx(expected, rel=1e-7)
    assert metric.distance([0, 0], [2, 0]) == 0
    assert metric.distance(metric.mean([[0, 0], [1, 3]]), [0, 0]) == pytest.approx(expected / 2)


def test_a_density_of_ones_own_gets_its_edges():
    counts = gc.Family("(2*m)^x * exp(-2*m) / factorial(x)", {"x": "counts"}, {"m": "positive"})
    assert gc.get_metric("fisher-rao", family=counts).distance([0], [2]) == pytest.approx(4)
    assert counts.fit([0, 0, 0]).tolist() == [0]
    three = "a^KroneckerDelta(x, 0) * b^KroneckerDelta(x, 1) * c^KroneckerDelta(x, 2)"
    family = gc.Family(three, {"x": "0..2"}, {("a", "b", "c"): "simplex"})
    for sample, expected in [([0, 1, 1], [1, 2, 0]), ([1, 2, 2], [0, 1, 2]), ([2] * 3, [0, 0, 3])]:
        assert family.fit(sample) == pytest.approx(np.divide(expected, 3), rel=1e-9, abs=0)
    assert gc.get_metric("fisher-rao", family=family).distance(
        [1, 0, 0], [0, 0, 1]
    ) == pytest.approx(np.pi)


@pytest.mark.parametrize(
    ("family", "sample", "expected"),
    [
        ("poisson", [0, 0], [0]),
        ("bernoulli", [1, 1, 1], [1]),
        ("binomial", [0, 0], [0]),
        ("categorical", [0, 0, 0, 1], [0.75, 0.25, 0]),
        ("multinomial", [[10, 0, 0], [5, 0, 5]], [0.75, 0, 0.25]),
    ],
)
def test_a_maximum_on_an_edge_is_a_fit(family, sample, expected):
    fits = (family := gc.get_family(family)).fit_many([sample])
    assert (fits.status, fits.parameters[0].tolist()) == (("converged",), expected)
    assert np.isfinite(fits.standard_errors).all()
    assert family.pdf(family.sample(expected, 50, 0), expected).min() > 0


def test_evenly_spread_angles_have_no_concentration():
    assert gc.get_family("von-mises").fit(np.arange(6) * np.pi / 3)[1] == 0


def test_densities_on_edges():
    assert gc.get_family("poisson").pdf([0, 1], [0]) == pytest.approx([1, 0])
    assert gc.get_family("binomial").pdf([9, 10], [1]) == pytest.approx([0, 1])
    expected = stats.multinomial(10, [0.3, 0.7]).pmf([4, 6])
    assert gc.get_family("multinomial").pdf([4, 6, 0], [0.3, 0.7, 0]) == pytest.approx(expected)


def test_what_is_no_edge_or_has_no_velocity_is_refused():
    with pytest.raises(gc.PointError, match="rate = 0, which must be positive"):
        fisher_rao("exponential").distance([0], [1])
    with pytest.raises(gc.PointError, match="rate = -1, which must be at least 0"):
        fisher_rao("poisson").distance([-1], [1])
    with pytest.raises(gc.PointError, match="only fisher-rao"):
        gc.get_metric("alpha-geodesic", family="poisson", alpha=0.5).distance([0], [1])
    with pytest.raises(gc.ConvergenceError, match="lies on an edge"):
        fisher_rao("poisson").log([0], [1])
    assert fisher_rao("poisson").log([4], [0]) == pytest.approx([-8])


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_distances_and_means_are_those_of_dense_rows(form):
    dense = documents(np.random.default_rng(0), 12, 300).toarray().astype(float)
    dense[1] = dense[0] * (1 + 1e-7 * np.sin(np.arange(300)))
    X, expected = form(dense), angles(dense, dense)
    for pair in [(X, None), (X, X.copy()), (X, dense), (dense, X)]:
        assert CATEGORICAL.pairwise(*pair) == pytest.approx(expected, rel=1e-7, abs=1e-15)
    assert CATEGORICAL.mean(X) == pytest.approx(CATEGORICAL.mean(dense), abs=1e-9)


@pytest.mark.parametrize(
    "estimator", [gc.FrechetKMeans, gc.MiniBatchFrechetKMeans, gc.FrechetKMedoids]
)
def test_estimators_take_sparse_matrices(estimator):
    X = documents(np.random.default_rng(0), 90, 400)
    model = pickle.loads(pickle.dumps(estimator(3, metric=CATEGORICAL, random_state=0).fit(X)))
    assert model.predict(X).tolist() == model.labels_[:3].tolist() * 30 == model.labels_.tolist()
    assert len(set(model.labels_)) == 3
    assert model.transform(X) == pytest.approx(
        angles(X.toarray(), model.cluster_centers_), abs=1e-7
    )


def test_the_number_of_clusters_of_a_sparse_matrix_is_chosen():
    X = documents(np.random.default_rng(0), 90, 400)
    assert (
        gc.choose_n_clusters(X, range(2, 5), metric=CATEGORICAL, random_state=0).model.n_clusters
        == 3
    )


def test_a_sparse_matrix_is_never_made_dense():
    rng = np.random.default_rng(0)
    words = rng.integers(500, size=(3000, 20)) * 200 + np.arange(3000)[:, None] % 2
    X = sparse.csr_array(
        (np.ones(words.size), (np.arange(3000).repeat(20), words.ravel())), (3000, 100_000)
    )
    tracemalloc.start()
    model = gc.FrechetKMeans(2, metric=CATEGORICAL, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000 * 100_000 / 8
    assert model.labels_.tolist() in ([0, 1] * 1500, [1, 0] * 1500)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("row", "message"),
    [([0, 0, 0], "all zero"), ([3, -1, 2], "p2 = -1"), ([1, np.nan, 0], "NaN|nan")],
)
def test_a_bad_row_of_counts_is_named(form, row, message):
    with pytest.raises(gc.PointError, match=f"Point 1 .*({message})"):
        CATEGORICAL.pairwise(form([[1, 2, 3], row]))
