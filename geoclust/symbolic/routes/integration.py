"""Routes 3 and 4: entry by entry, by SymPy's own integration or as unevaluated expectations."""

import sympy

from geoclust.symbolic.algebra import Entries, separate, sorted_indices, tidy
from geoclust.symbolic.components import Component
from geoclust.symbolic.domains import implied_values
from geoclust.symbolic.kinks import pieces
from geoclust.symbolic.rewriting import exponentiate

_LONGEST = 400
_UNUSABLE = (
    *(sympy.Integral, sympy.Sum, sympy.Piecewise, sympy.Limit, sympy.AccumBounds, sympy.I),
    *(sympy.meijerg, sympy.hyper, sympy.exp_polar, sympy.nan, sympy.zoo, sympy.oo, -sympy.oo),
)


def from_hessian(component: Component) -> Entries:
    """Return the entries g_ij = −E[∂_i ∂_j l] that need no integral.

    They are those for which ∂_i ∂_j l is a constant plus a combination of scores, whose mean is 0.
    """
    if len(pieces(component)) > 1:
        return {}
    scores = [separate(score, component.variables) for score in component.scores]
    weights = [sympy.Dummy() for _ in scores]
    entries = {}
    for i, j in sorted_indices(len(scores), 2):
        second = separate(-component.scores[i].diff(component.coordinates[j]), component.variables)
        rest = {
            basis: second.get(basis, 0)
            - sympy.Add(*(w * s.get(basis, 0) for w, s in zip(weights, scores, strict=True)))
            for basis in {sympy.S.One}.union(second, *scores)
        }
        constant = rest.pop(sympy.S.One)
        if second.keys() <= {sympy.S.One}.union(*scores):
            for solution in sympy.linsolve([tidy(x) for x in rest.values()], weights):
                value = tidy(constant.xreplace(dict(zip(weights, solution, strict=True))))
                entries |= {} if value.has(*weights) else {(i, j): value}
    return entries


def integrated(component: Component, indices: list[tuple[int, ...]]) -> Entries:
    """Return these entries by ``integrate`` or ``summation``, up to the first that has no answer."""
    entries = {}
    for index in indices:
        value = unevaluated(component, index).doit(conds="none")
        if value.has(*_UNUSABLE) or sympy.count_ops(value) > _LONGEST:
            break
        entries[index] = tidy(value)
    return entries


def unevaluated(component: Component, index: tuple[int, ...]) -> sympy.Expr:
    """Return the mean of a product of scores as an integral or sum over the sample space."""
    total = sympy.Mul(*(component.scores[i] for i in index))
    total *= exponentiate(component.in_coordinates)
    total = total.xreplace(implied_values(component.sample_space))
    for symbols, domain in reversed(component.sample_space):
        x = symbols[0]
        if domain.shape == "simplex":
            for i in reversed(range(len(symbols) - 1)):
                total = sympy.Integral(total, (symbols[i], 0, 1 - sympy.Add(*symbols[:i])))
        elif domain.shape != "integers":
            total = sympy.Integral(total, (x, domain.lower, domain.upper))
        elif domain.step == 1:
            total = sympy.Sum(total, (x, domain.lower, domain.upper))
        else:
            start = domain.lower if domain.lower.is_finite else domain.upper
            ends = ((end - start) / domain.step for end in (domain.lower, domain.upper))
            total = sympy.Sum(total.xreplace({x: start + domain.step * x}), (x, *ends))
    return total
