"""Aligned landmark shapes, with each cluster's mean shape and deviation ellipses."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from geoclust.kernels import Floats
from geoclust.plot.canvas import ellipses, labelled_axes
from geoclust.plot.groups import ClusterStyles, cluster_lines
from geoclust.shapes import align, cluster_moments

_MOST_DOTS = 8000
_MOST_NUMBERED = 40


def shapes(
    X: Any,
    labels: ArrayLike | None = None,
    centres: Any = None,
    deviations: ArrayLike | None = None,
    *,
    keep_size: bool = False,
    reflect: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Align (landmarks, d) shapes and draw them, with ellipses of two deviations about the means.

    ``centres`` and ``deviations`` are (clusters, landmarks, d) arrays as `ShapeKMeans` gives them;
    left out, they are each cluster's own. In 3-D the view is along the shortest principal axis.
    """
    alignment = align(X, keep_size=keep_size, reflect=reflect)
    _, landmarks, d = alignment.shapes.shape
    groups = ClusterStyles(alignment.shapes, labels, centres, max(_MOST_DOTS // landmarks, 1))
    means, variances = cluster_moments(alignment.shapes, groups.codes, len(groups.names))
    if centres is not None:
        means = alignment.transform(centres)
    if deviations is not None:
        variances = np.broadcast_to(np.square(deviations), means.shape)
    unit = "input units" if keep_size else "unit centroid size"
    ax = labelled_axes(ax, *(f"principal axis {k} ({unit})" for k in (1, 2)), equal=True)
    shown, view = groups.shown, np.eye(d, 2)
    dots, xy = (array.reshape(-1, d) @ view for array in (alignment.shapes[shown], means))
    owners = np.repeat(np.arange(len(means)), landmarks)
    outlines = ellipses(xy, 4 * (variances.reshape(-1, d) @ view)[:, None] * np.eye(2))
    groups.scatter(ax, dots, np.repeat(shown, landmarks), 0.7)
    ax.add_collection(cluster_lines(list(outlines), owners, linewidths=1, zorder=3))
    groups.mark_centres(ax, xy, owners, 0.35)
    if landmarks <= _MOST_NUMBERED:
        _number(ax, dots.reshape(-1, landmarks, 2))
    ax.autoscale_view()
    return groups.explain(ax)


def _number(ax: Axes, dots: Floats) -> None:
    """Write each landmark's number above its cloud of dots, whatever a few outliers do."""
    x, y = np.median(dots[..., 0], axis=0), np.quantile(dots[..., 1], 0.97, axis=0)
    for number, top in enumerate(zip(x, y, strict=True), 1):
        ax.annotate(str(number), top, (0, 8), textcoords="offset points", ha="center", zorder=5)
