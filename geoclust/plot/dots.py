"""Points as dots: vectors, sets and measures, and on a map any kind with no picture of its own."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from geoclust import plot
from geoclust.kernels import Floats, Indices
from geoclust.metric import Measure, as_ragged, kind_of, resolve_metric
from geoclust.metric.kinds import Measures, Vectors
from geoclust.plot.canvas import labelled_axes, plane, shortened
from geoclust.plot.groups import ClusterStyles

_MOST_VECTORS = 5000
_MOST_MAPPED = 600
# A map costs at most so many distances, whatever the number of points.
_MOST_DISTANCES = 15_000
_MOST_SETS = 400
_MOST_DOTS = 20_000


def clusters(
    X: Any,
    labels: ArrayLike | None,
    centres: Any,
    metric: Any,
    ax: Axes | None = None,
    names: Sequence[str] = (),
) -> Axes:
    """Draw points by cluster with their centres, as the metric's kind suggests or else by `mds`.

    ``labels`` and ``centres`` may be None. A metric that lacks the ``family``, ``support`` or
    ``graph`` that its kind implies gets a map too. ``names`` are those of the coordinates, for
    axes that show them as they are.
    """
    kind = kind_of(resolve_metric(metric))
    X, centres = kind.listed(X, centres)
    # Columns without a header have only numbers.
    names = () if any(map(str.isdigit, names)) else list(map(shortened, names))
    return cast(Axes, kind.draw(plot, X, names, labels=labels, centres=centres, ax=ax))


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
        projection, names = plane(points, names or ())
        ax = labelled_axes(ax, *names)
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


def sets(
    X: Any,
    labels: ArrayLike | None = None,
    centres: Any = None,
    ax: Axes | None = None,
    names: Sequence[str] = (),
) -> Axes:
    """Draw the elements of (m, d) sets or of measures, and those of the centres with an outline.

    A dot's area follows its mass. Sets on a line get a row each, and sets in more than two
    dimensions are projected on their principal components. ``names`` are the coordinates'.
    """
    X, centres = Measures().listed(X, centres)
    groups = ClusterStyles(X, labels, centres, _MOST_SETS)
    shown, points = groups.shown, groups.drawn()
    values, owners, masses = _elements(points)
    if values.shape[1] == 1:
        ax = labelled_axes(ax, names[0] if names else "position", "sets, one to a row, by cluster")
        ax.set_yticks([])
        # Each centre's row goes above those of its cluster's sets.
        codes = np.concatenate([groups.codes[shown], np.arange(len(groups.centres))])
        xy = np.column_stack([values, np.argsort(np.argsort(codes, kind="stable"))[owners]])
    else:
        projection, names = plane(values, names)
        ax = labelled_axes(ax, *names, equal=True)
        xy = values @ projection
    dots, marks = np.flatnonzero(owners < len(shown)), owners >= len(shown)
    if len(dots) > _MOST_DOTS:
        dots = np.random.default_rng(0).choice(dots, _MOST_DOTS, replace=False)
    groups.scatter(ax, xy[dots], shown[owners[dots]], masses[dots])
    groups.mark_centres(ax, xy[marks], owners[marks] - len(shown), 0.6 * masses[marks])
    return groups.explain(ax)


def _elements(points: list[Any]) -> tuple[Floats, Indices, Floats]:
    """Return every element, the point that it is in, and its mass beside that point's average."""
    measures = [point if isinstance(point, Measure) else Measure(point) for point in points]
    batch = as_ragged([measure.points for measure in measures])
    masses = np.ones(len(batch.values))
    for measure, start, stop in zip(measures, batch.starts, batch.stops, strict=True):
        if measure.weights is not None:
            weights = np.asarray(measure.weights, np.float64)
            masses[start:stop] = np.minimum(weights / weights.mean(), 8)
    return batch.values, np.repeat(np.arange(len(batch)), batch.sizes), masses
