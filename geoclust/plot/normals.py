"""Gaussians, as ellipses or, on a line, as bell curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from geoclust.kernels import Floats
from geoclust.metric.kinds import Gaussians
from geoclust.plot.canvas import ellipses, labelled_axes, plane
from geoclust.plot.curves import MOST_CURVES, draw_curves
from geoclust.plot.groups import ClusterStyles


def gaussians(
    X: Any, labels: ArrayLike | None = None, centres: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw each `Gaussian` as its ellipse of one deviation, and the centres in bold.

    In more than two dimensions, these are the marginals in the plane of greatest variance.
    """
    X, centres = Gaussians().listed(X, centres)
    groups = ClusterStyles(X, labels, centres, MOST_CURVES)
    points = groups.drawn()
    means = np.array([np.ravel(mean) for mean, _ in points], np.float64)
    covariances = np.array([_matrix(cov, means.shape[1]) for _, cov in points])
    if means.shape[1] == 1:
        ax = labelled_axes(ax, "x", "density")
        curves = _bells(means, np.sqrt(covariances[:, 0]))
    else:
        projection, names = plane(_sigma_points(means, covariances.mean(axis=0)))
        ax = labelled_axes(ax, *names, equal=True)
        curves = ellipses(means @ projection, projection.T @ covariances @ projection)
    return draw_curves(ax, groups, list(curves))


def _matrix(cov: ArrayLike, d: int) -> Floats:
    array = np.asarray(cov, np.float64)
    return array if array.ndim == 2 else np.eye(d) * array


def _sigma_points(means: Floats, covariance: Floats) -> Floats:
    """Return 2d points with the covariance of the mixture, which the means alone may not show."""
    variances, axes = np.linalg.eigh(covariance + np.cov(means.T, bias=True))
    offsets = (axes * np.sqrt(np.maximum(variances, 0))).T
    return np.concatenate([offsets, -offsets])


def _bells(means: Floats, deviations: Floats) -> Floats:
    """Return each density's graph; a point mass is a spike as high as the highest."""
    z = np.linspace(-3.5, 3.5, 141)
    proper = deviations[deviations > 0]
    widths = np.where(deviations > 0, deviations, proper.min() if len(proper) else 1)
    heights = np.exp(-(z**2) / 2) / (np.sqrt(2 * np.pi) * widths)
    return np.stack([means + z * deviations, heights], axis=2)
