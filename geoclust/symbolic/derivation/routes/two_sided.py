"""A support that is bounded above or below by the sign of a shape, as that of extreme values is.

Each sign is derived alone. The formulas are the same, with a removable pole at the shape 0.
"""

import functools
from dataclasses import replace

import mpmath
import sympy

from geoclust import kernels
from geoclust.symbolic.block import Forms, geodesic_terms
from geoclust.symbolic.derivation.routes import standardised
from geoclust.symbolic.domains import Domain, Group, Space
from geoclust.symbolic.formulas import entries_of, form_from
from geoclust.symbolic.formulas.evaluation import lambdified
from geoclust.symbolic.log_densities import Component, turning
from geoclust.symbolic.store import memoised

# Within this of the pole, a polynomial of so many terms stands for a formula. Outside, the formula
# of T still has ten digits.
_BRIDGE, _TERMS = 0.15, 30


def derive(component: Component) -> Forms | None:
    """Return the tensors of a density with one such shape."""
    (shape, *others), sides = turning(component), []
    for sign in () if others else (1, -1):
        size = sympy.Symbol(shape.name, positive=True)
        end = abs(component.parameter_space.domains[shape].ends[sign > 0])
        half = Group((size,), Domain("interval", sympy.S.Zero, end))
        space = Space(half if g.symbols == (shape,) else g for g in component.parameter_space)
        formula = component.log_density.xreplace({shape: sign * size})
        if (
            forms := standardised.derive(
                replace(component, log_density=formula, parameter_space=space)
            )
        ) is None:
            return None
        sides.append(
            sympy.Tuple(*forms[:2], *forms.convergence or ()).xreplace({size: sign * shape})
        )
    if not sides:
        return None
    (quadratic, cubic, *above), (_, _, *below) = sides
    metric, skewness = (
        (abs(shape) < 1e-3) | ((shape > 0) & a) | ((shape < 0) & b)
        for a, b in zip(above, below, strict=True)
    )
    return Forms(quadratic, cubic, everywhere=False, convergence=(metric, skewness))


@functools.cache
def routine(component: Component, forms: Forms) -> int:
    """Compile the routine of `Block.quadrature` from the formulas."""
    return kernels.compile_routine(source(component, forms) or "", kernels.NAMES, "a metric")


@memoised
def source(component: Component, forms: Forms) -> str | None:
    """Return the routine, if the pole can be bridged. It writes NaN where the integrals diverge."""
    (shape,), theta, v = turning(component), component.coordinates, component.velocities
    bridged = [_bridged(form, shape, v, rank) for rank, form in enumerate(forms[:2], 2)]
    if None in bridged or forms.convergence is None:
        return None
    inputs = {
        x: f"{name}[{i}]" for name, xs in (("theta", theta), ("v", v)) for i, x in enumerate(xs)
    }
    guards = {
        f"guard{rank}": sympy.Piecewise((1, converges), (sympy.nan, True))
        for rank, converges in enumerate(forms.convergence, 2)
    }
    lines = kernels.statements(guards, inputs, "outer")
    for head, (quadratic, cubic) in (
        (f"if abs({inputs[shape]}) < {_BRIDGE}:", bridged),
        ("else:", forms[:2]),
    ):
        metric, connection, skew = geodesic_terms(quadratic, cubic, theta, v)
        values = [*(entry for row in metric for entry in row), *connection, *skew]
        body = kernels.statements({f"out[{i}]": x for i, x in enumerate(values)}, inputs, head[:2])
        lines += [head, *(f"    {line}" for line in body)]
    lines += ["out[0] *= guard2", f"out[{len(values) - 1}] *= guard3"]
    return "\n    ".join(["def routine(theta, v, out):", *lines, "return\n"])


def _bridged(
    form: sympy.Expr, shape: sympy.Symbol, v: tuple[sympy.Symbol, ...], rank: int
) -> sympy.Expr | None:
    """Return a form near the pole, if each entry is a function of the shape times the rest."""
    entries = entries_of(form, v)
    for index, entry in entries.items():
        factor, own = sympy.factor_terms(entry).as_independent(shape, as_Add=False)
        if own.free_symbols - {shape}:
            return None
        function = lambdified((own,), (shape,), precise=True)
        with mpmath.workdps(40):
            ends = mpmath.mpf(-_BRIDGE), mpmath.mpf(_BRIDGE)
            exact = functools.cache(lambda x, f=function: f(x)[0])
            terms = mpmath.chebyfit(exact, ends, _TERMS)
            error = max(abs(mpmath.polyval(terms, x) - exact(x)) for x in ends)
        if not error < 1e-12:
            return None
        entries[index] = factor * sympy.Add(
            *(sympy.Float(c, 17) * shape**k for k, c in enumerate(reversed(terms)))
        )
    return form_from(lambda index: entries.get(index, sympy.S.Zero), v, rank)
