"""α-geodesics in the plane of two parameters, with the Fisher metric's ellipses."""

import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from geoclust.errors import ConvergenceError, GeoclustWarning, InputError, unknown_name
from geoclust.kernels import Floats
from geoclust.metric import get_metric
from geoclust.metric.kinds import Distributions
from geoclust.plot.canvas import ellipses, labelled_axes, legend
from geoclust.plot.groups import colour, dashes
from geoclust.symbolic import Family, resolve_family

# Times crowd at both ends, where an affine parameter can run fast.
_TIMES = (1 - np.cos(np.pi * (1 - np.cos(np.linspace(0, np.pi, 161))) / 2)) / 2
_ELLIPSES = 7


def geodesics(
    family: Family | str,
    a: ArrayLike,
    b: ArrayLike,
    alphas: Sequence[float] = (-1, 0, 1),
    parameters: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the geodesic from ``a`` to ``b`` for each α, with its length in the legend.

    Each ellipse holds the points within one small Fisher–Rao distance of its centre. The plane is
    that of the two named ``parameters``, by default the first two. A family with one parameter is
    drawn against the geodesics' own time.
    """
    ends = Distributions.of(family).read([[x] if np.isscalar(x) else x for x in (a, b)])[0]
    family = resolve_family(family, ends.shape[1])
    columns = _columns(family, parameters)
    names = [str(family.parameters[k]) for k in columns]
    view = [family.names.index(name) for name in names]
    ax = labelled_axes(ax, *(names if len(names) == 2 else ("t", *names)))
    explained: dict[str, Artist] = {}
    for index, alpha in enumerate(alphas):
        metric = get_metric("alpha-geodesic", family=family, alpha=alpha)
        try:
            length, path = metric.distance(*ends), metric.geodesic(*ends, _TIMES)  # type: ignore[attr-defined]
        except ConvergenceError as error:
            warnings.warn(f"α = {alpha:g} is not drawn. {error}", GeoclustWarning, stacklevel=2)
            continue
        xy = np.column_stack([_TIMES, path[:, view]])[:, -2:]
        (line,) = ax.plot(*xy.T, color=colour(index), linestyle=dashes(index), linewidth=2)
        explained[f"α = {alpha:g}, length {length:.4g}".replace("-", "−", alpha < 0)] = line
    ax.scatter(*np.column_stack([(0, 1), ends[:, view]])[:, -2:].T, color="black", zorder=4)
    if len(columns) == 2:
        radius, outlines = _fisher_ellipses(family, ends, columns, view)
        rings = LineCollection(list(outlines), colors="0.55", linewidths=0.8, zorder=1)
        explained[f"Fisher radius {radius:.2g}"] = ax.add_collection(rings)
        ax.autoscale_view()
    legend(ax, list(explained.values()), list(explained))
    return ax


def _columns(family: Family, parameters: Sequence[str] | None) -> list[int]:
    known = [str(symbol) for symbol in family.parameters]
    chosen = known[:2] if parameters is None else [str(name) for name in parameters]
    for name in sorted(set(chosen) - set(known)):
        raise unknown_name("parameter", name, known)
    if len(chosen) not in (1, 2):
        raise InputError(f"Name two parameters for the axes, not {len(chosen)}.")
    return [known.index(name) for name in chosen]


def _fisher_ellipses(
    family: Family, ends: Floats, columns: list[int], view: list[int]
) -> tuple[float, Floats]:
    """Return a radius, and the ellipses of that radius along the Fisher–Rao geodesic."""
    metric = get_metric("fisher-rao", family=family)
    points = metric.geodesic(*ends, np.linspace(0, 1, _ELLIPSES))  # type: ignore[attr-defined]
    radius = float(f"{min(metric.distance(*ends) / (3 * _ELLIPSES), 0.25):.1g}")
    inverses = np.linalg.inv([family.fisher_information(point) for point in points])
    return radius, ellipses(points[:, view], radius**2 * inverses[:, columns][:, :, columns])
