from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.collections import LineCollection, PathCollection
from scipy import stats
from scipy.spatial.distance import pdist

import geoclust as gc
from geoclust import plot
from geoclust.datasets import rat_skulls
from geoclust.shapes import align

LABELS = np.arange(12) % 2


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def dots(ax):
    scatters = [c for c in ax.collections if isinstance(c, PathCollection)]
    return np.concatenate([scatter.get_offsets() for scatter in scatters])


def curves(ax):
    lines = [c for c in ax.collections if isinstance(c, LineCollection)]
    return [segment for collection in lines for segment in collection.get_segments()]


class Warped(gc.Metric):
    kind = gc.Kind.SERIES

    def distance(self, a, b):
        return abs(np.mean(a) - np.mean(b))


@pytest.mark.parametrize(
    ("name", "parameters", "X", "xlabel"),
    [
        ("euclidean", {}, normal(12, 1), "value"),
        ("euclidean", {}, normal(12, 2), "coordinate 1"),
        ("euclidean", {}, normal(12, 7), "MDS"),
        ("ospa", {"cutoff": 1}, [[], *normal(11, 3)], "position"),
        ("ospa", {"cutoff": 1}, [[], *normal(11, 3, 2)], "coordinate 1"),
        ("wasserstein", {}, [gc.Measure(x, [1, 2, 0]) for x in normal(12, 3, 4)], "principal"),
        ("wasserstein", {"support": [2, 0, 1]}, normal(12, 3) ** 2, "bin position"),
        ("bures-wasserstein", {}, [gc.Gaussian(x, x**2) for x in normal(12)], "x"),
        ("bures-wasserstein", {}, [gc.Gaussian(x, x**2) for x in normal(12, 3)], "principal"),
        ("fisher-rao", {"family": "normal"}, normal(12, 2) ** 2, "x"),
        ("fisher-rao", {"family": "diagonal-normal"}, normal(12, 6) ** 2, "MDS"),
        ("procrustes", {}, normal(12, 5, 3), "principal axis"),
        ("graph", {"graph": nx.path_graph(12)}, range(12), "layout"),
    ],
)
def test_each_kind_of_point_gets_its_picture(ax, name, parameters, X, xlabel):
    metric = gc.get_metric(name, **parameters)
    assert plot.clusters(metric.prepare(X), LABELS, list(X)[:2], metric, ax) is ax
    assert ax.get_xlabel().startswith(xlabel)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0 (6)", "1 (6)"]


def test_a_strangers_series_are_drawn_step_by_step(ax):
    plot.clusters([[3, 1, 2], [5, 4]], None, None, Warped(), ax)
    assert [c.tolist() for c in curves(ax)] == [[[0, 3], [1, 1], [2, 2]], [[0, 5], [1, 4]]]


@pytest.mark.parametrize("count", [1, 2, 30, 300])
def test_a_map_of_points_in_a_plane_keeps_their_distances(ax, count):
    X = normal(count, 2) @ np.linalg.qr(normal(5, 2))[0].T
    plot.mds(X, ax=ax)
    np.testing.assert_allclose(pdist(dots(ax)), pdist(X), atol=1e-9)


def test_a_large_input_costs_few_distances_and_keeps_its_smallest_cluster(ax):
    calls = []
    labels = np.arange(100_000) == 77
    plot.clusters(labels * 9.0, labels, None, lambda a, b: calls.append(1) or abs(a - b), ax)
    assert len(calls) <= 15_000
    assert np.ptp(dots(ax)[:, 0]) == pytest.approx(9)
    assert ax.get_title("right").endswith("of 100,000 shown")


def test_clusters_keep_their_own_colour_and_marker_beyond_eight(ax):
    plot.vectors(normal(40, 2), np.arange(40), ax=ax)
    handles = ax.get_legend().legend_handles
    assert len({(handle.get_color(), handle.get_marker()) for handle in handles}) == 40


def test_users_text_is_never_read_as_a_formula(ax):
    names = [r"$\oops$", "_b"]
    plot.graph(nx.Graph([names]), labels=names, ax=ax)
    plot.vectors(normal(2, 2), names, names=names, ax=ax)
    assert [t.get_text() for t in ax.get_legend().get_texts()] == [r"$\oops$ (1)", "_b (1)"]
    plot.silhouettes([0.1, 0.2], names, ax)


