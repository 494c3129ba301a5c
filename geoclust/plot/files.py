"""Figures that go straight to a file, with no window and no global state."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from geoclust import io
from geoclust.plot.canvas import SIZE


@contextlib.contextmanager
def saving(
    target: str | Path, size: tuple[float, float] = SIZE, dpi: float = 200
) -> Iterator[Figure]:
    """Yield a figure of ``size`` inches, and then write it to ``target`` whole or not at all."""
    figure = Figure(figsize=size, layout="constrained")
    yield figure
    with io.atomic(target) as part:
        figure.savefig(part, dpi=dpi)
