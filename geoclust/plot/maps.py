"""Points as dots: vectors as they are, and anything else by multidimensional scaling."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from geoclust.kernels import Floats
from geoclust.metric import kind_of, resolve_metric
from geoclust.metric.kinds import Vectors
from geoclust.plot.canvas import labelled_axes, plane
from geoclust.plot.groups import ClusterStyles

_MOST_VECTORS = 5000
_MOST_MAPPED = 600
# A map costs at most so many distances, whatever the number of points.
_MOST_DISTANCES = 15_000


def vectors(
    X: Any,
    labels: ArrayLike | None = None,
    centres: Any = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw (d,) vectors whose entries have these ``names``; principal components if d > 2."""
    X, centres = Vectors().read(X, centres)
    groups = ClusterStyles(X, labels, centres, _MOST_VECTORS)
    shown = groups.shown
    points = X[shown] if centres is None else np.concatenate([X[shown], centres])
    if X.shape[1] == 1:
        ax = labelled_axes(ax, names[0] if names else "value", "cluster")
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(shown))
        heights = np.concatenate([groups.codes[shown] + jitter, np.arange(len(groups.centres))])
        ax.set_yticks([])
        xy = np.column_stack([points, heights])
    else:
        projection, default = plane(points)
        ax = labelled_axes(ax, *(names if names and X.shape[1] == 2 else default))
        xy = points @ projection
    return _draw_dots(ax, groups, xy)


def mds(
    X: Any,
    labels: ArrayLike | None = None,
    centres: Any = None,
    metric: Any = "euclidean",
    ax: Axes | None = None,
) -> Axes:
    """Draw a map on which distances are as near to the metric's as a plane allows."""
    metric = resolve_metric(metric)
    X, centres = kind_of(metric).listed(X, centres)
    groups = ClusterStyles(X, labels, centres, _MOST_MAPPED)
    points = groups.drawn()
    count = max(_MOST_DISTANCES // len(points), 10)
    # Each cluster gives an anchor first, or a small and distant one could be folded away.
    _, firsts = np.unique(groups.codes[groups.shown], return_index=True)
    others = np.random.default_rng(0).permutation(len(points))
    anchors = list(dict.fromkeys([*firsts, *others]))[:count]
    distances = metric.pairwise(points, [points[i] for i in anchors])
    xy = classical_scaling(distances, distances[anchors])
    ax = labelled_axes(ax, "MDS axis 1", "MDS axis 2", equal=True)
    return _draw_dots(ax, groups, xy)


def _draw_dots(ax: Axes, groups: ClusterStyles, xy: Floats) -> Axes:
    groups.scatter(ax, xy[: len(groups.shown)], groups.shown)
    groups.mark_centres(ax, xy[len(groups.shown) :])
    return groups.explain(ax)


def classical_scaling(to_anchors: Floats, between_anchors: Floats) -> Floats:
    """Return (n, 2) positions from the (n, m) distances to m anchors and the (m, m) among those.

    This is the landmark MDS of de Silva and Tenenbaum (2004), and Torgerson's when n = m.
    """
    squares = (between_anchors**2 + between_anchors.T**2) / 2
    average = squares.mean(axis=0)
    values, axes = np.linalg.eigh((average + average[:, None] - average.mean() - squares) / 2)
    kept = np.flatnonzero(values > 1e-12 * values[-1])[::-1][:2]
    xy = np.zeros((len(to_anchors), 2))
    xy[:, : len(kept)] = (average - to_anchors**2) / 2 @ axes[:, kept] / np.sqrt(values[kept])
    return xy
