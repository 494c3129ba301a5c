"""A family of distributions, given by its density."""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from geoclust.errors import InputError
from geoclust.kernels.cache import digest
from geoclust.symbolic import components, domains, numeric
from geoclust.symbolic.blockwise import placed
from geoclust.symbolic.derivation import derive
from geoclust.symbolic.domains import Domain
from geoclust.symbolic.evaluation import Array, array_function
from geoclust.symbolic.geometry import Alpha, Geometry
from geoclust.symbolic.parser import parse_formula
from geoclust.symbolic.store import remembered

if TYPE_CHECKING:
    from geoclust.symbolic.fitting import Fits
    from geoclust.symbolic.verify import Report


class Family(Geometry):
    """The information geometry of a density, derived when the family is made.

    With l = log p, the Fisher metric is g_ij = E[∂_i l ∂_j l] and the skewness tensor is
    T_ijk = E[∂_i l ∂_j l ∂_k l] (Amari and Nagaoka, *Methods of Information Geometry*, 2000).

    ``density`` is text or a SymPy expression. ``variables`` and ``parameters`` map names, or tuples
    of names, to domains. ``constants`` gives numbers for any other names.
    """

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
        self.parameter_space = domains.declare(parameters, "parameters", self.constants, own)
        names = domains.names_in(self.parameter_space, self.constants)
        self.sample_space = domains.declare(variables, "variables", names, own)
        self._formula = density
        self._names = domains.names_in(self.sample_space, names)
        spaces = self.sample_space, self.parameter_space
        self._key = digest(sympy.srepr((density, self.constants, *spaces)))
        # Reading a long formula takes more time than loading all that was derived from it.
        self._log_density, self._parts = remembered(
            self._key, lambda: derive(self._density, *spaces)
        )
        blocks = [(part.block, part.parameter_space) for part in self._parts]
        self.factors = placed(blocks, self.parameter_space)
        self._forms = {part.block: part.forms for part in self._parts}

    def __reduce__(self) -> tuple[Any, ...]:
        spaces = dict(self.sample_space), dict(self.parameter_space)
        return Family, (self._formula, *spaces, self.constants, self.name)

    def __repr__(self) -> str:
        return f"<Family {self.name}, with the parameters {self._needed().partition(': ')[2]}>"

    @functools.cached_property
    def _density(self) -> sympy.Expr:
        return parse_formula(self._formula, self._names)

    @functools.cached_property
    def density(self) -> sympy.Expr:
        """The density, in ``variables`` and ``parameters``."""
        return self._density.xreplace(domains.implied_values(self.parameter_space))

    @functools.cached_property
    def log_density(self) -> sympy.Expr:
        """Its logarithm, as a sum of terms."""
        return self._log_density.xreplace(domains.implied_values(self.parameter_space))

    @property
    def variables(self) -> tuple[sympy.Symbol, ...]:
        """The symbols of the random variables, with every member of a simplex."""
        return domains.symbols_of(self.sample_space)

    @property
    def domains(self) -> dict[sympy.Symbol, Domain]:
        """The domain of each variable and parameter."""
        groups = self.sample_space + self.parameter_space
        return {symbol: domain for symbols, domain in groups for symbol in symbols}

    @property
    def route(self) -> str:
        """How the expectations were taken; independent factors may have taken different routes."""
        return ", ".join(dict.fromkeys(part.route for part in self._parts))

    @property
    def closed_form(self) -> bool:
        """Whether the Fisher metric is free of unevaluated expectations."""
        return not any(part.forms.quadratic.has(sympy.Integral, sympy.Sum) for part in self._parts)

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
        values = np.asarray(x, dtype=float)
        columns = [values] if len(self.variables) == 1 else list(np.moveaxis(values, -1, 0))
        if len(columns) != len(self.variables):
            raise InputError(f"The last axis of x must list {len(self.variables)} variables.")
        symbols = domains.symbols_of(self.sample_space + self.parameter_space)
        logs = array_function([self._log_density], symbols)(*columns, *self.full_point(theta))[0]
        inside = ~np.isnan(logs)
        for column, variable in zip(columns, self.variables, strict=True):
            domain = self.domains[variable]
            lower, upper = domain.bounds
            inside &= (domain.shape == "circle") | ((column >= lower) & (column <= upper))
            inside &= (domain.shape != "integers") | (column == np.round(column))
        return np.where(inside, np.exp(logs), 0.0)

    def expectations(self, formulas: Sequence[object], theta: ArrayLike) -> numeric.Estimate:
        """Return E[f] at one point for each formula, with bounds on the errors.

        This is plain quadrature of the density, and uses nothing that was derived. Impulses, such
        as the second derivative of a kink, are left out.
        """
        point = dict(zip(self.names, self.full_point(theta), strict=True))
        whole = components.standardise(self._log_density, self.sample_space, self.parameter_space)
        rename = dict(
            zip(self.variables + self.parameters, whole.variables + whole.coordinates, strict=True)
        )
        integrands = [self.parse(formula).xreplace(rename) for formula in formulas]
        return numeric.expectations(whole, integrands, [point[str(p)] for p in self.parameters])

    def verify(self, **claims: Any) -> "Report":
        """Check the derivation's identities, or claimed formulas entry by entry."""
        from geoclust.symbolic.verify import verify

        return verify(self, **claims)

    def fit(self, samples: ArrayLike, censored: ArrayLike | None = None) -> Array:
        """Return the maximum-likelihood parameters; ``censored`` marks right-censored samples."""
        from geoclust.symbolic.fitting import fit

        return fit(self, samples, censored)

    def fit_many(self, groups: Any, censored: Any = None, drop_failed: bool = False) -> "Fits":
        """Fit each group of samples, and return parameters, standard errors and statuses."""
        from geoclust.symbolic.fitting import fit_many

        return fit_many(self, groups, censored, drop_failed)

    def reparametrize(
        self,
        substitutions: Mapping[Any, Any],
        parameters: Mapping[Any, Any],
        name: str | None = None,
    ) -> "Family":
        """Return the same distributions, with old parameters given as formulas in new ones."""
        from geoclust.symbolic.reparametrize import reparametrize

        return reparametrize(self, substitutions, parameters, name)

    def export(self, format: str = "text", alpha: Alpha | None = None) -> str:
        """Return the derivation as "text", "latex", "json" or a stand-alone "python" module."""
        from geoclust.symbolic.export import export

        return export(self, format, alpha)

    def _repr_latex_(self) -> str:
        from geoclust.symbolic.export import notebook_latex

        return notebook_latex(self)

    def _vocabulary(self) -> dict[str, sympy.Expr]:
        return self._names

    def _public_symbols(self, number: int) -> dict[sympy.Symbol, sympy.Symbol]:
        part = self._parts[number]
        variables = components.renaming(part.component.sample_space, part.sample_space)
        return super()._public_symbols(number) | variables
