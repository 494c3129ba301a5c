"""How clusters are told apart in every picture: colour, marker, dashes and the legend."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices
from geoclust.plot.canvas import legend

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#C9BC00")
"""Okabe and Ito's colours for colour-blind readers, with grey for black and a darker yellow."""
# Seven markers and eight colours give 56 clusters a pair of their own.
_MARKERS = "os^DvPX"
_DASHES = ("-", "--", ":", "-.")
_LEGEND_ENTRIES = 40


def colour(index: int) -> str:
    """Return the colour of a cluster."""
    return COLOURS[index % len(COLOURS)]


def dashes(index: int) -> Any:
    """Return the line style of a cluster, which changes each time the colours run out."""
    return _DASHES[index // len(COLOURS) % len(_DASHES)]


def marker(index: int) -> str:
    """Return the marker of a cluster."""
    return _MARKERS[index % len(_MARKERS)]


def cluster_lines(curves: Sequence[Floats], codes: Indices, **style: Any) -> LineCollection:
    """Return (m, 2) curves, each in the style of its cluster."""
    colours, styles = [colour(k) for k in codes], [dashes(k) for k in codes]
    return LineCollection(curves, colors=colours, linestyles=styles or "-", **style)


class ClusterStyles:
    """The cluster of each point. With centres, labels are their indices; without, any values."""

    def __init__(self, count: int, labels: ArrayLike | None, centres: Any = None) -> None:
        given = np.zeros(count, np.intp) if labels is None else np.asarray(labels)
        if count == 0:
            raise InputError("There are no points to draw.")
        if given.shape != (count,):
            raise InputError(f"Expected {count} labels, one for each point, not {given.size}.")
        if centres is None:
            values, self.codes = np.unique(given, return_inverse=True)
        elif np.isin(given, values := np.arange(len(centres))).all():
            self.codes = given.astype(np.intp)
        else:
            raise InputError(f"With {len(values)} centres, labels must be 0 to {len(values) - 1}.")
        self.names = [str(value) for value in values]
        self.sizes = np.bincount(self.codes, minlength=len(values))
        self._labelled = labels is not None

    def sample(self, most: int) -> Indices:
        """Return about ``most`` points, the same share of each cluster and at least one of each."""
        order = np.random.default_rng(0).permutation(len(self.codes))
        order = order[np.argsort(self.codes[order], kind="stable")]
        rank = np.arange(len(order)) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        return np.sort(order[rank < self.sizes[self.codes[order]] * most / len(order)])

    def scatter(self, ax: Axes, xy: Floats, points: Indices, masses: Floats | float = 1.0) -> None:
        """Draw each row of ``xy`` in the style of the point that it belongs to."""
        area = np.broadcast_to(masses * np.clip(12_000 / max(len(xy), 1), 4, 24), len(xy))
        for style, rows in _styles(self.codes[points]):
            ax.scatter(xy[rows, 0], xy[rows, 1], area[rows], alpha=0.55, linewidths=0, **style)

    def mark_centres(
        self, ax: Axes, xy: Floats, owners: Indices | None = None, masses: Floats | float = 1.0
    ) -> None:
        """Draw the rows of ``xy`` as centres: one each, or else those that ``owners`` names."""
        area = np.broadcast_to(masses * np.clip(3000 / max(len(xy), 1), 16, 90), len(xy))
        for style, rows in _styles(np.arange(len(xy)) if owners is None else owners):
            ax.scatter(
                xy[rows, 0],
                xy[rows, 1],
                area[rows],
                edgecolors="black",
                linewidths=0.8,
                zorder=4,
                **style,
            )

    def explain(self, ax: Axes, shown: int, *, lines: bool = False) -> Axes:
        """Add the legend, and a note if only ``shown`` of the points were drawn."""
        if shown < len(self.codes):
            note = f"{shown:,} of {len(self.codes):,} shown"
            ax.set_title(note, loc="right", fontsize="small", color="0.4")
        if self._labelled:
            indices = range(min(len(self.names), _LEGEND_ENTRIES))
            entries = [f"{self.names[k]} ({self.sizes[k]:,})" for k in indices]
            rest = f", {len(indices)} of {len(self.names)}" * (len(indices) < len(self.names))
            legend(ax, [_handle(k, lines) for k in indices], entries, f"cluster (size){rest}")
        return ax


def _styles(codes: Indices) -> Iterator[tuple[dict[str, Any], Indices]]:
    styles = codes % (len(COLOURS) * len(_MARKERS))
    for k in np.unique(styles):
        yield {"color": colour(k), "marker": marker(k)}, np.flatnonzero(styles == k)


def _handle(index: int, lines: bool) -> Line2D:
    if lines:
        return Line2D([], [], color=colour(index), linestyle=dashes(index), linewidth=2)
    return Line2D([], [], color=colour(index), marker=marker(index), linestyle="")
