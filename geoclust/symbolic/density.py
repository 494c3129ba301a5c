"""A density, and the tensors that are derived from it."""

import contextlib
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from geoclust.errors import InputError, PointError, listed
from geoclust.inputs.labelled import explained, observations
from geoclust.kernels.cache import digest
from geoclust.symbolic.blockwise import placed
from geoclust.symbolic.derivation.pipeline import derive
from geoclust.symbolic.domains import SIMPLEX_TOLERANCE, declare, with_fixed_ends
from geoclust.symbolic.domains.membership import limits
from geoclust.symbolic.edges import closed_ends
from geoclust.symbolic.expectations import plain
from geoclust.symbolic.formulas import Array, array_function, parse_formula
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.log_densities import components
from geoclust.symbolic.log_densities.rewriting import with_log1p
from geoclust.symbolic.store import remembered

_LEVELS = np.array([0.001, 0.02, 0.15, 0.4, 0.6, 0.85, 0.98, 0.999])
_MOST_PARAMETERS = 4
_BESIDE = 1e-100


class Density(Geometry):
    """A density with its derived tensors: the base of `Family`, which fitting and checks take."""

    def __init__(
        self,
        density: str | sympy.Expr,
        variables: Mapping[Any, Any],
        parameters: Mapping[Any, Any],
        constants: Mapping[Any, Any] | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(constants, Mapping | None):
            raise InputError("Give the constants as a dict from names to numbers.")
        self.name = name or "custom"
        self.constants = {str(k): parse_formula(x, {}) for k, x in (constants or {}).items()}
        own = {str(s): s for s in getattr(density, "free_symbols", ())}
        self.parameter_space = declare(parameters, "parameters", self.constants, own)
        names = self.parameter_space.names(self.constants)
        self.sample_space, self._support = with_fixed_ends(variables, names, own)
        self._formula = density
        self._variables = dict(self.sample_space if self._support is sympy.true else variables)
        self._vocabulary = self.sample_space.names(names)
        both = self.sample_space, self.parameter_space
        self._key = digest(sympy.srepr((density, self.constants, *both, self._support)))
        # Reading a long formula takes more time than loading all that was derived from it.
        self.joint_log_density, self.parts = remembered(
            self._key, lambda: derive(self.joint_density, *both)
        )
        blocks = [(part.block, part.parameter_space) for part in self.parts]
        self.factors = placed(blocks, self.parameter_space)
        self.forms = {part.block: part.forms for part in self.parts}

    def __repr__(self) -> str:
        return f"<Family {self.name}, with the parameters {self._needed().partition(': ')[2]}>"

    @functools.cached_property
    def joint_density(self) -> sympy.Expr:
        """The density as it was given, with the last member of each simplex still a symbol."""
        return sympy.Piecewise(
            (parse_formula(self._formula, self._vocabulary), self._support), (0, True)
        )

    @functools.cached_property
    def density(self) -> sympy.Expr:
        """The density, in ``variables`` and ``parameters``."""
        return self.joint_density.xreplace(self.parameter_space.implied_values)

    @functools.cached_property
    def log_density(self) -> sympy.Expr:
        """Its logarithm, as a sum of terms."""
        return self.joint_log_density.xreplace(self.parameter_space.implied_values)

    @property
    def variables(self) -> tuple[sympy.Symbol, ...]:
        """The symbols of the random variables, with every member of a simplex."""
        return self.sample_space.symbols

    @property
    def observed(self) -> tuple[str, ...]:
        """The names of the columns of a sample."""
        return tuple(map(str, self.variables))

    @functools.cached_property
    def edges(self) -> Array:
        closed = np.zeros((2, len(self.names)), bool)
        generic, found = self.random_points(np.random.default_rng(0), 1)[0], {}
        for block, columns, implied in self.factors:
            if block not in found:
                found[block] = closed_ends(block, generic[list(columns)])
            closed[:, columns], closed[:, implied] = found[block], found[block][:, :1]
        ends = limits(self.parameter_space)
        return np.where(closed & np.isfinite(ends), ends, np.nan)

    @property
    def route(self) -> str:
        """How the expectations were taken; independent factors may have taken different routes."""
        return ", ".join(dict.fromkeys(part.route for part in self.parts))

    @property
    def closed_form(self) -> bool:
        """Whether the Fisher metric is free of unevaluated expectations."""
        return not any(part.forms.quadratic.has(sympy.Integral, sympy.Sum) for part in self.parts)

    @property
    def fisher_metric(self) -> sympy.Matrix:
        """The matrix g[i, j] = E[∂_i l ∂_j l]."""
        return self.metric_tensor

    @functools.cached_property
    def skewness_tensor(self) -> sympy.Array:
        """The array T[i, j, k] = E[∂_i l ∂_j l ∂_k l]."""
        return self._array("skewness", 3)

    def fisher_information(self, theta: ArrayLike) -> Array:
        """Return the Fisher matrix at one point as a NumPy array, closed form or not."""
        return self.metric_at(theta)

    def pdf(self, x: ArrayLike, theta: ArrayLike) -> Array:
        """Return the density at ``x``, whose last axis lists the variables if there are several."""
        values = np.asarray(observations(x, self.variables), dtype=float)
        columns = [values] if len(self.variables) == 1 else list(np.moveaxis(values, -1, 0))
        if len(columns) != len(self.variables):
            raise InputError(f"The last axis of x must list {len(self.variables)} variables.")
        logs = self._log_pdf(*columns, *(point := self.full_point(theta)))
        if (undefined := np.isnan(logs)).any():
            logs = np.where(undefined, self._log_pdf(*columns, *self.regular(point)), logs)
        inside = ~np.isnan(logs)
        for column, domain in zip(columns, self.sample_space.domains.values(), strict=True):
            inside &= domain.admits(column)
        for (symbols, domain), own in self.sample_space.columns():
            excess = np.sum(columns[own], axis=0) - 1
            if domain.shape == "simplex" and (abs(excess) > SIMPLEX_TOLERANCE).any():
                raise InputError(f"The variables {listed([*map(str, symbols)])} must add up to 1.")
        return np.where(inside, np.exp(logs), 0.0)

    def regular(self, point: Array) -> Array:
        """Return a point next to one where the formula may read 0 · ∞: an edge, or a shape of 0."""
        inward = np.where(point == self.edges[1], -1, 1)
        beside = point + inward * np.maximum(
            abs(np.nextafter(point, point + inward) - point), _BESIDE
        )
        return np.where(self.on_edge(point) | (point == 0), beside, point)

    def point_of(self, law: Any) -> Array:
        """Return the point whose density is that of a frozen SciPy distribution."""
        points, x, expected = _candidates(law, len(self.names))
        if x.shape[1] == len(self.variables) and (usable := np.isfinite(expected)).any():
            logs = self._log_pdf(*x[usable].T, *points.T[:, :, None])
            errors = abs(logs - expected[usable]).max(axis=1)
            for point in points[errors.argsort()[: np.count_nonzero(errors < 1e-7)]]:
                with contextlib.suppress(PointError):
                    self.check_points(point[None])
                    return np.asarray(point)
        raise InputError(
            f"no point of the family {self.name} was found to have this distribution's density; "
            f"give its parameters, {listed(self.names)}"
        )

    def full_point(self, theta: ArrayLike) -> Array:
        if hasattr(theta, "rvs"):
            with explained("The point"):
                theta = self.point_of(theta)
        return super().full_point(theta)

    def _log_pdf(self, *values: ArrayLike) -> Array:
        symbols = (self.sample_space + self.parameter_space).symbols
        return np.asarray(array_function([with_log1p(self.joint_log_density)], symbols)(*values)[0])

    def expectations(self, formulas: Sequence[object], theta: ArrayLike) -> plain.Estimate:
        """Return E[f] at one point for each formula, with bounds on the errors.

        This is plain quadrature of the density, and uses nothing that was derived. Impulses, such
        as the second derivative of a kink, are left out.
        """
        point = dict(zip(self.names, self.regular(self.full_point(theta)), strict=True))
        coordinates = [point[name] for name in self._free_names]
        both = self.sample_space, self.parameter_space
        whole = components.standardise(self.joint_log_density, *both)
        own, standard = self.variables + self.parameters, whole.variables + whole.coordinates
        rename = dict(zip(own, standard, strict=True))
        integrands = array_function([self.parse(f).xreplace(rename) for f in formulas], standard)
        rule = plain.make_rule(whole, coordinates)
        values, errors = rule.integrate(integrands(*rule.nodes, *coordinates))
        return plain.Estimate(values / rule.weights.sum(), errors / rule.weights.sum())


@np.errstate(all="ignore")
def _candidates(law: Any, width: int) -> tuple[Array, Array, Array]:
    """Return (n, width) points to try, (m, variables) observations, and the law's log densities.

    SciPy's names mean different things in different laws, so no table of them is kept. The points
    are the usual conversions of the law's arguments.
    """
    log_density = law.logpmf if hasattr(getattr(law, "dist", law), "pmf") else law.logpdf
    if hasattr(law, "args") and width <= _MOST_PARAMETERS:
        given = np.array([*law.args, *law.kwds.values()], dtype=object)
        if any(map(np.ndim, given)):
            raise InputError("a SciPy law with array arguments is many distributions; list them")
        given, x = given.astype(float), law.ppf(_LEVELS)
        values = np.r_[given, 1 / given, np.log(given), given**2, 1 - given, law.mean(), 0, 1]
        points = list(itertools.product(np.unique(values[np.isfinite(values)]), repeat=width))
        return np.array(points), x[:, None], log_density(x)
    if isinstance(getattr(law, "alpha", None), np.ndarray):
        lists = [law.alpha]
    elif isinstance(cov := getattr(law, "cov", None), np.ndarray):
        spreads = cov[np.tril_indices(len(cov))], np.sqrt(cov.diagonal())
        lists = [np.r_[law.mean, spread] for spread in spreads]
    else:
        raise InputError(f"a {type(law).__name__} cannot be converted; give its parameters")
    x = np.reshape(law.rvs(size=len(_LEVELS), random_state=0), (len(_LEVELS), -1))
    fitting = np.reshape([point for point in lists if len(point) == width], (-1, width))
    return fitting, x, np.array([log_density(row) for row in x])
