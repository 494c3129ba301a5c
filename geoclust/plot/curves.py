"""Points that are drawn as curves: series and histograms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from geoclust.errors import InputError
from geoclust.kernels import Floats
from geoclust.metric import as_ragged
from geoclust.metric.kinds import Histograms, Series
from geoclust.plot.canvas import labelled_axes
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


def draw_curves(ax: Axes, groups: ClusterStyles, curves: Sequence[Floats]) -> Axes:
    """Draw an (m, 2) curve for each point that is shown, then a bold one for each centre."""
    thin, bold = curves[: len(groups.shown)], curves[len(groups.shown) :]
    faint = float(np.clip(25 / len(thin), 0.2, 0.8))
    ax.add_collection(cluster_lines(thin, groups.codes[groups.shown], linewidths=0.8, alpha=faint))
    halo = [withStroke(linewidth=4.5, foreground="white")]
    ax.add_collection(cluster_lines(bold, np.arange(len(bold)), linewidths=2.5, path_effects=halo))
    ax.autoscale_view()
    return groups.explain(ax, lines=True)
