"""Cluster data sets by the Gaussian mixtures that scikit-learn fits to them.

All have the same mean and covariance, so single Gaussians could not tell them apart.
"""

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import geoclust as gc

MODES = [
    np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]),
    2**0.5 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]),
    2**0.5 * np.array([[1, 0], [-0.5, 0.75**0.5], [-0.5, -(0.75**0.5)]]),
]


def as_measure(sample):
    """Return a fitted mixture as a measure whose atoms are its components."""
    fit = GaussianMixture(4, random_state=0).fit(sample)
    return gc.Measure(list(map(gc.Gaussian, fit.means_, fit.covariances_)), fit.weights_)


def agreement(count=30):
    """Return the adjusted Rand index between the clusters and the patterns of the modes."""
    rng, truth = np.random.default_rng(0), np.arange(count) % 3
    samples = [rng.choice(MODES[k], 400) + rng.normal(0, 0.3, (400, 2)) for k in truth]
    metric = gc.get_metric("wasserstein", base="bures-wasserstein")
    model = gc.FrechetKMeans(3, metric=metric, random_state=0).fit(list(map(as_measure, samples)))
    for components, weights in model.cluster_centers_:
        print(np.column_stack(([each.mean for each in components], weights)).round(2), end="\n\n")
    return adjusted_rand_score(truth, model.labels_)


if __name__ == "__main__":
    print("ARI", agreement())
