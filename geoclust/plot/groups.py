"""How clusters are told apart in every picture: colour, marker, dashes and the legend."""

from collections.abc import Sequence
from functools import cached_property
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


def cluster_lines(curves: Sequence[Floats], codes: Indices, **style: Any) -> LineCollection:
    """Return (m, 2) curves, each in the style of its cluster."""
    colours, styles = [colour(k) for k in codes], [dashes(k) for k in codes]
    return LineCollection(curves, colors=colours, linestyles=styles or "-", **style)


class ClusterStyles:
    """The cluster of each point of ``X``, of which about ``most`` are drawn.

    With centres, labels are their indices; without, any values.
    """

    def __init__(
        self, X: Any, labels: ArrayLike | None, centres: Any = None, most: int = 0
    ) -> None:
        count = len(X)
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
        self.centres = [] if centres is None else centres
        self._X, self._most, self._labelled = X, most, labels is not None

    @cached_property
    def shown(self) -> Indices:
        """The points that are drawn: the same share of each cluster, and at least one of each."""
        order = np.random.default_rng(0).permutation(len(self.codes))
        order = order[np.argsort(self.codes[order], kind="stable")]
        rank = np.arange(len(order)) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        return np.sort(order[rank < self.sizes[self.codes[order]] * self._most / len(order)])

    def drawn(self) -> list[Any]:
        """Return the points that are shown, and then the centres."""
        return [*(self._X[i] for i in self.shown), *self.centres]

    def scatter(self, ax: Axes, xy: Floats, points: Indices, masses: Floats | float = 1.0) -> None:
        """Draw each row of ``xy`` in the style of the point that it belongs to."""
        area = masses * np.clip(12_000 / max(len(xy), 1), 4, 24)
        _dots(ax, xy, self.codes[points], area, alpha=0.55, linewidths=0)

    def mark_centres(
        self, ax: Axes, xy: Floats, owners: Indices | None = None, masses: Floats | float = 1.0
    ) -> None:
        """Draw the rows of ``xy`` as centres: one each, or else those that ``owners`` names."""
        area = masses * np.clip(3000 / max(len(xy), 1), 16, 90)
        codes = np.arange(len(xy)) if owners is None else owners
        _dots(ax, xy, codes, area, edgecolors="black", linewidths=0.8, zorder=4)

    def explain(self, ax: Axes, *, lines: bool = False) -> Axes:
        """Add the legend, and a note if only some of the points were drawn."""
        if len(self.shown) < len(self.codes):
            note = f"{len(self.shown):,} of {len(self.codes):,} shown"
            ax.set_title(note, loc="right", fontsize="small", color="0.4")
        if self._labelled:
            indices = range(min(len(self.names), _LEGEND_ENTRIES))
            entries = [f"{self.names[k]} ({self.sizes[k]:,})" for k in indices]
            rest = f", {len(indices)} of {len(self.names)}" * (len(indices) < len(self.names))
            legend(ax, [_handle(k, lines) for k in indices], entries, f"cluster (size){rest}")
        return ax


def _marked(index: int) -> dict[str, Any]:
    return {"color": colour(index), "marker": _MARKERS[index % len(_MARKERS)]}


def _dots(ax: Axes, xy: Floats, codes: Indices, area: Floats | float, **style: Any) -> None:
    """Draw with one call for each pair of colour and marker, however many clusters there are."""
    areas, pairs = np.broadcast_to(area, len(xy)), codes % (len(COLOURS) * len(_MARKERS))
    for k in np.unique(pairs):
        rows = pairs == k
        ax.scatter(xy[rows, 0], xy[rows, 1], areas[rows], **_marked(k), **style)


def _handle(index: int, lines: bool) -> Line2D:
    if lines:
        return Line2D([], [], color=colour(index), linestyle=dashes(index), linewidth=2)
    return Line2D([], [], linestyle="", **_marked(index))
