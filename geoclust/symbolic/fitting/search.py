"""The search for each group's maximum: restarts, kinks, and the refinement of censored tails."""

from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust.symbolic.fitting.model import Model
from geoclust.symbolic.fitting.newton import CONVERGED, NOT_FINITE, STALLED, maximise
from geoclust.symbolic.fitting.samples import Samples, bounds_of
from geoclust.symbolic.fitting.starts import SEEDS, Starts
from geoclust.symbolic.fitting.tails import tail_nodes

_STEPS = 200
# The best start of a group that has not settled gets so many more, to follow a curved ridge.
_MORE_STEPS = 5000
_LEVELS = 6
_SWEEPS = 50


class Climbs(NamedTuple):
    """Runs of Newton's method, a row for each group, in the terms of `newton.maximise`."""

    groups: Indices
    start: Floats
    units: Floats
    U: Floats
    jets: Floats
    statuses: Indices
    bends: Indices

    @property
    def converged(self) -> np.ndarray:
        return np.asarray(self.statuses == CONVERGED)

    @property
    def values(self) -> Floats:
        """The mean log-likelihoods."""
        return np.where(self.statuses == NOT_FINITE, -np.inf, self.jets[:, 0])

    def take(self, rows: np.ndarray | int) -> "Climbs":
        return Climbs(*(array[rows] for array in self))

    def put(self, rows: np.ndarray, other: "Climbs") -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours[rows] = theirs


class Maximisation:
    """Maximises a model's likelihood for groups of valid observations."""

    def __init__(self, model: Model, samples: Samples, features: Floats) -> None:
        self._model, self._samples, self._starts = model, samples, Starts(model, samples)
        exact = samples
        if samples.censored is not None:
            counts = np.add.reduceat(~samples.censored, samples.bounds[:-1], dtype=np.intp)
            exact = Samples(samples.X[~samples.censored], bounds_of(counts))
            features = features[:, ~samples.censored]
        self.counts = exact.sizes
        """The number of observations in each group that are not censored."""
        self._exact = (np.ascontiguousarray(features.T), exact.bounds, exact.means(features).copy())
        self._tails = np.empty((0, len(features) + 2)), np.zeros_like(exact.bounds)

    def run(self) -> Climbs:
        """Return the best maximum found for each group."""
        best = self._begin(0, np.arange(len(self.counts)))
        self._lay_tails(best, 0)
        self._climb(best)
        # A likelihood that was not concave along the way may have other maxima.
        doubtful = np.flatnonzero(~best.converged | (best.bends > 0))
        for number in range(1, SEEDS if len(doubtful) else 0):
            self._climb(other := self._begin(number, doubtful))
            margin = np.where(other.converged & ~best.converged[doubtful], -1e-9, 1e-9)
            better = other.values > best.values[doubtful] + margin
            best.put(doubtful[better], other.take(better))
        if len(slow := np.flatnonzero(best.statuses == STALLED)):
            self._climb(longer := best.take(slow), _MORE_STEPS)
            best.put(slow, longer)
        if self._samples.censored is not None:
            self._refine(best)
        return best

    def _begin(self, number: int, groups: Indices) -> Climbs:
        start, units = (array[groups] for array in self._starts.at(number))
        size = self._model.size
        jets = np.zeros((len(groups), 1 + size + size**2))
        statuses, bends = np.zeros((2, len(groups)), np.intp)
        return Climbs(groups, start, units, start.copy(), jets, statuses, bends)

    def _newton(self, climbs: Climbs, steps: int = _STEPS) -> None:
        data, held = (*self._exact, *self._tails), self._model.kinks.astype(float)
        state = climbs.units, climbs.U, climbs.jets, climbs.statuses, climbs.bends
        maximise(self._model.address, data, climbs.groups, steps, held, state)

    def _climb(self, climbs: Climbs, steps: int = _STEPS) -> None:
        self._newton(climbs, steps)
        kinks, rows = np.flatnonzero(self._model.kinks), np.arange(len(climbs.groups))
        if not len(kinks):
            return
        for _ in range(_SWEEPS):
            moving = climbs.take(rows)
            for i in kinks.tolist():
                self._bisect(moving, i)
            moves = abs(moving.U - climbs.U[rows]) / moving.units
            climbs.put(rows, moving)
            rows = rows[moving.converged & (moves[:, kinks].max(axis=1) > 1e-8)]
            if len(kinks) == 1 or not len(rows):
                return
        climbs.statuses[rows] = STALLED

    def _bisect(self, climbs: Climbs, i: int) -> None:
        """Move coordinate i to where the slope changes sign, maximising over the smooth ones."""

        def slopes(rows: Indices, positions: Floats) -> Floats:
            probe = climbs.take(rows)
            probe.U[:, i] = positions
            self._newton(probe)
            return np.asarray(np.nan_to_num(probe.jets[:, 1 + i]) * probe.units[:, i])

        rows, near, unit = np.arange(len(climbs.groups)), climbs.U[:, i].copy(), climbs.units[:, i]
        nudge = np.maximum(1e-11 * unit, 4 * np.spacing(abs(near)))
        # Slopes this small are rounding errors on a flat stretch.
        right, left = slopes(rows, near + nudge) > 1e-9, slopes(rows, near - nudge) < -1e-9
        side = np.where(right, 1, np.where(left, -1, 0))
        gap, bracketed = 0.1 * unit, np.zeros(len(rows), bool)
        moved = rows = rows[side != 0]
        for _ in range(200):
            if not len(rows := rows[gap[rows] > nudge[rows]]):
                break
            ahead = near[rows] + side[rows] * gap[rows]
            rising = side[rows] * slopes(rows, ahead) > 1e-9
            near[rows] = np.where(rising, ahead, near[rows])
            bracketed[rows] |= ~rising
            gap[rows] *= np.where(bracketed[rows], 0.5, 2)
        if len(moved):
            climbs.U[:, i] = near
            self._newton(climbs)
            climbs.statuses[rows] = STALLED
            climbs.bends[moved] += 1

    def _lay_tails(self, climbs: Climbs, level: int) -> None:
        X, bounds, censored = self._samples
        if censored is None:
            return
        kinks = self._model.parameters(climbs.U)[0][:, np.flatnonzero(self._model.kinks)]
        tails = [self._tails[0][:0]] * len(self.counts)
        for group, places in zip(climbs.groups, kinks, strict=True):
            rows = slice(bounds[group], bounds[group + 1])
            x, flags = X[rows, 0], censored[rows]
            if flags.any():
                tails[group] = tail_nodes(self._model, x, x[flags], places, level)
        self._tails = np.concatenate(tails).copy(), bounds_of([len(tail) for tail in tails])

    def _refine(self, best: Climbs) -> None:
        rows = np.flatnonzero(best.converged)
        for level in range(1, _LEVELS):
            self._lay_tails(finer := best.take(rows), level)
            self._climb(finer)
            moved = abs(finer.U - best.U[rows]) > 1e-6 * finer.units + 1e-15 * abs(finer.U)
            best.put(rows, finer)
            if not len(rows := rows[moved.any(axis=1) & finer.converged]):
                return
        best.statuses[rows] = STALLED
