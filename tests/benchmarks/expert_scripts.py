"""What an expert would script with the peers to get what a fit gives: centres and exact labels.

Each function returns (labels, inertia). The inertia is exact, so it compares with `inertia_`.
"""

import numpy as np
import ot
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans


def _nearest(squares):
    return np.argmin(squares, axis=1), float(np.min(squares, axis=1).sum())


def _transport(a, x, b, y):
    return ot.emd2(a[a > 0], b[b > 0], cdist(x[a > 0], y[b > 0], "sqeuclidean"), numItermax=10**8)


def _linearised(masses, atoms, measures):
    """Map each measure to where a plan sends the atoms of one reference (Wang et al. 2013)."""
    plans = (
        ot.emd(masses, w, cdist(atoms, x, "sqeuclidean"), numItermax=10**8) @ x for w, x in measures
    )
    return np.array([(moved / masses[:, None] ** 0.5).ravel() for moved in plans])


def images(X, side, k, seed=0):
    """Linearised transport, k-means and debiased convolutional barycenters (Janati et al.)."""
    X, grid = X / X.sum(axis=1, keepdims=True), np.array(list(np.ndindex(side, side)), float)
    average = X.mean(axis=0)
    reference = KMeans(min(100, (average > 0).sum()), n_init=1, random_state=seed).fit(
        grid, sample_weight=average + 1e-12
    )
    masses = np.bincount(reference.labels_, average + 1e-12)
    embedded = _linearised(
        masses / masses.sum(), reference.cluster_centers_, ((x[x > 0], grid[x > 0]) for x in X)
    )
    labels = KMeans(k, n_init=10, random_state=seed).fit_predict(embedded)
    centres = []
    for j in range(k):
        centre = ot.bregman.convolutional_barycenter2d_debiased(
            X[labels == j].reshape(-1, side, side), 0.004, warn=False
        ).ravel()
        centre[centre < 1e-3 * centre.max()] = 0
        centres.append(centre / centre.sum())
    return _nearest([[_transport(x, grid, centre, grid) for centre in centres] for x in X])


def clouds(X, k, seed=0):
    """Linearised transport and k-means, whose centres are clouds themselves."""
    size = max(map(len, X))

    def even(x):
        return np.full(len(x), 1 / len(x))

    pool = np.vstack(X)
    atoms = pool[np.random.default_rng(seed).choice(len(pool), size, replace=False)]
    embedded = _linearised(even(atoms), atoms, ((even(x), x) for x in X))
    centres = (
        KMeans(k, n_init=10, random_state=seed).fit(embedded).cluster_centers_.reshape(k, size, -1)
        * size**0.5
    )
    return _nearest([[_transport(even(x), x, even(c), c) for c in centres] for x in X])


def matrices(X, k, seed=0):
    """pyRiemann's tangent space and k-means, then its geometric means."""
    from pyriemann.geometry.distance import distance_riemann
    from pyriemann.geometry.mean import mean_riemann
    from pyriemann.tangentspace import TangentSpace

    labels = KMeans(k, n_init=10, random_state=seed).fit_predict(TangentSpace().fit_transform(X))
    return _nearest(
        np.transpose([distance_riemann(X, mean_riemann(X[labels == j])) ** 2 for j in range(k)])
    )


def directions(X, k, seed=0):
    """scikit-learn on unit vectors, with the centres put back on the sphere."""
    centres = KMeans(k, n_init=3, random_state=seed).fit(X).cluster_centers_
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return _nearest(np.arccos(np.clip(X @ centres.T, -1, 1)) ** 2)


def line_histograms(X, k, seed=0):
    """k-means on 200 quantiles of each histogram, whose bins are at 0, 1, 2, …"""
    bins, levels = np.arange(X.shape[1], dtype=float), (np.arange(200) + 0.5) / 200
    X = X / X.sum(axis=1, keepdims=True)
    quantiles = np.array([bins[total.searchsorted(levels)] for total in X.cumsum(axis=1)])
    fit = KMeans(k, n_init=3, random_state=seed).fit(quantiles)
    centres = [
        np.bincount(np.rint(c).astype(int), minlength=len(bins)) / 200 for c in fit.cluster_centers_
    ]
    own = [ot.emd2_1d(bins, bins, x, centres[j]) for x, j in zip(X, fit.labels_, strict=True)]
    return fit.labels_, float(np.sum(own))


def kl_categoricals(X, k, seed=0):
    """KL k-means from three random starts, whose cost is the divergence. No entry may be 0."""
    rng, entropy, best = np.random.default_rng(seed), (X * np.log(X)).sum(axis=1), (None, np.inf)
    for _ in range(3):
        centres, labels = X[rng.choice(len(X), k, replace=False)], None
        for _ in range(300):
            former, (labels, cost) = labels, _nearest(entropy[:, None] - X @ np.log(centres).T)
            if np.array_equal(former, labels):
                break
            centres = np.array(
                [
                    X[labels == j].mean(axis=0) if (labels == j).any() else centres[j]
                    for j in range(k)
                ]
            )
        best = min(best, (labels, cost), key=lambda found: found[1])
    return best
