"""Chebyshev interpolation on a box around some points, to an error that is checked.

Trefethen (2013), "Approximation Theory and Approximation Practice". The coefficients of an
analytic function fall geometrically, so a small grid tells how large a grid is needed, and the
last coefficients bound the error. A kink, as along a cut locus, stops their fall.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices, aligned, kernel, scattered, subroutine

MOST_AXES = 3
_FIRST_COUNT, _MOST_COUNT, _ATTEMPTS = 6, 96, 4
_TILE = 128
# A bound is so many times the error that was seen at points between the nodes.
_SAFETY = 4
# The box leaves out points that lie farther than this share of its width from all but a few.
_STRAY = 0.6
# The box takes the axes that are offered, unless that makes it so much larger.
_ROOMIER = 1.25


class Box(NamedTuple):
    """The least and the greatest coordinates along some orthonormal axes, which are columns."""

    axes: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def around(cls, x: Floats, axes: Floats, spare: int) -> "Box":
        """Return the box of (n, d) points, but for those that would raise the degree most.

        These are far outliers, and the outermost few: about ``spare`` in all.
        """
        some = x[scattered(len(x), 512)]
        ranks = [len(some) // 100, -1 - len(some) // 100]
        plain, turned = (np.sort(each, axis=0)[ranks] for each in (some, some @ axes))
        if np.diff(turned, axis=0).prod() > _ROOMIER * np.diff(plain, axis=0).prod():
            axes, turned = np.eye(len(axes)), plain
        lower, upper = turned
        slack = _STRAY * (upper - lower)
        ends = np.empty((2, x.shape[1], min(spare // (2 * x.shape[1]), len(x) // 100) + 1))
        _extremes(_turned(x, axes), lower - slack, upper + slack, ends)
        return cls(axes, -ends[0, :, 0], ends[1, :, 0].copy())

    def holds(self, x: Floats) -> np.ndarray:
        """Return which of some points are inside."""
        x = _turned(x, self.axes)
        return np.asarray(((self.lower <= x) & (x <= self.upper)).all(axis=1))


class Series(NamedTuple):
    """Polynomials on a box, one for each output of a function."""

    box: Box
    degrees: Indices
    """(terms, 3)"""
    coefficients: Floats
    """(terms, outputs)"""
    errors: Floats
    counts: tuple[int, ...]
    """The number of nodes along each axis."""

    def __call__(self, x: Floats) -> Floats:
        """Return the (n, outputs) values, which are NaN outside the box."""
        out = np.empty((len(x), self.coefficients.shape[1]))
        scratch = aligned(MOST_AXES * max(self.counts) + 5 + out.shape[1], _TILE)
        _evaluate(
            _turned(np.ascontiguousarray(x), self.box.axes),
            *self.box[1:],
            self.degrees,
            self.coefficients,
            scratch,
            out,
        )
        return out


def usual_nodes(axes: int, accuracy: float) -> int:
    """Return about how many nodes an error of this share of the values takes on a small box."""
    return int(max(2 - 1.3 * math.log10(accuracy), _FIRST_COUNT) ** axes)


def interpolate(
    function: Callable[[Floats], Floats],
    box: Box,
    trials: tuple[Floats, Floats],
    goals: Floats,
    most_nodes: float,
    lenience: float = 3,
) -> Series | None:
    """Return series whose errors are within ``lenience`` times ``goals``, unless nodes run out.

    ``trials`` are some points of the box with the function's values.
    """
    counts = tuple(np.where(box.upper > box.lower, _FIRST_COUNT, 1).tolist())
    for _ in range(_ATTEMPTS):
        if math.prod(counts) > most_nodes or max(counts) > _MOST_COUNT:
            break
        coefficients = _coefficients(function, box, counts)
        sizes = abs(coefficients) / goals
        tails, rates = zip(*(_tail(sizes, axis) for axis in range(len(counts))), strict=True)
        if (excess := (bounds := np.sum(tails, axis=0)).max()) <= lenience - 0.2:
            series = _trimmed(box, coefficients, goals, bounds, counts)
            seen = abs(series(trials[0]) - trials[1]).max(axis=0)
            # Trials beyond what the coefficients allow have met something between the nodes.
            if (seen <= np.maximum(series.errors, goals)).all():
                return series._replace(errors=np.maximum(series.errors, _SAFETY * seen))
            excess, tails = (seen / goals).max(), (_SAFETY * seen / goals,) * len(counts)
        if not excess < math.inf:
            break
        most_nodes -= math.prod(counts)
        needs = (math.log(max(1.5 * len(counts) * tail.max(), 1)) for tail in tails)
        more = (math.ceil(need / -math.log(rate)) for need, rate in zip(needs, rates, strict=True))
        counts = tuple(
            count + extra * (count > 1) for count, extra in zip(counts, more, strict=True)
        )
    return None


@functools.cache
def _transform(count: int) -> tuple[Floats, Floats]:
    """Return Chebyshev's extreme points in [0, 1], and the map from values to coefficients."""
    nodes = np.polynomial.chebyshev.chebpts2(count) if count > 1 else np.zeros(1)
    values = np.polynomial.chebyshev.chebvander(nodes, count - 1)
    return (nodes + 1) / 2, np.linalg.inv(values).astype(float)


