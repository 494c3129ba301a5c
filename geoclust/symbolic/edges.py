"""The ends of parameters' domains that are points of a family, because they are finitely far.

They are read off the metric: the faces of a sphere in square roots, the end of a ray that a power
straightens, and the origin of polar coordinates.
"""

import math

import numpy as np

from geoclust.symbolic.block import Block, Region
from geoclust.symbolic.formulas import Array

Pole = tuple[Region, Region]
"""An angle and a radius that are polar coordinates: the geometry is smooth at radius 0."""

_TINY_RADIUS = 1e-6


def closed_ends(block: Block, generic: Array) -> np.ndarray:
    """Mark the lower ends of the coordinates that are points, and in a second row the upper."""
    closed = np.zeros((2, len(block.coordinates)), bool)
    closed[0, [ray.positions[0] for _, ray in poles(block, generic)]] = True
    (shape, _, lower, upper), *others = block.regions
    if others or block.quadratic is None or shape not in ("interval", "simplex"):
        return closed
    t = np.outer([1, 0.61, 0.17], generic - lower) if math.isfinite(lower) else np.empty(0)
    g = block.metrics(lower + t) if len(t) else t
    if len(t) and (lower, upper) == (0, 1):
        sphere = np.eye(len(generic)) / t[:, None] + 1 / (1 - t.sum(axis=1))[:, None, None]
        closed[:] = _is_constant(g / sphere)
    if len(t) and shape == "interval":
        closed[0] |= any(_is_constant(g.ravel() / t.ravel() ** power) for power in (-1, 0, 2))
    return closed


def poles(block: Block, generic: Array) -> list[Pole]:
    """Return the angles and radii for which a small circle has the length 2π times its radius."""
    circles = [region for region in block.regions if region.shape == "circle"]
    rays = [region for region in block.regions if region.shape == "interval" and region.lower == 0]
    found: list[Pole] = []
    for ray in rays if circles else ():
        (radius,), near = ray.positions, generic.copy()
        near[radius] = _TINY_RADIUS
        speeds = np.sqrt(abs(block.metrics(near[None])[0].diagonal()))
        for circle in circles:
            girth = speeds[circle.positions[0]] * (circle.upper - circle.lower)
            if math.isclose(girth, math.tau * _TINY_RADIUS * speeds[radius], rel_tol=1e-4):
                found.append((circle, ray))
                circles.remove(circle)
                break
    return found


def _is_constant(values: Array) -> bool:
    return bool(np.ptp(values) < 1e-11 * abs(values).max())
