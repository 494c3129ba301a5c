"""From a start to the stationary point above it, across kinks and with censored tails."""

from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust.symbolic.fitting.model import Model
from geoclust.symbolic.fitting.newton import (
    CONVERGED,
    LEVELLED_OFF,
    NOT_FINITE,
    SINGULAR,
    STALLED,
    maximise,
)
from geoclust.symbolic.fitting.samples import Samples, bounds_of
from geoclust.symbolic.fitting.starts import Starts
from geoclust.symbolic.fitting.tails import tail_nodes

STEPS = 200
_SWEEPS = 50
# Each step towards an edge divides the gap by about e.
_TO_EDGE = 40
# A scale that runs to 0 is stopped below this by the rounding of kinks.
_SMALLEST = 1e-140
# It has then come at least so many units from a start that suits the data.
_FAR = 50
# From this level of refinement on, the quadrature of the tails closes in on every location.
FINE = 3
# From this level on, it moves with a kink.
_FOLLOWING = 4
# The number of observations nearest to a cusp that are tried in its place.
_CUSPS = 48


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
    def stationary(self) -> np.ndarray:
        return np.asarray(self.converged | (self.statuses == SINGULAR))

    @property
    def travel(self) -> Floats:
        """How far each coordinate is from its start, in units."""
        return np.asarray(abs(self.U - self.start) / self.units)

    @property
    def values(self) -> Floats:
        """The mean log-likelihoods."""
        return np.where(self.statuses == NOT_FINITE, -np.inf, self.jets[:, 0])

    def take(self, rows: np.ndarray | int) -> "Climbs":
        return Climbs(*(array[rows] for array in self))

    def put(self, rows: np.ndarray, other: "Climbs") -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours[rows] = theirs


def vanishing(theta: Floats) -> np.ndarray:
    """Return which points have a parameter that only rounding has kept from reaching 0."""
    return np.asarray(((theta > 0) & (theta < _SMALLEST)).any(axis=1))


