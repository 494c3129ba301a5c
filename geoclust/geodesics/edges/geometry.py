"""The Fisher–Rao geometry of a block whose shortest paths need not be geodesics."""

import contextlib
import copy
import functools
import math
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from geoclust.geodesics.solver.attempts import run_once
from geoclust.geodesics.solver.flow import Flow
from geoclust.geodesics.solver.numeric import LENGTH, STATUS, NumericGeometry
from geoclust.geodesics.status import ALONG_EDGE, LEFT_DOMAIN, SOLVED, Unsolved
from geoclust.kernels import Floats, Indices

if TYPE_CHECKING:
    from geoclust.geodesics.edges.paths import Paths, Polygons

EDGE_TOL = 1e-3
"""The relative error of a distance whose path touches an edge."""
_POLYGON_TOL, _FINEST = 3e-4, 1e-9
# The evaluations of the flow after which a solve gives way to polygons: in a search, and otherwise.
_HASTY, _PATIENT = 800, 5000
# The same for the steps of a geodesic along which a mean moves.
_STEPS = 500
# In a box, a geodesic beyond this length is compared with the paths along the faces.
_LONG = 1.5
_TOUCHING = -1


class WithEdges(NumericGeometry):
    """A pair that the solver does not settle soon is measured by polygons."""

    _searching = False

    @staticmethod
    def suits(flow: Flow) -> bool:
        """Return whether a block's domain is a small box."""
        return 2 <= flow.d <= 4 and all(r.shape == "interval" for r in flow.block.regions)

    @property
    def looseness(self) -> float:  # type: ignore[override]
        return 2 * EDGE_TOL * self._polygons.useful

    def tuned(self, tol: float, detours: bool = True) -> Self:
        other = copy.copy(super().tuned(tol, detours))
        other._searching = not detours
        return other

    @property
    def _polygons(self) -> "Polygons":
        return _polygons_of(self.flow)

    def solve(self, X: Floats, Y: Floats, i: Indices, j: Indices, accuracy: float) -> Floats:
        out = self._solve_or_touch(X, Y, i, j, accuracy)
        out[:, STATUS] = SOLVED
        return out

    def _solve_or_touch(
        self, X: Floats, Y: Floats, i: Indices, j: Indices, accuracy: float
    ) -> Floats:
        """Do what `solve` does, with the status `_TOUCHING` for the paths that do."""
        # Polygons search a table of shapes better than a lattice can.
        by_table = not self.reach and self._polygons.shapes is not None
        if not (self.reach or by_table or (self.gradual and self._polygons.useful)):
            return super().solve(X, Y, i, j, accuracy)
        problem = self.problem(accuracy)._replace(budget=_HASTY if self._searching else _PATIENT)
        if by_table or (self._searching and not self.reach):
            problem = problem._replace(reach=math.inf)
        attempt = functools.partial(self.attempt, problem, X, Y, i, j)
        out, statuses = run_once(attempt, self.flow.d, bool(self.flow.quadrature))
        if self.reach and not statuses.any():
            return out
        failed = out[:, STATUS] != SOLVED
        rivalled = not (self.reach or self._searching) and out[:, LENGTH] > _LONG * (not by_table)
        pairs, copies = (failed | rivalled).nonzero()
        a, b, rows = X[i[pairs], :, copies], Y[j[pairs], :, copies], out[pairs, :, copies]
        try:
            out[pairs, :, copies] = self._reviewed(a, b, rows, accuracy) if len(pairs) else rows
        except Unsolved as failure:
            failure.item = int(pairs[failure.item])
            raise
        return out

    def _reviewed(self, a: Floats, b: Floats, rows: Floats, accuracy: float) -> Floats:
        """Replace the results that are failures, or longer than a polygon."""
        due, confirmed = rows[:, STATUS] != SOLVED, np.zeros(len(a), bool)
        if (polygons := self._polygons).useful or polygons.shapes is not None:
            paths = polygons.between(a, b, EDGE_TOL if self._searching else _POLYGON_TOL)
            due |= rows[:, LENGTH] > paths.lengths * (1 + np.minimum(paths.errors, EDGE_TOL) + 1e-5)
            rows[due], confirmed = _as_rows(paths)[due], paths.errors < EDGE_TOL
            due &= ~(np.isfinite(paths.lengths) if self._searching else confirmed & paths.touching)
            # A smooth path may yet be measured to the tolerance.
            if len(k := (due & confirmed).nonzero()[0]) and self.tol >= _FINEST:
                paths = polygons.between(a[k], b[k], self.tol)
                rows[k], due[k] = _as_rows(paths), ~(paths.errors < self.tol)
        first = np.zeros(1, np.intp)
        for k in due.nonzero()[0].tolist():
            try:
                ends = a[None, k, :, None].copy(), b[None, k, :, None].copy()
                found = super().solve(*ends, first, first, accuracy)[0, :, 0]
            except Unsolved as failure:
                # The solver loses a geodesic that runs close by an edge, as if it touched it.
                if not confirmed[k]:
                    raise Unsolved(k, failure.status) from None
            else:
                shorter = not confirmed[k] or found[LENGTH] < rows[k, LENGTH] * (1 + EDGE_TOL)
                rows[k] = found if shorter else rows[k]
        return rows

    def defined(self, X: Floats) -> NDArray[np.bool_]:
        """A point may lie where the metric is singular in the parameters, and not in the shapes."""
        if (defined := super().defined(X)).all() or self._polygons.shapes is None:
            return defined
        covered = self._polygons.shapes.covers(np.moveaxis(X, 1, 2).reshape(-1, self.flow.d))
        return np.asarray(defined | covered.reshape(len(X), -1).all(axis=1))

    def step(self, x: Floats, u: Floats) -> Floats:
        """A geodesic that fails, or ends too near an edge, gives way to a step among the shapes."""
        end = None
        with contextlib.suppress(Unsolved, np.linalg.LinAlgError):
            end = self._shot(x, u, _STEPS)
            if self.convex:
                return end
        shapes = self._polygons.shapes
        if (
            shapes
            and shapes.covers(x.T).all()
            and (end is None or not shapes.is_moderate(end.T).all())
        ):
            return self._polygons.stepped(x.T, u.T).T
        if end is None:
            raise Unsolved(0, LEFT_DOMAIN)
        return end

    def _trace(self, a: Floats, b: Floats, times: Floats) -> Floats:
        first = np.zeros(1, np.intp)
        if (
            self._solve_or_touch(a[None].copy(), b[None].copy(), first, first, 1e-4)[:, STATUS]
            == _TOUCHING
        ).any():
            raise Unsolved(0, ALONG_EDGE)
        return super()._trace(a, b, times)


@functools.cache
def _polygons_of(flow: Flow) -> "Polygons":
    # SciPy's splines take a while to load, and most jobs never need them.
    from geoclust.geodesics.edges.paths import Polygons

    return Polygons(flow)


def _as_rows(paths: "Paths") -> Floats:
    return np.column_stack((_TOUCHING * paths.touching, paths.lengths, paths.departures))
