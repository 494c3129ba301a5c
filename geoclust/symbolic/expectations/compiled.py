"""A density whose tensors have no closed form, as the integrand of the compiled quadrature.

Each smooth piece is mapped onto ℝⁿ by x = φ(u, θ), which holds its kinks still. With L the
logarithm of p |∂x/∂u| and D the derivative at fixed u, ∂_m g_ij = E[D_m(s_i s_j) + s_i s_j D_m L]
for the scores s, and no impulse arises.
"""

import functools
from collections.abc import Iterator

import numpy as np
import sympy

from geoclust import kernels
from geoclust.errors import ConvergenceError
from geoclust.kernels.quadrature import AXIS, MAX_AXES, MAX_PARAMETERS, MAX_SHAPES, PANEL, THETA
from geoclust.symbolic.domains import Domain, interval_map
from geoclust.symbolic.expectations.symmetry import Reduction
from geoclust.symbolic.log_densities import (
    LogSum,
    Piece,
    compilable,
    nesting,
    pieces,
    rewriting,
    unlocated,
)
from geoclust.symbolic.log_densities.components import Component, smooth_part
from geoclust.symbolic.store import memoised

TOO_LARGE = (
    "This density has no closed form, and quadrature takes an independent factor of at "
    f"most {MAX_PARAMETERS} parameters and {MAX_AXES} variables, with no matrix."
)
_UNLOCATED = (
    "The metric cannot be computed accurately: this density has no closed form, and a kink or "
    "jump that cannot be solved for a variable. Change variables so that each abs, min, max or "
    "condition holds a variable once or is quadratic in it, and floor only whole numbers."
)


def is_small_enough(component: Component) -> bool:
    """Return whether the compiled quadrature can take a component."""
    matrices = any(group.domain.shape == "positive-definite" for group in component.sample_space)
    variables = len(component.sample_space.coordinates)
    return not matrices and variables <= MAX_AXES and len(component.coordinates) <= MAX_PARAMETERS


@functools.cache
def quadrature(component: Component, reduction: Reduction) -> int:
    """Compile the routine of `Block.quadrature`, and return its address."""
    theta, space, title = component.coordinates, component.parameter_space, "an integrand"
    tabulated = len(reduction.shapes) <= MAX_SHAPES and not any(g.domain.joint for g in space)
    y = {i: sympy.Symbol(f"y{i}", real=True) for i in reduction.shapes if tabulated}
    reduced, reshaped = [*reduction.standard, *reduction.stretch], list(theta)
    for i in y:
        (there,), (back,) = interval_map(space[i].domain, reduction.standard[i], y[i])
        if back == y[i]:  # Patches must widen along an unbounded shape too.
            there, back = 2 * sympy.asinh(there), sympy.sinh(back / 2)
        reduced, reshaped[i] = [*reduced, there], back
    source, states = _integrand_source(component, reduction)
    return kernels.tensor_quadrature(
        integrand=kernels.compile_routine(source, kernels.NAMES, title),
        size=len(theta),
        states=np.array(states),
        reduce=kernels.compile_formulas(reduced, theta, (), title),
        reshape=kernels.compile_formulas(reshaped, [*y.values()], theta, title),
        shapes=len(y) if tabulated else None,
    )


@memoised
def _integrand_source(component: Component, reduction: Reduction) -> tuple[str, list[list[float]]]:
    """Return the routine for all panels, and for each the `Domain.states` along each axis."""
    if unlocated(component):
        # Refinement converges slowly and unevenly across a kink, and can stop at a wrong value.
        raise ConvergenceError(_UNLOCATED)
    theta = component.coordinates
    axes = [sympy.Dummy(real=True) for _ in component.sample_space.coordinates]
    fixed = {t: x for t, x in zip(theta, reduction.standard, strict=True) if x.is_number}
    inputs = {u: f"place[{i}]" for i, u in enumerate(axes, AXIS)}
    inputs |= {t: f"place[{i}]" for i, t in enumerate(theta, THETA)}
    lines: list[str] = []
    states: list[list[float]] = []
    for piece in pieces(component):
        space = component.sample_space.within(piece.domains)
        for formulas in _panels(component, piece, axes):
            outputs = {f"out[{i}]": compilable(f.xreplace(fixed)) for i, f in enumerate(formulas)}
            body = kernels.statements(outputs, inputs, f"panel{len(states)}_")
            lines += [f"if place[{PANEL}] == {len(states)}:", *(f"    {line}" for line in body)]
            states.append([group.domain.states for group in space for _ in group.coordinates])
    return "\n    ".join(["def routine(place, unused, out):", *lines, "return\n"]), states


