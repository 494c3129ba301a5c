"""Points that are drawn as curves: series, histograms, and Gaussians as ellipses or bells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from geoclust.errors import InputError
from geoclust.kernels import Floats
from geoclust.metric import as_ragged
from geoclust.metric.kinds import Gaussians, Histograms, Series
from geoclust.plot.canvas import ellipses, labelled_axes, plane
from geoclust.plot.groups import ClusterStyles, cluster_lines

MOST_CURVES = 150


def series(
    X: Any, labels: ArrayLike | None = None, centres: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the first coordinate of each (m, d) series against its step, and the centres in bold."""
    X, centres = Series().read(X, centres)
    groups = ClusterStyles(X, labels, centres, MOST_CURVES)
    curves = [np.column_stack([np.arange(len(rows)), rows[:, 0]]) for rows in groups.drawn()]
    ax = labelled_axes(ax, "step", "value" if X.values.shape[1] == 1 else "coordinate 1")
    return draw_curves(ax, groups, curves)


def histograms(
    X: Any,
    support: ArrayLike,
    labels: ArrayLike | None = None,
    centres: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw histograms over the one-dimensional bin positions ``support``, each scaled to sum 1."""
    (X, centres), positions = Histograms().read(X, centres), as_ragged([support]).values.ravel()
    groups = ClusterStyles(X, labels, centres, MOST_CURVES)
    if len(positions) != X.shape[1]:
        raise InputError(f"Expected {X.shape[1]} bin positions on a line, not {len(positions)}.")
    order = np.argsort(positions)
    curves = [np.column_stack([positions, bins / bins.sum()])[order] for bins in groups.drawn()]
    ax = labelled_axes(ax, "bin position", "share of the mass")
    return draw_curves(ax, groups, curves)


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
    given = (np.asarray(cov, np.float64) for _, cov in points)
    covariances = np.array([c if c.ndim == 2 else c * np.eye(means.shape[1]) for c in given])
    if means.shape[1] == 1:
        ax = labelled_axes(ax, "x", "density")
        curves = _bells(means, np.sqrt(covariances[:, 0]))
    else:
        projection, names = plane(_sigma_points(means, covariances.mean(axis=0)))
        ax = labelled_axes(ax, *names, equal=True)
        curves = ellipses(means @ projection, projection.T @ covariances @ projection)
    return draw_curves(ax, groups, list(curves))


def draw_curves(ax: Axes, groups: ClusterStyles, curves: Sequence[Floats]) -> Axes:
    """Draw an (m, 2) curve for each point that is shown, then a bold one for each centre."""
    thin, bold = curves[: len(groups.shown)], curves[len(groups.shown) :]
    faint = float(np.clip(25 / len(thin), 0.2, 0.8))
    ax.add_collection(cluster_lines(thin, groups.codes[groups.shown], linewidths=0.8, alpha=faint))
    halo = [withStroke(linewidth=4.5, foreground="white")]
    ax.add_collection(cluster_lines(bold, np.arange(len(bold)), linewidths=2.5, path_effects=halo))
    ax.autoscale_view()
    return groups.explain(ax, lines=True)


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
