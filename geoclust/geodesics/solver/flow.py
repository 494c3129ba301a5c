"""A block's α-geodesic equation in a chart, compiled."""

import functools

import numpy as np

from geoclust.geodesics.charts import Chart, free_chart, own_chart
from geoclust.geodesics.solver.features import gauge_routine
from geoclust.geodesics.solver.sources import flow_source
from geoclust.geodesics.solver.state import complete, state_size
from geoclust.kernels import NAMES, Floats, compile_routine, evaluate, interruptibly, run_chunks
from geoclust.symbolic import Block
from geoclust.symbolic.edges import Pole, poles
from geoclust.symbolic.store import memoised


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
def _chart(block: Block, polar: list[Pole] | None) -> Chart:
    return own_chart(block) if polar is None else free_chart(block, polar)


@memoised
def _source(block: Block, polar: list[Pole] | None, skewed: bool) -> str:
    return flow_source(block, _chart(block, polar), skewed)


def _poles(block: Block) -> list[Pole]:
    if not any(region.shape == "circle" for region in block.regions):
        return []
    d = len(block.coordinates)
    return poles(block, free_chart(block).decode(np.linspace(0.2, 0.4, d)[:, None])[:d, 0])
