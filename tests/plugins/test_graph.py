import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, strategies as st

import geoclust as gc

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]


def on(graph, **parameters):
    return gc.get_metric("graph", graph=graph, **parameters)


def random_graph(rng, kind, count=14):
    nodes = [*range(count - 4), "a", "1", (0, 1), frozenset({2})]
    ends = [(k - 1, k) for k in range(count)] + rng.integers(count, size=(3 * count, 2)).tolist()
    lengths = rng.uniform(size=len(ends)).round(1)
    graph = kind()
    for (tail, head), length in zip(ends, lengths, strict=True):
        graph.add_edge(nodes[tail], nodes[head], weight=length)
    return graph


@given(st.integers(0, 1000), st.sampled_from(KINDS), st.sampled_from(["weight", None]))
def test_distances_and_means_agree_with_networkx(seed, kind, weight):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, kind)
    metric, nodes = on(graph, weight=weight), list(graph)
    expected, weights = nx.floyd_warshall_numpy(graph, weight=weight), rng.uniform(size=5)
    assert metric.pairwise(nodes) == pytest.approx(expected)
    assert metric.paired(nodes, nodes[::-1]) == pytest.approx(np.fliplr(expected).diagonal())
    costs = weights @ expected[-5:] ** 2
    assert costs[nodes.index(metric.mean(nodes[-5:], weights))] == pytest.approx(costs.min())


@given(st.integers(0, 1000), st.sampled_from(KINDS))
def test_a_distance_has_the_same_bits_from_whichever_end_it_is_searched(seed, kind):
    graph = random_graph(np.random.default_rng(seed), kind, 40)
    metric, nodes = on(graph), list(graph)
    by_rows = np.vstack([metric.pairwise([node], nodes) for node in nodes])
    by_columns = np.hstack([metric.pairwise(nodes, [node]) for node in nodes])
    assert np.array_equal(by_rows, by_columns)


def test_the_mean_need_not_be_among_the_nodes_averaged():
    assert on(nx.star_graph(5)).mean([1, 2, 3, 4]) == 0


def test_a_large_graph_needs_no_matrix_of_all_pairs():
    graph = nx.grid_2d_graph(151, 151)
    metric, nodes = on(graph), list(graph)
    tracemalloc.start()
    assert metric.distance((0, 0), (150, 150)) == 300
    assert metric.mean(nodes) == (75, 75)
    assert metric.mean([(x, y) for x, y in nodes if x < 11 and y < 15]) == (5, 7)
    assert metric.mean([(0, 0), (0, 100)], [3, 1]) == (0, 25)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(nodes) ** 2 / 8


def test_k_means_cuts_a_long_path_evenly():
    model = gc.FrechetKMeans(3, metric=on(nx.path_graph(6000)), random_state=0).fit(range(6000))
    assert model.inertia_ == pytest.approx(6000 * 2000**2 / 12, rel=0.01)


def test_nodes_that_no_path_joins_are_named():
    metric = on(nx.DiGraph([("a", "b"), ("c", "d")]))
    assert metric.distance("a", "b") == 1
    with pytest.raises(gc.InputError, match="No path leads from node 'b' to node 'a'"):
        metric.distance("b", "a")
    with pytest.raises(gc.InputError, match="No node has a path from each of 'a', 'c'"):
        metric.mean(["a", "c"])


def test_nodes_come_in_any_sequence_and_a_stranger_is_named():
    metric = on(grid := nx.grid_2d_graph(2, 2))
    for nodes in (grid, grid.nodes, np.array(grid)):
        assert metric.pairwise(nodes)[0].tolist() == [0, 1, 1, 2]
    with pytest.raises(gc.PointError, match=r"Point 1 is \(5, 5\), not a node"):
        metric.distance((0, 0), (5, 5))


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, None, "far"])
def test_an_edge_with_a_bad_weight_is_named(weight):
    with pytest.raises(gc.InputError, match="edge from 'a' to 'b' has the weight"):
        on(nx.Graph([("a", "b", {"weight": weight})]))


def test_a_misspelt_attribute_is_refused():
    with pytest.raises(gc.InputError, match="No edge has the attribute 'lenght'"):
        on(nx.Graph([(0, 1, {"length": 2})]), weight="lenght")


def test_metrics_compare_by_their_edges_and_survive_pickling():
    graph = nx.path_graph(4)
    metric = on(graph)
    assert metric == on(nx.path_graph(4)) == pickle.loads(pickle.dumps(metric))
    graph.edges[0, 1]["weight"] = 5
    assert on(graph) != metric != on(nx.path_graph(4).to_directed())
    assert pickle.loads(pickle.dumps(metric)).distance(0, 3) == 3


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
def test_it_passes_check_metric(kind):
    report = gc.check_metric(on(random_graph(np.random.default_rng(0), kind)))
    assert report.passed, report


def test_lengths_are_not_silently_taken_for_1():
    roads = nx.Graph([(0, 1, {"length": 5}), (1, 2, {"length": 70})])
    assert gc.get_metric("graph", graph=roads, weight="length").distance(0, 2) == 75
    assert gc.get_metric("graph", graph=roads, weight=None).distance(0, 2) == 2
    with pytest.raises(gc.InputError, match="weight='length' reads that one"):
        gc.get_metric("graph", graph=roads)
    roads.add_edge(0, 2)
    with pytest.raises(gc.InputError, match="from 0 to 2 has no 'length'"):
        gc.get_metric("graph", graph=roads, weight="length")


@given(st.integers(0, 1000), st.sampled_from(KINDS), st.sampled_from(["weight", None]))
def test_one_search_gives_a_tie_to_the_lowest_index(seed, kind, weight):
    """Lengths are tenths, zero among them, so many paths tie exactly or by rounding."""
    graph = random_graph(rng := np.random.default_rng(seed), kind, 60)
    metric = on(graph, weight=weight)
    nodes = metric.prepare(list(graph))
    centres = nodes[rng.integers(60, size=8)]
    table = metric.pairwise(nodes, centres)
    labels, distances = metric.nearest(nodes, centres)
    assert np.array_equal(labels, table.argmin(axis=1))
    assert np.array_equal(distances, table.min(axis=1))


def test_paths_that_are_level_only_further_on_tie_there():
    graph = nx.Graph()
    graph.add_weighted_edges_from([("a", 0, 0.1), (0, 1, 0.2), ("b", 1, 0.3), (1, 2, 7)])
    metric = on(graph)
    assert metric.nearest(metric.prepare([1, 2]), metric.prepare(["a", "b"]))[0].tolist() == [1, 0]


def test_many_centres_of_a_large_grid_are_as_good_as_squares():
    graph = nx.grid_2d_graph(60, 60)
    model = gc.FrechetKMeans(16, metric=on(graph), random_state=0).fit(list(graph))
    steps = abs(np.arange(15) - 7)
    assert model.inertia_ < 16 * ((steps[:, None] + steps) ** 2).sum()
    nodes, centres = np.array(graph), np.array(model.cluster_centers_)
    assert np.array_equal(model.labels_, abs(nodes[:, None] - centres).sum(axis=2).argmin(axis=1))
