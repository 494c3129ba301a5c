"""The sliced Wasserstein distance, on fixed directions."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust import InputError, Kind, Metric
from geoclust.kernels import Floats, Indices, heed_abandonment
from geoclust.metric import Embedding, Point, as_stack, as_weights, thinned
from geoclust_plugins.wasserstein.barycenter import SETTLED, resampled
from geoclust_plugins.wasserstein.measures import check_settings, even, one_measure, pack_clouds
from geoclust_plugins.wasserstein.slices import Projected, blocks

_MOST_PROJECTIONS = 1 << 16
# The model has so many quantiles on each line. Unless p = 2, a mean holds at most so many in all.
_CELLS, _MOST_QUANTILES = 12, 1 << 24
_MAX_STEPS, _SHORTEST_STEP = 200, 1e-3


class SlicedWasserstein(Metric):
    """SWₚ(a, b) = (the mean over directions θ of Wₚ(θ·a, θ·b)ᵖ)^(1/p); see Rabin et al. (2011).

    A point is an (m, d) array of equal masses or a `Measure`. The directions are fixed, so this is
    a pseudometric and repeats exactly.

    :param p: The order, at least 1.
    :param n_projections: The number of directions.
    :param seed: Chooses them, in three or more dimensions; see `directions_in`.
    :param directions: An (n, d) array of your own, whose rows are scaled to length 1.
    :param support_size: The number of atoms of a centre; by default, that of the largest measure.
    """

    axioms = frozenset({"symmetry", "triangle"})
    kind = Kind.MEASURE
    thread_safe = True

    def __init__(
        self,
        p: float = 2,
        n_projections: int = 128,
        seed: int = 0,
        directions: ArrayLike | None = None,
        support_size: int | None = None,
    ) -> None:
        check_settings(p, support_size)
        if not (
            isinstance(n_projections, int | np.integer) and 0 < n_projections <= _MOST_PROJECTIONS
        ):
            raise InputError(
                f"n_projections must be a whole number from 1 to {_MOST_PROJECTIONS:,}, "
                f"not {n_projections!r}."
            )
        if not (isinstance(seed, int | np.integer) and 0 <= seed < 1 << 32):
            raise InputError(f"seed must be a whole number from 0 to 2³² − 1, not {seed!r}.")
        self.p, self.n_projections, self.seed = p, n_projections, seed
        self.directions, self.support_size = directions, support_size
        self._given = None if directions is None else _unit_rows(directions)

    def directions_in(self, dimension: int) -> Floats:
        """Return the (n, dimension) directions: even in the plane, and else random frames."""
        if self._given is None:
            return _directions(dimension, int(self.n_projections), int(self.seed))
        if self._given.shape[1] != dimension:
            raise InputError(
                f"The directions have {self._given.shape[1]} coordinates, the points {dimension}."
            )
        return self._given

    def prepare(self, X: Any) -> Projected:
        measures = pack_clouds(X)[0]
        return Projected(measures.values, measures.starts, measures.stops)

    def distances(self, X: Projected, Y: Projected, i: Indices, j: Indices) -> Floats:
        if not len(i):
            return np.empty(0)
        directions, p = self.directions_in(X.values.shape[1] - 1), float(self.p)
        result, lines = np.empty(len(i)), np.empty(len(directions))
        sizes = np.maximum(X.sizes[i], Y.sizes[j]).tolist()
        for k, (a, b, size) in enumerate(zip(i.tolist(), j.tolist(), sizes, strict=True)):
            for block in blocks(len(directions), size):
                ours, theirs = X.slices(a, directions, block), Y.slices(b, directions, block)
                lines[block] = ours.distances(theirs, p)
            unit = lines.max() or 1.0
            result[k] = unit * (((lines / unit) ** p).sum() / len(lines)) ** (1 / p)
        return result

    def embedding_at(self, base: Point, X: Projected) -> Embedding:
        """Return a few quantiles of each slice."""
        start = self.prepare([base])
        origin, atoms = self._quantiles(start, 0, _CELLS), resampled(start, _CELLS)
        scale = origin.size**0.5

        def to_vectors(points: Projected) -> Floats:
            rows = [
                (self._quantiles(points, k, _CELLS) - origin).ravel() for k in range(len(points))
            ]
            return np.asarray(np.array(rows) / scale)

        def to_point(vector: Floats) -> Point:
            target = origin + scale * vector.reshape(origin.shape)
            return (
                even(self._fitted(atoms, target[None], np.ones(1), 2.0, 0.0))[0]
                if vector.any()
                else base
            )

        return Embedding(to_vectors, lambda vectors: list(map(to_point, vectors)))

    def as_centre(self, point: Point) -> Point:
        """Return the measure, or ``support_size`` atoms that are near it if it has more."""
        fits = self.support_size is None or self.prepare([point]).sizes[0] <= self.support_size
        return point if fits else self.improve_mean([point], np.ones(1), point)

    def improve_mean(self, X: Any, weights: Floats, start: Point) -> Point:
        """Return atoms of equal mass whose slices fit the measures', if they beat ``start``."""
        X, first = self.prepare(X), self.prepare([start])
        self.check_comparable(X, first)
        shares = as_weights(weights, len(X))
        X, shares = X[shares.nonzero()[0]], shares[shares > 0] / shares.sum()
        size = int(self.support_size or max(X.sizes.max(), first.sizes[0]))
        atoms, rows = resampled(first, size), np.arange(len(X))
        before = shares @ self.distances(X, first, rows, 0 * rows) ** 2
        # For p = 2 only the mean of the quantiles matters, and for other p it gives the start.
        mean = sum(share * self._quantiles(X, k, size) for k, share in enumerate(shares))
        atoms = self._fitted(atoms, np.asarray(mean)[None], np.ones(1), 2.0, before)
        if self.p != 2:
            some, odds = thinned(shares, _MOST_QUANTILES // np.size(mean) + 1)
            targets = np.array([self._quantiles(X, k, size) for k in some])
            atoms = self._fitted(atoms, targets, odds, float(self.p), before)
        centre = one_measure(atoms, np.ones(size))[0]
        after = shares @ self.distances(X, self.prepare([centre]), rows, 0 * rows) ** 2
        return centre if after < before * (1 - SETTLED) or first.sizes[0] > size else first[0]

    def _quantiles(self, X: Projected, index: int, cells: int) -> Floats:
        directions = self.directions_in(X.values.shape[1] - 1)
        runs = blocks(len(directions), int(X.sizes[index]))
        return np.concatenate([X.slices(index, directions, run).quantiles(cells) for run in runs])

    def _fitted(
        self, atoms: Floats, targets: Floats, shares: Floats, p: float, scale: float
    ) -> Floats:
        """Move atoms until their slices have the (n, lines, atoms) quantiles as nearly as they can.

        While the order on each line stays, a step is the least-squares solution for p = 2.
        """
        directions = self.directions_in(atoms.shape[1])
        inverse, least, size = np.linalg.pinv(directions).T, math.inf, 1.0
        best, move = atoms, np.zeros_like(atoms)
        for _ in range(_MAX_STEPS):
            heed_abandonment()
            positions = directions @ (atoms := best + size * move).T
            order = positions.argsort()
            gaps = targets - np.take_along_axis(positions, order, 1)
            unit = abs(gaps).max() or 1.0
            distances = unit * (abs(gaps / unit) ** p).mean(axis=(1, 2)) ** (1 / p)
            gain = least - (cost := shares @ distances**2)
            if gain > 0:
                if p != 2:
                    ratios = abs(gaps) / (distances[:, None, None] + 1e-300)
                    gaps = np.sign(gaps) * distances[:, None, None] * ratios ** (p - 1)
                np.put_along_axis(positions, order, np.tensordot(shares, gaps, 1), 1)
                best, least, move = atoms, cost, positions.T @ inverse
            size = min(1.3 * size, 1.8) if gain > 0 else size / 3
            if 0 <= gain <= SETTLED * max(cost, scale) or size < _SHORTEST_STEP:
                break
        return best


@functools.lru_cache(8)
def _directions(dimension: int, count: int, seed: int) -> Floats:
    if dimension == 1:
        directions = np.ones((1, 1))
    elif dimension == 2:
        angles = np.pi * (np.arange(count) + 0.5) / count
        directions = np.column_stack((np.cos(angles), np.sin(angles)))
    else:
        # NumPy keeps this generator's numbers the same in all its versions.
        shape = -(-count // dimension), dimension, min(dimension, count)
        frames = np.linalg.qr(np.random.RandomState(seed).standard_normal(shape)).Q
        directions = frames.transpose(0, 2, 1).reshape(-1, dimension)[:count]
    directions.flags.writeable = False
    return directions


def _unit_rows(directions: ArrayLike) -> Floats:
    try:
        rows = as_stack(directions, 1)
    except InputError:
        rows = np.empty(0)
    if not (rows.size and rows.any(axis=1).all()):
        raise InputError(
            "directions must be an (n, d) array of finite numbers with no row of zeros."
        )
    return np.asarray(rows / np.hypot.reduce(rows, axis=1, initial=0, keepdims=True))
