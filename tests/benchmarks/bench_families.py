"""Large normals, sparse categoricals, and families with edges."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

import geoclust as gc
from tests.benchmarks.fit_jobs import default_fit, fisher_rao
from tests.benchmarks.harness import Row, timed
from tests.geodesics.test_edge_paths import RANGES, fisher_rao as with_edges, points
from tests.reference.fibre import fibre_distance, random_normals


def normal_rows(rng, quick):
    metric = fisher_rao("multivariate-normal")
    for d, target in {3: 20}.items() if quick else {3: 20, 10: 5, 30: 2}.items():
        X, Y = (random_normals(rng, 3 if quick else 3000 // d**2 + 3, d) for _ in "XY")
        ours, found = timed(partial(metric.paired, X, Y))
        theirs, expected = timed(lambda: list(map(fibre_distance, X, Y)))
        note = f"agree to {abs(found / expected - 1).max():.0e}"
        yield Row(
            f"a pair of normals, d = {d}", ours / len(X), "NumPy", theirs / len(X), target, note
        )
        single, _ = timed(partial(metric.distance, X[0], Y[0]))
        yield Row(f"one call of `distance`, d = {d}", single, "NumPy", theirs / len(X))
    X = random_normals(rng, 12 if quick else 500, 12, 0.5)
    X = [gc.Gaussian(x.mean + k % 4 / 2, x.cov) for k, x in enumerate(X)]
    yield Row(f"k-means of {len(X)} normals, d = 12", timed(partial(default_fit, X, 4, metric))[0])


def document_rows(rng, quick):
    """Words follow Zipf's law, and a share of them a topic's own ranking."""
    (count, words), metric = (60, 200) if quick else (10_000, 20_000), fisher_rao("categorical")
    for k, share in [(10, 0.3), (20, 0.2)]:
        rows, odds = (
            np.arange(count).repeat(rng.poisson(120, count) + 5),
            1 / np.arange(1, words + 1),
        )
        ranks, rankings = (
            rng.choice(words, len(rows), p=odds / odds.sum()),
            rng.random((k, words)).argsort(),
        )
        columns = np.where(rng.random(len(rows)) < share, rankings[rows % k, ranks], ranks)
        X = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (count, words))
        ours, model = timed(partial(default_fit, X, k, metric))
        theirs, peer = timed(
            partial(KMeans(k, n_init=3, random_state=0).fit, normalize(X, "l1").sqrt())
        )
        centres = normalize(peer.cluster_centers_.clip(0)) ** 2
        note = (
            f"inertia {model.inertia_ / (metric.pairwise(X, centres).min(1) ** 2).sum() - 1:+.2%}"
        )
        yield Row(
            f"{count:,} documents, k = {k}", ours, "scikit-learn on their roots", theirs, 1, note
        )


def rows(quick):
    rng = np.random.default_rng(0)
    yield from normal_rows(rng, quick)
    yield from document_rows(rng, quick)
    for name in ["truncated-normal"] if quick else RANGES:
        X = points(name, 8 if quick else 200)
        yield Row(
            f"k-means of {len(X)}: {name}",
            timed(partial(default_fit, X, 3, with_edges(name)), 0.01)[0],
        )
