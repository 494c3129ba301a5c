"""The great-circle distance between unit vectors."""

import math
from typing import Any

import numpy as np

from geoclust import InputError, Kind, Metric, PointError
from geoclust.kernels import (
    Floats,
    Indices,
    fill_gaps,
    inlined,
    kernel,
    reduction,
    subroutine,
)
from geoclust.metric import COST, WEIGHT, Embedding, Estimate, as_stack, over_batches

# A length this close to 1 is that of a unit vector written with few digits.
_ROUNDING = 1e-3
# Closer to the antipode than this, rounding decides the direction.
_ANTIPODAL = 1e-14
# The compiler unrolls the series only if its length is a constant.
_TERMS = 17
# asin(x) / x in falling powers of x², exact to rounding up to x = sin(π / 8).
_ARCSINE = np.array([math.comb(2 * n, n) / 4**n / (2 * n + 1) for n in range(_TERMS)][::-1])
# After the cost and the weight, a summary has Σ wᵢ θᵢ cot θᵢ and Σ wᵢ log(centre, xᵢ).
_CONVEXITY, _LOGS = 2, 3


class Sphere(Metric):
    """d(a, b) is the angle between (d,) unit vectors, in radians.

    The mean is Karcher's, and is the global minimum if the points lie within an open hemisphere
    (Afsari 2011, "Riemannian Lᵖ center of mass").
    """

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.VECTOR
    thread_safe = True

    def prepare(self, X: Any) -> Floats:
        stack = as_stack(X, 1)
        if stack.shape[1] == 1:
            raise PointError(0, "has one coordinate, but a point of a sphere needs two or more")
        if _are_unit(stack):
            return stack
        lengths = np.linalg.norm(stack, axis=1)
        for index in (abs(lengths - 1) > _ROUNDING).nonzero()[0]:
            raise PointError(index, f"has length {lengths[index]:.6g}, but must be a unit vector")
        return np.asarray(stack / lengths[:, None])

    def sample_points(self, rng: np.random.Generator, count: int) -> Floats:
        directions = rng.normal(loc=(0, 0, 1.5), size=(count, 3))
        return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))

    def distances(self, X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
        return _angles(X, Y, i, j)

    def estimate_squares(self, X: Floats, Y: Floats, accuracy: float) -> Estimate | None:
        """Chords are quick to find, and only lose digits near the antipode, which is left out."""

        def squares(rows: slice, columns: slice) -> Floats:
            ours, theirs = X[rows], Y[columns]
            chords = np.empty((len(theirs), len(ours)))
            fill_gaps(theirs, ours, X.shape[1], chords)
            _square_arcs(chords.reshape(-1))
            return chords.T

        return Estimate(squares, 0.0, 1e-11) if accuracy else None

    def exp(self, a: Floats, v: Floats) -> Floats:
        """Return a cos ‖v‖ + v sin ‖v‖ / ‖v‖, for v perpendicular to a.

        Here and in `log` and `inner`, any argument may be an (n, d) batch.
        """
        return over_batches(lambda A, V: _exp(self.prepare(A), V), 1, a, v)

    def log(self, a: Floats, b: Floats) -> Floats:
        """Return the vector perpendicular to a that points to b and has the length d(a, b)."""

        def logs(A: Floats, B: Floats) -> Floats:
            A, B = self.prepare(A), self.prepare(B)
            if (np.abs(A + B).max(axis=1) <= _ANTIPODAL).any():
                raise InputError(
                    "The logarithm of opposite points is not unique: any direction will do."
                )
            return _logs(A, B)[:, _LOGS:]

        return over_batches(logs, 1, a, b)

    def inner(self, a: Floats, u: Floats, v: Floats) -> Any:
        """Return u · v."""
        return over_batches(lambda A, U, V: np.vecdot(U, V) + 0 * self.prepare(A)[:, 0], 1, a, u, v)

    def embedding_at(self, base: Floats, X: Floats) -> Embedding:
        """Return the logarithms, after the reflection that takes the base to the first axis."""
        bases = self.prepare([base])
        mirror = bases[0] + np.copysign(np.arange(X.shape[1]) == 0, bases[0, 0])
        mirror *= math.sqrt(2 / (mirror @ mirror))

        def to_vectors(points: Floats) -> Floats:
            _reflect(mirror, logs := _logs(bases, points)[:, _LOGS:])
            return logs[:, 1:]

        def to_points(vectors: Floats) -> list[Floats]:
            _reflect(mirror, velocities := np.pad(vectors, ((0, 0), (1, 0))))
            return list(_exp(bases, velocities))

        return Embedding(to_vectors, to_points)

    def initial_mean(self, X: Floats, weights: Floats) -> Floats:
        """Return the direction of the average; if that nearly cancels, a central point."""
        average = weights @ X / weights.sum()
        if (length := math.sqrt(average @ average)) > 0.5:
            return np.asarray(average / length)
        return np.asarray(super().initial_mean(X, weights))

    def summarize(self, X: Floats, weights: Floats, centre: Floats) -> Floats:
        centres = self.prepare([centre])
        self.check_comparable(X, centres)
        summary = np.zeros(_LOGS + X.shape[1])
        _add_logs(X, weights, centres[0], summary)
        return summary

    def step(self, summary: Floats, centre: Floats, size: float = 1.0) -> Floats:
        return _exp(
            self.prepare([centre]), summary[None, _LOGS:] * (size / summary[WEIGHT])
        ).ravel()

    def convex_at(self, summary: Floats, centre: Floats) -> bool:
        """The Hessian of θ²/2 has the eigenvalues 1 and θ cot θ, which is the lesser."""
        return bool(summary[_CONVEXITY] > 0)


@inlined
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for axis in range(len(a)):
        total += a[axis] * b[axis]
    return total


@reduction
def _chords(a: Floats, b: Floats) -> tuple[float, float]:
    """Return ‖b − a‖² and ‖b + a‖², which keep their digits where a · b is nearly ±1."""
    near = far = 0.0
    for axis in range(len(a)):
        near += (b[axis] - a[axis]) ** 2
        far += (b[axis] + a[axis]) ** 2
    return near, far


@inlined
def _angle(square: float, obtuse: bool) -> float:
    """Return the angle, from the lesser of the two squared chords.

    A quarter of the acute angle has so small a sine that the series of the arcsine is short, and
    unlike the C library's it runs in vector instructions.
    """
    z, series = square / (8 + 4 * math.sqrt(4 - square)), 0.0
    for term in range(_TERMS):
        series = series * z + _ARCSINE[term]
    acute = 4 * math.sqrt(z) * series
    return math.pi - acute if obtuse else acute


@reduction
def _make_tangent(a: Floats, v: Floats) -> None:
    along = _dot(a, v)
    for axis in range(len(a)):
        v[axis] -= along * a[axis]


@kernel
def _exp(A: Floats, V: Floats) -> Floats:
    """Here and in `_logs`, a stack of one serves every row of the other."""
    ends = np.empty((len(V) if len(A) == 1 else len(A), A.shape[1]))
    for k in range(len(ends)):
        a, v = A[min(k, len(A) - 1)], ends[k]
        for axis in range(len(a)):
            v[axis] = V[min(k, len(V) - 1), axis]
        _make_tangent(a, v)
        angle = math.sqrt(_dot(v, v))
        cosine, scale = math.cos(angle), math.sin(angle) / angle if angle else 0.0
        for axis in range(len(a)):
            v[axis] = a[axis] * cosine + v[axis] * scale
    return ends


@kernel
def _logs(A: Floats, B: Floats) -> Floats:
    """Return the summary of each single point."""
    summaries = np.zeros((len(B) if len(A) == 1 else len(A), _LOGS + A.shape[1]))
    one = np.ones(1)
    for k in range(len(summaries)):
        at = min(k, len(B) - 1)
        _add_logs(B[at : at + 1], one, A[min(k, len(A) - 1)], summaries[k])
    return summaries


@kernel
def _reflect(mirror: Floats, V: Floats) -> None:
    for k in range(len(V)):
        _make_tangent(mirror, V[k])


@kernel
def _square_arcs(chords: Floats) -> None:
    for k in range(len(chords)):
        square = chords[k] ** 2
        arc = _angle(min(square, 4 - square), square > 2)
        chords[k] = arc * arc if square < 3.9999 else math.nan


@kernel
def _are_unit(X: Floats) -> bool:
    worst = 0.0
    for k in range(len(X)):
        worst = max(worst, abs(_dot(X[k], X[k]) - 1))
    return worst < 2e-15


@kernel
def _angles(X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
    angles, cosines = np.empty(len(i)), np.empty(len(i))
    _lesser_chords(X, Y, i, j, angles, cosines)
    for k in range(len(i)):
        angles[k] = _angle(angles[k], cosines[k] < 0)
    return angles


@subroutine
def _lesser_chords(
    X: Floats, Y: Floats, i: Indices, j: Indices, squares: Floats, cosines: Floats
) -> None:
    for k in range(len(i)):
        a, b = X[np.uintp(i[k])], Y[np.uintp(j[k])]
        cosines[k] = cosine = _dot(a, b)
        squares[k] = 2 - 2 * abs(cosine) if abs(cosine) < 0.9 else min(_chords(a, b))


@kernel
def _add_logs(X: Floats, weights: Floats, centre: Floats, summary: Floats) -> None:
    logs, convexity = summary[_LOGS:], 0.0
    for k in range(len(X)):
        near, far = _chords(centre, X[k])
        angle, weight = _angle(min(near, far), far < near), weights[k]
        summary[COST] += weight * angle**2
        summary[WEIGHT] += weight
        if far <= _ANTIPODAL**2:
            # Every direction leads to the antipode; the part along the centre is dropped later.
            logs[0 if abs(centre[0]) < 0.7 else 1] += weight * angle
            convexity -= weight * angle / _ANTIPODAL
        elif near == 0:
            convexity += weight
        else:
            # x − c cos θ, from whichever of c and −c is nearer to x.
            side, scale = 1.0 if near <= far else -1.0, 2 * weight * angle / math.sqrt(near * far)
            convexity += scale * (1 - near / 2)
            for axis in range(len(centre)):
                pole = side * centre[axis]
                logs[axis] += scale * (X[k, axis] - pole + pole * min(near, far) / 2)
    summary[_CONVEXITY] = convexity
    _make_tangent(centre, logs)
