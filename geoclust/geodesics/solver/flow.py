"""A block's α-geodesic equation in a chart, compiled."""

import functools
import math

import numpy as np

from geoclust.geodesics.charts import Chart, Pole, free_chart, own_chart
from geoclust.geodesics.solver.features import gauge_routine
from geoclust.geodesics.solver.sources import flow_source
from geoclust.geodesics.solver.state import complete, state_size
from geoclust.kernels import NAMES, Floats, compile_routine, evaluate, interruptibly, run_chunks
from geoclust.symbolic import Block
from geoclust.symbolic.store import memoised

_TINY_RADIUS = 1e-6


class Flow:
    """The flow routine of a block: in unconstrained coordinates or, if ``own``, its parameters."""

    def __init__(self, block: Block, alpha: float, own: bool = False) -> None:
        self.block, self.alpha, self.d = block, float(alpha), len(block.coordinates)
        self._upper = np.tri(self.d, dtype=bool).T
        self._poles = None if own else _poles(block)
        self.chart = _chart(block, self._poles)

    @functools.cached_property
    def address(self) -> int:
        source = _source(self.block, self._poles, self.alpha != 0)
        title = f"the geodesic equation in {self.d} parameter{'s' * (self.d > 1)}"
        return compile_routine(source, NAMES | {"complete": complete}, title)

    @functools.cached_property
    def quadrature(self) -> int:
        """The address of the block's quadrature, if the routine calls one."""
        needed = self.block.quadratic is None or (self.alpha != 0 and self.block.cubic is None)
        return self.block.quadrature() if needed and self.block.quadrature else 0

    @functools.cached_property
    def gauges(self) -> int:
        """The address of the routine that tells how far the metric's gauges move, or 0."""
        return gauge_routine(self.block, self.chart)

    def movements(self, x: Floats, y: Floats) -> Floats:
        """Return the most that any gauge moves between positions, whose last axis is d long."""
        if not self.gauges:
            return np.zeros(x.shape[:-1])
        moved = evaluate(self.gauges, x.reshape(-1, self.d), y.reshape(-1, self.d), 1)
        return moved.reshape(x.shape[:-1])

    def states(self, x: Floats, v: Floats) -> Floats:
        """Return the state for each row of positions and velocities."""
        extended = np.empty((len(x), self.d + 2))
        extended[:, : self.d], extended[:, self.d :] = v, (self.alpha, self.quadrature)
        if not self.quadrature:
            return evaluate(self.address, x, extended, state_size(self.d))
        states = np.empty((len(x), state_size(self.d)))

        def work(start: int, stop: int) -> None:
            rows = self.address, x[start:stop], extended[start:stop], states.shape[1]
            states[start:stop] = interruptibly(lambda: evaluate(*rows), lambda: None)

        run_chunks(work, len(x))
        return states

    def frames(self, x: Floats) -> Floats:
        """Return for each position the upper triangular F with FᵀF = g."""
        states = self.states(x.reshape(-1, self.d), np.zeros((1, self.d)))
        return np.where(self._upper, states[:, -(self.d**2) :].reshape(*x.shape, self.d), 0.0)


@memoised
def _chart(block: Block, poles: list[Pole] | None) -> Chart:
    return own_chart(block) if poles is None else free_chart(block, poles)


@memoised
def _source(block: Block, poles: list[Pole] | None, skewed: bool) -> str:
    return flow_source(block, _chart(block, poles), skewed)


def _poles(block: Block) -> list[Pole]:
    """Return the angles and radii for which a small circle has the length 2π times its radius."""
    circles = [region for region in block.regions if region.shape == "circle"]
    rays = [region for region in block.regions if region.shape == "interval" and region.lower == 0]
    if not (circles and rays):
        return []
    flow, chart = Flow(block, 0.0, own=True), free_chart(block)
    generic = chart.decode(np.linspace(0.2, 0.4, flow.d)[:, None])[: flow.d, 0]
    poles: list[Pole] = []
    for ray in rays:
        (radius,), near = ray.positions, generic.copy()
        near[radius] = _TINY_RADIUS
        speeds = np.linalg.norm(flow.frames(near[None])[0], axis=0)
        for circle in circles:
            girth = speeds[circle.positions[0]] * (circle.upper - circle.lower)
            if math.isclose(girth, math.tau * _TINY_RADIUS * speeds[radius], rel_tol=1e-4):
                poles.append((circle, ray))
                circles.remove(circle)
                break
    return poles
