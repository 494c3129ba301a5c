"""Kendall's distance between the shapes of landmark configurations."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust import Kind, Metric
from geoclust.kernels import Floats, Indices
from geoclust.metric import WEIGHT, Embedding, Packed, as_stack, over_batches
from geoclust.shapes import check_switches, preshapes, residuals, rotate_onto, warn_of_mirrors

# After the cost and the weight, a summary has Σ wᵢ (dᵢ / size)¹⁶ and Σ wᵢ log(centre, xᵢ). So high
# a power stands in for the greatest distance, which does not add up over the points.
_REACH, _LOGS, _POWER = 2, 3, 16


class Procrustes(Metric):
    """ρ(a, b) = arccos max tr(Rᵀ aᵀ b) over rotations R, for a and b centred and of unit size.

    A point is a (landmarks, d) array, and ρ is in radians. With ``keep_size`` the configurations
    are only centred, and the distance is min ‖a R − b‖, in their own units. With ``reflect``, R may
    also mirror. See Kendall (1984), "Shape manifolds, Procrustean metrics, and complex projective
    spaces".
    """

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.SHAPE
    thread_safe = True

    def __init__(self, keep_size: bool = False, reflect: bool = False) -> None:
        check_switches(keep_size=keep_size, reflect=reflect)
        self.keep_size, self.reflect = keep_size, reflect

    def prepare(self, X: Any) -> Packed:
        stack = as_stack(X, 2)
        return Packed(stack, preshapes(stack, keep_size=self.keep_size)[0])

    def review(self, X: Packed) -> None:
        if not self.reflect:
            warn_of_mirrors(X.points)

    def distances(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        (ours,), (theirs,) = X.derived, Y.derived
        chords = residuals(ours, theirs, i, j, reflect=self.reflect, unit_size=not self.keep_size)
        return self._arcs(chords)

    def log(self, a: ArrayLike, b: ArrayLike) -> Floats:
        """Return the (landmarks, d) velocity from ``a``, centred and scaled, towards ``b``.

        Here and in `exp` and `inner`, any argument may be an (n, landmarks, d) batch.
        """

        def logs(A: Floats, B: Floats) -> Floats:
            (bases,), (ends,) = self.prepare(A).derived, self.prepare(B).derived
            groups = (
                [ends] if len(bases) == 1 else np.broadcast_to(ends, bases.shape)[:, None].copy()
            )
            return np.concatenate(
                [self._logs(*each)[0] for each in zip(bases, groups, strict=True)]
            )

        return over_batches(logs, 2, a, b)

    def exp(self, a: ArrayLike, v: ArrayLike) -> Floats:
        """Return the configuration reached from ``a``, centred and scaled, with velocity ``v``."""
        return over_batches(lambda A, V: self._ends(self.prepare(A).derived[0], V), 2, a, v)

    def inner(self, a: ArrayLike, u: ArrayLike, v: ArrayLike) -> Any:
        """Return Σ uᵢⱼ vᵢⱼ, for velocities as `log` gives them."""
        return over_batches(lambda A, U, V: (U * V + 0 * A).sum(axis=(1, 2)), 2, a, u, v)

    def embedding_at(self, base: Floats, X: Packed) -> Embedding:
        start = self._preshape(base)
        return Embedding(
            lambda points: self._logs(start, *points.derived)[0].reshape(len(points), start.size),
            lambda vectors: list(self._ends(start, vectors.reshape(len(vectors), *start.shape))),
        )

    def initial_mean(self, X: Packed, weights: Floats) -> Floats:
        return self._preshape(super().initial_mean(X, weights))

    def summarize(self, X: Packed, weights: Floats, centre: Floats) -> Floats:
        logs, distances = self._logs(base := self._preshape(centre), *X.derived)
        squares, size = distances**2, np.vdot(base, base)
        reach = weights @ (squares / size) ** (_POWER // 2) if size else np.inf
        descent = weights @ logs.reshape(len(logs), np.size(centre))
        return np.concatenate((np.array([weights @ squares, weights.sum(), reach]), descent))

    def step(self, summary: Floats, centre: Floats, size: float = 1.0) -> Floats:
        velocity = size * summary[_LOGS:] / summary[WEIGHT]
        return self._ends(self._preshape(centre), velocity.reshape(np.shape(centre)))

    def convex_at(self, summary: Floats, centre: Floats) -> bool:
        """Whether the points keep well short of the shapes whose best rotation is not unique.

        Those lack the centre's two least principal axes or, if they may be mirrored, the least.
        """
        lost, share = 1 if self.reflect else 2, 1.0
        if np.shape(centre)[1] > lost and np.isfinite(summary[_REACH]):
            base = self._preshape(centre)
            moments = np.linalg.eigvalsh(base.T @ base)
            share = moments[:lost].sum() / moments.sum()
        return bool(summary[_REACH] < summary[WEIGHT] * (share / 2) ** (_POWER // 2))

    def _preshape(self, a: ArrayLike) -> Floats:
        return np.asarray(preshapes([a], keep_size=self.keep_size)[0][0])

    def _ends(self, starts: Floats, velocities: Floats) -> Floats:
        if self.keep_size:
            return starts + velocities
        angles = np.linalg.norm(velocities, axis=(-2, -1), keepdims=True)
        return np.asarray(np.cos(angles) * starts + np.sinc(angles / np.pi) * velocities)

    def _arcs(self, chords: Floats) -> Floats:
        """Unit-size shapes lie on a sphere, where a chord c spans the arc 2 arcsin(c / 2)."""
        return chords if self.keep_size else 2 * np.arcsin(np.minimum(chords / 2, 1))

    def _logs(self, base: Floats, X: Floats) -> tuple[Floats, Floats]:
        """Return the velocities from ``base`` to each preshape, and their lengths."""
        logs = rotate_onto(X, base, reflect=self.reflect)
        logs -= base
        squares = np.einsum("nld,nld->n", logs, logs)
        distances = self._arcs(np.sqrt(squares))
        if not self.keep_size:
            logs += squares[:, None, None] / 2 * base
            logs /= np.sinc(distances / np.pi)[:, None, None]
        return logs, distances
