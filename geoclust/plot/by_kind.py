"""Choose the picture that fits a metric's kind of point."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from geoclust import plot, symbolic
from geoclust.metric import Kind, as_sequence, resolve_metric
from geoclust.plot.canvas import shortened

_FLAT = Kind.VECTOR, Kind.HISTOGRAM, Kind.DISTRIBUTION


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
    X, metric = as_sequence(X), resolve_metric(metric)
    width = np.size(X[0]) if len(X) and metric.kind in _FLAT else 0
    match metric.kind:
        case Kind.SET | Kind.MEASURE:
            return _named(plot.sets(X, labels, centres, ax), names)
        case Kind.SERIES:
            return plot.series(X, labels, centres, ax)
        case Kind.GAUSSIAN:
            return plot.gaussians(X, labels, centres, ax)
        case Kind.SHAPE:
            keep_size, reflect = (getattr(metric, name, False) for name in ("keep_size", "reflect"))
            return plot.shapes(X, labels, centres, keep_size=keep_size, reflect=reflect, ax=ax)
        case Kind.NODE if hasattr(metric, "graph"):
            return plot.graph(metric.graph, X, labels, centres, ax)
        case Kind.HISTOGRAM if hasattr(metric, "support") and np.size(metric.support) == width:
            return plot.histograms(X, metric.support, labels, centres, ax)
        case Kind.DISTRIBUTION if hasattr(metric, "family") and _has_graph(metric.family, width):
            return plot.densities(X, metric.family, labels, centres, ax)
        case Kind.VECTOR if width <= 2:
            return _named(
                plot.vectors(X, labels, centres, metric.coordinate_names(width), ax), names
            )
    return plot.mds(X, labels, centres, metric, ax)


def _named(ax: Axes, names: Sequence[str]) -> Axes:
    """Name the axes of a line or a plane. Columns without a header have only numbers."""
    if len(names) <= 2 and not any(map(str.isdigit, names)):
        for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=False):
            axis.set_label_text(shortened(name), parse_math=False)
    return ax


def _has_graph(family: Any, width: int) -> bool:
    return len(symbolic.resolve_family(family, width).variables) == 1
