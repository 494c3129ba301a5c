"""Figures, axes, labels and legends. Names come from users, so none is read as a formula."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from geoclust import io
from geoclust.kernels import Floats

SIZE = 7.5, 5.0
"""The width and height of a new figure, in inches."""
_LEGEND_ROWS = 20
_LONGEST_NAME = 40


@contextlib.contextmanager
def saving(
    target: str | Path, size: tuple[float, float] = SIZE, dpi: float = 200
) -> Iterator[Figure]:
    """Yield a figure of ``size`` inches, and then write it to ``target`` whole or not at all.

    It opens no window and leaves no global state.
    """
    figure = Figure(figsize=size, layout="constrained")
    yield figure
    with io.atomic(target) as part:
        figure.savefig(part, dpi=dpi)


def labelled_axes(ax: Axes | None, x: str, y: str, *, equal: bool = False) -> Axes:
    """Return ``ax``, or the axes of a new figure, with both labels set."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=SIZE, layout="constrained")
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    if equal:
        ax.set_aspect("equal", adjustable="datalim")
    return ax


def legend(ax: Axes, handles: Sequence[Artist], entries: Sequence[str], title: str = "") -> None:
    """Add a legend, beside the axes if the figure's layout will make room for it."""
    figure = ax.figure.figure
    beside = figure.get_layout_engine() is not None
    box = ax.legend(
        handles,
        [shortened(entry) for entry in entries],
        title=title or None,
        loc="upper left" if beside else "best",
        bbox_to_anchor=(1, 1) if beside else None,
        frameon=not beside,
        ncols=math.ceil(len(entries) / _LEGEND_ROWS),
        fontsize="small",
        title_fontsize="small",
    )
    for text in box.get_texts():
        text.set_parse_math(False)


def shortened(name: str) -> str:
    """Return a name that fits a picture, with both its ends kept."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def plane(points: Floats, names: Sequence[str] = ()) -> tuple[Floats, Sequence[str]]:
    """Return the (d, 2) projection that shows (n, d) points best, d ≥ 2, and its axes' names."""
    if points.shape[1] == 2 or len(points) < 2:
        named = len(names) == points.shape[1] == 2
        return np.eye(points.shape[1], 2), names if named else ("coordinate 1", "coordinate 2")
    sample = points[:: len(points) // 2000 + 1]
    _, spreads, axes = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)
    shares = spreads**2 / (np.sum(spreads**2) or 1)
    x, y = (f"principal component {k + 1} ({shares[k]:.0%} of variance)" for k in range(2))
    return axes[:2].T, (x, y)


def ellipses(centres: Floats, covariances: Floats) -> Floats:
    """Return the (n, 61, 2) outlines, one deviation from the centre, of normals in the plane."""
    variances, axes = np.linalg.eigh(covariances)
    angles = np.linspace(0, 2 * np.pi, 61)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    radii = np.sqrt(np.maximum(variances, 0))
    return np.asarray(centres[:, None] + (circle * radii[:, None]) @ axes.swapaxes(1, 2))
