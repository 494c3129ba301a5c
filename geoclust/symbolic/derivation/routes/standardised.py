"""Route 2: substitute a variable z that has a gamma or a beta distribution.

z = (x/λ)ᵏ does so for Weibull's density, and z/(1 − z) = (x − μ)²/(νσ²) for Student's. The scores
then become sums of powers and logarithms of z and 1 − z, whose means are derivatives of gamma
functions, whatever shape parameters remain.
"""

import contextlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.symbolic.block import Forms
from geoclust.symbolic.derivation.routes import monomials as in_z
from geoclust.symbolic.derivation.routes.monomials import LOG_REST, LOG_Z, ONE, NoMonomials, Z
from geoclust.symbolic.formulas import form_from, precise_values, tidy
from geoclust.symbolic.log_densities import Component, Piece, exponentiate, pieces, preimages

_LINEAR = in_z.Powers(sympy.S.One)


class _Branch(NamedTuple):
    """A stretch of x on which z is monotone."""

    kernel: in_z.Kernel
    mass: sympy.Expr
    scores: list[in_z.Monomials]


def derive(component: Component) -> Forms | None:
    """Return the tensors of a density of one continuous variable, if each piece has such a z."""
    if component.sample_space[0].domain.shape != "interval":
        return None
    found = [_standardise(component, piece) for piece in pieces(component)]
    if not all(found):
        return None
    branches = [branch for piece in found for branch in piece]
    ratios = [tidy(branch.mass / branches[0].mass) for branch in branches]
    shares = [tidy(ratio / sum(ratios)) for ratio in ratios]
    conditions: dict[int, set[sympy.Expr]] = {2: set(), 3: set()}

    def entry(index: tuple[int, ...]) -> sympy.Expr:
        total = sympy.S.Zero
        for branch, share in zip(branches, shares, strict=True):
            terms = in_z.multiply(branch.scores[i] for i in index)
            conditions[len(index)].update(
                x for powers in terms for x in branch.kernel.arguments(powers)
            )
            total += share * branch.kernel.mean(terms)
        return tidy(total)

    quadratic, cubic = (form_from(entry, component.velocities, rank) for rank in (2, 3))
    if (quadratic + cubic).has(sympy.nan, sympy.zoo):
        return None
    metric, skewness = (sympy.And(*(x > 0 for x in each)) for each in conditions.values())
    return Forms(quadratic, cubic, None, None, component.implies(metric), (metric, skewness))


def _standardise(component: Component, piece: Piece) -> list[_Branch]:
    """Return the branches of the first substitution that works on a piece, or none."""
    (x,) = component.variables
    for formula, value, bounded in _substitutions(piece, x):
        roots = [r for r in preimages(formula, value, x) if _lies_in(component, piece, r, bounded)]
        with contextlib.suppress(NoMonomials):
            if roots and _spans(piece, x, formula, value, bounded):
                return [_branch(component, piece, root, bounded) for root in roots]
    return []


def _substitutions(piece: Piece, x: sympy.Symbol) -> Iterator[tuple[sympy.Expr, sympy.Expr, bool]]:
    """Yield equations between x and z, and whether z is to be a beta variable."""
    terms = [term for term in sympy.Add.make_args(piece.log_density) if term.has(x)]
    for part in sorted(piece.log_density.atoms(sympy.log), key=sympy.default_sort_key):
        constant, varying = part.args[0].as_independent(x, as_Add=True)
        if constant != 0 and varying != 0:
            yield varying, constant * Z / (1 - Z), True
            yield varying, -constant * Z, True
    bases = [term.as_independent(x, as_Add=False)[1] for term in terms]
    # An exponential tail may start at either end of the piece, in x or in log x.
    ends = [end for end in piece.domains[0].ends if end.is_finite]
    bases += [x - end for end in ends] + [sympy.log(x / end) for end in ends if end != 0]
    for basis in bases:
        yield basis, Z, False
        yield basis, -Z, False


def _lies_in(component: Component, piece: Piece, root: sympy.Expr, bounded: bool) -> bool:
    """Return whether x stays inside a piece as z runs through its whole range."""
    symbols, spots = (*component.coordinates, Z), (1e-9, 0.4, 1 - 1e-9 if bounded else 200)
    for theta, z in itertools.product(component.probes(8, spread=4), spots):
        lower, upper, x = precise_values([*piece.domains[0].ends, root], symbols, [*theta, z])
        if not lower <= x <= upper:
            return False
    return True


def _spans(
    piece: Piece, x: sympy.Symbol, formula: sympy.Expr, value: sympy.Expr, bounded: bool
) -> bool:
    """Return whether z is at an end of its range at each finite end of a piece.

    Otherwise the means are incomplete gamma or beta functions, however small the part cut off.
    """
    extremes = [value.xreplace({Z: sympy.S(z)}) for z in ((0, 1) if bounded else (0,))]

    def is_extreme(end: sympy.Expr) -> bool:
        found = formula.xreplace({x: end})
        powers = (power.base for power in found.atoms(sympy.Pow))
        if found.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo) or 0 in powers:
            return True
        return any(tidy(found - z) == 0 for z in extremes if not z.has(sympy.zoo))

    return all(is_extreme(end) for end in piece.domains[0].ends if not end.is_infinite)


def _branch(component: Component, piece: Piece, root: sympy.Expr, bounded: bool) -> _Branch:
    (x,) = component.variables

    def substituted(formula: sympy.Expr) -> in_z.Monomials:
        return in_z.tidied(in_z.monomials(formula.xreplace({x: root})))

    slope = root.diff(Z)
    rising = precise_values([slope], (*component.coordinates, Z), [*component.probes(1)[0], 0.4])[0]
    log_slope = sympy.log(slope * int(np.sign(rising)), evaluate=False)
    weight = substituted(piece.log_density + log_slope)
    if not weight.keys() <= {ONE, LOG_Z, LOG_REST if bounded else _LINEAR}:
        raise NoMonomials
    if not bounded and weight.get(_LINEAR) != -1:
        if _LINEAR not in weight:
            raise NoMonomials
        return _branch(component, piece, root.xreplace({Z: Z / -weight[_LINEAR]}), bounded)
    a, b = (sympy.expand(weight.get(key, 0) + 1) for key in (LOG_Z, LOG_REST))
    kernel = in_z.Kernel(a, b if bounded else None)
    scores = [substituted(piece.log_density.diff(theta)) for theta in component.coordinates]
    for powers in (powers for score in scores for powers in score):
        kernel.arguments(powers)
    return _Branch(kernel, exponentiate(weight.get(ONE, sympy.S.Zero)) * kernel.total(), scores)
