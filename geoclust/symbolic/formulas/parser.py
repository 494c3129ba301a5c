"""Formulas from text, through an allow-list: nothing in a formula is ever run as Python."""

import ast
import keyword
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from geoclust.errors import InputError, listed, unknown_name
from geoclust.kernels.float_forms import loggamma

MAX_LENGTH = 100_000
MAX_DEPTH = 40
MAX_DIGITS = 1_000
MAX_ARGUMENT = 1_000
"""SymPy works out a special function of a larger exact number digit by digit."""
_TOO_LARGE = f"The formula makes a number too large: over {MAX_DIGITS:,} digits."
_TOO_DEEP = f"The formula is too long a chain, or nested more than {MAX_DEPTH} deep."

_ELEMENTARY = """exp log sqrt cbrt sin cos tan cot sec csc asin acos atan atan2 sinh cosh tanh coth
sech csch asinh acosh atanh Abs sign Heaviside Max Min floor ceiling KroneckerDelta Eq Ne Rational
erf erfc erfi erfinv Ei"""
_COSTLY = """gamma loggamma digamma trigamma polygamma lowergamma uppergamma beta factorial binomial
zeta besseli besselj besselk bessely expint"""
_GROWING = ("exp", "expm1", "sinh", "cosh", "sech", "csch", "erfi", "Ei")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(sympy, name) for name in (_ELEMENTARY + " " + _COSTLY).split()},
    **{name.lower(): getattr(sympy, name) for name in ("Abs", "Max", "Min", "ln")},
    **{f"arc{name}": getattr(sympy, f"a{name}") for name in ("sin", "cos", "tan")},
    "log1p": lambda x: sympy.log(1 + x),
    "expm1": lambda x: sympy.exp(x) - 1,
}
_CONSTANTS = {name: getattr(sympy, name) for name in ("pi", "E", "EulerGamma", "Catalan", "oo")}
_CONSTANTS |= {"π": sympy.pi, "inf": sympy.oo}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "·": "*", "×": "*", "²": "**2", "³": "**3"})
# Python's keywords, such as lambda, are ordinary names in a formula.
_RESERVED = [word for word in keyword.kwlist if word not in ("True", "False")]
_KEYWORDS = re.compile(rf"\b({'|'.join(_RESERVED)})\b")
_ESCAPE = "_keyword_"