def _panels(
    component: Component, piece: Piece, axes: list[sympy.Symbol]
) -> Iterator[list[sympy.Expr]]:
    """Yield L, the scores s_i, the D_m L and the D_m s_i of each term of a mixture on a piece."""
    theta, variables = component.coordinates, component.variables
    logarithms = rewriting.Logarithms(component.sample_space + component.parameter_space)
    formula = logarithms.without_overflow(piece.log_density)
    change, log_volume = _chart(component, piece, axes)

    def mapped(part: sympy.Expr) -> sympy.Expr:
        return _factored(part, variables).xreplace(change)

    def slope(part: sympy.Expr, symbol: sympy.Symbol) -> sympy.Expr:
        terms = [smooth_part(term.diff(symbol)) for term in sympy.Add.make_args(part)]
        # The kernel centres the scores, so a normaliser's undone derivative may be left out.
        kept = (t for t in terms if t.has(*variables, *axes) or not t.has(sympy.Derivative))
        return sympy.Add(*kept)

    scores = [mapped(slope(formula, t)) for t in theta]
    changes = [slope(score, t) for t in theta for score in scores]
    for term in _mixture(formula, variables):
        weight = mapped(rewriting.with_gamma_ratios(term, component.sample_space)) + log_volume
        slopes = [*scores, *(slope(mapped(term) + log_volume, t) for t in theta), *changes]
        counts = [u for x in component.counts for u in change[x].free_symbols]
        yield [weight, *(rewriting.with_limits_at_zero(formula, counts) for formula in slopes)]


def _factored(formula: sympy.Expr, variables: tuple[sympy.Symbol, ...]) -> sympy.Expr:
    """Write 1 − x² as (1 − x)(1 + x), so that each factor can keep its digits at its own end."""

    def is_quadratic(part: sympy.Basic) -> bool:
        own = part.is_Add and len(part.free_symbols) == 1 and part.has(*variables)
        return bool(own and part.is_polynomial() and sympy.degree(part) == 2)

    return formula.replace(is_quadratic, sympy.factor)


def _mixture(formula: sympy.Expr, variables: tuple[sympy.Symbol, ...]) -> list[sympy.Expr]:
    """Return the logarithms of the terms of a density that is a sum: each has a peak of its own."""
    for term in sympy.Add.make_args(formula):
        if isinstance(term, LogSum) and all(part.has(*variables) for part in term.args):
            return [formula - term + part for part in term.args]
    return [formula]


def _chart(
    component: Component, piece: Piece, axes: list[sympy.Symbol]
) -> tuple[dict[sympy.Symbol, sympy.Expr], sympy.Expr]:
    """Return each variable as a function of the axes, and log |∂x/∂u|."""
    change: dict[sympy.Symbol, sympy.Expr] = {}
    space, log_volume = component.sample_space.within(piece.domains), sympy.S.Zero
    axis = dict(zip(space.coordinates, axes, strict=True))
    for symbols, domain in map(space.__getitem__, nesting(space)):
        if domain.shape == "simplex":
            left = sympy.S.Zero
            for x, u in ((x, axis[x]) for x in symbols[:-1]):
                change[x] = sympy.exp(left - LogSum(0, -u))
                log_volume += left - LogSum(0, -u)
                left -= LogSum(0, u)
            change[symbols[-1]] = sympy.exp(left)
            log_volume += left
        else:
            lower, upper = (end.xreplace(change) for end in domain.ends)
            line = domain._replace(lower=lower, upper=upper)
            change[symbols[0]], log_slope = _line(line, axis[symbols[0]])
            log_volume += log_slope
    return change, log_volume


def _line(domain: Domain, u: sympy.Symbol) -> tuple[sympy.Expr, sympy.Expr]:
    """Return x(u) and log |dx/du|. For integers, u counts from the finite end."""
    if domain.shape == "integers":
        counted = domain.step * u
        x = domain.upper - counted if domain.lower == -sympy.oo else domain.lower + counted
        return x, sympy.S.Zero
    # A circle is integrated over one turn.
    interval = domain._replace(shape="interval")
    (x,) = interval_map(interval, u, u, lambda u: sympy.exp(-LogSum(0, -u))).from_line
    width, slope = x.diff(u).as_independent(u, as_Add=False)
    return x, sympy.log(width) + sympy.expand_log(sympy.log(slope), force=True)
