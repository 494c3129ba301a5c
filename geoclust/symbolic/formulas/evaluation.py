"""Formulas as functions of NumPy arrays, or of a point in many digits."""

import functools
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import mpmath
import numpy as np
import sympy
from numpy.typing import NDArray

from geoclust.symbolic.formulas.printing import ArrayPrinter, PrecisePrinter, printable

Array = NDArray[np.float64]


def array_function(
    formulas: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol]
) -> Callable[..., Array]:
    """Return a function of an array for each symbol, which stacks the formulas' values.

    A value that is undefined or not real is NaN, and raises no warning.
    """
    function = lambdified(tuple(formulas), tuple(symbols), precise=False)

    def evaluate(*arguments: Any) -> Array:
        arrays = [np.asarray(argument, dtype=float) for argument in arguments]
        shape = np.broadcast_shapes(*{array.shape for array in arrays})
        with np.errstate(all="ignore"):
            values = np.array([np.broadcast_to(value, shape) for value in function(*arrays)])
        if np.iscomplexobj(values):
            values = np.where(values.imag == 0, values.real, np.nan)
        return values.astype(float, copy=False)

    return evaluate


def precise_values(
    formulas: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol], point: Sequence[float]
) -> Array:
    """Return the formulas' values at a point, rounded from enough digits to survive cancellation.

    A value that is undefined or not real is NaN.
    """
    function = lambdified(tuple(formulas), tuple(symbols), precise=True)
    orders = max((abs(np.log10(abs(x))) for x in point if x), default=0)
    with mpmath.workdps(30 + int(5 * orders)):
        try:
            values = np.array([complex(x) for x in function(*map(mpmath.mpf, point))])
        except (ArithmeticError, ValueError, TypeError, mpmath.libmp.NoConvergence):
            return np.full(len(formulas), np.nan)
    return np.where(values.imag == 0, values.real, np.nan)


def is_closed(formula: sympy.Expr) -> bool:
    """Return whether a formula is free of unevaluated expectations."""
    return not formula.has(sympy.Integral, sympy.Sum, sympy.Derivative)


def with_loggamma(formula: sympy.Expr) -> sympy.Expr:
    """Undo SymPy's log(gamma(n)) for the loggamma of a symbol that is declared an integer."""
    calls = formula.atoms(sympy.gamma)
    return formula.xreplace({sympy.log(call): sympy.loggamma(*call.args) for call in calls})


def ordinary(formula: sympy.Expr) -> sympy.Expr:
    """Return a formula with the kernels' LogBesselI0 written in SymPy's own functions."""
    special = (f for f in formula.atoms(sympy.Function) if type(f).__name__ == "LogBesselI0")
    return formula.xreplace({f: f.rewrite(sympy.besseli) for f in special})


@functools.lru_cache(maxsize=256)
def lambdified(
    formulas: tuple[sympy.Expr, ...], symbols: tuple[sympy.Symbol, ...], precise: bool
) -> Any:
    """Return a function that lists the formulas' values: in mpmath if ``precise``, else NumPy."""
    # The code is run, so no symbol's own name may appear in it.
    plain = {symbol: sympy.Symbol(f"a{i}", real=True) for i, symbol in enumerate(symbols)}
    real = {symbol: plain[symbol] for symbol in symbols if not symbol.is_real}
    whole = list(
        sympy.Tuple(*printable(ordinary(sympy.Tuple(*formulas)).xreplace(real))).xreplace(plain)
    )
    printer = PrecisePrinter() if precise else ArrayPrinter()
    arguments = list(plain.values())
    function = sympy.lambdify(arguments, whole, [{}], printer, cse=_common_parts, docstring_limit=0)
    modules = {name.split(".")[0] for name in printer.module_imports}
    function.__globals__.update(printer.called, **{name: import_module(name) for name in modules})
    return function


def _common_parts(formulas: list[sympy.Expr]) -> Any:
    if any(formula.has(sympy.Piecewise, sympy.Integral, sympy.Sum) for formula in formulas):
        return [], formulas
    return sympy.cse(formulas, order="none")
