"""At α = 1 and −1, an exponential family's geodesics are straight in its affine parameters."""

import sympy

from geoclust.geodesics.charts import Chart, chart_of, free_chart, numbered
from geoclust.geodesics.solver.sources import speed_source
from geoclust.symbolic import Block
from geoclust.symbolic.store import memoised

_MOST_PARAMETERS = 32


@memoised
def line_of(block: Block, alpha: float) -> tuple[Chart, str] | None:
    """Return the chart in which α-geodesics are straight, and the source of its speed routine.

    Return None if there is none, or if the way back from it has no formula; the general solver
    then finds the same lines, faster than inverting numerically at every node would.
    """
    affine = {1: block.natural, -1: block.expectation}.get(alpha)  # type: ignore[call-overload]
    if affine is None or block.quadratic is None or len(affine) > _MOST_PARAMETERS:
        return None
    if (inverse := _invert(block, affine)) is None:
        return None
    chart = chart_of(block, affine, inverse)
    return chart, speed_source(block, chart)


def _invert(block: Block, affine: tuple[sympy.Expr, ...]) -> list[sympy.Expr] | None:
    """Solve x = affine(θ) one parameter at a time, each from a formula that has it only once."""
    free = free_chart(block)
    inside = {x: sympy.Rational(2 + i, 11 + i) for i, x in enumerate(free.symbols)}
    at = {t: free.inverse[i].xreplace(inside).evalf() for i, t in enumerate(block.coordinates)}
    left = dict(zip(numbered("x", len(affine)), affine, strict=True))
    at |= {x: formula.xreplace(at) for x, formula in left.items()}
    known: dict[sympy.Symbol, sympy.Expr] = {}
    while left:
        single = [
            (x, unknown)
            for x, formula in left.items()
            if len(unknowns := formula.free_symbols - known.keys()) == 1
            and formula.count(unknown := unknowns.pop()) == 1
            and all(isinstance(f, sympy.exp | sympy.log) for f in formula.atoms(sympy.Function))
        ]
        if not single:
            return None
        x, unknown = single[0]
        roots = sympy.solve(left.pop(x) - x, unknown, check=False, simplify=False)
        right = [root for root in roots if abs(complex(root.xreplace(at) - at[unknown])) < 1e-9]
        if not right:
            return None
        known[unknown] = right[0].xreplace(known)
    return [known[theta] for theta in block.coordinates]
