"""Everything that is worked out once to fit one independent component of a density."""

import functools
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.errors import InputError
from geoclust.kernels import NAMES, Floats, compile_routine, evaluate
from geoclust.symbolic.domains import unconstrained
from geoclust.symbolic.fitting import likelihood
from geoclust.symbolic.formulas import array_function
from geoclust.symbolic.log_densities import (
    Component,
    Logarithms,
    compilable,
    kinked,
    support_and_rest,
)
from geoclust.symbolic.log_densities.rewriting import with_log1p
from geoclust.symbolic.store import memoised

MAX_PARAMETERS = 128
# Stands in for an infinite feature: exp(−b · _ENDLESS) is 0, and stays 0 times _ENDLESS².
_ENDLESS = 1e100
_NUDGE = 1e-150


class _Formulas(NamedTuple):
    source: str
    features: list[sympy.Expr]
    base: sympy.Expr
    """The terms of the log density that have no parameter, which the source leaves out."""
    kinks: list[bool]
    bounded: bool


class Model:
    """The compiled likelihood of a component, in unconstrained coordinates u."""

    def __init__(self, component: Component) -> None:
        self.component = component
        self.size = len(component.coordinates)
        if self.size > MAX_PARAMETERS:
            raise InputError(
                f"A fit takes at most {MAX_PARAMETERS} parameters that depend on each other, "
                f"not {self.size}."
            )
        self._formulas = _derive(component)
        self.address = compile_routine(self._formulas.source, NAMES, "a likelihood")
        self.kinks = np.array(self._formulas.kinks)
        """Which coordinates move a kink, where Newton's method does not apply."""
        self.bounded = self._formulas.bounded
        """Whether the support moves, so that a start must be found whose support holds the data."""
        self.terms = [*self._formulas.features, self._formulas.base]
        """The features, then the part of the log density that the likelihood leaves out."""
        self._features = array_function(self._formulas.features, component.variables)
        space, u = component.parameter_space, sympy.symbols(f"u:{self.size}", real=True)
        self._chart = array_function([*unconstrained(space, u).values()], u)
        self._stencil = np.hstack([np.zeros((self.size, 1)), np.eye(self.size), -np.eye(self.size)])
        domains = enumerate(space.domains.values())
        self._circles = {column: d.bounds for column, d in domains if d.shape == "circle"}

    def features(self, X: Floats) -> Floats:
        """Return the (features, n) array of (n, variables) observations.

        An observation has a feature that is not finite only if its density is 0 or infinite.
        """
        features = self._features(*X.T)
        if not (finite := np.isfinite(features)).all():
            rows = ~finite.all(axis=0)
            features[:, rows] = self._with_limits(X[rows], features[:, rows])
        return features

    def _with_limits(self, X: Floats, features: Floats) -> Floats:
        """Give finite stand-ins to features like log 0 or 0 log 0, where the density has a limit.

        It has one if the jet with the stand-ins is that of the nearest numbers beside X.
        """
        nudges = np.maximum(_NUDGE, np.spacing(abs(X)))
        above, below = self._features(*(X + nudges).T), self._features(*(X - nudges).T)
        beside = np.where(np.isfinite(above), above, below)
        beside = np.where(np.isfinite(features), features, beside)
        limits = np.where(np.isnan(features), beside, np.clip(features, -_ENDLESS, _ENDLESS))
        limits = np.where(np.isfinite(features), features, limits)
        agree = np.zeros(len(X), bool)
        for u in np.random.default_rng(0).normal(size=(8, self.size)):
            at, near = (self.jets(u, each)[:, : 1 + self.size] for each in (limits, beside))
            agree |= (abs(at - near) < 1e-6).all(axis=1)
        return np.where(agree, limits, features)

    def jets(self, u: Floats, features: Floats) -> Floats:
        """Return the jet of the log-likelihood of each single observation."""
        rows = features.T
        heads = np.hstack([np.tile([*u, 1.0], (len(rows), 1)), rows])
        return evaluate(self.address, heads, rows, 1 + self.size + self.size**2)

    def parameters(self, U: Floats) -> tuple[Floats, Floats]:
        """Return the (n, width) points at (n, size) coordinates, and ∂θ/∂u as (n, width, size)."""
        steps, size = 1e-6 * np.maximum(1, abs(U.T)), self.size
        values = self._chart(*(U.T[:, None] + steps[:, None] * self._stencil[:, :, None]))
        points, ahead, behind = values[:, 0].T, values[:, 1 : 1 + size], values[:, 1 + size :]
        for column, (lower, upper) in self._circles.items():
            points[:, column] -= (upper - lower) * ((points[:, column] - lower) // (upper - lower))
        return points, ((ahead - behind) / (2 * steps)).transpose(2, 0, 1)


model_of = functools.lru_cache(maxsize=64)(Model)


@memoised
def _derive(component: Component) -> _Formulas:
    space, variables = component.parameter_space, {*component.variables}
    u = sympy.symbols(f"u:{len(component.coordinates)}", real=True)
    inside, condition = support_and_rest(component.log_density, {*space.symbols})
    base, rest = inside.as_independent(*space.symbols, as_Add=True)
    # The likelihood falls to 0 at a moving edge, so no maximum lies on that kink.
    moving = kinked(rest, variables)
    kinks = [symbol in moving for symbol in space.coordinates]
    values = unconstrained(space, u)
    rest = Logarithms(component.sample_space + space).without_overflow(rest)
    formula = likelihood.for_computing(
        rest if condition is sympy.true else with_log1p(rest), variables
    )
    formula += sympy.Piecewise((0, condition), (-sympy.oo, True))
    # Multiplied out, the determinant and cofactors of L D Lᵀ lose the terms that cancel.
    entries = {s for s, domain in space.domains.items() if domain.shape == "positive-definite"}
    minors = (part for part in formula.atoms(sympy.Add) if part.free_symbols <= entries)
    values |= {part: sympy.expand(part.xreplace(values)) for part in minors}
    features: dict[sympy.Expr, sympy.Symbol] = {}
    formula = likelihood.extract(formula, {*space.symbols}, features)
    formula = sympy.expand_log(formula.xreplace(values))
    if any(group.domain.shape == "simplex" for group in space):
        # Every probability brings the logarithm of the same total, which is differentiated once.
        formula = sympy.collect(sympy.expand_mul(formula), [*formula.atoms(sympy.log)])
    held = {coordinate for coordinate, kink in zip(u, kinks, strict=True) if kink}
    source = likelihood.likelihood_source(formula, u, [*features.values(), sympy.Dummy()], held)
    return _Formulas(
        source, [*map(compilable, features), sympy.S.One], base, kinks, condition != sympy.true
    )
