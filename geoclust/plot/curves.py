"""Points that are drawn as curves: series and histograms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices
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
    groups = ClusterStyles(len(X), labels, centres)
    shown = groups.sample(MOST_CURVES)
    thin, bold = (
        [np.column_stack([np.arange(len(rows)), rows[:, 0]]) for rows in batch]
        for batch in (X[shown], [] if centres is None else centres)
    )
    ax = labelled_axes(ax, "step", "value" if X.values.shape[1] == 1 else "coordinate 1")
    return draw_curves(ax, groups, shown, thin, bold)


def histograms(
    X: Any,
    support: ArrayLike,
    labels: ArrayLike | None = None,
    centres: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw histograms over the one-dimensional bin positions ``support``, each scaled to sum 1."""
    (X, centres), positions = Histograms().read(X, centres), as_ragged([support]).values.ravel()
    groups = ClusterStyles(len(X), labels, centres)
    if len(positions) != X.shape[1]:
        raise InputError(f"Expected {X.shape[1]} bin positions on a line, not {len(positions)}.")
    shown, order = groups.sample(MOST_CURVES), np.argsort(positions)
    thin, bold = (
        [np.column_stack([positions, counts / counts.sum()])[order] for counts in batch]
        for batch in (X[shown], [] if centres is None else centres)
    )
    ax = labelled_axes(ax, "bin position", "share of the mass")
    return draw_curves(ax, groups, shown, thin, bold)


def draw_curves(
    ax: Axes, groups: ClusterStyles, shown: Indices, thin: Sequence[Floats], bold: Sequence[Floats]
) -> Axes:
    """Draw an (m, 2) curve for each of the points ``shown``, and a bold one for each centre."""
    faint = float(np.clip(25 / len(thin), 0.2, 0.8))
    ax.add_collection(cluster_lines(thin, groups.codes[shown], linewidths=0.8, alpha=faint))
    halo = [withStroke(linewidth=4.5, foreground="white")]
    ax.add_collection(cluster_lines(bold, np.arange(len(bold)), linewidths=2.5, path_effects=halo))
    ax.autoscale_view()
    return groups.explain(ax, len(shown), lines=True)
