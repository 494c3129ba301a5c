"""A location–scale family, whose integrals at location 0 and scale 1 are plain numbers."""

import functools
from typing import Any

import mpmath
import sympy

from geoclust.symbolic.block import Forms
from geoclust.symbolic.expectations.symmetry import Reduction
from geoclust.symbolic.formulas import form_from, lambdified
from geoclust.symbolic.log_densities import Component, pieces
from geoclust.symbolic.worker import GaveUp

_DIGITS = 45
_FOUND, _CONFIRMED = 1e-20, 1e-32
_GAMMA, _PI = sympy.EulerGamma, sympy.pi
_BASES = [
    [1],
    [1, _PI**2],
    [1, _PI],
    [1, 1 / _PI],
    [1, sympy.log(2)],
    [1, _PI**2, sympy.zeta(3)],
    [1, _PI**2, _GAMMA, _GAMMA**2],
]


def derive(component: Component, reduction: Reduction) -> Forms | None:
    """Return the tensors by quadrature in many digits at the standard point."""
    (x,), shape = component.variables, component.sample_space[0].domain.shape
    if reduction.shapes or shape == "integers":
        return None
    point = dict(zip(component.coordinates, reduction.standard, strict=True))
    integrands = []
    for (domain,), formula in pieces(component):
        values = [formula, *(formula.diff(theta) for theta in component.coordinates)]
        function = lambdified(tuple(f.xreplace(point) for f in values), (x,), precise=True)
        integrands.append((functools.cache(function), [end.xreplace(point) for end in domain.ends]))

    def moment(index: tuple[int, ...]) -> mpmath.mpf:
        return sum(_integral(function, ends, index) for function, ends in integrands)

    def entry(index: tuple[int, ...]) -> sympy.Expr:
        return _recognise(moment(index) / mass)

    velocities = [a * v for a, v in zip(reduction.stretch, component.velocities, strict=True)]
    with mpmath.workdps(_DIGITS):
        mass = moment(())
        return Forms(form_from(entry, velocities, 2), form_from(entry, velocities, 3))


def _integral(function: Any, ends: list[sympy.Expr], index: tuple[int, ...]) -> mpmath.mpf:
    """Return ∫ p Π sᵢ over one piece, where ``function`` gives log p and the scores s."""

    def integrand(x: mpmath.mpf) -> mpmath.mpf:
        log_density, *scores = function(x)
        return mpmath.exp(log_density) * mpmath.fprod(scores[i] for i in index)

    lower, upper = (mpmath.mpf(end.evalf(_DIGITS)) if end.is_finite else float(end) for end in ends)
    cuts = [x for x in (-3, 0, 3) if lower < x < upper]
    try:
        value, error = mpmath.quad(integrand, [lower, *cuts, upper], error=True, maxdegree=7)
    except (ZeroDivisionError, OverflowError):
        raise GaveUp from None
    if not (error < _CONFIRMED and mpmath.isfinite(value) and isinstance(value, mpmath.mpf)):
        raise GaveUp
    return value


def _recognise(value: mpmath.mpf) -> sympy.Expr:
    """Return a formula that is found from 20 digits and holds to 32, or else the number itself."""
    if abs(value) < _CONFIRMED:
        return sympy.S.Zero
    for basis in _BASES:
        numbers = [mpmath.mpf(sympy.N(constant, _DIGITS)) for constant in basis]
        relation = mpmath.pslq([value, *numbers], tol=_FOUND, maxcoeff=10**4, maxsteps=2000)
        if relation and relation[0]:
            terms = zip(relation[1:], basis, strict=True)
            formula = sympy.Add(*(sympy.Rational(-n, relation[0]) * number for n, number in terms))
            if abs(mpmath.mpf(formula.evalf(_DIGITS)) - value) < _CONFIRMED * (1 + abs(value)):
                return formula
    return sympy.Float(value, 20)