class Likelihoods:
    """A model's likelihood for each group of valid observations, and the ways to climb it."""

    def __init__(self, model: Model, samples: Samples, features: Floats) -> None:
        self.model, self._samples, self.starts = model, samples, Starts(model, samples)
        exact, self.censored = samples, samples.censored is not None
        if samples.censored is not None:
            exact, features = samples.only(~samples.censored), features[:, ~samples.censored]
        self.locations = self.starts.shifts.any(axis=0)
        """Which coordinates follow a shift of the observations."""
        self.counts = exact.sizes
        """The number of observations in each group that are not censored."""
        self.totals = exact.totals
        """Their weight."""
        rows = np.ascontiguousarray(features.T)
        self._exact = rows, exact.bounds, exact.means(features).copy()
        if exact.weights is not None:
            rows[:, -1] = exact.weights * np.repeat(self.counts / self.totals, self.counts)
        self._level = 0
        self._tails = np.empty((0, len(features) + 2)), np.zeros_like(exact.bounds)

    def begin(self, number: int, groups: Indices) -> Climbs:
        """Return the groups at their start of this number."""
        best = self._at(*self.starts.at(number), groups)
        if self.model.bounded:
            self.newton(best, 0)
            for variant in self.starts.variants(number):
                self.newton(other := self._at(*variant, groups), 0)
                best.put(higher := other.values > best.values, other.take(higher))
        return best

    def _at(self, starts: Floats, all_units: Floats, groups: Indices) -> Climbs:
        start, units = starts[groups], all_units[groups]
        size = self.model.size
        jets = np.zeros((len(groups), 1 + size + size**2))
        statuses, bends = np.zeros((2, len(groups)), np.intp)
        return Climbs(groups, start, units, start.copy(), jets, statuses, bends)

    def newton(
        self, climbs: Climbs, steps: int = STEPS, hold: int | None = None, patient: bool = False
    ) -> None:
        """Maximise over the coordinates that move no kink, other than the one to ``hold``."""
        data, held = (*self._exact, *self._tails), self.model.kinks.astype(float)
        if hold is not None:
            held[hold] = 1
        state = climbs.units, climbs.U, climbs.jets, climbs.statuses, climbs.bends
        maximise(self.model.address, data, climbs.groups, steps, patient, held, state)
        if self.model.kinks.any() and (far := (climbs.travel > _FAR).any(axis=1)).any():
            spikes = vanishing(self.model.parameters(climbs.U[far])[0]) & climbs.stationary[far]
            climbs.statuses[np.flatnonzero(far)[spikes]] = LEVELLED_OFF

    def follow(self, climbs: Climbs) -> None:
        """Go on with climbs that lead to a boundary, until only rounding keeps them from it."""
        self.newton(climbs, _TO_EDGE, patient=True)

    def climb(self, climbs: Climbs, steps: int = STEPS) -> None:
        """Maximise over all coordinates."""
        self.newton(climbs, steps)
        kinks, rows = np.flatnonzero(self.model.kinks), np.arange(len(climbs.groups))
        if not len(kinks):
            return
        for _ in range(_SWEEPS):
            moving = climbs.take(rows)
            for i in kinks.tolist():
                self._bisect(moving, i)
                self._try_cusps(moving, i)
            moves = abs(moving.U - climbs.U[rows]) / moving.units
            climbs.put(rows, moving)
            rows = rows[moving.stationary & (moves[:, kinks].max(axis=1) > 1e-8)]
            if len(kinks) == 1 or not len(rows):
                break
        else:
            climbs.statuses[rows] = STALLED
        self._follow_kinks(climbs)

    def _bisect(self, climbs: Climbs, i: int) -> None:
        """Move coordinate i to where the slope changes sign, maximising over the smooth ones."""

        def slopes(rows: Indices, positions: Floats) -> Floats:
            probe = climbs.take(rows)
            probe.U[:, i] = positions
            self._follow_kinks(probe)
            return self._slopes(probe, i, positions)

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
        climbs.U[:, i] = near
        self._follow_kinks(climbs)
        if len(moved):
            self.newton(climbs)
            # A likelihood that still changes within the last bracket is a spike on one value.
            climbs.statuses[abs(climbs.jets[:, 1 + i]) * nudge > 0.05] = LEVELLED_OFF
            climbs.statuses[rows] = STALLED
            climbs.bends[moved] += 1

    def _slopes(self, probe: Climbs, i: int, positions: Floats) -> Floats:
        """Move coordinate i, and return the slope of its profile likelihood there, per unit."""
        probe.U[:, i] = positions
        self.newton(probe)
        return np.asarray(np.nan_to_num(probe.jets[:, 1 + i]) * probe.units[:, i])

    def _try_cusps(self, climbs: Climbs, i: int) -> None:
        """Move a location to the best observation nearby, where each one is a local maximum.

        That is so under |x − m|ᵇ with b < 1, where the slope grows on the way to the top.
        """
        variables = np.flatnonzero(self.starts.shifts[:, i] == 1)
        if len(variables) != 1 or not len(rows := np.flatnonzero(climbs.stationary)):
            return
        top, unit = climbs.U[rows, i], climbs.units[rows, i]
        near, far = (self._slopes(climbs.take(rows), i, top - h * unit) for h in (1e-8, 1e-5))
        for row in rows[near > far + 1e-3 * (1 + abs(far))].tolist():
            group = climbs.groups[row]
            x = np.unique(self._samples.span(group, group + 1).X[:, variables[0]])
            for _ in range(_SWEEPS):
                places = x[abs(x - climbs.U[row, i]).argsort()[:_CUSPS]]
                tried = climbs.take(np.full(len(places), row))
                self._slopes(tried, i, places)
                k = int(np.where(tried.stationary, tried.values, -np.inf).argmax())
                if not (tried.stationary[k] and tried.values[k] > climbs.values[row]):
                    break
                climbs.put(np.array([row]), tried.take(np.array([k])))
                if k == 0:
                    break

    def _follow_kinks(self, climbs: Climbs) -> None:
        if self._level >= _FOLLOWING:
            self.lay_tails(climbs, self._level)

    def lay_tails(self, climbs: Climbs, level: int) -> None:
        """Lay the quadrature above these groups' censored values, at a level of refinement."""
        X, bounds, censored, weights = self._samples
        if censored is None:
            return
        self._level = level
        sharp = self.model.kinks | self.locations & (level >= FINE)
        kinks = self.model.parameters(climbs.U)[0][:, np.flatnonzero(sharp)]
        tails = [self._tails[0][:0]] * len(self.counts)
        for group, places in zip(climbs.groups, kinks, strict=True):
            rows = slice(bounds[group], bounds[group + 1])
            x, flags = X[rows, 0], censored[rows]
            if flags.any():
                shares = None if weights is None else weights[rows] / weights[rows][~flags].mean()
                tails[group] = tail_nodes(self.model, x, flags, shares, places, level)
        self._tails = np.concatenate(tails).copy(), bounds_of([len(tail) for tail in tails])
