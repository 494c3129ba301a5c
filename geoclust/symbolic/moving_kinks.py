"""Which parameters move a kink, across which the second derivative of a density is an impulse."""

from collections.abc import Set

import sympy

_CASES = (sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Max, sympy.Min, sympy.core.relational.Rel)


def kinked(formula: sympy.Expr, variables: Set[sympy.Symbol]) -> set[sympy.Symbol]:
    """Return the symbols that move a kink of the formula across the observations."""
    kinks = [kink.free_symbols for kink in formula.atoms(*_CASES)]
    return set().union(*(symbols - variables for symbols in kinks if symbols & variables))
