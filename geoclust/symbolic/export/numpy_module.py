"""Tensors as the source of a module that needs only NumPy, and SciPy and mpmath where it must."""

import keyword
import re
from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from geoclust.errors import InputError
from geoclust.kernels.float_forms import call
from geoclust.symbolic.curvature import Components
from geoclust.symbolic.export.definitions import support
from geoclust.symbolic.export.printers import GuardedPrinter, PlainPrinter, assignments
from geoclust.symbolic.formulas import ordinary
from geoclust.symbolic.formulas.printing import printable
from geoclust.symbolic.notation import METRIC, Tensor

_RESERVED = re.compile(
    r"numpy|scipy|mpmath|functools|abs|float|theta|x|f|alpha|result|values|formulas|guarded"
    r"|FUNCTIONS|shared\d+|np_\w*[^_]"
)
_WITH_POLES = sympy.gamma, sympy.polygamma, sympy.factorial, sympy.beta, sympy.binomial
_WITH_POLES_ANYWHERE = sympy.zeta, sympy.tan, sympy.cot, sympy.sec, sympy.csc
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
    writer = _Writer(code)
    point = {symbol: f"theta[..., {i}]" for i, symbol in enumerate(parameters)}
    functions = []
    if variables:
        sample = {v: f"x[..., {j}]" if variables[1:] else "x" for j, v in enumerate(variables)}
        body = writer.body(sample | point, {"result": geometry.log_density})
        summary = "The logarithm of the density, for x in its domain"
        functions.append(_function("log_density", ["x", "theta"], "", summary, body))
    for tensor, entries in tensors.items():
        targets = {f"result[{', '.join(['...', *map(str, i)])}]": x for i, x in entries.items()}
        shape = (len(geometry.parameters),) * tensor.rank
        body = [f"result = numpy.zeros(theta.shape[:-1] + {shape})", *writer.body(point, targets)]
        option = ", alpha=0.0" if tensor.has_alpha and alpha.is_Symbol else ""
        fixed = f", at alpha = {alpha}" if tensor.has_alpha and alpha.is_number else ""
        summary = tensor.title.replace("Γ", "G") + fixed
        functions.append(_function(tensor.key, ["theta"], option, summary, body))
    return writer.module(geometry.names, functions)


class _Writer:
    """Writes the bodies of a module's functions, and then the module with all that they call."""

    def __init__(self, code: Mapping[sympy.Symbol, str]) -> None:
        self._code, self._plain = code, PlainPrinter(code)
        self._guarded = GuardedPrinter(self._plain)
        self._guards = False

    def body(
        self, inputs: Mapping[sympy.Symbol, str], outputs: Mapping[str, sympy.Expr]
    ) -> list[str]:
        """Return the lines that read the symbols needed and assign each formula to its target."""
        distinct = {formula: i for i, formula in enumerate(dict.fromkeys(outputs.values()))}
        whole = ordinary(sympy.Tuple(*distinct))
        used = whole.free_symbols
        lines = [f"{self._code[symbol]} = {at}" for symbol, at in inputs.items() if symbol in used]
        formulas = printable(whole)
        # A scale factor can overflow before the Bessel function does.
        overflows = any(formula.has(sympy.besseli) for formula in formulas)
        formulas = [*map(_scaled, formulas)]
        if used and (overflows or _may_have_pole(whole)):
            self._guards = True
            names = ", ".join(name for symbol, name in self._code.items() if symbol in used)
            shared, codes = assignments(self._guarded, formulas)
            inner = [*shared, "return [", *(f"    {code}," for code in codes), "]"]
            lines += [f"def formulas(f, {names}):", *(f"    {line}" for line in inner)]
            lines.append(f"values = guarded(formulas, FUNCTIONS, {names})")
            codes = [f"values[..., {i}]" for i in distinct.values()]
        else:
            shared, codes = assignments(self._plain, formulas)
            lines += shared
        return lines + [f"{target} = {codes[distinct[x]]}" for target, x in outputs.items()]

    def module(self, names: tuple[str, ...], functions: list[str]) -> str:
        """Return the source: the functions first, and what supports them after."""
        rows = (f'    "{name}": ({pair}),\n' for name, pair in self._guarded.functions.items())
        table = [f"FUNCTIONS = {{\n{''.join(rows)}}}"] if self._guards else []
        imports, definitions = support("\n".join([*functions, *table]))
        imports += [f"import {name}" for name in sorted(self._plain.module_imports)]
        head = "\n".join([_HEADER, *dict.fromkeys(imports), "", f"PARAMETERS = {names!a}"])
        return "\n\n\n".join(map(str.rstrip, [head, *functions, *definitions, *table])) + "\n"


def _may_have_pole(formulas: sympy.Tuple) -> bool:
    """Return whether a divisor may vanish, or a function be infinite, inside the domain."""
    divisors = (power.base for power in formulas.atoms(sympy.Pow) if power.exp.is_negative)
    arguments = (x for f in formulas.atoms(*_WITH_POLES) for x in f.args if not x.is_number)
    return (
        any(not x.is_nonzero for x in divisors)
        or any(not x.is_positive for x in arguments)
        or any(not f.is_number for f in formulas.atoms(*_WITH_POLES_ANYWHERE))
    )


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


def _scaled(formula: sympy.Expr) -> sympy.Expr:
    """Write Bessel functions so that their growth cancels before it is computed."""
    if not formula.has(sympy.besseli):
        return formula
    return sympy.factor_terms(
        formula.replace(
            sympy.besseli, lambda n, z: call("scaled_besseli", n, z) * sympy.exp(abs(z))
        )
    )
