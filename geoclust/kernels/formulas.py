"""SymPy formulas as source code for routines. No symbol's name reaches the source."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy
from sympy.printing.pycode import PythonCodePrinter

from geoclust.errors import InputError
from geoclust.kernels import real_functions, special
from geoclust.kernels.compiler import scipy_functions
from geoclust.kernels.compiler.pointers import call, stack
from geoclust.kernels.compiler.routines import compile_routine
from geoclust.kernels.float_forms import described, float_form

NAMES: dict[str, Any] = {
    "math": math,
    "call": call,
    "stack": stack,
    "special": special,
    "np": np,
    "real": real_functions,
    "sc": scipy_functions,
}
"""The globals that generated statements need."""

_PLAIN = (
    "exp log log1p expm1 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc gamma"
)
_BINARY = "besseli besselj besselk bessely beta binomial expint lowergamma uppergamma"
_ORDERED = "polygamma", "positive_polygamma", "LogBesselI0"
_OVER = {"cot": "tan", "coth": "tanh", "csc": "sin", "csch": "sinh", "sec": "cos", "sech": "cosh"}
_TEMPLATES = {
    **{name: f"math.{name}({{0}})" for name in _PLAIN.split()},
    **{name: f"(1.0 / math.{divisor}({{0}}))" for name, divisor in _OVER.items()},
    **{name: f"real.{name}({{0}}, {{1}})" for name in _BINARY.split()},
    "Abs": "abs({0})",
    "DiracDelta": "0.0",
    "Ei": "sc.expi({0})",
    "Heaviside": "(1.0 if {0} > 0 else 0.0 if {0} < 0 else {1} if {0} == 0 else math.nan)",
    "KroneckerDelta": "(1.0 if {0} == {1} else 0.0)",
    "atan2": "math.atan2({0}, {1})",
    "betainc_regularized": "(sc.betainc({0}, {1}, {3}) - sc.betainc({0}, {1}, {2}))",
    "ceiling": "np.ceil({0})",
    "conjugate": "({0})",
    "erfi": "sc.erfi({0})",
    "erfinv": "sc.erfinv({0})",
    "factorial": "math.gamma({0} + 1)",
    "floor": "np.floor({0})",
    "im": "0.0",
    "log1mexp": "(math.log(-math.expm1({0})) if {0} > -1 else math.log1p(-math.exp({0})))",
    "log_abs_gamma": "math.lgamma({0})",
    "log_gamma": "(math.lgamma({0}) if {0} > 0 or np.floor({0}) % 2 == 0 else math.nan)",
    "loggamma": "(math.lgamma({0}) if {0} >= 0 else math.nan)",
    "re": "({0})",
    "sign": "np.sign({0})",
    "zeta": "real.zeta({0})",
}


class LogBesselI0(sympy.Function):  # type: ignore[misc]
    """The n-th derivative of log I₀(x). Written in I₀ and I₁, it overflows and cancels."""

    nargs = 2

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        return LogBesselI0(self.args[0] + 1, self.args[1])

    def _eval_rewrite_as_besseli(self, n: int, x: sympy.Expr, **_: Any) -> sympy.Expr:
        z, ratio = sympy.Dummy(), sympy.Dummy()
        derivative = ratio
        for _order in range(1, n):
            slope = 1 - ratio / z - ratio**2
            derivative = sympy.expand(derivative.diff(z) + derivative.diff(ratio) * slope)
        values = {z: x, ratio: sympy.besseli(1, x) / sympy.besseli(0, x)}
        return derivative.xreplace(values) if n else sympy.log(sympy.besseli(0, x))

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if not self.args[1].is_number:
            return None
        digits = prec // 3 + 40
        n, x = self.args
        return self._eval_rewrite_as_besseli(n, x.evalf(digits)).evalf(digits)

    def _eval_is_real(self) -> bool | None:
        return True if self.args[1].is_real else None


def compile_formulas(
    expressions: Iterable[sympy.Expr],
    first: Sequence[sympy.Symbol],
    second: Sequence[sympy.Symbol],
    title: str,
) -> int:
    """Return the address of a routine ``(a, b, out)`` that writes ``expressions`` to ``out``.

    It reads the symbols ``first`` from ``a``, and ``second`` from ``b``.
    """
    return compile_routine(formulas_source(expressions, first, second), NAMES, title)


def formulas_source(
    expressions: Iterable[sympy.Expr], first: Sequence[sympy.Symbol], second: Sequence[sympy.Symbol]
) -> str:
    """Return the source that `compile_formulas` compiles."""
    outputs = slots("out", expressions)
    inputs = {symbol: slot for slot, symbol in (slots("a", first) | slots("b", second)).items()}
    return routine_source("a, b, out", statements(outputs, inputs))


def slots(array: str, items: Iterable[Any], offset: int = 0) -> dict[str, Any]:
    """Return ``items`` keyed by the code for consecutive entries of an array."""
    return {f"{array}[{i}]": item for i, item in enumerate(items, offset)}


def routine_source(arguments: str, lines: Iterable[str]) -> str:
    """Return the definition of a routine with these lines as its body."""
    return "\n    ".join([f"def routine({arguments}):", *lines, "return\n"])


def statements(
    outputs: Mapping[str, sympy.Expr], inputs: Mapping[sympy.Symbol, str], prefix: str = "shared"
) -> list[str]:
    """Return lines that assign each formula to its target, computing shared parts once.

    ``inputs`` gives the code for each symbol. Local variables are named ``prefix`` and a number.
    """
    shared, formulas = sympy.cse(
        float_form(sympy.sympify(formula, strict=True) for formula in outputs.values()),
        symbols=sympy.numbered_symbols(f" {prefix}"),
        order="none",
    )
    # Each input is read once: the compiler cannot know that no output overwrites it.
    symbols = [*inputs, *(symbol for symbol, _ in shared)]
    printer = Printer({symbol: f"{prefix}{i}" for i, symbol in enumerate(symbols)})
    lines = [f"{printer.doprint(symbol)} = {code}" for symbol, code in inputs.items()]
    lines += [f"{printer.doprint(symbol)} = {printer.doprint(part)}" for symbol, part in shared]
    targets = zip(outputs, formulas, strict=True)
    return lines + [f"{target} = {printer.doprint(formula)}" for target, formula in targets]


class Printer(PythonCodePrinter):  # type: ignore[misc]
    """Prints a formula as floating-point code, with each symbol replaced by the code given."""

    def __init__(self, codes: Mapping[sympy.Symbol, str]) -> None:
        super().__init__({"order": "none"})
        self._codes = codes

    def doprint(self, formula: sympy.Basic) -> str:
        return self._print(formula)

    def _print(self, formula: Any, **settings: Any) -> str:
        if isinstance(formula, sympy.Symbol):
            return self._codes[formula]
        if isinstance(formula, sympy.Expr) and formula.is_number:
            return _number(formula)
        if isinstance(formula, sympy.Pow):
            return self._power(*formula.args)
        if isinstance(formula, sympy.Max | sympy.Min):
            return f"{type(formula).__name__.lower()}({', '.join(map(self._print, formula.args))})"
        if isinstance(formula, sympy.Piecewise):
            cases = (f"{self._print(x)} if {self._print(when)} else " for x, when in formula.args)
            return f"({''.join(cases)}math.nan)"
        if isinstance(formula, sympy.Function) and isinstance(formula, sympy.Expr):
            return self._function(type(formula).__name__, *formula.args)
        if isinstance(formula, sympy.Integral | sympy.Sum):
            raise InputError(f"The formula {formula} has no closed form that can be compiled.")
        return str(super()._print(formula, **settings))

    def _power(self, base: sympy.Expr, exponent: sympy.Expr) -> str:
        code = f"({self._print(base)})"
        if not (exponent.is_Rational and exponent.q <= 2 and abs(exponent) <= 16):
            return f"math.pow({code}, {self._print(exponent)})"
        root = code if exponent.q == 1 else f"math.sqrt{code}"
        power = root if abs(exponent.p) == 1 else f"({root}**{abs(exponent.p)})"
        return power if exponent > 0 else f"(1.0 / {power})"

    def _function(self, name: str, *arguments: Any) -> str:
        first, last = arguments[0], arguments[-1]
        if name == "hyper" and (first, len(arguments)) in ((1, 4), (2, 5)):
            return f"sc.hyp{first}f1({', '.join(map(self._print, arguments[1:]))})"
        if name in _ORDERED and first.is_Integer and first <= special.MAX_ORDER:
            x = self._print(last)
            if name == "LogBesselI0":
                scaled = f"(math.log(sc.i0e({x})) + abs({x}))"
                return f"special.bessel_ratio({first - 1}, {x})" if first else scaled
            positive = f"special.polygamma({first}, {x})"
            signed = f"({positive} if {x} > 0 else special.reflected_polygamma({first}, {x}))"
            return signed if name == "polygamma" else positive
        if name not in _TEMPLATES:
            raise InputError(f"{described(name)} cannot be compiled with these arguments.")
        return _TEMPLATES[name].format(*map(self._print, arguments))


def _number(formula: sympy.Expr) -> str:
    value = complex(formula) if formula is not sympy.zoo else math.nan
    if value.imag or math.isnan(value.real):
        return "math.nan"
    code = repr(abs(value.real)).replace("inf", "math.inf")
    return f"(-{code})" if value.real < 0 else code
