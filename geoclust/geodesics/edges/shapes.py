"""Coordinates for a block of one shape and a scale, with or without a location.

Such a metric is the same all along each orbit of shifts and rescalings. Let the location μ and the
log scale t follow the curves that cross the orbits at right angles, and let ℓ be the length along
those. Then g = dℓ² + h(dt, dμ / eᵗ), where h depends on ℓ alone. In these coordinates the
skew-normal is regular at the shape 0, and the lognormal lies at a finite place on the edge of the
generalised gamma.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline, make_interp_spline

from geoclust.geodesics.charts import free_chart
from geoclust.kernels import Floats
from geoclust.symbolic import Block
from geoclust.symbolic.store import memoised

# The shape is sinh w. It is followed in runs of so many steps of w, up to these sizes and lengths.
_STEP, _RUN = 1 / 96, 24
_MOST_LOG, _MOST_PLAIN, _LONGEST = 16.0, 3e3, 30.0
# A share of the shape's own metric below this is rounding: in formulas, and in quadrature.
_NOISE = 1e-12, 1e-8
# A centre stays so far from an edge, where no point of the family is.
_INSIDE = 4e-3
# Knots nearer than this would magnify that noise.
_APART, _GROWTH = 3e-3, 0.02


class Roles(NamedTuple):
    """The coordinates x[scale] = power · t, x[location] = μ, and x[shape] = u or, if tied, u eᵗ."""

    shape: int
    scale: int
    location: int | None
    power: float
    tied: bool

    def split(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Return u, t and μ of rows of coordinates."""
        t = x[:, self.scale] / self.power
        mu = 0 * t if self.location is None else x[:, self.location]
        return x[:, self.shape] * np.exp(-t * self.tied), t, mu

    def joined(self, u: Floats, t: Floats, mu: Floats) -> Floats:
        """Undo `split`."""
        x = np.empty((len(u), 2 if self.location is None else 3))
        if self.location is not None:
            x[:, self.location] = mu
        x[:, self.shape], x[:, self.scale] = u * np.exp(t * self.tied), self.power * t
        return x

    def frames(self, u: Floats, t: Floats) -> Floats:
        """Return as columns the velocities of x for a unit of du, dt and dμ / eᵗ."""
        size = 2 if self.location is None else 3
        columns, grown = np.zeros((len(u), size, size)), np.exp(t * self.tied)
        columns[:, self.shape, 0], columns[:, self.shape, 1] = grown, u * grown * self.tied
        columns[:, self.scale, 1] = self.power
        if self.location is not None:
            columns[:, self.location, 2] = np.exp(t)
        return columns


class Shapes(NamedTuple):
    """The way from a chart's x to z = (ℓ, t, μ), and the metric there."""

    roles: Roles
    lifts: Any
    """A spline from w to ℓ, to what t gains, and to what μ gains in units of the new scale."""
    h: Any
    bounds: Floats
    edges: np.ndarray
    singular: float
    inner: tuple[Floats, Floats]
    """Values of ℓ and w, over the range in which a centre's parameters stay moderate."""

    def covers(self, x: Floats) -> np.ndarray:
        """Return which rows of coordinates lie within the table."""
        w = np.arcsinh(self.roles.split(x)[0])
        lengths = self.lifts(w, extrapolate=False)[:, 0]
        return np.asarray((lengths >= self.bounds[0]) & (lengths <= self.bounds[1]))

    def is_moderate(self, x: Floats) -> np.ndarray:
        """Return which rows of coordinates a centre may take."""
        w = np.arcsinh(self.roles.split(x)[0])
        return np.asarray((w >= self.inner[1][0] - 1e-9) & (w <= self.inner[1][-1] + 1e-9))

    def encode(self, x: Floats) -> tuple[Floats, Floats]:
        """Return z, with three columns, and the map from dx to (dℓ, dt, dμ / eᵗ)."""
        u, t, mu = self.roles.split(x)
        (length, gain, shift), slopes = self.lifts(w := np.arcsinh(u)).T, self.lifts(w, 1).T
        slopes, zero = slopes / np.cosh(w), 0 * u
        rows = [
            [np.maximum(slopes[0], 1e-9), zero, zero],
            [slopes[1], zero + 1, zero],
            [slopes[2] + shift * slopes[1], shift, np.exp(-gain)],
        ]
        d = x.shape[1]
        jacobians = np.moveaxis(np.array(rows), 2, 0)[:, :d, :d] @ np.linalg.inv(
            self.roles.frames(u, t)
        )
        return np.column_stack((length, t + gain, mu + shift * np.exp(t + gain))), jacobians

    def decode(self, z: Floats) -> Floats:
        """Undo `encode`, for the nearest shape that is moderate."""
        w = np.interp(z[:, 0], *self.inner)
        for _ in range(2):
            step = (z[:, 0] - self.lifts(w)[:, 0]) / np.maximum(self.lifts(w, 1)[:, 0], 1e-9)
            w = np.clip(w + np.clip(step, -_STEP, _STEP), *self.inner[1][[0, -1]])
        _, gain, shift = self.lifts(w).T
        return self.roles.joined(np.sinh(w), z[:, 1] - gain, z[:, 2] - shift * np.exp(z[:, 1]))


