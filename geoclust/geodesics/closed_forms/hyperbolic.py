"""Closed forms for constant negative curvature."""

import math

import numpy as np

from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import Chart
from geoclust.kernels import Floats, Indices, kernel, reduction, subroutine

_TILE = 1024
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


class Hyperbolic(BlockGeometry):
    """The half-space R² (dx² + dy²) / y², with y as the last coordinate.

    cosh(d / R) = 1 + ‖a − b‖² / (2 y_a y_b).
    """

    def __init__(self, chart: Chart, radius: float) -> None:
        self.chart, self.radius = chart, radius
        self.curvature = -(radius**-2)

    def squares(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        squares = np.empty(len(i))
        _squares(X, Y, i, j, self.radius, squares, _scratch(X))
        return squares

    def logs(self, centre: Floats, X: Floats) -> Floats:
        logs = np.empty(X.shape)
        _logs(centre[None], X, self.radius, logs, _scratch(X))
        return logs

    def exp(self, x: Floats, u: Floats) -> Floats:
        norm = np.linalg.norm(u, axis=0)
        unit, d = u / np.where(norm > 0, norm, 1), norm / self.radius
        across, up = unit[:-1], unit[-1]
        # 1 − up, without cancellation on a geodesic that climbs almost straight up.
        tilt = np.where(up > 0, (across**2).sum(axis=0) / (1 + abs(up)), 1 - up)
        with np.errstate(all="ignore"):
            height = x[-1] / (np.exp(-d) + tilt * np.sinh(d))
            return np.vstack((x[:-1] + height * np.sinh(d) * across, height))

    def to_frame(self, x: Floats, v: Floats) -> Floats:
        return np.asarray(self.radius * v / x[-1])

    def from_frame(self, x: Floats, u: Floats) -> Floats:
        return np.asarray(x[-1] * u / self.radius)


def _scratch(X: Floats) -> Floats:
    """Return two rows with room for a tile of pairs, each with all its copies."""
    return np.empty((2, max(_TILE, X.shape[2])))


@kernel
def _squares(
    X: Floats, Y: Floats, i: Indices, j: Indices, radius: float, out: Floats, scratch: Floats
) -> None:
    copies, tile = X.shape[2], scratch.shape[1] // X.shape[2]
    for start in range(0, len(i), tile):
        count = min(tile, len(i) - start)
        for pair in range(count):
            _separate(X, Y, i[start + pair], j[start + pair], scratch, pair * copies)
        _measure(scratch, count * copies)
        for pair in range(count):
            out[start + pair] = radius**2 * _sum_of_squares(scratch, pair * copies, copies)


@kernel
def _logs(centre: Floats, X: Floats, radius: float, out: Floats, scratch: Floats) -> None:
    copies, tile = X.shape[2], scratch.shape[1] // X.shape[2]
    for start in range(0, len(X), tile):
        count = min(tile, len(X) - start)
        for point in range(count):
            _separate(X, centre, start + point, 0, scratch, point * copies)
        _measure(scratch, count * copies)
        for point in range(count):
            _aim(centre, X, start + point, radius, out, scratch, point * copies)


@subroutine
def _separate(X: Floats, Y: Floats, i: int, j: int, scratch: Floats, first: int) -> None:
    """Write ‖a − b‖² and 2 y_a y_b for each copy."""
    last = X.shape[1] - 1
    for c in range(X.shape[2]):
        at = np.uintp(first + c)
        scratch[0, at] = (X[i, 0, c] - Y[j, 0, c]) ** 2 + (X[i, last, c] - Y[j, last, c]) ** 2
        scratch[1, at] = 2 * X[i, last, c] * Y[j, last, c]
    for k in range(1, last):
        for c in range(X.shape[2]):
            scratch[0, first + c] += (X[i, k, c] - Y[j, k, c]) ** 2


@subroutine
def _measure(scratch: Floats, count: int) -> None:
    """Turn what `_separate` wrote into d and sinh d, on the unit hyperboloid."""
    for at in range(count):
        excess = scratch[0, at] / scratch[1, at]
        scratch[1, at] = math.sqrt(excess * (excess + 2))
        scratch[0, at] = excess + scratch[1, at]
    for at in range(count):
        scratch[0, at] = _log1p(scratch[0, at])


@subroutine
def _log1p(x: float) -> float:
    """Return log(1 + x) for x ≥ 0, in operations that vectorise, as the C library's does not."""
    bits = np.float64(1 + x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    fraction = float(np.int64(bits - (exponent << 52)).view(np.float64)) - 1 if exponent else x
    # log(1 + f) = 2 atanh(s), where s = f / (2 + f) is below 0.172.
    s = fraction / (2 + fraction)
    z = s * s
    high = 1 / 11 + z * (1 / 13 + z * (1 / 15 + z * (1 / 17 + z * (1 / 19))))
    series = 1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * high))))
    return 2 * s * series + float(np.int32(exponent)) * 0.6931471805599453 + (x - x)


@reduction
def _sum_of_squares(scratch: Floats, first: int, count: int) -> float:
    total = 0.0
    for c in range(count):
        total += scratch[0, np.uintp(first + c)] ** 2
    return total


@subroutine
def _aim(
    centre: Floats, X: Floats, i: int, radius: float, out: Floats, scratch: Floats, first: int
) -> None:
    """Write R d / sinh d times the hyperboloid's tangent (Δx / y, cosh d − y_centre / y)."""
    last = X.shape[1] - 1
    for c in range(X.shape[2]):
        at = np.uintp(first + c)
        scale = radius * scratch[0, at] / (scratch[1, at] * X[i, last, c] + 1e-300)
        scratch[0, at] = scale
        y, y_centre = X[i, last, c], centre[0, last, c]
        out[i, last, c] = (y - y_centre) * (y + y_centre)
    for k in range(last):
        for c in range(X.shape[2]):
            offset = X[i, k, c] - centre[0, k, c]
            out[i, k, c] = scratch[0, np.uintp(first + c)] * offset
            out[i, last, c] += offset * offset
    for c in range(X.shape[2]):
        out[i, last, c] *= scratch[0, np.uintp(first + c)] / (2 * centre[0, last, c])
