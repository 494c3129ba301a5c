"""When a settled mean may be a saddle of the cost, and a point beside it from which to find out."""

import contextlib
from typing import Any

import numpy as np

from geoclust.kernels import Floats
from geoclust.metric.batches import Point
from geoclust.metric.faults import REFUSALS

# Up to so many coordinates are each measured, since their units may differ by any factor.
_FEW_AXES = 6


def may_be_saddle(metric: Any, summary: Floats, centre: Point) -> bool:
    """Return whether a stationary centre needs a test, and the metric has the means for one."""
    if metric.exact_mean or not summary[0] or not metric.defines("exp", "log"):
        return False
    return not metric.convex_at(summary, centre)


def perturbed(metric: Any, centre: Point, gap: float) -> Point | None:
    """Return a point about ``gap`` from ``centre`` in a generic direction, if one can be found.

    The directions to the data will not do, since they share its symmetry.
    """
    with contextlib.suppress(*REFUSALS), np.errstate(all="ignore"):
        if (unit := _generic_direction(metric, centre)) is not None:
            length = metric.distance(centre, metric.exp(centre, (gap / 2 * unit)[()])) * 2 / gap
            point = metric.exp(centre, (gap / length * unit)[()])
            on_course = abs(metric.distance(centre, point) - gap) < 0.2 * gap
            if on_course and gap > 100 * metric.distance(point, point):
                return point
    return None


def _generic_direction(metric: Any, centre: Point) -> Floats | None:
    """Return a velocity of about unit length that favours no axis."""
    noise = np.random.default_rng(0).normal(size=np.shape(metric.log(centre, centre)))
    if noise.ndim == 1 and len(noise) <= _FEW_AXES:
        axes = (_unit_tangent(metric, centre, axis) for axis in np.eye(len(noise)))
        parts = [np.cos(k + 1) * axis for k, axis in enumerate(axes) if axis is not None]
        return np.sum(parts, axis=0) if parts else None
    if noise.ndim == 2 and np.shape(centre) == noise.T.shape == noise.shape:
        # Formulas for symmetric matrices go on working for others, but mean nothing there.
        symmetric = np.abs(centre - np.transpose(centre)).max() <= 1e-6 * np.abs(centre).max()
        if symmetric and (unit := _unit_tangent(metric, centre, noise + noise.T)) is not None:
            return unit
    return _unit_tangent(metric, centre, noise)


def _unit_tangent(metric: Any, centre: Point, array: Floats) -> Floats | None:
    """Return the unit velocity that `exp` and then `log` make of an array, tangent or not."""
    alike = isinstance(centre, np.ndarray | float) and np.shape(centre) == array.shape
    size = float(np.abs(centre * array).max()) if alike else 1.0
    for scale in (1e-3 * size, -1e-3 * size, 1e-3, -1e-3, 1e-8):
        with contextlib.suppress(*REFUSALS):
            velocity = np.asarray(metric.log(centre, metric.exp(centre, (scale * array)[()])))
            ends = (metric.exp(centre, (t * velocity)[()]) for t in (1, -2))
            ahead, behind = (metric.distance(centre, end) for end in ends)
            # Along a geodesic, twice the velocity goes twice as far, either way.
            if abs(behind - 2 * ahead) < 0.1 * ahead:
                return np.asarray(velocity / ahead)
    return None
