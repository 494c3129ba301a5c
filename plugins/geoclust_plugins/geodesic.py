"""What the three geodesic metrics share: points, errors and means on a `Manifold`."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from geoclust import ConvergenceError, InputError, Kind, Metric, geodesics
from geoclust.errors import NoGeodesicError
from geoclust.geodesics import Atlas, Manifold, Unsolved
from geoclust.kernels import Floats, Indices, run_chunks
from geoclust.metric import Embedding, Estimate, Packed, as_sequence, as_stack, over_batches
from geoclust.symbolic import Geometry

_LEAST_TOL, _MOST_TOL = 1e-12, 1e-2
_COARSE_TOL = 1e-3


class GeodesicMetric(Metric):
    """The length of a geodesic between vectors of parameters, to the relative error ``tol``."""

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.VECTOR
    thread_safe = True
    remedy = ""
    """What else may help where no geodesic is found."""

    def __init__(self, tol: float) -> None:
        if not (isinstance(tol, Real) and _LEAST_TOL <= tol <= _MOST_TOL):
            raise InputError(f"tol must be a number from {_LEAST_TOL} to {_MOST_TOL}, not {tol!r}.")
        self.tol: float = tol
        self._manifolds: dict[int, Manifold] = {}

    def geometry(self, width: int | None = None) -> Geometry:
        """Return the family or tensor, for points of this width if its dimension can vary."""
        raise NotImplementedError

    def manifold(self, width: int) -> Manifold:
        """Return the compiled geometry for points of this width."""
        if width not in self._manifolds:
            self._manifolds[width] = self.build_manifold(self.geometry(width))
        return self._manifolds[width]

    def build_manifold(self, geometry: Geometry) -> Manifold:
        """Return the solvers of this metric's geodesics."""
        return shared(Manifold, geometry, float(self.tol))

    def parameters_of(self, points: Any) -> Any:
        """Return a point, or a list of them, as vectors of parameters."""
        return [points] if isinstance(points, Real) else points

    def like(self, given: Any, theta: Floats) -> Any:
        """Return the parameters of one point or several in the form of those ``given``."""
        return theta

    def prepare(self, X: Any) -> Packed:
        points = as_sequence(X)
        if len(points) and isinstance(points[0], Real) and len(self.geometry().names) == 1:
            points = [[value] for value in points]
        theta = as_stack(points, 1)
        if not len(theta):
            theta = np.empty((0, len(self.geometry().names)))
        return Packed(theta, self.manifold(theta.shape[1]).encode(theta))

    def distances(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        return self.measure_with(self.manifold(X.points.shape[1]).distances, X, Y, i, j)

    def lower_bounds(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        return self.manifold(X.points.shape[1]).lower_bounds(X.derived[0], Y.derived[0], i, j)

    @property
    def has_lower_bound(self) -> bool:
        return (
            self.geometry().model is not None and self.manifold(len(self.geometry().names)).bounded
        )

    def looseness(self, X: Packed) -> float:
        return max(factor.looseness for factor in self.manifold(X.points.shape[1]).shortest.factors)

    def quick_pairs(self, X: Packed) -> int:
        return self.manifold(X.points.shape[1]).grain

    def estimate_squares(self, X: Packed, Y: Packed, accuracy: float) -> Estimate | None:
        manifold = self.manifold(X.points.shape[1])
        table = geodesics.squares_table(manifold, X.derived[0], Y.derived[0], accuracy)
        return table and Estimate(*table, manifold.tol)

    def coarsened(self, X: Packed) -> Self:
        """Return the metric at a loose tolerance, and without a search for shorter geodesics."""
        manifold = self.manifold(width := X.points.shape[1])
        if self.tol >= _COARSE_TOL or not manifold.solved:
            return self
        coarse = copy.copy(self)
        coarse.tol, coarse._manifolds = _COARSE_TOL, {width: manifold.tuned(_COARSE_TOL, False)}
        return coarse

    def log(self, a: ArrayLike, b: ArrayLike) -> Floats:
        """Return the velocity at ``a``, in the parameters, of the geodesic at ``b`` at time 1.

        Here and in `exp` and `inner`, any argument may be an (n, width) batch.
        """

        def logs(A: Floats, B: Floats) -> Floats:
            return self._by_rows(
                Atlas.log, "No logarithm from {} to {}", *map(self._checked, (A, B))
            )

        return over_batches(logs, 1, *map(self.parameters_of, (a, b)))

    def exp(self, a: Any, v: ArrayLike) -> Any:
        """Return the point at time 1 of the geodesic that leaves ``a`` with the velocity ``v``."""

        def ends(A: Floats, V: Floats) -> Floats:
            subject = "No geodesic from {} with the velocity {}"
            return self._by_rows(Atlas.exp, subject, self._checked(A), V)

        start = self.parameters_of(a)
        return self.like(a, over_batches(ends, 1, start, _as_velocity(start, v)))

    def inner(self, a: ArrayLike, u: ArrayLike, v: ArrayLike) -> Any:
        """Return g(u, v) at ``a``, for velocities in the parameters."""

        def products(A: Floats, U: Floats, V: Floats) -> Floats:
            return self.manifold(A.shape[1]).shortest.inner(
                *np.broadcast_arrays(self._checked(A), U, V)
            )

        a = self.parameters_of(a)
        return over_batches(products, 1, a, _as_velocity(a, u), _as_velocity(a, v))

    def _checked(self, points: Any) -> Floats:
        return np.asarray(self.prepare(points).derived[0].theta)

    def _vector(self, point: Any) -> Floats:
        return np.asarray(self.parameters_of(point), float)

    def embedding_at(self, base: Any, X: Packed) -> Embedding:
        """Return the tangent space of shortest paths, in an orthonormal frame."""
        manifold = self.manifold(len(origin := self._vector(base)))

        def to_vectors(points: Packed) -> Floats:
            with self._naming(lambda k: f"No logarithm from {_show(origin)} to {_show(points[k])}"):
                return geodesics.to_tangent(manifold, origin, *points.derived)

        def to_points(vectors: Floats) -> list[Any]:
            with self._naming(lambda _: f"No geodesic from {_show(origin)} has these coordinates"):
                return list(self.like(base, geodesics.from_tangent(manifold, origin, vectors)))

        return Embedding(to_vectors, to_points)

    def _by_rows(self, method: Callable[..., Floats], subject: str, A: Floats, B: Floats) -> Floats:
        """Return a method of the curves for pairs of rows, and name the first pair that fails."""
        manifold, (A, B) = self.manifold(A.shape[1]), np.broadcast_arrays(A, B)
        out = np.empty(A.shape)

        def work(start: int, stop: int) -> None:
            if stop - start > 1:
                with contextlib.suppress(Unsolved):
                    out[start:stop] = method(manifold.curves, A[start:stop], B[start:stop])
                    return
            for k in range(start, stop):
                with self._naming(lambda _, k=k: subject.format(_show(A[k]), _show(B[k]))):  # type: ignore[misc]
                    out[k] = method(manifold.curves, A[k : k + 1], B[k : k + 1])[0]

        run_chunks(work, len(A), first=manifold.grain)
        return out

    def geodesic(self, a: Any, b: Any, t: ArrayLike) -> Any:
        """Return the geodesic's points at the times ``t``, with one more axis than ``t``.

        It is at ``a`` at time 0 and at ``b`` at time 1; time is its affine parameter.
        """
        given, (a, b), times = a, self._checked([a, b]), np.asarray(t, dtype=float)
        if not (times.size and np.isfinite(times).all()):
            raise InputError(f"t must be a finite number or an array of them, not {t!r}.")
        with self._naming(lambda _: f"No geodesic from {_show(a)} to {_show(b)}"):
            points = self.manifold(len(a)).curves.geodesic(a, b, times.flatten())
        return self.like(given, points.reshape(*times.shape, len(a)))

    def initial_mean(self, X: Packed, weights: Floats) -> Any:
        manifold, encoded = self.manifold(X.points.shape[1]), X.derived[0]
        rough = geodesics.rough_mean(manifold, encoded, weights) if len(X) > 1 else None
        return (
            copy.deepcopy(super().initial_mean(X, weights))
            if rough is None
            else self.like(X[0], rough)
        )

    def summarize(self, X: Packed, weights: Floats, centre: Any) -> Floats:
        manifold, encoded = self.manifold(X.points.shape[1]), X.derived[0]
        with self._naming(
            lambda k: f"No geodesic between {_show(X[k])} and the centre {_show(centre)}"
        ):
            return geodesics.summarize(manifold, encoded, weights, self._vector(centre))

    def step(self, summary: Floats, centre: Any, size: float = 1.0) -> Any:
        theta = self._vector(centre)
        return self.like(centre, geodesics.step(self.manifold(len(theta)), summary, theta, size))

    def convex_at(self, summary: Floats, centre: Any) -> bool:
        return geodesics.is_convex(self.manifold(len(self._vector(centre))), summary)

    def coordinate_names(self, width: int) -> tuple[str, ...]:
        return tuple(self.geometry(width).names)

    def sample_points(self, rng: np.random.Generator, count: int) -> Floats:
        return self.geometry().random_points(rng, count)

    def measure_with(
        self, lengths: Callable[..., Floats], X: Packed, Y: Packed, i: Indices, j: Indices
    ) -> Floats:
        """Return a manifold's ``lengths`` of some pairs, naming any pair that has none."""

        def subject(k: int) -> str:
            first, second = f"{i[k]} {_show(X[i[k]])}", f"{j[k]} {_show(Y[j[k]])}"
            return f"No distance from point {first} to point {second}"

        with self._naming(subject):
            return lengths(*X.derived, *Y.derived, i, j)

    @contextlib.contextmanager
    def _naming(self, subject: Callable[[int], str]) -> Iterator[None]:
        try:
            yield
        except Unsolved as failure:
            error = NoGeodesicError if failure.has_length else ConvergenceError
            remedy = self.remedy * failure.diverged
            raise error(f"{subject(failure.item)}: {failure.reason}{remedy}.") from None

    def __reduce__(self) -> tuple[Any, ...]:
        # Compiled code does not pickle; it is rebuilt from the cache.
        return functools.partial(type(self), **self.get_params()), ()


@functools.lru_cache(maxsize=256)
def shared(kind: type[Manifold], *arguments: Any) -> Manifold:
    """Return one manifold for all equal metrics, so that a clone or a copy sets nothing up."""
    return kind(*arguments)


def _as_velocity(a: Any, v: Any) -> Floats:
    velocity, width = np.atleast_1d(np.asarray(v, dtype=float)), np.shape(a)[-1:]
    if velocity.shape[-1:] != width or not np.isfinite(velocity).all():
        raise InputError(f"The velocity must be {sum(width)} finite numbers, not {v!r:.200}.")
    return velocity


def _show(point: Any) -> str:
    point = np.concatenate([np.ravel(part) for part in point])
    shown = [f"{value:.6g}" for value in point[:8]] + ["…"] * (len(point) > 8)
    return f"({', '.join(shown)})"
