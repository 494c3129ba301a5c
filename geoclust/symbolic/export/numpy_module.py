"""Tensors as the source of a module that needs only NumPy and, for special functions, SciPy."""

import keyword
import re
from collections.abc import Iterable, Mapping
from typing import Any

import sympy
from sympy.printing.numpy import SciPyPrinter

from geoclust.errors import InputError
from geoclust.symbolic.curvature import Components
from geoclust.symbolic.formulas import ordinary
from geoclust.symbolic.notation import METRIC, Tensor

_RESERVED = re.compile(r"numpy|scipy|functools|abs|float|theta|x|alpha|result|shared\d+")
_HEADER = '''"""A geometry derived by geoclust.

The last axis of theta lists PARAMETERS; results have its other axes first.
"""
'''


def numpy_module(geometry: Any, alpha: sympy.Expr, tensors: Mapping[Tensor, Components]) -> str:
    """Return a module with a function of theta for each tensor, and for a family's log density."""
    if not METRIC.is_closed(geometry):
        raise InputError("The metric has no closed form to write as Python; choose another format.")
    parameters, variables = geometry.parameter_space.symbols, getattr(geometry, "variables", ())
    code = _identifiers((*parameters, *variables)) | dict.fromkeys(alpha.free_symbols, "alpha")
    printer = _Printer(code)
    point = {symbol: f"theta[..., {i}]" for i, symbol in enumerate(parameters)}
    functions = []
    if variables:
        sample = {v: f"x[..., {j}]" if variables[1:] else "x" for j, v in enumerate(variables)}
        body = printer.body(sample | point, {"result": geometry.log_density})
        summary = "The logarithm of the density, for x in its domain"
        functions.append(_function("log_density", ["x", "theta"], "", summary, body))
    for tensor, entries in tensors.items():
        targets = {f"result[{', '.join(['...', *map(str, i)])}]": x for i, x in entries.items()}
        shape = (len(geometry.parameters),) * tensor.rank
        body = [f"result = numpy.zeros(theta.shape[:-1] + {shape})", *printer.body(point, targets)]
        option = ", alpha=0.0" if tensor.has_alpha and alpha.is_Symbol else ""
        fixed = f", at alpha = {alpha}" if tensor.has_alpha and alpha.is_number else ""
        summary = tensor.title.replace("Γ", "G") + fixed
        functions.append(_function(tensor.key, ["theta"], option, summary, body))
    imports = "".join(f"import {name}\n" for name in sorted({"numpy", *printer.module_imports}))
    return f"{_HEADER}\n{imports}\nPARAMETERS = {geometry.names!a}\n\n\n" + "\n\n".join(functions)


def _function(name: str, arrays: list[str], option: str, summary: str, body: list[str]) -> str:
    lines = [f"def {name}({', '.join(arrays)}{option}):", f'"""{summary}."""']
    lines += [f"{array} = numpy.asarray({array}, dtype=float)" for array in arrays]
    return "\n    ".join([*lines, *body, "return result[()]\n"])


def _identifiers(symbols: Iterable[sympy.Symbol]) -> dict[sympy.Symbol, str]:
    """Return a harmless local name for each symbol: its own where that can be."""
    names: dict[sympy.Symbol, str] = {}
    taken = set()
    for symbol in symbols:
        name = symbol.name if re.fullmatch(r"[A-Za-z]\w*", symbol.name, re.ASCII) else "p"
        while keyword.iskeyword(name) or _RESERVED.fullmatch(name) or name in taken:
            name += "_"
        taken.add(names.setdefault(symbol, name))
    return names


class _Printer(SciPyPrinter):  # type: ignore[misc]
    def __init__(self, code: Mapping[sympy.Symbol, str]) -> None:
        super().__init__({"strict": True})
        self._code = code

    def body(
        self, inputs: Mapping[sympy.Symbol, str], outputs: Mapping[str, sympy.Expr]
    ) -> list[str]:
        """Return the lines that read the symbols needed and assign each formula to its target."""
        used = set().union(*(formula.free_symbols for formula in outputs.values()))
        lines = [f"{self._code[symbol]} = {at}" for symbol, at in inputs.items() if symbol in used]
        scaled = [*map(_scaled, outputs.values())]
        shared, formulas = sympy.cse(scaled, sympy.numbered_symbols(" shared"))
        assignments = {symbol.name.strip(): part for symbol, part in shared}
        assignments |= zip(outputs, formulas, strict=True)
        try:
            return lines + [f"{target} = {self.doprint(x)}" for target, x in assignments.items()]
        except NotImplementedError as error:
            raise InputError(f"SciPy lacks a function: {str(error).splitlines()[0]}") from None

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        return self._code.get(symbol) or str(symbol.name.strip())

    def _special(self, call: sympy.Expr) -> str:
        name = "scipy.special.ive" if isinstance(call, ScaledBessel) else "scipy.special.zeta"
        return f"{self._module_format(name)}({self.stringify(call.args, ', ')})"

    _print_zeta = _print_ScaledBessel = _special

    def _print_KroneckerDelta(self, delta: sympy.Expr) -> str:
        return "(1.0 * ({} == {}))".format(*map(self._print, delta.args))


class ScaledBessel(sympy.Function):  # type: ignore[misc]
    """Iₙ(z) exp(−|z|), which does not overflow."""


def _scaled(formula: sympy.Expr) -> sympy.Expr:
    """Write Bessel functions so that their growth cancels before it is computed."""
    formula = ordinary(formula)
    if not formula.has(sympy.besseli):
        return formula
    formula = formula.replace(sympy.besseli, lambda n, z: ScaledBessel(n, z) * sympy.exp(abs(z)))
    return sympy.expand_log(sympy.factor_terms(formula), force=formula.has(sympy.log))
