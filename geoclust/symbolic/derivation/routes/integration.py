"""Routes 3 and 4: entry by entry, by SymPy's own integration or as unevaluated expectations."""

import sympy

from geoclust.symbolic.domains import Domain
from geoclust.symbolic.formulas import Entries, separate, sorted_indices, tidy
from geoclust.symbolic.log_densities import Component, exponentiate, nesting, pieces, smooth_part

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
    entries: Entries = {}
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
    """Return these entries by SymPy's integration, up to the first that has no answer."""
    entries = {}
    for index in indices:
        integrals = unevaluated(component, index)
        try:
            value = integrals.doit(conds="none")
        except Exception:
            # SymPy's integrators have no one way of saying that they cannot do something.
            break
        if value.has(*_UNUSABLE) or sympy.count_ops(value) > _LONGEST:
            break
        entries[index] = tidy(value)
    return entries


def unevaluated(component: Component, index: tuple[int, ...]) -> sympy.Expr:
    """Return the mean of a product of scores as integrals or sums over the smooth pieces."""
    terms = []
    for box, formula in pieces(component):
        scores = (smooth_part(formula.diff(component.coordinates[i])) for i in index)
        term = sympy.Mul(*scores, exponentiate(formula))
        term = term.xreplace(component.sample_space.implied_values)
        for i in reversed(nesting(component.sample_space)):
            (symbols, domain), own = component.sample_space[i], box[i]
            uncut = domain.shape == "circle" and own.upper - own.lower == 2 * sympy.pi
            term = _over(term, symbols, domain if uncut else own)
        terms.append(term)
    return sympy.Add(*terms)


def _over(term: sympy.Expr, symbols: tuple[sympy.Symbol, ...], domain: Domain) -> sympy.Expr:
    x, (shape, lower, upper, step) = symbols[0], domain
    if shape == "simplex":
        limits = [(symbols[i], 0, 1 - sympy.Add(*symbols[:i])) for i in range(len(symbols) - 1)]
        return sympy.Integral(term, *reversed(limits))
    if shape != "integers":
        return sympy.Integral(term, (x, lower, upper))
    start = 0 if step == 1 else lower if lower.is_finite else upper
    ends = ((end - start) / step for end in (lower, upper))
    return sympy.Sum(term.xreplace({x: start + step * x}), (x, *ends))
