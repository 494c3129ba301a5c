"""The geometry of a block that has no closed form, by the boundary-value solver."""

import copy
import functools
import math
import sys
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.solver import affine_time, row, spectral
from geoclust.geodesics.solver.attempts import Attempt, Rescue, with_retry
from geoclust.geodesics.solver.boundary import connect
from geoclust.geodesics.solver.collocation import Problem, Work, workspace
from geoclust.geodesics.solver.curvature import sample_curvature
from geoclust.geodesics.solver.features import features_of
from geoclust.geodesics.solver.flow import Flow
from geoclust.geodesics.solver.shooting import MAX_STEPS, shoot
from geoclust.geodesics.solver.spectral import COUNTS, cardinals, dot, entry
from geoclust.geodesics.solver.state import enframe
from geoclust.geodesics.status import LEFT_DOMAIN, SOLVED, Unsolved
from geoclust.kernels import Floats, Indices, kernel, subroutine

STATUS, LENGTH, DEPARTURE = range(3)
Pairs = tuple[Floats, Floats, Indices, Indices]
"""Two batches, and the index of each pair's point in either."""


class NumericGeometry(BlockGeometry):
    """The α-geodesics of a flow, to the relative tolerance ``tol``."""

    grain, solved = 32, True

    def __init__(self, flow: Flow, tol: float) -> None:
        self.flow, self.tol, self.chart = flow, tol, flow.chart
        self.periods = np.array(self.chart.periods)
        self.curvature, self.reach = (0.0, math.inf) if flow.alpha else sample_curvature(flow.block)
        features = features_of(flow.block)
        self.gradual, self.smooth = features.gradual, features.tame
        self.convex = self.reach == math.inf and not self.periods.any()
        self.focus = 2 * self.reach if self.reach < math.inf and not self.periods.any() else 0.0

    def tuned(self, tol: float, detours: bool = True) -> Self:
        other = copy.copy(self)
        other.tol = tol
        if not detours and self.reach:
            # A finite reach still lets detours rescue a pair whose first solve fails.
            other.reach = max(self.reach, sys.float_info.max)
        return other

    def problem(self, accuracy: float, resolution: float | None = None) -> Problem:
        """Return the solver's settings."""
        flow = self.flow
        # A length's relative error has been seen to be so many times the roughness squared.
        resolution = resolution or math.sqrt(self.tol / (60 if flow.alpha else 10))
        # That fails for the faint tail of a feature, which is as small as it is unresolved.
        resolution = min(resolution, self.tol**0.75) if flow.gauges else resolution
        routines = flow.address, flow.quadrature, flow.d, flow.gauges
        return Problem(*routines, flow.alpha, accuracy, resolution, self.reach, self.gradual)

    def solve(self, X: Floats, Y: Floats, i: Indices, j: Indices, accuracy: float) -> Floats:
        """Return for each pair and copy a status, the length and the first velocity."""

        def rescue(pair: int, out: Floats) -> None:
            for c in out[STATUS].nonzero()[0]:
                path = self._search(X[i[pair], :, c], Y[j[pair], :, c], self.tol)
                out[:, c] = SOLVED, path.length, *path.departure

        return self._run(
            functools.partial(self.attempt, self.problem(accuracy), X, Y, i, j), rescue
        )

    def attempt(
        self, problem: Problem, X: Floats, Y: Floats, i: Indices, j: Indices, work: Work, pairs: Any
    ) -> tuple[Floats, Floats]:
        """Return the rows of `solve` for some of the pairs, and their statuses."""
        out = np.empty((len(i[pairs]), DEPARTURE + problem.d, X.shape[2]))
        _solve(problem, work, (X, Y, i[pairs], j[pairs]), self.periods, out)
        return out, out[:, STATUS].max(axis=1)

    def defined(self, X: Floats) -> NDArray[np.bool_]:
        runs = np.array_split(X, 1 + X.size * self.flow.d // (1 << 20))
        frames = (self.flow.frames(np.moveaxis(run, 1, 2).reshape(-1, self.flow.d)) for run in runs)
        finite = np.concatenate([np.isfinite(each).all(axis=(1, 2)) for each in frames])
        return np.asarray(finite.reshape(len(X), X.shape[2]).all(axis=1))

    def squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        # A shortest path is stationary, so its length feels only the square of a misplacement.
        lengths = self.solve(X, Y, i, j, 0.03 * math.sqrt(self.tol))[:, LENGTH]
        return np.asarray((lengths**2).sum(axis=1))

    def logs(self, centre: Floats, X: Floats) -> Floats:
        rows = np.arange(len(X))
        out = self.solve(centre[None], X, np.zeros_like(rows), rows, self.tol)
        return np.ascontiguousarray(out[:, DEPARTURE:])

    def log(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(self._trace(a, b, np.empty(0))[0])

    def between(self, a: Floats, b: Floats, times: Floats) -> Floats:
        traced = self._trace(a, b, times.clip(0, 1))
        for beyond in np.flatnonzero((times < 0) | (times > 1)):
            traced[1 + beyond] = self.exp(a, times[beyond] * traced[0])
        return traced[1:]

    def exp(self, x: Floats, u: Floats) -> Floats:
        return self._shot(x, u, MAX_STEPS)

    def _shot(self, x: Floats, u: Floats, steps: int) -> Floats:
        phases = np.vstack((x, self.from_frame(x, u))).T.copy()
        work = workspace(len(x), spectral.TOPS[0])
        if not shoot(self.problem(self.tol), work, phases, max(1e-3 * self.tol, 1e-13), steps):
            raise Unsolved(0, LEFT_DOMAIN)
        return phases.T[: len(x)].copy()

    def to_frame(self, x: Floats, v: Floats) -> Floats:
        return np.asarray(np.einsum("cij,jc->ic", self.flow.frames(x.T), v))

    def from_frame(self, x: Floats, u: Floats) -> Floats:
        return np.asarray(np.linalg.solve(self.flow.frames(x.T), u.T[..., None])[..., 0].T)

    def _trace(self, a: Floats, b: Floats, times: Floats) -> Floats:
        """Return the first velocity, and then the points at these times."""
        problem = self.problem(0.01 * self.tol, max(self.tol**0.85, 1e-9))
        ends = np.empty((a.shape[1], 3, len(a)))
        ends[:, 0], ends[:, 1], ends[:, 2] = a.T, b.T, self.periods

        def attempt(work: Work, copies: Indices | slice) -> tuple[Floats, Floats]:
            out = np.empty((len(ends[copies]), 1 + len(times), problem.d))
            timing = np.empty(affine_time.timing_size(work.top))
            each = zip(ends[copies], out, strict=True)
            return out, np.array([_trace(problem, work, e, times, timing, o) for e, o in each])

        def rescue(copy: int, out: Floats) -> None:
            path = self._search(a[:, copy], b[:, copy], max(self.tol**1.5, 1e-14))
            out[0], out[1:] = path.departure, path.at(times)

        return self._run(attempt, rescue).transpose(1, 2, 0)

    def _run(self, attempt: Attempt, rescue: Rescue) -> Floats:
        slow = bool(self.flow.quadrature)
        return with_retry(attempt, self.flow.d, slow, None if self.reach else rescue)

    def _search(self, a: Floats, b: Floats, tol: float) -> Any:
        # SciPy takes a while to load, and tame metrics never need it.
        from geoclust.geodesics.solver.roadmap import shortest_path

        return shortest_path(self.flow, a, b, tol)


@kernel
def _solve(problem: Problem, work: Work, pairs: Pairs, periods: Floats, out: Floats) -> None:
    # The loop is a subroutine, so that it counts no references.
    _solve_each(problem, work, pairs, periods, out)


@subroutine
def _solve_each(problem: Problem, work: Work, pairs: Pairs, periods: Floats, out: Floats) -> None:
    X, Y, i, j = pairs
    a, b = work.rows[row.START], work.rows[row.END]
    for pair in range(len(i)):
        for c in range(X.shape[2]):
            for k in range(problem.d):
                a[k], b[k] = X[i[pair], k, c], Y[j[pair], k, c]
            outcome = connect(problem, work, a, b, periods)
            out[pair, STATUS, c], out[pair, LENGTH, c] = outcome.status, outcome.length
            _departure(problem.d, work, outcome.level, outcome.length, b)
            for k in range(problem.d):
                out[pair, DEPARTURE + k, c] = b[k]


@subroutine
def _departure(d: int, work: Work, level: int, length: float, out: Floats) -> None:
    """Write the solved curve's first velocity. Adding its defect there squares the error."""
    for k in range(d):
        out[k] = work.rows[row.SLOPES, k * COUNTS[level]]
    enframe(d, work.states[0, 0], out, 0, 1)
    weight = entry(work.table, level, spectral.WEIGHTS, 0)
    for k in range(d):
        out[k] += weight * work.rows[row.DEFECTS, k * COUNTS[level]]
    scale = length / math.sqrt(dot(out, out, d)) if length else 0.0
    for k in range(d):
        out[k] *= scale


@kernel
def _trace(
    problem: Problem, work: Work, ends: Floats, times: Floats, timing: Floats, out: Floats
) -> int:
    a, b, periods = ends[0], ends[1], ends[2]
    outcome = connect(problem, work, a, b, periods)
    status = outcome.status or affine_time.record(work, outcome, problem.accuracy, timing)
    if status != SOLVED:
        return status
    count, weights = COUNTS[outcome.level], work.rows[row.STEP]
    speed = outcome.length * math.exp(-affine_time.locate(work, timing, 0.0)[1])
    _departure(problem.d, work, outcome.level, speed, out[0])
    for at in range(len(times)):
        u = affine_time.locate(work, timing, times[at])[0]
        cardinals(work.table, outcome.level, u, weights)
        for k in range(problem.d):
            out[1 + at, k] = a[k] + dot(weights, work.rows[row.CURVE, k * count :], count)
    return SOLVED
