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

    @property
    def evaluable(self) -> bool:
        """Whether the metric can be found anywhere by putting numbers into its formula."""
        unevaluated = sympy.Integral, sympy.Sum, sympy.Derivative
        return self.everywhere and not self.quadratic.has(*unevaluated)
