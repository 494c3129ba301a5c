"""The deviations of landmark coordinates about their clusters' averages."""

import numpy as np

from geoclust.kernels import Floats, Indices, kernel

VARIANCES = ("constant", "pooled", "per-cluster")
"""Types 0, I and II of Oikonomou and De Sanctis (2020)."""

# Floors under a variance, as shares of the average within clusters, of the average among all
# shapes, and of the squared coordinates. Flat shapes and exact copies have variances of zero.
_WITHIN, _AMONG, _ROUNDING = 1e-2, 1e-4, 1e-18
# A cluster of n shapes keeps at least the share _PRIOR / (n + _PRIOR) of the pooled variance.
_PRIOR = 5


def cluster_moments(shapes: Floats, labels: Indices, count: int) -> tuple[Floats, Floats]:
    """Return each of ``count`` clusters' average and sample variance, coordinate by coordinate."""
    flat = shapes.reshape(len(shapes), -1)
    sizes = np.bincount(labels, minlength=count).astype(np.float64)
    means, variances = _moments(flat, np.ascontiguousarray(labels, np.intp), sizes)
    return means.reshape(-1, *shapes.shape[1:]), variances.reshape(-1, *shapes.shape[1:])


class Spread:
    """How (n, m) aligned coordinates scatter within the clusters of one labelling."""

    def __init__(self, shapes: Floats, labels: Indices, count: int) -> None:
        self.means, self.variances = cluster_moments(shapes, labels, count)
        self.sizes = np.bincount(labels, minlength=count)
        freedom = np.maximum(self.sizes - 1, 0)
        within = freedom @ self.variances / max(freedom.sum(), 1)
        shares = self.sizes / len(shapes)
        between = shares @ (self.means - shares @ self.means) ** 2
        floors = _WITHIN * within, _AMONG * between, _ROUNDING * self.means**2
        self.pooled = np.maximum(within, max(1e-300, *(floor.mean() for floor in floors)))

    def deviations(self, variances: str) -> Floats:
        """Return the (1, m) deviations that all clusters share, or the (clusters, m) of each."""
        if variances == "constant":
            return np.full((1, len(self.pooled)), np.sqrt(self.pooled.mean()))
        if variances == "pooled":
            return np.asarray(np.sqrt(self.pooled[None]))
        floor = self.pooled * _PRIOR / (self.sizes[:, None] + _PRIOR)
        return np.asarray(np.sqrt(np.maximum(self.variances, floor)))

    def entropy(self, variances: str) -> float:
        """Return the average log deviation. The lower it is, the likelier are the labels.

        Inertias cannot be compared once the deviations differ, since these are their units.
        """
        logs = np.log(self.deviations(variances)).mean(axis=1)
        return float(np.sum(logs * self.sizes) / self.sizes.sum())


@kernel
def _moments(X: Floats, labels: Indices, sizes: Floats) -> tuple[Floats, Floats]:
    means, variances = np.zeros((len(sizes), X.shape[1])), np.zeros((len(sizes), X.shape[1]))
    for i in range(len(X)):
        j, share = labels[i], 1 / sizes[labels[i]]
        for k in range(X.shape[1]):
            means[j, k] += share * X[i, k]
    for i in range(len(X)):
        j, share = labels[i], 1 / max(sizes[labels[i]] - 1, 1)
        for k in range(X.shape[1]):
            variances[j, k] += share * (X[i, k] - means[j, k]) ** 2
    return means, variances
