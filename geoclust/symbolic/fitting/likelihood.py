"""A log density as routines for `newton`, in unconstrained coordinates u.

Whatever depends on the observation alone is a *feature*, computed once. Terms that are linear in
the features need only their means, so that a step for a beta or gamma sample costs O(1). The last
feature is the observation's weight, beside the mean weight.
"""

from collections.abc import Sequence, Set
from itertools import combinations_with_replacement

import sympy

from geoclust.kernels.formulas import routine_source, slots, statements
from geoclust.symbolic.fitting.newton import MAX_EXACT_HESSIAN
from geoclust.symbolic.log_densities import compilable, smooth_part

# |z| is written as √(z² + _TINY), so that its powers and logarithm have derivatives at 0.
_TINY = sympy.Float("1e-300")


def extract(
    formula: sympy.Basic, varying: Set[sympy.Symbol], found: dict[sympy.Expr, sympy.Symbol]
) -> sympy.Basic:
    """Replace each largest part that is free of ``varying`` by a symbol, noted in ``found``."""
    if not formula.free_symbols:
        return formula
    if isinstance(formula, sympy.Expr) and not formula.free_symbols & varying:
        return found.setdefault(formula, sympy.Dummy(real=True))
    arguments = formula.args
    if isinstance(formula, sympy.Add | sympy.Mul):
        moving = [part for part in arguments if part.free_symbols & varying]
        numbers = [part for part in arguments if part.is_number]
        fixed = formula.func(*(p for p in arguments if p not in moving and p not in numbers))
        arguments = (*numbers, fixed, *moving)
    if not arguments:
        return formula
    return formula.func(*(extract(argument, varying, found) for argument in arguments))


def for_computing(formula: sympy.Expr, variables: Set[sympy.Symbol]) -> sympy.Expr:
    """Rewrite a log density so that it overflows late and has as many features as it can."""

    def mixed(part: sympy.Basic) -> bool:
        return bool(part.free_symbols & variables and part.free_symbols - variables)

    def by_logarithm(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        """Write a power as an exponential, so that a base of 0 is an infinite feature."""
        if base.is_positive:
            return sympy.exp(exponent * sympy.expand_log(sympy.log(base)))
        if exponent.free_symbols <= variables or not base.free_symbols & variables:
            return base**exponent
        data, rest = base.as_independent(*base.free_symbols - variables, as_Add=False)
        if rest.is_positive:
            return sympy.exp(exponent * (sympy.log(data) + sympy.expand_log(sympy.log(rest))))
        return (base + _TINY if base.is_nonnegative else base) ** exponent

    formula = formula.replace(
        lambda part: isinstance(part, sympy.Abs) and mixed(part),
        lambda part: sympy.sqrt(part.args[0] ** 2 + _TINY),
    )
    formula = formula.replace(
        lambda part: part.is_Pow and not part.exp.is_number, lambda part: by_logarithm(*part.args)
    )
    formula = formula.replace(
        lambda part: isinstance(part, sympy.cos | sympy.sin) and mixed(part), sympy.expand_trig
    )
    return sympy.powsimp(sympy.expand_log(formula), combine="exp", deep=True)


def likelihood_source(
    formula: sympy.Expr,
    coordinates: Sequence[sympy.Symbol],
    features: Sequence[sympy.Symbol],
    held: Set[sympy.Symbol],
) -> str:
    """Return the source of the likelihood routine. Hessian rows of ``held`` coordinates are 0."""
    linear = [term for term in sympy.Add.make_args(formula) if _is_linear(term, {*features})]
    whole = _jet(sympy.Add(*linear), coordinates, held)
    constants: dict[sympy.Expr, sympy.Symbol] = {}
    each = _jet(formula - sympy.Add(*linear), coordinates, held)
    terms = {key: extract(part, {*features}, constants) for key, part in each.items() if part != 0}

    d = len(coordinates)
    head = slots("head", [*coordinates, sympy.Dummy(), *features])
    before = {f"whole{key}": part for key, part in whole.items()}
    before |= {f"constant{i}": part for i, part in enumerate(constants)}
    lines = statements(before, {symbol: slot for slot, symbol in head.items()})
    if terms:
        inputs = {symbol: f"constant{i}" for i, symbol in enumerate(constants.values())}
        inputs |= {f: f"rows[row * {len(features)} + {i}]" for i, f in enumerate(features)}
        body = statements({f"term{key}": part for key, part in terms.items()}, inputs, "inner")
        weight = inputs[features[-1]]
        body += [f"total{key} += {weight} * term{key}" for key in terms]
        lines += [f"total{key} = 0.0" for key in terms]
        lines += [f"for row in range(int(head[{d}])):", *(f"    {line}" for line in body)]
        lines += [f"whole{key} += total{key} / head[{d}]" for key in terms]
    layout = ["", *(f"_{i}" for i in range(d))]
    layout += [f"_{min(i, j)}_{max(i, j)}" for i in range(d) for j in range(d)]
    lines += [f"out[{i}] = whole{key}" for i, key in enumerate(layout) if key in whole]
    return routine_source("head, rows, out", lines)


def _is_linear(term: sympy.Expr, features: Set[sympy.Symbol]) -> bool:
    """Return whether the term's mean over observations is its value at their mean features."""
    moving = [part for part in term.args if part.free_symbols & features]
    if term.is_Add or (term.is_Mul and len(moving) == 1):
        return all(_is_linear(part, features) for part in moving)
    return not moving


def _jet(
    formula: sympy.Expr, coordinates: Sequence[sympy.Symbol], held: Set[sympy.Symbol]
) -> dict[str, sympy.Expr]:
    terms = [(term, term.free_symbols) for term in sympy.Add.make_args(formula)]
    gradient = [sympy.Add(*(t.diff(u) for t, used in terms if u in used)) for u in coordinates]
    jet = {"": formula} | {f"_{i}": slope for i, slope in enumerate(gradient)}
    exact = coordinates if len(coordinates) <= MAX_EXACT_HESSIAN else []
    for (i, u), (j, v) in combinations_with_replacement(enumerate(exact), 2):
        jet[f"_{i}_{j}"] = sympy.S.Zero if {u, v} & held else gradient[i].diff(v)
    return {key: compilable(smooth_part(part)) for key, part in jet.items()}
