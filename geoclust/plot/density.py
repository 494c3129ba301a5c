"""Distributions of one variable, drawn as their densities."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from geoclust.errors import InputError
from geoclust.kernels import Floats
from geoclust.metric.kinds import Distributions
from geoclust.plot.canvas import labelled_axes
from geoclust.plot.curves import MOST_CURVES, draw_curves
from geoclust.plot.groups import ClusterStyles
from geoclust.symbolic import Domain, Family, resolve_family

# A density is sought at these distances from zero, its parameters and the ends of its domain.
_OFFSETS = np.geomspace(1e-9, 1e9, 800)
_LEVELS = np.linspace(0.001, 0.999, 200)
_TAIL = 4
"""The levels at either end that the picture need not show: 2% of the mass."""


def densities(
    X: Any,
    family: Family | str,
    labels: ArrayLike | None = None,
    centres: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the density of ``family`` at each parameter vector of ``X``, and the centres in bold."""
    X, centres = Distributions.of(family).read(X, centres)
    groups = ClusterStyles(X, labels, centres, MOST_CURVES)
    family = resolve_family(family, X.shape[1])
    if len(family.variables) != 1:
        raise InputError(f"{family.name} has several variables; draw its points with plot.mds.")
    family.check_points(X)
    points, domain = groups.drawn(), family.domains[family.variables[0]]
    with np.errstate(all="ignore"):
        quantiles = np.array([_quantiles(family, domain, theta) for theta in points])
        limits = _limits(quantiles, domain)
        curves = [
            _graph(family, theta, _allowed(np.r_[np.linspace(*limits, 300), own], domain))
            for theta, own in zip(points, quantiles, strict=True)
        ]
    discrete = domain.shape == "integers"
    ax = labelled_axes(ax, str(family.variables[0]), "probability" if discrete else "density")
    draw_curves(ax, groups, curves)
    # The height fits each density's bulk, but not a pole at an end of the domain.
    lower, upper = domain.bounds
    gap = 0 if discrete else 0.01 * np.ptp(limits)
    bulk = np.clip(quantiles, lower + gap, upper - gap)
    ax.set(xlim=limits, ylim=(0, _top(curves, bulk, len(groups.shown))))
    if discrete:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def _allowed(x: Floats, domain: Domain) -> Floats:
    """Return the values that lie in the domain, in order, and rounded if it is discrete."""
    lower, upper = domain.bounds
    x = domain.rounded(x)
    return np.unique(x[(x >= lower) & (x <= upper)])


def _graph(family: Family, theta: Floats, x: Floats) -> Floats:
    y = family.pdf(x, theta)
    return np.column_stack([x, y])[np.isfinite(y)]


def _quantiles(family: Family, domain: Domain, theta: Floats) -> Floats:
    """Return rough quantiles, which tell where a density of any location and scale lies."""
    anchors = np.array([0, *theta[:4], *filter(np.isfinite, domain.bounds)])
    grid = anchors[:, None] + np.concatenate([-_OFFSETS, _OFFSETS])
    x, y = _graph(family, theta, _allowed(grid.ravel(), domain)).T
    mass = np.cumsum(y * np.gradient(x))
    return np.asarray(x[mass.searchsorted(_LEVELS * mass[-1])])


def _limits(quantiles: Floats, domain: Domain) -> tuple[float, float]:
    low, high = quantiles[:, _TAIL].min(), quantiles[:, -1 - _TAIL].max()
    margin = max(0.1 * (high - low), float(domain.shape == "integers")) or 1e-3 * abs(low) or 1
    lower, upper = domain.bounds
    return max(low - margin, lower), min(high + margin, upper)


def _top(curves: list[Floats], bulk: Floats, thin: int) -> float:
    """Return a height that fits the centres and nearly all of the first ``thin`` curves."""
    peaks = [np.interp(own, *curve.T).max() for curve, own in zip(curves, bulk, strict=True)]
    return float(1.15 * max([np.quantile(peaks[:thin], 0.95), *peaks[thin:]]))
