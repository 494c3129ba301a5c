"""Formulas in the form that every evaluator takes: kernels, NumPy, mpmath and exported modules.

Calls that SymPy has no class for are undefined functions, which an evaluator knows by name.
"""

import functools
from collections.abc import Iterable

import sympy

from geoclust.errors import InputError

_STEPS = sympy.floor, sympy.ceiling, sympy.sign, sympy.Heaviside, sympy.KroneckerDelta
_DIFFERENTIABLE = "besseli", "besselj", "besselk", "bessely", "zeta"
_DESCRIPTIONS = {
    "hurwitz": "The function zeta",
    "positive_polygamma": "The function polygamma",
    "meijerg": "The derivative of lowergamma, uppergamma or expint in its order (meijerg)",
    **{f"d_{name}": f"The derivative of {name} in its first argument" for name in _DIFFERENTIABLE},
}


class loggamma(sympy.loggamma):  # type: ignore[misc]
    """A loggamma that a user wrote, which is not real for x < 0.

    Its parent is evaluated as log |Γ(x)|, since it stands for each factor Γ(x) in the logarithm of
    a density. They share a name, by which SymPy's printers know both.
    """


def float_form(formulas: Iterable[sympy.Expr]) -> list[sympy.Expr]:
    """Return formulas with log1p and expm1 restored, and with only numbers as arguments of calls.

    This reads the symbols' assumptions, so it comes before common parts are given names.
    """

    @functools.cache
    def rewritten(formula: sympy.Basic) -> sympy.Basic:
        if (replacement := _replacement(formula)) is not None:
            return rewritten(replacement)
        parts = tuple(map(rewritten, formula.args))
        if parts == formula.args:
            return formula
        kept = isinstance(formula, sympy.Function | sympy.Min | sympy.Max)
        return formula.func(*parts, evaluate=False) if kept else formula.func(*parts)

    return [*map(rewritten, formulas)]


def described(name: str) -> str:
    """Return a function of `float_form` in the words of the formula that it came from."""
    return _DESCRIPTIONS.get(name, f"The function {name}")


def call(name: str, *arguments: sympy.Expr | int) -> sympy.Expr:
    """Return a call of the function that evaluators know by ``name``."""
    return sympy.Function(name)(*arguments)


def _replacement(formula: sympy.Basic) -> sympy.Basic | None:
    match formula:
        case sympy.Add():
            return _with_expm1(formula)
        case sympy.loggamma(args=(x,)) if not isinstance(formula, loggamma):
            return call("log_abs_gamma", x)
        case sympy.log(args=(sympy.gamma(args=(x,)),)):
            return call("log_gamma", x)
        case sympy.log(args=(sympy.Add(args=terms),)) if 1 in terms:
            rest = sympy.Add(*(term for term in terms if term != 1))
            if isinstance(-rest, sympy.exp):
                return call("log1mexp", (-rest).exp)
            return call("log1p", rest)
        case sympy.polygamma(args=(n, x)):
            if not (n.is_integer and n.is_nonnegative):
                raise InputError(f"The order of polygamma must be 0, 1, 2, …, not {n}.")
            return call("positive_polygamma", n, x) if x.is_positive else None
        case sympy.zeta(args=(s, a)):
            return call("hurwitz", s, a)
        case sympy.hyper(ap=upper, bq=lower, argument=x):
            return call("hyper", len(upper), *upper, *lower, x)
        case sympy.meijerg(an=an, ap=ap, bm=bm, bq=bq, argument=x):
            return call("meijerg", len(an), len(ap), len(bm), *ap, *bq, x)
        case sympy.Subs(args=(body, symbols, values)):
            return float_form([body])[0].xreplace(dict(zip(symbols, values, strict=True)))
        case sympy.Derivative():
            return _derivative(formula)
    return None


def _with_expm1(total: sympy.Add) -> sympy.Expr | None:
    """Write c·exp(x) − c as c·expm1(x)."""
    constant, terms = total.as_coeff_add()
    for term in terms if constant else ():
        factor, power = term.as_coeff_Mul()
        if factor == -constant and isinstance(power, sympy.exp):
            others = (other for other in terms if other != term)
            return sympy.Add(factor * call("expm1", power.exp), *others)
    return None


def _derivative(derivative: sympy.Derivative) -> sympy.Expr:
    """Return a derivative that SymPy left undone as d_f(orders, arguments), or 0 between steps."""
    function, name = derivative.expr, type(derivative.expr).__name__
    if isinstance(function, _STEPS):
        return sympy.S.Zero
    if name in _DIFFERENTIABLE:
        arguments = (*function.args, sympy.S.One)[:2]
        variables = derivative.variables
        if all([x for x in arguments if x.has(v)] == [v] for v in variables):
            return call(f"d_{name}", *map(variables.count, arguments), *arguments)
    done = function
    for variable in derivative.variables:
        done = done.diff(variable)
    if done.has(derivative):
        raise InputError(f"The derivative of {name} has no closed form that can be evaluated.")
    return done
