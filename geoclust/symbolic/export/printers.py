"""Formulas as the lines of an exported function: plain NumPy, or for `guard.guarded`."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from geoclust.errors import InputError
from geoclust.symbolic.formulas.printing import ArrayPrinter, PrecisePrinter


def assignments(printer: Any, formulas: Sequence[sympy.Expr]) -> tuple[list[str], list[str]]:
    """Return the lines that compute the shared parts, and then the code for each formula."""
    shared, rest = sympy.cse(formulas, sympy.numbered_symbols(" shared"))
    lines = [f"{symbol.name.strip()} = {printer.doprint(part)}" for symbol, part in shared]
    return lines, [*map(printer.doprint, rest)]


class PlainPrinter(ArrayPrinter):
    """Prints NumPy code, with the given name for each symbol."""

    def __init__(self, code: Mapping[sympy.Symbol, str]) -> None:
        super().__init__()
        self._code = code

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        return self._code.get(symbol) or str(symbol.name.strip())


class GuardedPrinter(StrPrinter):  # type: ignore[misc]
    """Prints code that takes its functions and inexact numbers from an `Arithmetic` called f."""

    def __init__(self, plain: PlainPrinter) -> None:
        super().__init__()
        self._plain = plain
        self.functions = {"power": "numpy.power, mpmath.power"}
        """The code for the NumPy and the mpmath version of each function that was printed."""

    def _print(self, formula: Any, **settings: Any) -> str:
        match formula:
            case sympy.Symbol():
                return str(self._plain.doprint(formula))
            case sympy.Integer() | sympy.Add() | sympy.Mul():
                return str(super()._print(formula, **settings))
            case sympy.Rational() | sympy.Float():
                p, q = sympy.Rational(formula).as_numer_denom()
                return f"(f.number({p})/{q})"
            case sympy.Pow(base=base, exp=exponent):
                return f"f.power({self._print(base)}, {self._print(exponent)})"
            case sympy.Piecewise(args=cases):
                opened = "".join(f"f.where({self._print(c)}, {self._print(x)}, " for x, c in cases)
                return f"{opened}numpy.nan{')' * len(cases)}"
            case sympy.Rel(args=sides):
                left, right = (f"f.number({self._print(side)}).value" for side in sides)
                return f"({left} {formula.rel_op} {right})"
            case sympy.And(args=parts) | sympy.Or(args=parts):
                sign = " & " if isinstance(formula, sympy.And) else " | "
                return f"({sign.join(map(self._print, parts))})"
            case sympy.Not(args=(condition,)):
                return f"numpy.logical_not({self._print(condition)})"
            case sympy.ITE():
                return self._print(formula.to_nnf())
            case sympy.logic.boolalg.BooleanAtom():
                return str(formula)
        return self._call(formula)

    def _call(self, formula: sympy.Expr) -> str:
        """Print a function, or a constant such as π, and note how each arithmetic computes it."""
        name = type(formula).__name__
        if not all(isinstance(part, sympy.Expr) for part in formula.args):
            raise InputError(f"{name} cannot be written as Python.")
        symbols = sympy.symbols(f"x:{len(formula.args)}", real=True, seq=True)
        name += str(len(symbols)) if len(symbols) > 2 else ""
        if name not in self.functions:
            generic = formula.func(*symbols) if symbols else formula
            head = f"lambda {', '.join(map(str, symbols))}".strip()
            printers = self._plain, PrecisePrinter()
            self.functions[name] = ", ".join(f"{head}: {p.doprint(generic)}" for p in printers)
        return f"f.{name}({', '.join(map(self._print, formula.args))})"
