"""Where a density is not smooth, and where its mass may be centred."""

import functools
from collections.abc import Iterator

import sympy
from sympy.core.relational import Relational

from geoclust.symbolic.components import Component


def preimages(formula: sympy.Expr, value: sympy.Expr, x: sympy.Symbol) -> list[sympy.Expr]:
    """Return the solutions for x of formula = value, by undoing one operation after another.

    There are none if x appears twice or under a function that cannot be undone.
    """
    if formula == x:
        return [value]
    if formula.is_Add or formula.is_Mul:
        outer, inner = formula.as_independent(x, as_Add=formula.is_Add)
        if inner.func == formula.func:
            return []
        return preimages(inner, value - outer if formula.is_Add else value / outer, x)
    inner = formula.args[0] if formula.args else None
    if isinstance(formula, sympy.exp):
        values = [sympy.log(value)]
    elif isinstance(formula, sympy.log):
        values = [sympy.exp(value)]
    elif isinstance(formula, sympy.Abs):
        values = [value, -value]
    elif formula.is_Pow and not formula.exp.has(x):
        root = value if value == 0 else value ** (1 / formula.exp)
        values = [root, -root] if formula.exp.is_even and not inner.is_positive else [root]
    elif formula.is_Pow and not formula.base.has(x):
        inner, values = formula.exp, [sympy.log(value) / sympy.log(formula.base)]
    else:
        return []
    solutions = (root for target in values for root in preimages(inner, target, x))
    return list(dict.fromkeys(solutions))


@functools.lru_cache(maxsize=64)
def kinks(component: Component, x: sympy.Symbol) -> list[sympy.Expr]:
    """Return the values of x, as formulas in the coordinates, at which a case may change."""
    others = set(component.variables) - {x}
    switches = (s for s in _switches(component.in_coordinates) if s.has(x) and not s.has(*others))
    roots = {root for switch in switches for root in _zeros(switch, x)}
    return sorted(roots, key=sympy.default_sort_key)


def locations(component: Component, x: sympy.Symbol) -> list[sympy.Expr]:
    """Return each μ of the log density's parts x − μ, the shortest first."""
    sums = (part for part in component.in_coordinates.atoms(sympy.Add) if part.has(x))
    own = (part for part in sums if part.free_symbols & set(component.variables) == {x})
    roots = {root for part in own if not part.diff(x).has(x) for root in _zeros(part, x)}
    return sorted(roots, key=lambda root: (sympy.count_ops(root), sympy.default_sort_key(root)))


def _zeros(formula: sympy.Expr, x: sympy.Symbol) -> list[sympy.Expr]:
    if formula.is_Mul:
        return [root for factor in formula.args if factor.has(x) for root in _zeros(factor, x)]
    roots = preimages(sympy.collect(formula, x), sympy.S.Zero, x)
    return [root for root in roots if not root.has(sympy.zoo, sympy.nan, sympy.oo, sympy.I)]


def _switches(formula: sympy.Expr) -> Iterator[sympy.Expr]:
    """Yield the quantities whose sign selects a case."""
    for part in formula.atoms(sympy.Abs, sympy.sign, sympy.Heaviside):
        yield part.args[0]
    for part in formula.atoms(Relational, sympy.Max, sympy.Min):
        yield from (a - b for a, b in sympy.utilities.iterables.subsets(part.args, 2))
    for part in formula.atoms(sympy.log):
        # The density touches zero where an even power does.
        powers = (power for power in sympy.Mul.make_args(part.args[0]) if power.is_Pow)
        yield from (power.base for power in powers if power.exp.is_even)
