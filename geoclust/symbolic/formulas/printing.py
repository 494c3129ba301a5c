"""Formulas as NumPy or mpmath code, for evaluation and for export alike."""

from collections.abc import Callable, Iterable
from typing import Any

import sympy
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.pycode import MpmathPrinter

from geoclust.errors import InputError
from geoclust.kernels.float_forms import call, described, float_form


def printable(formulas: Iterable[sympy.Expr]) -> list[sympy.Expr]:
    """Return formulas in their `float_form`, and with log I as a call that does not overflow."""
    whole = sympy.Tuple(*formulas)
    logs = {sympy.log(f): call("log_besseli", *f.args) for f in whole.atoms(sympy.besseli)}
    return float_form(whole.xreplace(logs))


class _OwnFunctions:
    """Makes a printer call this package's version of a function, wherever there is one."""

    prefix: str

    def __init__(self) -> None:
        super().__init__({"strict": True, "inline": True})  # type: ignore[call-arg]
        self.called: dict[str, Callable[..., Any]] = {}
        """The functions of this package that the printed code needs, by its name for them."""

    def _print(self, formula: Any, **settings: Any) -> str:
        name = type(formula).__name__
        is_call = isinstance(formula, sympy.Function)
        if is_call and (function := getattr(formula, "_imp_", None) or self._own(name)):
            self.called[self.prefix + name] = function
            return f"{self.prefix}{name}({', '.join(map(self._print, formula.args))})"
        return str(super()._print(formula, **settings))  # type: ignore[misc]

    def _own(self, name: str) -> Any:
        # SciPy is slow to import, and most formulas have no use for it.
        if name in ("exp", "log"):
            return None
        from geoclust.symbolic.formulas import functions

        return getattr(functions, self.prefix + name, None)

    def _print_not_supported(self, formula: Any) -> str:
        raise InputError(f"{described(type(formula).__name__)} cannot be evaluated.")


class ArrayPrinter(_OwnFunctions, SciPyPrinter):  # type: ignore[misc]
    """Prints code for NumPy arrays."""

    prefix = "np_"
    SCALAR = (
        "besseli",
        "besselj",
        "besselk",
        "bessely",
        "beta",
        "binomial",
        "expint",
        "lowergamma",
        "uppergamma",
        "zeta",
    )
    """The functions that arrays share with kernels."""

    def _own(self, name: str) -> Any:
        if name not in self.SCALAR:
            return super()._own(name)
        from geoclust.kernels import real_functions
        from geoclust.symbolic.formulas.functions import elementwise

        return elementwise(getattr(real_functions, name))

    def _print_Pi(self, _: sympy.Expr) -> str:
        return str(self._module_format("numpy.pi"))


class PrecisePrinter(_OwnFunctions, MpmathPrinter):  # type: ignore[misc]
    """Prints code for mpmath's numbers."""

    prefix = "mp_"
