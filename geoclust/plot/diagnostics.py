"""Pictures that judge a clustering: silhouettes, and the choice of k."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from geoclust.plot.canvas import labelled_axes, legend, shortened
from geoclust.plot.groups import COLOURS, ClusterStyles, colour

_STEPS = 300
_MOST_TICKS = 30


def silhouettes(values: ArrayLike, labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the ``values`` of `silhouette_samples`, sorted within each cluster, and their mean."""
    scores = np.ravel(np.asarray(values, np.float64))
    groups = ClusterStyles(scores, labels)
    ax = labelled_axes(ax, "silhouette", "cluster")
    ordered = scores[np.lexsort((-scores, groups.codes))]
    parts = np.split(ordered, np.cumsum(groups.sizes)[:-1])
    gap = 0.1 * len(scores) / len(parts)
    starts = np.cumsum(groups.sizes + gap) - groups.sizes - gap
    for k, (part, start) in enumerate(zip(parts, starts, strict=True)):
        edges = np.linspace(0, len(part), min(len(part), _STEPS) + 1).astype(np.intp)
        bars = part[(edges[:-1] + edges[1:]) // 2]
        ax.stairs(bars, start + edges, orientation="horizontal", fill=True, color=colour(k))
    every = slice(None, None, len(parts) // _MOST_TICKS + 1)
    names = [shortened(name) for name in groups.names[every]]
    ax.set_yticks((starts + groups.sizes / 2)[every], names, parse_math=False)
    ax.set(xlim=(min(scores.min(), 0) - 0.05, 1), ylim=(starts[-1] + len(parts[-1]) + gap, -gap))
    line = ax.axvline(scores.mean(), color="black", linestyle="--", linewidth=1)
    legend(ax, [line], [f"mean {scores.mean():.2f}"])
    return ax


def choice(result: Any, ax: Axes | None = None) -> Axes:
    """Draw the mean silhouette and the inertia for each k that `choose_n_clusters` tried."""
    ax = labelled_axes(ax, "number of clusters", "mean silhouette")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    right = ax.twinx()
    right.set_ylabel("inertia")
    right.spines["top"].set_visible(False)
    order = np.argsort(result.ks)
    ks, scores, inertias = np.array([result.ks, result.silhouettes, result.inertias])[:, order]
    handles = [
        *ax.plot(ks, scores, "o-", color=COLOURS[0]),
        *right.plot(ks, inertias, "s--", color=COLOURS[1]),
        ax.axvline(result.best, color="0.4", linestyle=":"),
    ]
    entries = ["mean silhouette", "inertia", f"best: k = {result.best}"]
    ax.legend(handles, entries, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax
