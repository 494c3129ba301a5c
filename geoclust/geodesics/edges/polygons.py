"""The shortest polygon within bounds, in coordinates z that put the edges at finite places.

Newton's method lowers the energy Σ ∫ g(z′, z′). The segments are then halved until the length,
whose error falls with their square, has settled.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust.geodesics.solver.state import ACCELERATION, state_size
from geoclust.kernels import Floats, call, kernel, subroutine

LENGTH, ERROR, TOUCHES, MOMENTUM = range(4)
"""A result: the relative error is a generous one, and the momentum is g z′ at the start."""

_FIRST, _MOST = 6, 768
_STEPS, _GAUSS, _STENCIL = 60, 0.5 / math.sqrt(3), 1e-4
# A segment of this share of the mean length slides along an edge on which all points are one.
_SLIDING = 0.02


class Space(NamedTuple):
    """A metric in z: that of a `flow` in x = origin + 2 log tan z, or else of a table.

    The table is a cubic spline h(ℓ), for z = (ℓ, t, μ) and g = dℓ² + h(dt, dμ / eᵗ).
    """

    flow: int
    quadrature: int
    knots: Floats
    cubics: Floats
    bounds: Floats
    """(2, d)"""
    edges: np.ndarray
    """Which of them are edges. A path that reaches another has left what is known."""
    near: float
    """A path that comes so near an edge, or the ``singular`` ℓ, touches it."""
    singular: float


class Work(NamedTuple):
    """Scratch memory for one pair."""

    origin: Floats
    z: Floats
    """The vertices, a trial, a step and the gradient."""
    segments: Floats
    """Their weights and energies."""
    bands: Floats
    """The Hessian of a constant metric, the rest of it, and a factor."""
    jets: Floats
    """g, then its first and second derivatives."""
    vectors: Floats


@kernel
def shortest(space: Space, origins: Floats, A: Floats, B: Floats, tol: float) -> Floats:
    """Return a result for each pair of rows."""
    d = A.shape[1]
    work, out = _workspace(d), np.full((len(A), MOMENTUM + d), np.inf)
    found, tried = np.empty(MOMENTUM + d), np.empty(2 * d + 1)
    for pair in range(len(A)):
        work.origin[:], tried[:] = origins[pair], np.inf
        # The straight line, and that line pushed onto each edge.
        for start in range(2 * d + 1):
            side, axis = (start - 1) % 2, (start - 1) // 2
            if start and not space.edges[side, axis]:
                continue
            for k in range(_FIRST + 1):
                for m in range(d):
                    work.z[0, k, m] = A[pair, m] + (B[pair, m] - A[pair, m]) * k / _FIRST
                if start and 0 < k < _FIRST:
                    work.z[0, k, axis] = space.bounds[side, axis]
            length = _relax(space, work, _FIRST, 1e-5)
            fresh = length < 1.05 * out[pair, LENGTH]
            for earlier in tried:
                fresh &= not abs(earlier - length) < 1e-3 * length
            tried[start] = length
            if fresh:
                _refine(space, work, length, tol, found)
                if found[LENGTH] < out[pair, LENGTH]:
                    out[pair] = found
    return out


@kernel
def metrics(space: Space, origins: Floats, Z: Floats) -> Floats:
    """Return g at each row."""
    work, out = _workspace(Z.shape[1]), np.empty((len(Z), Z.shape[1], Z.shape[1]))
    for k in range(len(Z)):
        work.origin[:] = origins[k]
        _metric(space, work, Z[k], out[k])
    return out


@kernel
def _workspace(d: int) -> Work:
    z, bands = np.zeros((4, _MOST + 1, d)), np.zeros((3, (_MOST + 1) * d, 2 * d))
    jets, vectors = np.zeros((3 + d + d * d, d, d)), np.zeros((8, state_size(d) + 2))
    return Work(np.empty(d), z, np.empty((2, _MOST)), bands, jets, vectors)


@subroutine
def _refine(space: Space, work: Work, length: float, tol: float, out: Floats) -> None:
    z, d, count, limit = work.z[0], len(work.origin), _FIRST, math.inf
    while True:
        for k in range(count, 0, -1):
            for m in range(d):
                z[2 * k, m], z[2 * k - 1, m] = z[k, m], 0.5 * (z[k, m] + z[k - 1, m])
        count, coarser, before = 2 * count, length, limit
        length = _relax(space, work, count, 1e-3 * tol)
        limit = length + (length - coarser) / 3
        # Extrapolation can be trusted only where the errors fall as they should.
        regular = abs(limit - before) < 0.03 * abs(length - coarser)
        error = (abs(limit - before) / 4 if regular else abs(length - coarser)) / length
        # Slow convergence can still meet a loose tolerance, but no fine one.
        hopeless = count >= _MOST / 4 and error > 100 * tol
        if not error > tol or count == _MOST or hopeless or tol >= 1e-3:
            break
    limit += (limit - before) / 15 if regular else 0.0
    out[LENGTH], out[ERROR], out[TOUCHES] = limit if limit > 0 else math.inf, error, False
    lowest, highest = math.inf, -math.inf
    for k in range(count + 1):
        lowest, highest = min(lowest, z[k, 0]), max(highest, z[k, 0])
        for m in range(2 * d):
            gap = abs(z[k, m // 2] - space.bounds[m % 2, m // 2])
            if gap < space.near and space.edges[m % 2, m // 2]:
                out[TOUCHES] = True
            elif gap == 0:
                out[ERROR] = math.inf
    if lowest - 0.1 * space.near < space.singular < highest + 0.1 * space.near:
        out[TOUCHES] = True
    for m in range(d):
        out[MOMENTUM + m] = -work.z[3, 0, m]


@subroutine
def _relax(space: Space, work: Work, count: int, tol: float) -> float:
    """Move the inner vertices to a minimum, and return its length."""
    (weights, energies), d = (work.segments[0], work.segments[1]), len(work.origin)
    z, trial, step = work.z[0], work.z[1], work.z[2]
    _energy(space, work, z, count)
    mean = _length(energies, count) / count
    for k in range(count):
        sliding = energies[k] < (_SLIDING * mean) ** 2
        weights[k] = mean / (math.sqrt(energies[k]) + 1e-5 * mean) if sliding else 1.0
    energy = _energy(space, work, z, count)
    for _ in range(_STEPS if energy < math.inf else 0):
        _differentiate(space, work, count)
        gain, size = _newton_step(space, work, count, energy), 1.0
        while size > 1e-4 and gain > 1e-13 * energy:
            for k in range(count + 1):
                for m in range(d):
                    moved = max(z[k, m] + size * step[k, m], space.bounds[0, m])
                    trial[k, m] = min(moved, space.bounds[1, m]) if 0 < k < count else z[k, m]
            if _energy(space, work, trial, count) < energy:
                for k in range(count * d):
                    z[k // d, k % d] = trial[k // d, k % d]
                break
            size *= 0.3
        before, energy = energy, _energy(space, work, z, count)
        if not before - energy > tol * energy:
            break
    _differentiate(space, work, 1)
    return _length(energies, count)


@subroutine
def _length(energies: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += math.sqrt(energies[k])
    return total if total < math.inf else math.inf


@subroutine
def _energy(space: Space, work: Work, z: Floats, count: int) -> float:
    """Write the energy of each segment, by Gauss's rule of two points; return the weighted sum."""
    total, g, v = 0.0, work.jets[0], work.vectors[1]
    for k in range(count):
        energy = 0.0
        for point in range(2):
            _place(work, z, k, 0.5 + _GAUSS * (2 * point - 1))
            _metric(space, work, work.vectors[0], g)
            energy += 0.5 * _form(g, v)
        work.segments[1, k] = energy
        total += work.segments[0, k] * energy if energy >= 0 else math.inf
    return total


