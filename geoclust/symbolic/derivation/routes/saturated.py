"""Finitely many outcomes with one parameter fewer: an exponential family in their indicators."""

import sympy

from geoclust.symbolic.block import Forms
from geoclust.symbolic.formulas import calculus, separate, tidy_form
from geoclust.symbolic.log_densities import Component


def derive(component: Component) -> Forms | None:
    """Return g = Σ (Dp)² / p and T = Σ (Dp)³ / p² over the outcomes, D being along v."""
    (x, *others), domain = component.variables, component.sample_space[0].domain
    theta, v = component.coordinates, component.velocities
    if others or domain.states != len(theta) + 1:
        return None
    masses = _masses(component, x, range(domain.lower, domain.upper + 1, domain.step))
    if masses is None:
        return None
    implied = component.parameter_space.implied_values
    masses = [p.xreplace(implied) for p in masses]
    changes = [*map(calculus.along(theta, v), masses)]
    quadratic = sympy.Add(*(dp**2 / p for dp, p in zip(changes, masses, strict=True)))
    cubic = sympy.Add(*(dp**3 / p**2 for dp, p in zip(changes, masses, strict=True)))
    if not implied and len(theta) <= 3:
        quadratic, cubic = tidy_form(quadratic, v), tidy_form(cubic, v)
    natural = tuple(sympy.log(p) - sympy.log(masses[-1]) for p in masses[:-1])
    return Forms(quadratic, cubic, natural, tuple(masses[:-1]))


def _masses(component: Component, x: sympy.Symbol, outcomes: range) -> list[sympy.Expr] | None:
    """Return the probability of each outcome, without putting every outcome into every term."""
    logs: dict[int, list[sympy.Expr]] = {outcome: [] for outcome in outcomes}
    for basis, coefficient in separate(component.log_density, [x]).items():
        if isinstance(basis, sympy.KroneckerDelta) and x in basis.args:
            logs.get(sum(basis.args) - x, []).append(coefficient)
        else:
            for outcome in outcomes:
                logs[outcome].append(coefficient * basis.xreplace({x: sympy.Integer(outcome)}))
    masses = [sympy.Mul(*map(sympy.exp, terms)) for terms in logs.values()]
    return masses if all(mass != 0 for mass in masses) else None