@memoised
@np.errstate(all="ignore")
def shapes_of(block: Block) -> Shapes | None:
    """Return the coordinates of a block, if it has one shape."""
    chart, d = free_chart(block), len(block.coordinates)

    def tensors(roles: Roles, u: Floats, t: float = 0.0, mu: float = 0.0) -> Floats:
        x = roles.joined(u, t + 0 * u, mu + 0 * u).T
        columns = roles.frames(u, t + 0 * u).transpose(2, 1, 0)
        velocities = np.array([chart.pull(x, v) for v in columns]).transpose(2, 0, 1)
        return np.asarray(velocities @ block.metrics(chart.decode(x).T) @ velocities.mT)

    logged = {r.positions[0] for r in block.regions if math.isfinite(min(-r.lower, r.upper))}
    u = np.array([-0.6, 0.3, 0.9])
    for roles in _candidates(d):
        here, there = tensors(roles, u), tensors(roles, u, 0.4, 0.7)
        if abs(here - there).max() < 1e-8 * abs(here).max():
            noise = _NOISE[block.quadratic is None]
            return _tabulated(roles, lambda u, r=roles: tensors(r, u), roles.shape in logged, noise)  # type: ignore[misc]
    return None


def _candidates(d: int) -> Iterator[Roles]:
    for shape, scale, *location in itertools.permutations(range(d)) if d in (2, 3) else ():
        if not location:
            yield Roles(shape, scale, None, 1.0, False)
        for power in (1.0, -1.0, 2.0, -2.0):
            yield Roles(shape, scale, location[0] if location else None, power, not location)


def _tabulated(
    roles: Roles, tensors: Callable[[Floats], Floats], logged: bool, noise: float
) -> Shapes | None:
    (left, below), (right, above) = (_outwards(tensors, side, logged, noise) for side in (-1, 1))
    if min(len(left), len(right)) < 2 * _RUN:
        return None
    w, G = np.append(left[::-1], right), np.concatenate((below[::-1], above))
    turns, squares = _quotient(G)
    speeds, turns = np.sqrt(np.maximum(squares, 0)) * np.cosh(w), turns * np.cosh(w)[:, None]

    def integral(slopes: Floats) -> Floats:
        primitive = make_interp_spline(w, slopes, 5).antiderivative()
        return np.asarray(primitive(w) - primitive(0))

    lengths, gains = np.maximum.accumulate(integral(speeds)), integral(turns[:, 0])
    shifts = integral(turns[:, -1] * np.exp(-gains) * (roles.location is not None))
    rows = np.array([[1 + 0 * w, 0 * w], [-shifts * np.exp(gains), np.exp(gains)]])
    change = np.moveaxis(rows, 2, 0)[:, : turns.shape[1], : turns.shape[1]]
    h = (change.mT @ G[:, 1:, 1:] @ change)[:, *np.triu_indices(turns.shape[1])]
    # Knots crowd only where h grows quickly.
    growth = abs(np.diff(np.log(h[:, 0] + h[:, -1]), prepend=0)).cumsum()
    knots = np.unique(np.floor(lengths / _APART + growth / _GROWTH), return_index=True)[1]
    gaps = np.diff(lengths[knots])
    knots = knots[
        np.append(True, (gaps > 1e-9) & (gaps / _APART + np.diff(growth[knots]) / _GROWTH > 0.3))
    ]
    if len(knots) < 8:
        return None
    # Towards an edge the speed dies away exponentially, and what remains is its integral.
    place = np.sinh(w) if logged else w
    rates = speeds / (np.cosh(w) if logged else 1)
    ends, before = [0, -1], [_RUN // 2, -1 - _RUN // 2]
    decay = np.log(rates[before] / rates[ends]) / abs(place[ends] - place[before])
    remainders = np.where(
        edges := (decay > 0.2) & (rates[ends] < 0.03 * decay), rates[ends] / decay, 0
    )
    quiet = speeds[middle := np.flatnonzero(abs(w) < 2)]
    dip = quiet.argmin()
    singular = 0 < dip < len(quiet) - 1 and quiet[dip] < 1e-3 * min(
        quiet[:dip].max(), quiet[dip:].max()
    )
    bounds = lengths[ends] + remainders * [-1, 1]
    inside = np.minimum(lengths - bounds[0], bounds[1] - lengths) > _INSIDE
    moderate = inside & (abs(shifts) < 150) & (abs(gains) < 30)
    return Shapes(
        roles,
        make_interp_spline(w, np.column_stack((lengths, gains, shifts)), 5),
        CubicSpline(lengths[knots], h[knots]),
        bounds,
        edges,
        lengths[middle[dip]] if singular else math.nan,
        (lengths[moderate], w[moderate]),
    )


def _quotient(G: Floats) -> tuple[Floats, Floats]:
    """Return how t and μ must turn back as the shape moves, and the metric that is then left."""
    turns = np.asarray(np.linalg.solve(G[:, 1:, 1:], G[:, 1:, :1])[..., 0], float)
    return turns, G[:, 0, 0] - np.vecdot(turns, G[:, 1:, 0])


def _outwards(
    tensors: Callable[[Floats], Floats], side: int, logged: bool, noise: float
) -> tuple[Floats, Floats]:
    """Return w and the tensors on one side, for as far as they can be trusted."""
    most = math.asinh(_MOST_LOG if logged else _MOST_PLAIN)
    w, runs, length = side * np.arange(_STEP / 2, most, _STEP), [], 0.0
    for run in np.split(w, np.arange(_RUN, len(w), _RUN)):
        G = tensors(np.sinh(run))
        usable = np.isfinite(G).all(axis=(1, 2)) & (np.linalg.det(np.nan_to_num(G[:, 1:, 1:])) > 0)
        squares = np.zeros(len(run))
        squares[usable] = _quotient(G[usable])[1]
        usable &= (squares > noise * G[:, 0, 0]) | (abs(run) < 1)
        runs.append(G[: len(G) if usable.all() else usable.argmin()])
        length += _STEP * np.sqrt(abs(squares)) @ np.cosh(run)
        if not usable.all() or length > _LONGEST:
            break
    return w[: sum(map(len, runs))], np.concatenate(runs)
