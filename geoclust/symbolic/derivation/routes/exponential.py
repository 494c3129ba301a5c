"""Route 1: log p = Σ η_a(θ) T_a(x) + h(x) − ψ(θ), with as many statistics as parameters."""

import functools
import itertools

import numpy as np
import sympy

from geoclust.symbolic.block import Forms
from geoclust.symbolic.formulas import algebra, array_function, separate, tidy, tidy_form
from geoclust.symbolic.log_densities import Component, rewriting

_DENSE = 8
"""Up to this many parameters, each entry is simplified; beyond, the forms are left compact."""


def derive(component: Component) -> Forms | None:
    """Return the tensors of a full exponential family, from derivatives of η and ψ alone.

    With m the mean of the statistics and D the derivative along v: Dψ = m·Dη, g = Dm·Dη and
    T = D²m·Dη − Dm·D²η. Where η is affine these are D²ψ and D³ψ.
    """
    theta, v = component.coordinates, component.velocities
    terms = separate(_with_indicators(component), component.variables)
    psi = -terms.pop(sympy.S.One, sympy.S.Zero)
    if any(statistic.has(*theta) for statistic in terms):
        return None
    eta = _independent([value for value in terms.values() if value.free_symbols], component)
    if len(eta) != len(theta):
        return None
    d = functools.partial(algebra.along, symbols=theta, velocities=v)
    psi = rewriting.with_log_bessel(psi)
    jacobian = sympy.Matrix(eta).jacobian(theta)
    point = component.at(component.probes(1)[0])
    mean = jacobian.T.LUsolve(
        sympy.Matrix([psi.diff(t) for t in theta]),
        iszerofunc=lambda x: bool(abs(x.xreplace(point).evalf()) < 1e-12),
    )
    if jacobian.free_symbols:
        mean = [tidy(m) for m in mean]
        pairs = [(d(m), d(e)) for m, e in zip(mean, eta, strict=True)]
        quadratic = sympy.Add(*(dm * de for dm, de in pairs))
        cubic = sympy.Add(*(d(dm) * de - dm * d(de) for dm, de in pairs))
    else:
        quadratic = d(d(psi))
        cubic = d(quadratic)
    if len(theta) <= (_DENSE if jacobian.free_symbols else 1):
        quadratic, cubic = tidy_form(quadratic, v), tidy_form(cubic, v)
    return Forms(quadratic, cubic, tuple(eta), tuple(mean))


def _with_indicators(component: Component) -> sympy.Expr:
    """Write cases that depend on the variables alone as a sum, without those that have no mass."""

    def summed(*cases: tuple[sympy.Expr, sympy.Basic]) -> sympy.Expr:
        *earlier, (last, _) = (case for case in cases if not case[0].has(-sympy.oo, sympy.zoo))
        marks = (sympy.Function(f"case{k}")(*component.variables) for k in numbers)
        return last + sympy.Add(*(next(marks) * (value - last) for value, _ in earlier))

    def is_fixed(part: sympy.Basic) -> bool:
        cases = part.args if isinstance(part, sympy.Piecewise) else ()
        return bool(cases) and not any(case.cond.has(*component.coordinates) for case in cases)

    numbers = itertools.count()
    return component.in_coordinates.replace(is_fixed, lambda part: summed(*part.args))


def _independent(formulas: list[sympy.Expr], component: Component) -> list[sympy.Expr]:
    """Return formulas of which, with a constant, all the others are linear combinations."""
    if all(formula.is_Symbol for formula in formulas):
        return sorted(set(formulas), key=component.coordinates.index)
    formulas = sorted(formulas, key=sympy.count_ops)
    probes = component.probes(2 * len(formulas) + 8, spread=2)
    values = array_function(formulas, component.coordinates)(*probes.T)
    if not np.isfinite(values).all():
        return []
    values /= np.linalg.norm(values, axis=1, keepdims=True).clip(1e-300)
    values -= values.mean(axis=1, keepdims=True)
    chosen: list[int] = []
    for i in range(len(formulas)):
        if np.linalg.matrix_rank(values[[*chosen, i]], tol=1e-11) > len(chosen):
            chosen.append(i)
    return [tidy(formulas[i]) for i in chosen]
