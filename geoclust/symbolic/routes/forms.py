"""What a route delivers."""

from typing import NamedTuple

import sympy


class Forms(NamedTuple):
    """A component's tensors, as polynomials in its velocities."""

    quadratic: sympy.Expr
    """g_ij vⁱ vʲ."""
    cubic: sympy.Expr
    """T_ijk vⁱ vʲ vᵏ."""
    natural: tuple[sympy.Expr, ...] | None = None
    expectation: tuple[sympy.Expr, ...] | None = None
    everywhere: bool = True
    """False if the formulas may have a pole, or the integrals diverge, inside the domain."""
