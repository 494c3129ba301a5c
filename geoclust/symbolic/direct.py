"""The catalogue's families of any dimension: points, fits and distances need no derivation.

Their tensors are those of the `Family` of the same density, which is derived if they are asked for.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust.errors import InputError, PointError, listed
from geoclust.inputs.labelled import observations
from geoclust.kernels import cholesky, from_triangles
from geoclust.kernels.linalg.moments import SINGULAR, normal_moments
from geoclust.symbolic.domains import SIMPLEX_TOLERANCE, Space, declare
from geoclust.symbolic.family import Family
from geoclust.symbolic.fitting.results import Estimates
from geoclust.symbolic.fitting.samples import Samples
from geoclust.symbolic.formulas import Array
from geoclust.symbolic.geometry import Model
from geoclust.symbolic.naming import numbered, triangle_names

_DERIVED = {
    "_formula",
    "_support",
    "_vocabulary",
    "parameter_space",
    "joint_log_density",
    "factors",
    "forms",
}


class Direct(Family):
    """``derive`` gives the derived family, and ``restore`` this one."""

    def __init__(
        self,
        name: str,
        dimension: int,
        constants: dict[str, Any],
        derive: Callable[[], Family],
        restore: Callable[[], Family],
    ) -> None:
        self.name, self.dimension, self.constants = name, dimension, constants
        self._derive, self._restore = functools.cache(derive), restore
        self._key = repr((name, dimension, constants))

    def __getattr__(self, name: str) -> Any:
        if name not in _DERIVED:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self._derive(), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, ()

    sample_space = property(lambda self: self._derive().sample_space)
    parts = property(lambda self: self._derive().parts)

    def estimates(self, samples: Samples, shrinkage: float) -> Estimates:
        if samples.censored is None:
            return self._by_formula(samples, shrinkage)
        return self._derive().estimates(samples, shrinkage)

    def _by_formula(self, samples: Samples, shrinkage: float) -> Estimates:
        raise NotImplementedError

    def _rows(self, x: ArrayLike) -> Array:
        values = np.asarray(observations(x, self.observed), float)
        values = values[..., None] if len(self.observed) == 1 else values
        if values.shape[-1:] != (len(self.observed),):
            raise InputError(f"The last axis of x must list {len(self.observed)} variables.")
        return values


class Multinomial(Direct):
    """The counts of d outcomes in n trials."""

    trials = property(lambda self: int(self.constants.get("n", 1)))
    model = property(lambda self: Model("simplex", 2 * math.sqrt(self.trials)))

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return numbered("p", self.dimension)

    @functools.cached_property
    def _free_names(self) -> tuple[str, ...]:
        return self.names[:-1]

    @functools.cached_property
    def edges(self) -> Array:
        return np.repeat([[0], [np.nan]], self.dimension, axis=1)

    @property
    def observed(self) -> tuple[str, ...]:
        return numbered("x", self.dimension)

    def observed_space(self) -> Space:
        return declare({self.observed: f"0..{self.trials}"}, "variables", {}, {})

    def random_points(self, rng: np.random.Generator, count: int, spread: float = 1.0) -> Array:
        odds = np.exp(spread * rng.uniform(-1, 1, (count, self.dimension)))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def pdf(self, x: ArrayLike, theta: ArrayLike) -> Array:
        from scipy.stats import multinomial

        counts = self._rows(x)
        return np.asarray(
            np.nan_to_num(multinomial.pmf(counts, self.trials, self._probabilities(theta)))
        )

    def draw(self, theta: Array, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(rng.multinomial(self.trials, theta / theta.sum(), count), float)

    def _by_formula(self, samples: Samples, shrinkage: float) -> Estimates:
        counts, failures = self._counts(samples), {}
        for g, row in samples.first_in_each(self._misfits(samples.X)).items():
            total = f"{samples.X[row].sum():g}, not n = {self.trials}"
            failures[g], counts[g] = ("invalid data", f"has counts that add up to {total}"), 0
        counts += shrinkage * self.trials * counts.sum(axis=0) / (counts.sum() or 1)
        totals = np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
        return Estimates(p := counts / totals, np.sqrt(p * (1 - p) / totals), failures)

    def _counts(self, samples: Samples) -> Array:
        return np.asarray(samples.means(samples.X.T) * samples.totals[:, None])

    def _misfits(self, X: Array) -> np.ndarray:
        return np.asarray(X.sum(axis=1) != self.trials)

    def _probabilities(self, theta: ArrayLike) -> Array:
        return np.asarray((p := self.full_point(theta)) / p.sum())

    def _completed(self, point: Array) -> Array:
        return np.append(point, 1 - point.sum()) if len(point) == self.dimension - 1 else point

    def _check_values(self, points: Array) -> None:
        totals = points.sum(axis=1)
        if points.min(initial=0) >= 0 and (abs(totals - 1) <= SIMPLEX_TOLERANCE).all():
            return
        negative = ~(np.isfinite(points) & (points >= 0))
        index = int((negative.any(axis=1) | ~(abs(totals - 1) <= SIMPLEX_TOLERANCE)).argmax())
        if negative[index, column := int(negative[index].argmax())]:
            need = "at least 0" if np.isfinite(value := points[index, column]) else "finite"
            raise PointError(index, f"has {self.names[column]} = {value:g}, which must be {need}")
        raise PointError(index, f"has p1 … {self.names[-1]} that sum to {totals[index]:.9g}, not 1")


class Categorical(Multinomial):
    """One trial, which is observed as the number of its outcome, from 0."""

    observed = property(lambda self: ("x",))

    def observed_space(self) -> Space:
        return declare({"x": f"0..{self.dimension - 1}"}, "variables", {}, {})

    def pdf(self, x: ArrayLike, theta: ArrayLike) -> Array:
        outcomes = self._rows(x)[..., 0]
        inside = self.observed_space()[0].domain.admits(outcomes)
        return np.asarray(
            self.full_point(theta)[np.where(inside, outcomes, 0).astype(int)] * inside
        )

    def draw(self, theta: Array, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(rng.choice(self.dimension, (count, 1), p=theta / theta.sum()), float)

    def _counts(self, samples: Samples) -> Array:
        count = len(samples.sizes)
        cells = np.arange(count).repeat(samples.sizes) * self.dimension + samples.X[:, 0].astype(
            int
        )
        sums = np.bincount(cells, samples.weights, count * self.dimension)
        return np.asarray(sums, float).reshape(count, self.dimension)

    def _misfits(self, X: Array) -> np.ndarray:
        return np.zeros(len(X), bool)


class Normal(Direct):
    """A point lists the mean, and then the lower triangle of the covariance by rows."""

    model = property(lambda self: Model("normal", self.dimension))

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return numbered("mu", self.dimension) + triangle_names("cov", self.dimension)

    _free_names = property(lambda self: self.names)
    edges = property(lambda self: np.full((2, 1), np.nan))

    @property
    def observed(self) -> tuple[str, ...]:
        return numbered("x", self.dimension)

    def observed_space(self) -> Space:
        return declare({self.observed: "real"}, "variables", {}, {})

    def moments(self, points: Array) -> tuple[Array, Array]:
        """Return the means and the covariances of points."""
        return points[..., : self.dimension], from_triangles(points[..., self.dimension :])

    def from_moments(self, means: Array, covariances: Array) -> Array:
        """Undo `moments`."""
        return np.concatenate((means, covariances[..., *np.tril_indices(self.dimension)]), axis=-1)

    def random_points(self, rng: np.random.Generator, count: int, spread: float = 1.0) -> Array:
        d = self.dimension
        u = spread * rng.uniform(-1, 1, (count, d + 1, d))
        roots = np.where(np.eye(d), np.exp(u[:, 1:] / 3), np.tril(u[:, 1:]) / max(2, d**0.5))
        return self.from_moments(np.sinh(1.2 * u[:, 0]), roots @ roots.mT)

    def pdf(self, x: ArrayLike, theta: ArrayLike) -> Array:
        mean, covariance = self.moments(self.full_point(theta))
        whitener = cholesky(covariance[None])[1][0]
        squares = np.square((self._rows(x) - mean) @ whitener.T).sum(axis=-1)
        log_scale = np.log(whitener.diagonal() / math.sqrt(math.tau)).sum()
        return np.asarray(np.nan_to_num(np.exp(log_scale - squares / 2)))

    def draw(self, theta: Array, count: int, rng: np.random.Generator) -> Array:
        return rng.multivariate_normal(*self.moments(theta), count, method="cholesky")

    def point_of(self, law: Any) -> Array:
        if getattr(getattr(law, "dist", None), "name", None) == "norm":
            return np.array([law.mean(), law.var()])
        if type(law).__name__ != "multivariate_normal_frozen":
            raise InputError(f"it is no normal distribution; give {listed(self.names)}")
        if law.dim != self.dimension:
            raise InputError(f"it has {law.dim} dimensions, and the family {self.dimension}")
        return self.from_moments(law.mean, law.cov)

    def full_point(self, theta: Any) -> Array:
        if getattr(theta, "_fields", None) == ("mean", "cov"):
            from scipy.stats import multivariate_normal

            theta = multivariate_normal(*theta, allow_singular=True)
        return super().full_point(theta)

    def _by_formula(self, samples: Samples, shrinkage: float) -> Estimates:
        means, S, counts, singular = normal_moments(
            samples.X, samples.bounds, samples.weights, shrinkage
        )
        variances = S.diagonal(axis1=1, axis2=2)
        squares = self.from_moments(variances, S**2 + variances[:, None] * variances[:, :, None])
        failures = dict.fromkeys(singular, ("boundary", SINGULAR))
        return Estimates(self.from_moments(means, S), np.sqrt(squares / counts[:, None]), failures)

    def _completed(self, point: Array) -> Array:
        return point

    def _check_values(self, points: Array) -> None:
        if not (finite := np.isfinite(points)).all():
            index, column = divmod(int(finite.argmin()), points.shape[1])
            entry = f"{self.names[column]} = {points[index, column]:g}"
            raise PointError(index, f"has {entry}, which must be finite")
        if not (definite := cholesky(self.moments(points)[1])[2] < 1e15).all():
            span = f"{self.names[self.dimension]} … {self.names[-1]}"
            raise PointError(
                int(definite.argmin()), f"has a matrix {span} that is not positive definite"
            )
