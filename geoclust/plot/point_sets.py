"""Point sets and measures, with their barycenters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from geoclust.kernels import Floats, Indices
from geoclust.metric import Measure, as_ragged
from geoclust.metric.kinds import Measures
from geoclust.plot.canvas import labelled_axes, plane
from geoclust.plot.groups import ClusterStyles

_MOST_SETS = 400
_MOST_DOTS = 20_000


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
        xy = np.column_stack([values, _rows(groups.codes[shown], len(points))[owners]])
    else:
        projection, default = plane(values)
        named = len(names) == values.shape[1] == 2
        ax = labelled_axes(ax, *(names if named else default), equal=True)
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


def _rows(codes: Indices, count: int) -> Indices:
    """Return a row for each set and then for each centre, which goes above its cluster's sets."""
    order = np.argsort(np.concatenate([codes, np.arange(count - len(codes))]), kind="stable")
    return np.argsort(order)