@pytest.mark.parametrize(
    ("family", "theta", "truth"),
    [
        ("normal", [1e4, 1e-2], stats.norm(1e4, 1e-2)),
        ("gamma", [400, 1e3], stats.gamma(400, scale=1e-3)),
        ("beta", [0.5, 3], stats.beta(0.5, 3)),
        ("poisson", [30], stats.poisson(30)),
    ],
)
def test_a_density_is_drawn_where_its_mass_is(ax, family, theta, truth):
    plot.densities([theta], family, ax=ax)
    x, y = curves(ax)[0].T
    np.testing.assert_allclose(y, truth.pmf(x) if family == "poisson" else truth.pdf(x), rtol=1e-7)
    low, high = ax.get_xlim()
    assert truth.cdf(high) - truth.cdf(low) > 0.95
    assert high - low < 10 * truth.std()


def test_a_gaussian_is_drawn_at_one_deviation(ax):
    mean, cov = np.array([1, 2]), np.array([[4, 1], [1, 2]])
    plot.gaussians([gc.Gaussian(mean, cov)], ax=ax)
    offsets = curves(ax)[0] - mean
    np.testing.assert_allclose(np.sum(offsets @ np.linalg.inv(cov) * offsets, axis=1), 1)


def test_normal_geodesics_are_half_ellipses_with_fisher_ellipses_on_them(ax):
    plot.geodesics("normal", [-2, 1], [2, 1], alphas=[0], ax=ax)
    mu, sigma = ax.lines[0].get_xydata().T
    np.testing.assert_allclose(mu**2 / 2 + sigma**2, 3)
    mu, sigma = (curves(ax)[0] - [-2, 1]).T
    np.testing.assert_allclose(mu**2 + 2 * sigma**2, 0.2**2)
    assert ax.get_legend().get_texts()[-1].get_text() == "Fisher radius 0.2"


def test_shapes_are_aligned_with_ellipses_of_two_deviations(ax):
    X, _ = rat_skulls(noise="anisotropic", random_state=0)
    plot.shapes(X, ax=ax)
    aligned, outlines = align(X).shapes, np.array(curves(ax))
    np.testing.assert_allclose(dots(ax)[:320], aligned.reshape(-1, 2))
    np.testing.assert_allclose(np.ptp(outlines, axis=1), 4 * aligned.std(axis=0, ddof=1))


def test_a_large_graph_in_pieces_is_laid_out(ax):
    network = nx.disjoint_union(nx.path_graph(3000), nx.empty_graph(5))
    plot.graph(network, ax=ax)
    assert np.isfinite(dots(ax)).all()
    assert len(curves(ax)) == 2999


def test_silhouettes_are_sorted_within_clusters(ax):
    plot.silhouettes([0.1, 0.9, 0.5, -0.2], [0, 1, 0, 1], ax)
    assert [patch.get_data().values.tolist() for patch in ax.patches] == [[0.5, 0.1], [0.9, -0.2]]


def test_the_choice_of_k_marks_the_best(ax):
    plot.choice(SimpleNamespace(ks=[3, 2], silhouettes=[0.6, 0.4], inertias=[1, 2], best=3), ax)
    assert ax.lines[0].get_xydata().tolist() == [[2, 0.4], [3, 0.6]]
    assert ax.lines[1].get_xdata() == [3, 3]


def test_without_axes_a_figure_is_made():
    ax = plot.sets(normal(3, 4, 2))
    assert len(dots(ax)) == 12
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("X", "labels", "centres", "message"),
    [
        ([], None, None, "no points"),
        (normal(3, 2), [0, 1], None, "Expected 3 labels"),
        (normal(3, 2), [0, 1, 2], normal(2, 2), "labels must be 0 to 1"),
    ],
)
def test_labels_must_fit_the_points_and_centres(X, labels, centres, message):
    with pytest.raises(gc.InputError, match=message):
        plot.clusters(X, labels, centres, "euclidean")


@pytest.mark.parametrize(
    ("names", "shown"), [(("$a^$", "depth"), "$a^$"), (("1", "2"), "coordinate 1")]
)
def test_axes_take_the_names_of_the_coordinates(names, shown):
    ax = plot.clusters(normal(12, 2), LABELS, None, "euclidean", names=names)
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == shown
