"""Route 2 for any density of location and scale: its standard integrals are plain numbers."""

import functools

import mpmath
import sympy

from geoclust.symbolic.block import Forms
from geoclust.symbolic.expectations.symmetry import Reduction
from geoclust.symbolic.formulas.algebra import Entries, form_of, sorted_indices
from geoclust.symbolic.formulas.evaluation import precise_function
from geoclust.symbolic.log_densities.components import Component
from geoclust.symbolic.log_densities.kinks import pieces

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
    shape = component.sample_space[0].domain.shape
    if reduction.shapes or shape == "integers":
        return None
    point = dict(zip(component.coordinates, reduction.standard, strict=True))
    integrands = []
    for (domain,), formula in pieces(component):
        values = [formula, *(formula.diff(theta) for theta in component.coordinates)]
        function = precise_function([f.xreplace(point) for f in values], component.variables)
        integrands.append((functools.cache(function), [end.xreplace(point) for end in domain[1:3]]))

    def integral(index: tuple[int, ...]) -> mpmath.mpf:
        total = mpmath.mpf(0)
        for function, ends in integrands:

            def integrand(x: mpmath.mpf, function=function) -> mpmath.mpf:  # type: ignore[no-untyped-def]
                log_density, *scores = function(x)
                return mpmath.exp(log_density) * mpmath.fprod(scores[i] for i in index)

            lower, upper = (
                mpmath.mpf(end.evalf(_DIGITS)) if end.is_finite else float(end) for end in ends
            )
            cuts = [x for x in (-3, 0, 3) if lower < x < upper]
            value, error = mpmath.quad(integrand, [lower, *cuts, upper], error=True, maxdegree=7)
            if not error < _CONFIRMED:
                raise ArithmeticError
            total += value
        return total

    def tensor(rank: int) -> Entries:
        indices = sorted_indices(len(component.coordinates), rank)
        return {index: _recognise(integral(index) / mass) for index in indices}

    velocities = [a * v for a, v in zip(reduction.stretch, component.velocities, strict=True)]
    with mpmath.workdps(_DIGITS):
        mass = integral(())
        return Forms(form_of(tensor(2), velocities), form_of(tensor(3), velocities))


def _recognise(value: mpmath.mpf) -> sympy.Expr:
    """Return a formula that is found from 20 digits and holds to 32, or else the number itself."""
    if abs(value) < _CONFIRMED:
        return sympy.S.Zero
    for basis in _BASES:
        numbers = [mpmath.mpf(sympy.N(constant, _DIGITS)) for constant in basis]
        relation = mpmath.pslq([value, *numbers], tol=_FOUND, maxcoeff=10**4, maxsteps=2000)
        if relation and relation[0]:
            terms = zip(relation[1:], basis, strict=True)
            formula = sympy.Add(
                *(sympy.Rational(-n, relation[0]) * constant for n, constant in terms)
            )
            if abs(mpmath.mpf(formula.evalf(_DIGITS)) - value) < _CONFIRMED * (1 + abs(value)):
                return formula
    return sympy.Float(value, 20)
