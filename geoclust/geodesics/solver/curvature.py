"""Sample a block's curvature, to tell where one geodesic might not be the only one."""

import math
from typing import NamedTuple

import numpy as np

from geoclust.geodesics.solver.flow import Flow
from geoclust.geodesics.solver.state import ACCELERATION
from geoclust.kernels import Floats

_SAMPLES = 256


class SampledCurvature(NamedTuple):
    """What the sectional curvatures K at sampled points and planes imply."""

    typical: float
    reach: float
    """Geodesics shorter than this are taken to be the shortest, with no search for others."""


def sample_curvature(flow: Flow) -> SampledCurvature:
    """Return what the curvature of a flow at α = 0 implies.

    With K < 0 throughout, geodesics are unique (Cartan–Hadamard). Otherwise they are locally
    shortest up to π / √K (Rauch), of which half is trusted. A tensor that was written by hand
    and is flat at some points may have features that the samples missed.
    """
    if flow.d == 1:
        return SampledCurvature(0.0, math.inf)
    rng = np.random.default_rng(0)
    points = rng.uniform(-3, 3, (_SAMPLES // 4, flow.d)) * rng.uniform(size=(_SAMPLES // 4, 1))
    # In many dimensions random planes average the curvature, so half are planes of two axes.
    planes = rng.normal(size=(_SAMPLES, flow.d, 2))
    for plane in planes[::2]:
        plane[:] = np.eye(flow.d)[:, rng.choice(flow.d, 2, replace=False)]
    curvatures = _sectional(flow, np.repeat(points, 4, axis=0), planes).reshape(-1, 4)
    curvatures = curvatures[np.isfinite(curvatures).all(axis=1)]
    if not len(curvatures):
        return SampledCurvature(0.0, 0.0)
    scale, most = abs(curvatures).max(), curvatures.max()
    patchy = most <= 0 or abs(curvatures).max(axis=1).min() <= 0.01 * scale
    if most < -1e-6 * scale:
        reach = math.inf
    elif patchy and flow.block.cubic == 0:
        reach = 0.0
    else:
        reach = math.pi / 2 / math.sqrt(max(most, 1e-6))
    return SampledCurvature(float(np.median(curvatures)), reach)


def _sectional(flow: Flow, x: Floats, planes: Floats) -> Floats:
    """Return ⟨R(u, v)v, u⟩ = ⟨∂_u Γ(v, v) − ∂_v Γ(u, v) + Γ(u, Γ(v, v)) − Γ(v, Γ(u, v)), u⟩."""

    def christoffel(at: Floats, a: Floats, b: Floats) -> Floats:
        both = flow.states(at, a - b) - flow.states(at, a + b)
        return both[:, ACCELERATION : ACCELERATION + flow.d] / 4

    def slope(direction: Floats, a: Floats, b: Floats) -> Floats:
        h = 1e-4 / np.linalg.norm(direction, axis=1, keepdims=True)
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
