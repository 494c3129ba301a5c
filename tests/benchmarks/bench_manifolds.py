"""Positive definite matrices, spheres, products and graphs."""

from functools import partial

import networkx as nx
import numpy as np
from scipy.linalg import eigvalsh
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

import geoclust as gc
from tests.benchmarks.bench_transport import cost_under, race
from tests.benchmarks.harness import Row, once, optional, timed

distances, means, clustering = (
    optional(f"pyriemann.{name}") for name in ("geometry.distance", "geometry.mean", "clustering")
)


def rows(quick):
    rng = np.random.default_rng(1)
    for job in (spd_rows, sphere_rows, product_rows, graph_rows):
        yield from job(rng, quick, partial(race, budget=0.001 if quick else 0.2))


def covariances(rng, count, size):
    groups = np.eye(size) + rng.normal(size=(4, size, size)) / 2 / np.sqrt(size)
    samples = groups[rng.integers(4, size=count)] @ rng.normal(size=(count, size, 3 * size))
    return samples @ samples.mT / (3 * size)


def directions(rng, count, size):
    vectors = rng.normal(loc=1, size=(count, size))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def spd_rows(rng, quick, race):
    def scipy_distance(a, b):
        return np.linalg.norm(np.log(eigvalsh(a, b)))

    metric, peer = gc.get_metric("spd"), distances and "pyRiemann"
    for size, count in {3: 12}.items() if quick else {3: 1000, 8: 1000, 32: 200}.items():
        X, target = covariances(rng, count, size), 2 if size <= 8 else 1
        job = f"spd {{}}, {count:,} matrices, d = {size}"
        theirs = peer and partial(distances.pairwise_distance, X)
        yield race(job.format("pairwise"), partial(metric.pairwise, X), peer, theirs, target)
        theirs = peer and partial(distances.distance_riemann, X, X[::-1])
        yield race(job.format("paired"), partial(metric.paired, X, X[::-1]), peer, theirs, 1)
        theirs, cost = peer and partial(means.mean_riemann, X), cost_under(metric, X)
        yield race(job.format("mean"), partial(metric.mean, X), peer, theirs, 1, cost=cost)
        for name, options in (("one start", {"n_init": 1}), ("default settings", {})):
            if options or size == 3:
                ours, theirs, inertia = k_means_sides(metric, X, options)
                yield race(job.format(f"k-means, {name}"), ours, peer, theirs, target, cost=inertia)
        ours, theirs = partial(metric.distance, *X[:2]), partial(scipy_distance, *X[:2])
        yield race(f"spd distance, d = {size}", ours, "SciPy", theirs, 1)
    X = covariances(rng, 12 if quick else 10_000, 3)
    yield race(f"spd k-means, {len(X):,} matrices, d = 3", k_means_sides(metric, X, {})[0])


def k_means_sides(metric, X, options):
    settings = {"n_clusters": 4, "random_state": 0, "n_jobs": 1, **options}
    return (
        lambda: gc.FrechetKMeans(metric=metric, **settings).fit(X).cluster_centers_,
        lambda: clustering.Kmeans(**settings).fit(X).centroids(),
        lambda centres: (metric.pairwise(X, centres).min(axis=1) ** 2).sum(),
    )


def angles(X, Y):
    return np.arccos((X @ Y.T).clip(-1, 1))


def karcher_in_numpy(X):
    centre, step = X[0], np.ones(1)
    while np.linalg.norm(step) > 1e-9:
        offsets = X - np.outer(X @ centre, centre)
        step = (offsets / np.sinc(angles(X, centre) / np.pi)[:, None]).mean(axis=0)
        length = np.linalg.norm(step)
        centre = centre * np.cos(length) + step * np.sinc(length / np.pi)
    return centre


def sphere_rows(rng, quick, race):
    metric = gc.get_metric("sphere")
    a, b = directions(rng, 2, 3)
    yield race("sphere distance", partial(metric.distance, a, b), "NumPy", partial(angles, a, b))
    for count, size in [(5, 3)] if quick else [(100, 3), (1000, 3), (1000, 128)]:
        X, Y = directions(rng, count, size), directions(rng, count, size)
        job = f"sphere {{}}, {count:,} vectors, d = {size}"
        ours, theirs = partial(metric.pairwise, X, Y), partial(angles, X, Y)
        yield race(job.format("pairwise"), ours, "NumPy", theirs, 1)
        theirs = partial(lambda X, Y: np.arccos(np.vecdot(X, Y).clip(-1, 1)), X, Y)
        yield race(job.format("paired"), partial(metric.paired, X, Y), "NumPy", theirs)
        ours, theirs = partial(metric.mean, X), partial(karcher_in_numpy, X)
        yield race(job.format("mean"), ours, "NumPy", theirs, 1)


def product_rows(rng, quick, race):
    metric = gc.get_metric("product", metrics=["euclidean", "sphere"], weights=[1, 4])
    for count in (5,) if quick else (100, 1000):
        places, headings = rng.normal(size=(count, 2)), directions(rng, count, 3)
        X = list(zip(places, headings, strict=True))
        theirs = partial(lambda P, H: np.hypot(cdist(P, P), 2 * angles(H, H)), places, headings)
        yield race(
            f"product pairwise, {count:,} poses", partial(metric.pairwise, X), "SciPy", theirs, 1
        )
        yield race(f"product paired, {count:,} poses", partial(metric.paired, X, X[::-1]))
        yield race(f"product mean, {count:,} poses", partial(metric.mean, X))
    yield race("product distance", partial(metric.distance, *X[:2]))


def graph_rows(rng, quick, race):
    for side in (6,) if quick else (32, 100, 316):
        graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))
        nx.set_edge_attributes(graph, {edge: rng.uniform(1, 4) for edge in graph.edges}, "weight")
        yield from one_graph_rows(rng, graph, race)


def one_graph_rows(rng, graph, race):
    """Each timed call reads the graph anew, unless it is one that keeps no searches."""
    job, nodes = f"graph {{}}, {len(graph):,} nodes", rng.choice(len(graph), 30, replace=False)
    fresh = partial(gc.get_metric, "graph", graph=graph)
    yield race(
        job.format("pairwise of 30"),
        lambda: fresh().pairwise(nodes),
        "SciPy",
        lambda: dijkstra(nx.to_scipy_sparse_array(graph), indices=nodes)[:, nodes],
        1,
    )
    ends, metric = nodes[:2].tolist(), fresh()
    theirs = partial(nx.shortest_path_length, graph, *ends, "weight")
    yield race(job.format("distance"), partial(metric.distance, *ends), "networkx", theirs, 1)
    yield Row(
        job.format("paired of 30"), timed(partial(metric.paired, nodes, nodes[::-1]), 1e-3)[0]
    )
    yield Row(job.format("mean of all"), once(partial(metric.mean, list(graph)))[0])
    model = gc.FrechetKMeans(8, metric=fresh(), random_state=0, n_jobs=1)
    yield Row(job.format("k-means, k = 8"), once(partial(model.fit, list(graph)))[0])