def parse_formula(formula: object, names: Mapping[str, sympy.Expr]) -> sympy.Expr:
    """Return text, a number or a SymPy expression as an exact expression in ``names``.

    Declared names win over built-in ones, except that ``gamma(...)`` is always the function.
    """
    if isinstance(formula, sympy.Expr):
        return _with_principal_loggamma(_adopt(formula, names))
    if isinstance(formula, Real) and not isinstance(formula, bool):
        return exact(formula)
    if not isinstance(formula, str):
        kind = type(formula).__name__
        raise InputError(f"A formula is text, a number or a SymPy expression, not a {kind}.")
    if len(formula) > MAX_LENGTH:
        raise InputError(f"The formula is longer than the limit of {MAX_LENGTH:,} characters.")
    text = _KEYWORDS.sub(rf"{_ESCAPE}\1", " ".join(formula.translate(_TYPOGRAPHY).split()))
    try:
        result = _Parser(names).read(ast.parse(text, mode="eval").body, 0)
    except (RecursionError, MemoryError):
        raise InputError(_TOO_DEEP) from None
    except InputError:
        raise
    except (SyntaxError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        hint = " Write each product with *." if isinstance(error, SyntaxError) else ""
        raise InputError(f"Cannot read the formula {_quote(formula)}: {reason}.{hint}") from None
    if not isinstance(result, sympy.Expr) or result.has(sympy.nan, sympy.zoo):
        raise InputError(f"The formula {_quote(formula)} has no numeric value.")
    return _with_principal_loggamma(result)


def exact(number: Any) -> sympy.Expr:
    """Return a number as the fraction that was meant: 0.1 is 1/10."""
    if isinstance(number, Integral):
        return sympy.Integer(int(number))
    value = float(number)
    if math.isnan(value):
        raise InputError("NaN cannot appear in a formula.")
    if math.isinf(value):
        return sympy.oo if value > 0 else -sympy.oo
    simple = Fraction(value).limit_denominator(10_000)
    return sympy.Rational(simple if float(simple) == value else Fraction(repr(value)))


def _with_principal_loggamma(formula: sympy.Expr) -> sympy.Expr:
    signed = (call for call in formula.atoms(sympy.loggamma) if not call.args[0].is_positive)
    return formula.xreplace({call: loggamma(*call.args) for call in signed})


def _adopt(formula: sympy.Expr, names: Mapping[str, sympy.Expr]) -> sympy.Expr:
    """Match the symbols of a user's expression to ``names`` by name alone."""
    for call in formula.atoms(AppliedUndef):
        raise unknown_name("function", call.name, _FUNCTIONS)
    for symbol in formula.free_symbols:
        if str(symbol) not in names:
            raise _undeclared(str(symbol), names)
    values = {symbol: names[str(symbol)] for symbol in formula.free_symbols}
    return formula.xreplace(values | {x: exact(x) for x in formula.atoms(sympy.Float)})


class _Parser:
    """Turns the allowed nodes of a syntax tree into SymPy, and refuses all others."""

    def __init__(self, names: Mapping[str, sympy.Expr]) -> None:
        self._declared = names
        # Python normalises identifiers: the micro sign arrives as the Greek letter.
        normalised = {unicodedata.normalize("NFKC", name): value for name, value in names.items()}
        self._values = _CONSTANTS | normalised

    def read(self, node: ast.expr, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        depth += 1
        match node:
            case ast.Constant(value=bool(truth)):
                return sympy.true if truth else sympy.false
            case ast.Constant(value=int(number) | float(number)):
                return _bounded(exact(number))
            case ast.Name(id=name):
                if (name := name.removeprefix(_ESCAPE)) not in self._values:
                    raise _undeclared(name, self._declared)
                return self._values[name]
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return self.read(operand, depth) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return sympy.Add(*self._chain(node, ast.Add, ast.Sub, lambda x: -x, depth))
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                factors = self._chain(node, ast.Mult, ast.Div, lambda x: 1 / x, depth)
                return _bounded(sympy.Mul(*factors))
            case ast.BinOp(op=ast.Pow(), left=left, right=right):
                base, exponent = self.read(left, depth), self.read(right, depth)
                _check_power(base, exponent)
                return _bounded(base**exponent)
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() as join, left=left, right=right):
                combine = sympy.And if isinstance(join, ast.BitAnd) else sympy.Or
                return combine(self.read(left, depth), self.read(right, depth))
            case ast.Compare(ops=tests) if all(type(test) in _RELATIONS for test in tests):
                sides = [self.read(side, depth) for side in (node.left, *node.comparators)]
                pairs = zip(tests, sides, sides[1:], strict=False)
                return sympy.And(*(sympy.Rel(a, b, _RELATIONS[type(test)]) for test, a, b in pairs))
            case ast.Call(func=ast.Name(id="Piecewise"), args=cases, keywords=[]):
                return sympy.Piecewise(*(self._case(case, depth) for case in cases))
            case ast.Call(func=ast.Name(id=name)) if (
                name in self._values and name not in _FUNCTIONS
            ):
                raise InputError(f"{name} is not a function; write a product as {name}*(...).")
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return _apply(name.removeprefix(_ESCAPE), [self.read(x, depth) for x in arguments])
        found = _quote(ast.unparse(node).replace(_ESCAPE, ""))
        raise InputError(f"{found} is not allowed: a formula has arithmetic and functions only.")

    def _chain(
        self, node: ast.expr, plain: type, inverse: type, invert: Callable[[Any], Any], depth: int
    ) -> list[sympy.Expr]:
        """Return the operands of a + b − c + …, which count as one level however many they are."""
        operands = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, plain | inverse):
            operand = self.read(node.right, depth)
            operands.append(invert(operand) if isinstance(node.op, inverse) else operand)
            node = node.left
        operands.append(self.read(node, depth))
        if not all(isinstance(operand, sympy.Expr) for operand in operands):
            raise TypeError("a condition can only stand inside Piecewise")
        return operands[::-1]

    def _case(self, node: ast.expr, depth: int) -> tuple[Any, ...]:
        if not isinstance(node, ast.Tuple):
            raise TypeError("Piecewise takes pairs (value, condition)")
        return tuple(self.read(part, depth) for part in node.elts)


def _apply(name: str, arguments: list[sympy.Expr]) -> Any:
    if name not in _FUNCTIONS:
        raise unknown_name("function", name, _FUNCTIONS)
    function = _FUNCTIONS[name]
    if name in _GROWING and len(arguments) == 1:
        _check_exponential(arguments[0])
    if name in _COSTLY.split() and any(x.is_number and abs(x) > MAX_ARGUMENT for x in arguments):
        if name == "binomial" and not all(x.is_number for x in arguments):
            return function(*arguments)
        raise InputError(f"The numbers given to {name} must be at most {MAX_ARGUMENT:,}.")
    return _bounded(function(*arguments))


def _check_exponential(argument: sympy.Expr) -> None:
    for term in sympy.Add.make_args(argument):
        # The offset in exp(500 x − 30000) is never exponentiated alone.
        if argument.is_number or not term.is_Rational:
            _check_power(sympy.E, term)
        # SymPy turns exp(n log c) into the power c**n.
        for logarithm in term.atoms(sympy.log):
            _check_power(logarithm.args[0], term.as_coeff_Mul()[0])


def _check_power(base: sympy.Expr, exponent: sympy.Expr) -> None:
    number = base.as_independent(*base.free_symbols, as_Add=False)[0]
    if exponent.is_number and number.is_finite and number != 0:
        digits = max([abs(sympy.log(abs(number), 10).evalf(5)), *_digits(number)])
        if digits * abs(exponent) > MAX_DIGITS:
            raise InputError(_TOO_LARGE)


def _digits(formula: sympy.Basic) -> list[float]:
    return [math.log10(max(abs(x.p), x.q)) for x in formula.atoms(sympy.Rational)]


def _bounded(formula: sympy.Basic) -> sympy.Basic:
    if max(_digits(formula), default=0) > MAX_DIGITS:
        raise InputError(_TOO_LARGE)
    return formula


def _undeclared(name: str, known: Mapping[str, Any]) -> InputError:
    hint = f"the declared ones are: {listed([*known]) or 'none'}"
    return InputError(f"The formula uses the undeclared name {name!r}; {hint}.")


def _quote(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")
