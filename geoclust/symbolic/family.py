"""A family of distributions, given by its density. What it can do is imported on first use."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from geoclust.errors import InputError, PointError, unknown_name
from geoclust.inputs.seeds import as_generator
from geoclust.symbolic.density import Density
from geoclust.symbolic.domains import Space, declare, describe
from geoclust.symbolic.fitting.results import Estimates, FitError, Fits
from geoclust.symbolic.formulas import Array, array_function, parse_formula, tidy
from geoclust.symbolic.geometry import Alpha

if TYPE_CHECKING:
    from geoclust.symbolic.fitting.samples import Samples
    from geoclust.symbolic.verify.report import Report


class Family(Density):
    """The information geometry of a density, derived when the family is made.

    With l = log p, the Fisher metric is g_ij = E[∂_i l ∂_j l] and the skewness tensor is
    T_ijk = E[∂_i l ∂_j l ∂_k l] (Amari and Nagaoka, *Methods of Information Geometry*, 2000).

    ``density`` is text or a SymPy expression. ``variables`` and ``parameters`` map names, or tuples
    of names, to domains. ``constants`` gives numbers for any other names.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        both = self._variables, dict(self.parameter_space)
        return Family, (self._formula, *both, self.constants, self.name)

    def verify(self, **claims: Any) -> "Report":
        """Check claimed formulas entry by entry or, given none, the identities of the derivation.

        The claims are ``fisher_metric``, ``skewness_tensor``, ``christoffel`` (with ``kind``, 2 by
        default), ``christoffel_first_kind``, ``christoffel_second_kind``, ``riemann``, ``ricci``,
        ``scalar_curvature`` and ``distance``. A tensor is nested lists, a SymPy matrix or array, or
        a dict such as ``{"k,r": "-1/r"}``. Unless ``alpha`` is given, a tensor whose formulas use
        the name alpha is checked for all α, and any other for α = 0.
        """
        from geoclust.symbolic.verify.claims import verify_claims

        return verify_claims(self, claims)

    def fit(
        self,
        samples: ArrayLike,
        censored: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        degrees: bool | None = None,
    ) -> Array:
        """Return the maximum-likelihood parameters; ``censored`` marks right-censored samples.

        ``weights`` say how often each was observed. ``degrees`` says whether observed angles are in
        degrees or radians, and is needed if any lies beyond ±4π. The parameters are in radians.
        """
        flags, counts = (None if x is None else [x] for x in (censored, weights))
        fits = self.fit_many([samples], flags, True, weights=counts, degrees=degrees)
        if fits.failures:
            raise FitError(fits.failures)
        return np.asarray(fits.parameters[0])

    def fit_many(
        self,
        groups: Any,
        censored: Any = None,
        drop_failed: bool = False,
        *,
        weights: Any = None,
        shrinkage: float = 0,
        degrees: bool | None = None,
    ) -> Fits:
        """Fit each group of a sequence, a dict or a pandas groupby, using all cores.

        ``shrinkage`` adds so many observations' worth of the pooled data to each group. One
        `FitError` names all groups without a fit, unless ``drop_failed`` leaves them out.
        """
        from geoclust.symbolic.fitting.groups import fit_groups

        fits = fit_groups(self, groups, censored, weights, shrinkage, degrees)
        if fits.failures and not drop_failed:
            raise FitError(fits.failures, len(fits.status))
        return fits

    def sample(
        self, theta: ArrayLike, size: int | tuple[int, ...], random_state: Any = None
    ) -> Array:
        """Return random observations, with a last axis for the variables if there are several."""
        shape = tuple(size) if isinstance(size, tuple | list) else (size,)
        if not all(isinstance(n, int | np.integer) and n >= 0 for n in shape):
            raise InputError(f"size must be a whole number or a tuple of them, not {size!r}.")
        rows = self.draw(self.full_point(theta), math.prod(shape), as_generator(random_state))
        return rows.reshape(*shape, *[len(self.observed)] * (len(self.observed) > 1))

    def observed_space(self) -> Space:
        """Return the domains of the columns of a sample."""
        return self.sample_space

    def estimates(self, samples: "Samples", shrinkage: float) -> Estimates:
        """Return the fits of groups that lie in those domains."""
        from geoclust.symbolic.fitting.fit import estimates

        return estimates(self, samples, shrinkage)

    def draw(self, theta: Array, count: int, rng: np.random.Generator) -> Array:
        """Return (count, variables) observations at a checked point."""
        from geoclust.symbolic.sampling import draw

        return draw(self, theta, count, rng)

    def reparametrize(
        self,
        substitutions: Mapping[Any, Any],
        parameters: Mapping[Any, Any],
        name: str | None = None,
    ) -> "Family":
        """Return the same distributions, with old parameters given as formulas in new ones.

        ``reparametrize({"sigma": "sqrt(v)"}, {"v": "positive"})`` turns a deviation into a
        variance. ``parameters`` gives the domains of the new ones, which take the places of those
        replaced. To choose another order, list there the ones that stay, too.
        """
        if not isinstance(substitutions, Mapping) or not substitutions:
            raise InputError(
                "Give the old parameters as a dict of formulas, like {'rate': '1/scale'}."
            )
        formulas = {str(old): formula for old, formula in substitutions.items()}
        for old in sorted(formulas.keys() - self.names):
            raise unknown_name("parameter", old, self.names)
        added = declare(parameters, "parameters", self.constants, {})
        space = _merged(self.parameter_space, added, {*formulas})
        vocabulary = space.names(self.constants)
        implied = self.parameter_space.implied_values
        values = {
            old: parse_formula(formulas.get(str(old), old), vocabulary)
            for old in self.parameter_space.symbols
            if str(old) in formulas.keys() | vocabulary.keys() or old not in implied
        }
        for last in implied.keys() - values.keys():
            values[last] = tidy(implied[last].xreplace(values))
        _check_range(self, space, values)
        density, variables = self.joint_density.xreplace(values), dict(self.sample_space)
        return Family(density, variables, dict(space), self.constants, name or self.name)

    def export(self, format: str = "text", alpha: Alpha | None = None) -> str:
        """Return the derivation as "text", "latex", "json" or a stand-alone "python" module."""
        from geoclust.symbolic.export.formats import export

        return export(self, format, alpha)

    def _repr_latex_(self) -> str:
        from geoclust.symbolic.export.formats import notebook_latex

        return notebook_latex(self)


def _merged(old: Space, added: Space, replaced: set[str]) -> Space:
    declared = {*map(str, added.symbols)}
    leaving = [group for group in old if {*map(str, group.symbols)} & (replaced | declared)]
    staying = [group for group in old if group not in leaving]
    if len(leaving) == len(added) and staying:
        successors = dict(zip(leaving, added, strict=True))
        return Space(successors.get(group, group) for group in old)
    place = old.index(leaving[0])
    return Space([*staying[:place], *added, *staying[place:]])


def _check_range(family: Density, space: Space, values: dict[sympy.Symbol, sympy.Expr]) -> None:
    points = space.random_points(np.random.default_rng(0), 64, spread=2.5)
    formulas = [values[old] for old in family.parameter_space.symbols]
    try:
        family.check_points(array_function(formulas, space.symbols)(*points.T).T)
    except PointError as error:
        where = describe(space.symbols, points[error.index])
        message = f"At {where} the old point {error.reason}; narrow the new domains."
        raise InputError(message) from None