@subroutine
def _place(work: Work, z: Floats, k: int, share: float) -> None:
    """Write a point of segment k and its velocity to the first two vectors."""
    for m in range(len(work.origin)):
        work.vectors[1, m] = z[k + 1, m] - z[k, m]
        work.vectors[0, m] = z[k, m] + share * work.vectors[1, m]


@subroutine
def _form(g: Floats, v: Floats) -> float:
    total = 0.0
    for i in range(len(g)):
        for j in range(len(g)):
            total += g[i, j] * v[i] * v[j]
    return total


@subroutine
def _differentiate(space: Space, work: Work, count: int) -> None:
    """Write half the energy's gradient and Hessian. Row r of a band starts at the diagonal."""
    d, jets, v, gradient = len(work.origin), work.jets, work.vectors[1], work.z[3]
    for r in range((count + 1) * d):
        gradient[r // d, r % d] = 0.0
        for c in range(2 * d):
            work.bands[0, r, c] = work.bands[1, r, c] = 0.0
    mixed, bends = jets[1], jets[2]
    for at in range(2 * count):
        k, share = at // 2, 0.5 + _GAUSS * (2 * (at % 2) - 1)
        weight = 0.5 * work.segments[0, k]
        _place(work, work.z[0], k, share)
        _expand(space, work)
        for i in range(d):
            momentum = 0.0
            for j in range(d):
                momentum += jets[0, i, j] * v[j]
                mixed[i, j], bends[i, j] = (
                    0.0,
                    0.5 * _form(jets[3 + d + max(i, j) * d + min(i, j)], v),
                )
                for m in range(d):
                    mixed[i, j] += jets[3 + j, i, m] * v[m]
            force = 0.5 * _form(jets[3 + i], v)
            gradient[k, i] += weight * ((1 - share) * force - momentum)
            gradient[k + 1, i] += weight * (share * force + momentum)
        for r in range(2 * d):
            i, sign, part = r % d, -1 if r < d else 1, 1 - share if r < d else share
            for c in range(r, 2 * d):
                j, other, rest = c % d, -1 if c < d else 1, 1 - share if c < d else share
                loose = sign * rest * mixed[i, j] + other * part * mixed[j, i]
                work.bands[0, k * d + r, c - r] += weight * sign * other * jets[0, i, j]
                work.bands[1, k * d + r, c - r] += weight * (loose + part * rest * bends[i, j])


@subroutine
def _expand(space: Space, work: Work) -> None:
    """Write g and its derivatives at the first vector, by differences inside the bounds."""
    d, jets, z, h = len(work.origin), work.jets, work.vectors[0], _STENCIL
    _metric(space, work, z, jets[0])
    varying, middle, clipped = d if space.flow else 2, jets[0], False
    for m in range(d * (space.flow != 0)):
        inside = min(max(z[m], space.bounds[0, m] + h), space.bounds[1, m] - h)
        z[m], clipped = inside, clipped or inside != z[m]
    if clipped:
        middle = jets[1]
        _metric(space, work, z, middle)
    for i in range(varying):
        ahead, behind, here = jets[3 + i], jets[3 + d + i * d + i], z[i]
        z[i] = here - h
        _metric(space, work, z, behind)
        z[i] = here + h
        _metric(space, work, z, ahead)
        for j in range(i):
            z[j] += h
            _metric(space, work, z, jets[3 + d + i * d + j])
            z[j] -= h
        z[i] = here
        for cell in range(d * d):
            r, c = cell // d, cell % d
            for j in range(i):
                beside = h * jets[3 + j, r, c] + 0.5 * h * h * jets[3 + d + j * d + j, r, c]
                corner = jets[3 + d + i * d + j]
                corner[r, c] = (corner[r, c] - ahead[r, c] - beside) / (h * h)
            up, down = ahead[r, c] - middle[r, c], behind[r, c] - middle[r, c]
            ahead[r, c], behind[r, c] = (up - down) / (2 * h), (up + down) / (h * h)


@subroutine
def _newton_step(space: Space, work: Work, count: int, energy: float) -> float:
    """Write the step, with as much of the Hessian as stays definite; return the gain promised."""
    d, factor, step = len(work.origin), work.bands[2], work.z[2]
    first, last, gain = d, count * d, 0.0
    for attempt in range(4):
        for r in range(first, last):
            for c in range(2 * d):
                free = r + c < last and not (_held(space, work, r) or _held(space, work, r + c))
                share = (1.0, 0.7, 0.3, 0.0)[attempt]
                factor[r, c] = work.bands[0, r, c] + share * work.bands[1, r, c] if free else 0.0
            factor[r, 0] = factor[r, 0] * (1 + 1e-12) + 1e-200 + _held(space, work, r)
            step[r // d, r % d] = 0.0 if _held(space, work, r) else -work.z[3, r // d, r % d]
        if _solve_banded(factor, step, first, last):
            for r in range(first, last):
                gain -= step[r // d, r % d] * work.z[3, r // d, r % d]
            break
    return gain


@subroutine
def _held(space: Space, work: Work, r: int) -> bool:
    """Return whether an unknown is at a bound, and pressed against it."""
    k, m = divmod(r, len(work.origin))
    z, slope = work.z[0, k, m], work.z[3, k, m]
    return bool((z <= space.bounds[0, m] and slope > 0) or (z >= space.bounds[1, m] and slope < 0))


@subroutine
def _solve_banded(band: Floats, x: Floats, first: int, last: int) -> bool:
    """Eliminate in a symmetric band, unless it is indefinite."""
    d, width = x.shape[1], band.shape[1]
    for r in range(first, last):
        if not band[r, 0] > 0:
            return False
        for c in range(1, min(width, last - r)):
            ratio = band[r, c] / band[r, 0]
            x[(r + c) // d, (r + c) % d] -= ratio * x[r // d, r % d]
            for m in range(c, width):
                band[r + c, m - c] -= ratio * band[r, m]
    for r in range(last - 1, first - 1, -1):
        for c in range(1, min(width, last - r)):
            x[r // d, r % d] -= band[r, c] * x[(r + c) // d, (r + c) % d]
        x[r // d, r % d] /= band[r, 0]
    return True


@subroutine
def _metric(space: Space, work: Work, z: Floats, g: Floats) -> None:
    d = len(g)
    x, v, slopes, state = work.vectors[2], work.vectors[3], work.vectors[4], work.vectors[5]
    if space.flow:
        for m in range(d):
            tangent = math.tan(z[m])
            boxed = space.bounds[1, m] < math.inf
            x[m] = work.origin[m] + (2 * math.log(tangent) if boxed else z[m])
            slopes[m] = 2 * (tangent + 1 / tangent) if boxed else 1.0
        v[d + 1] = space.quadrature
        call(space.flow, x, v, state)
        frame = state[ACCELERATION + d :]
        for i in range(d):
            for j in range(i, d):
                total = 0.0
                for m in range(i + 1):
                    total += frame[m * d + i] * frame[m * d + j]
                g[i, j] = g[j, i] = total * slopes[i] * slopes[j]
        return
    low, high = 0, len(space.knots) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if z[0] >= space.knots[middle] else (low, middle)
    offset, cubic = z[0] - space.knots[low], space.cubics[low]
    for m in range(len(cubic)):
        x[m] = ((cubic[m, 0] * offset + cubic[m, 1]) * offset + cubic[m, 2]) * offset + cubic[m, 3]
    g[0, 0], g[0, 1], g[1, 0], g[1, 1] = 1.0, 0.0, 0.0, x[0]
    if d == 3:
        shrink = math.exp(-z[1])
        g[0, 2] = g[2, 0] = 0.0
        g[1, 2] = g[2, 1] = x[1] * shrink
        g[2, 2] = x[2] * shrink * shrink