def _coefficients(
    function: Callable[[Floats], Floats], box: Box, counts: tuple[int, ...]
) -> Floats:
    shares = np.empty((*counts, len(counts)))
    for axis, count in enumerate(counts):
        shares[..., axis].swapaxes(axis, -1)[:] = _transform(count)[0]
    values = function(
        (box.lower + shares.reshape(-1, len(counts)) * (box.upper - box.lower)) @ box.axes.T
    )
    for axis, count in enumerate(counts):
        values = _transform(count)[1] @ values.reshape(math.prod(counts[:axis]), count, -1)
    return values.reshape(*counts, -1)


def _tail(sizes: Floats, axis: int) -> tuple[Floats, float]:
    """Return a bound for each output on what one axis leaves out, and its rate of decay."""
    count, outputs = sizes.shape[axis], sizes.shape[-1]
    if count == 1:
        return np.zeros(outputs), 0.5
    profile = sizes.swapaxes(0, axis).reshape(count, -1, outputs).sum(axis=1)
    # Neighbours are taken together, since a symmetry may leave every other coefficient zero.
    worst, middle = profile.max(axis=1).tolist(), max((count - 1) // 2, 3)
    fall = (worst[-1] + worst[-2] + 1e-30) / (worst[middle] + worst[middle - 1] + 1e-30)
    rate = min(max(fall ** (1 / (count - 1 - middle)), 0.02), 0.9)
    return (1 + rate) * np.maximum(profile[-1], rate * profile[-2]), rate


def _trimmed(
    box: Box, coefficients: Floats, goals: Floats, tails: Floats, counts: tuple[int, ...]
) -> Series:
    """Return the series without its least terms, which add up to a fifth of the goals."""
    flat = coefficients.reshape(-1, len(goals))
    sizes = (abs(flat) / goals).max(axis=1)
    order = sizes.argsort()
    dropped = min(int(sizes[order].cumsum().searchsorted(0.2)), len(order) - 1)
    kept = np.sort(order[dropped:])
    degrees = np.zeros((len(kept), MOST_AXES), np.intp)
    degrees.T[: len(counts)] = np.unravel_index(kept, counts)
    errors = tails * goals + abs(flat[order[:dropped]]).sum(axis=0)
    return Series(box, degrees, flat[kept], errors, counts)


@kernel
def _turned(x: Floats, axes: Floats) -> Floats:
    """Return ``x @ axes``, rounded alike however many rows there are."""
    out = np.empty(x.shape)
    last, flat = len(axes) - 1, x.reshape(-1)
    for axis in range(len(axes)):
        a, b, c = (
            axes[0, axis],
            axes[min(1, last), axis] * (last > 0),
            axes[last, axis] * (last > 1),
        )
        for i in range(len(x)):
            at = np.uintp(i * len(axes))
            out[i, axis] = (
                a * flat[at] + b * flat[at + np.uintp(min(1, last))] + c * flat[at + np.uintp(last)]
            )
    return out


@kernel
def _extremes(x: Floats, floor: Floats, ceiling: Floats, ends: Floats) -> None:
    """List in rising order the greatest few of −x and of x, between a floor and a ceiling."""
    for axis in range(x.shape[1]):
        for side in range(2):
            best, sign = ends[side, axis], 2.0 * side - 1
            for k in range(len(best)):
                best[k] = -math.inf
            for i in range(len(x)):
                if sign * x[i, axis] > best[0] and floor[axis] <= x[i, axis] <= ceiling[axis]:
                    k = 1
                    while k < len(best) and best[k] < sign * x[i, axis]:
                        best[k - 1], k = best[k], k + 1
                    best[k - 1] = sign * x[i, axis]


@kernel
def _evaluate(
    x: Floats,
    lower: Floats,
    upper: Floats,
    degrees: Indices,
    coefficients: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    outputs = out.shape[1]
    count = (len(scratch) - 5 - outputs) // MOST_AXES
    sums, products, polynomials = scratch[:outputs], scratch[outputs:], scratch[outputs + 5 :]
    for start in range(0, len(x), _TILE):
        points = x[start : start + _TILE]
        for axis in range(MOST_AXES):
            _polynomials(points, axis, lower, upper, polynomials[axis * count : (axis + 1) * count])
        _sum_terms(degrees, coefficients, polynomials, products, sums)
        for i in range(len(points)):
            for output in range(outputs):
                out[start + i, output] = sums[output, i]


@subroutine
def _polynomials(x: Floats, axis: int, lower: Floats, upper: Floats, T: Floats) -> None:
    """Write T₀, T₁, … of one coordinate of a tile. A point outside the box gets NaN throughout."""
    for i in range(_TILE):
        T[0, i] = 1.0
    if axis >= x.shape[1]:
        return
    for i in range(len(x)):
        T[0, i] = 1.0 if lower[axis] <= x[i, axis] <= upper[axis] else math.nan
    if len(T) > 1:
        scale = 2 / (upper[axis] - lower[axis] + 1e-300)
        for i in range(_TILE):
            T[1, i] = T[0, i] * ((x[min(i, len(x) - 1), axis] - lower[axis]) * scale - 1)
    for degree in range(2, len(T)):
        first, last, before, new = T[1], T[degree - 1], T[degree - 2], T[degree]
        for i in range(_TILE):
            new[i] = 2 * first[i] * last[i] - before[i]


@subroutine
def _sum_terms(
    degrees: Indices, coefficients: Floats, T: Floats, products: Floats, sums: Floats
) -> None:
    """Add up the terms, four at a time so that each sum is loaded and stored less often."""
    count, last = len(T) // MOST_AXES, len(degrees) - 1
    for output in range(len(sums)):
        for i in range(_TILE):
            sums[output, i] = 0.0
    for first in range(0, len(degrees), 4):
        for k in range(4):
            term, product = min(first + k, last), products[k]
            a, b, c = (
                T[degrees[term, 0]],
                T[count + degrees[term, 1]],
                T[2 * count + degrees[term, 2]],
            )
            for i in range(_TILE):
                product[i] = a[i] * b[i] * c[i] if first + k <= last else 0.0
        p, q, r, s = products[0], products[1], products[2], products[3]
        for output in range(len(sums)):
            total, w, x = (
                sums[output],
                coefficients[first, output],
                coefficients[min(first + 1, last), output],
            )
            y, z = (
                coefficients[min(first + 2, last), output],
                coefficients[min(first + 3, last), output],
            )
            for i in range(_TILE):
                total[i] = total[i] + w * p[i] + x * q[i] + y * r[i] + z * s[i]
