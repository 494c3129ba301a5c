"""Sample a block's curvature, to tell where one geodesic might not be the only one.

Samples can speak for the whole chart only if the metric is tame: see `features`.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust.geodesics.solver.features import features_of
from geoclust.geodesics.solver.flow import Flow
from geoclust.geodesics.solver.state import ACCELERATION
from geoclust.kernels import Floats
from geoclust.symbolic import Block
from geoclust.symbolic.store import memoised

_SAMPLES, _QUADRATURE_SAMPLES = 512, 128
# Beyond this distance from the origin of its chart, a tame metric is a power law.
_RADIUS = 8.0


class SampledCurvature(NamedTuple):
    """What the sectional curvatures K at sampled points and planes imply."""

    typical: float
    reach: float
    """Geodesics shorter than this are taken to be the shortest, with no search for others."""


@memoised
def sample_curvature(block: Block) -> SampledCurvature:
    """Return what the curvature of a block implies.

    With K < 0 throughout, geodesics are unique (Cartan–Hadamard). Otherwise they are locally
    shortest up to π / √K (Rauch), of which half is trusted.
    """
    flow, rng = Flow(block, 0.0), np.random.default_rng(0)
    if flow.d == 1:
        return SampledCurvature(0.0, math.inf)
    if not features_of(block).tame:
        return SampledCurvature(0.0, 0.0)
    count = _QUADRATURE_SAMPLES if block.quadratic is None else _SAMPLES
    points = _RADIUS * rng.uniform(size=(count, 1)) * rng.uniform(-1, 1, (count, flow.d))
    # In many dimensions random planes average the curvature, so half are planes of two axes.
    planes = rng.normal(size=(count, flow.d, 2))
    for plane in planes[::2]:
        plane[:] = np.eye(flow.d)[:, rng.choice(flow.d, 2, replace=False)]
    fine = _sectional(flow, points, planes, 1e-4)
    # Far out the formulas cancel, and a curvature that changes with the step is rounding.
    sure, positive = fine <= 0, fine > 0
    coarse = _sectional(flow, points[positive], planes[positive], 3e-4) if positive.any() else 0
    sure[positive] = abs(coarse - fine[positive]) <= 0.01 * fine[positive]
    if sure.mean() < 0.5:
        return SampledCurvature(0.0, 0.0)
    most, central = fine[sure].max(), fine[sure & (abs(points).max(axis=1) < 3)]
    reach = math.inf if most < 0 else math.pi / 2 / math.sqrt(max(most, 1e-6))
    typical = float(np.median(central)) if len(central) else 0.0
    return SampledCurvature(typical, reach)


def _sectional(flow: Flow, x: Floats, planes: Floats, step: float) -> Floats:
    """Return ⟨R(u, v)v, u⟩ = ⟨∂_u Γ(v, v) − ∂_v Γ(u, v) + Γ(u, Γ(v, v)) − Γ(v, Γ(u, v)), u⟩."""

    def christoffel(at: Floats, a: Floats, b: Floats) -> Floats:
        both = flow.states(at, a - b) - flow.states(at, a + b)
        return both[:, ACCELERATION : ACCELERATION + flow.d] / 4

    def slope(direction: Floats, a: Floats, b: Floats) -> Floats:
        h = step / np.linalg.norm(direction, axis=1, keepdims=True)
        change = christoffel(x + h * direction, a, b) - christoffel(x - h * direction, a, b)
        return np.asarray(change / (2 * h))

    frames = flow.frames(x)
    usable = np.isfinite(frames).all(axis=(1, 2))
    frames[~usable] = np.eye(flow.d)
    basis = np.linalg.qr(frames @ planes).Q
    u, v = np.linalg.solve(frames, basis).transpose(2, 0, 1)
    with np.errstate(all="ignore"):
        turned = slope(u, v, v) - slope(v, u, v)
        turned += christoffel(x, u, christoffel(x, v, v)) - christoffel(x, v, christoffel(x, u, v))
    return np.asarray(np.einsum("pi,pij,pj->p", basis[..., 0], frames, turned))
