"""When a settled mean may be a saddle of the cost, and a point beside it from which to find out."""

import contextlib
from typing import Any

import numpy as np

from geoclust.errors import GeoclustError
from geoclust.kernels import Floats
from geoclust.metric.batches import Point

# What an author's methods raise for a velocity that is not tangent, or that leaves the space.
_REFUSALS = (GeoclustError, ValueError, ArithmeticError, AssertionError)


def may_be_saddle(metric: Any, summary: Floats, centre: Point) -> bool:
    """Return whether a stationary centre needs a test, and the metric has the means for one."""
    if metric.exact_mean or not summary[0] or not metric.defines("exp", "log"):
        return False
    return not (hasattr(metric, "convex_at") and metric.convex_at(summary, centre))


def perturbed(metric: Any, centre: Point, gap: float) -> Point | None:
    """Return a point about ``gap`` from ``centre`` in a generic direction, if one can be found.

    The directions to the data will not do, since they share its symmetry. An arbitrary array need
    not be tangent, so it goes through `exp` and `log`, and the result must act like a geodesic.
    """
    size = float(np.abs(centre).max()) if isinstance(centre, np.ndarray | float) else 1.0
    for scale in (1e-3 * size, -1e-3 * size, 1e-3, -1e-3, 1e-7 * size):
        with contextlib.suppress(*_REFUSALS), np.errstate(all="ignore"):
            noise = np.random.default_rng(0).normal(size=np.shape(metric.log(centre, centre)))
            velocity = np.asarray(metric.log(centre, metric.exp(centre, (scale * noise)[()])))
            behind = metric.exp(centre, -velocity[()])
            length = metric.distance(centre, behind)
            if length > 100 * metric.distance(behind, behind):
                point = metric.exp(centre, (velocity * gap / length)[()])
                on_course = abs(metric.distance(centre, point) - gap) < 0.2 * gap
                if on_course and gap > 100 * metric.distance(point, point):
                    return point
    return None
