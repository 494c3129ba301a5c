"""A derivation as text, LaTeX, JSON or a stand-alone NumPy module."""

import json
from typing import Any

import sympy

from geoclust.errors import unknown_name
from geoclust.symbolic import notation
from geoclust.symbolic.curvature import Components
from geoclust.symbolic.export.numpy_module import numpy_module
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.notation import Tensor, latex, latex_text, text
from geoclust.symbolic.worker import OutOfTime

# Each tensor that is exported, and the most parameters that one block of it may have.
_LIMITS = {
    notation.METRIC: 1024,
    notation.SKEWNESS: 12,
    notation.FIRST_KIND: 12,
    notation.SECOND_KIND: 6,
    notation.RICCI: 4,
    notation.SCALAR: 5,
}
_MAX_SHOWN = 6
_SPARSE = "Entries that are zero, or follow by symmetry, are left out."


class _Sheet:
    """What is exported of a geometry: its ``tensors``, and why each other is ``omitted``."""

    def __init__(self, geometry: Any, alpha: sympy.Expr) -> None:
        self.geometry, self.alpha = geometry, alpha
        self.tensors: dict[Tensor, Components] = {}
        self.omitted: dict[str, str] = {}
        size = max(len(factor.columns) for factor in geometry.factors)
        for tensor, limit in _LIMITS.items():
            if size > limit:
                reason = f"too long in over {limit} coupled parameters; ask for it by itself"
                self.omitted[tensor.key] = reason
            elif not (tensor.is_closed(geometry) or tensor is notation.METRIC):
                self.omitted[tensor.key] = "no closed form"
            else:
                try:
                    self.tensors[tensor] = tensor.entries(geometry, alpha)
                except OutOfTime:
                    self.omitted[tensor.key] = "not found within the time limit"

    def distinct(self, tensor: Tensor) -> list[tuple[list[sympy.Symbol], sympy.Expr]]:
        """Return the indices and value of each entry that is not zero or given by a symmetry."""
        entries = self.tensors[tensor] or ({} if tensor.rank else {(): sympy.S.Zero})
        kept = (index for index in entries if index == tensor.canonical(index))
        return [([self.geometry.parameters[i] for i in index], entries[index]) for index in kept]

    @property
    def equations(self) -> list[sympy.Expr]:
        """The sides of the geodesic equations that equal 0."""
        if notation.SECOND_KIND not in self.tensors:
            return []
        return [*map(_primed, self.geometry.geodesic_equations(self.alpha))]

    @property
    def facts(self) -> dict[str, Any]:
        geometry = self.geometry
        facts: dict[str, Any] = {}
        if hasattr(geometry, "density"):
            facts = {"name": geometry.name, "density": text(geometry.density)}
            facts |= {"route": geometry.route, "variables": geometry.sample_space.as_text()}
        facts["parameters"] = geometry.parameter_space.as_text()
        return facts | {"alpha": text(self.alpha)}


def export(geometry: Geometry, format: str = "text", alpha: object = None) -> str:
    """Return the metric, skewness, connections, geodesic equations and curvature as one document.

    ``format`` is "text", "latex", "json" or "python". ``alpha`` stays a symbol if it is None.
    """
    writers = {"text": _text, "latex": _latex, "json": _json, "python": _python}
    if format not in writers:
        raise unknown_name("format", format, writers)
    return writers[format](_Sheet(geometry, notation.read_alpha(geometry, alpha)))


def notebook_latex(family: Any) -> str:
    """Return the density and the Fisher metric, as Jupyter shows them."""
    if len(family.parameters) > _MAX_SHOWN:
        return f"${latex_text(repr(family).strip('<>'))}$"
    rows = rf"{_density_row(family)} \\ g &= {latex(family.fisher_metric)}"
    return rf"$$\begin{{aligned}} {rows} \end{{aligned}}$$"


def _text(sheet: _Sheet) -> str:
    lines = []
    for name, fact in sheet.facts.items():
        shown = "; ".join(map(": ".join, fact.items())) if isinstance(fact, dict) else fact
        lines.append(f"{name:<12}{shown}")
    lines.append(_SPARSE)
    for tensor in sheet.tensors:
        entries = [f"{tensor.label(at)} = {text(value)}" for at, value in sheet.distinct(tensor)]
        lines += ["", tensor.title, *(f"  {entry}" for entry in entries or ["all zero"])]
    if equations := sheet.equations:
        lines += ["", "Geodesic equations", *(f"  {text(side)} = 0" for side in equations)]
    lines += [f"\nLeft out: {key} ({reason})" for key, reason in sheet.omitted.items()]
    return "\n".join(lines) + "\n"


def _latex(sheet: _Sheet) -> str:
    blocks = [[_density_row(sheet.geometry)]] if hasattr(sheet.geometry, "density") else []
    for tensor in sheet.tensors:
        entries = sheet.distinct(tensor)
        blocks.append([f"{tensor.latex_label(at)} &= {latex(value)}" for at, value in entries])
    blocks.append([f"0 &= {latex(side)}" for side in sheet.equations])
    lines = [f"% alpha = {text(sheet.alpha)}. {_SPARSE}"]
    for rows in filter(None, blocks):
        lines += [r"\begin{align*}", " \\\\\n".join(rows), r"\end{align*}"]
    lines += [f"% Left out: {key} ({reason})" for key, reason in sheet.omitted.items()]
    return "\n".join(lines) + "\n"


def _json(sheet: _Sheet) -> str:
    content = sheet.facts
    for tensor in sheet.tensors:
        entries = {",".join(map(str, at)): text(value) for at, value in sheet.distinct(tensor)}
        content[tensor.key] = entries if tensor.rank else entries[""]
    content["geodesic_equations"] = [f"{text(side)} = 0" for side in sheet.equations]
    return json.dumps(content | {"omitted": sheet.omitted}, indent=2) + "\n"


def _python(sheet: _Sheet) -> str:
    return numpy_module(sheet.geometry, sheet.alpha, sheet.tensors)


def _density_row(family: Any) -> str:
    x, theta = (", ".join(map(latex, symbols)) for symbols in (family.variables, family.parameters))
    return f"p({x}; {theta}) &= {latex(family.density)}"


def _primed(equation: sympy.Eq) -> sympy.Expr:
    """Return the left side with each θ(t) as θ, and a prime for each derivative."""
    rates = equation.lhs.atoms(sympy.Derivative)
    curves = equation.lhs.atoms(sympy.core.function.AppliedUndef)
    names = {rate: rate.expr.name + "'" * rate.derivative_count for rate in rates}
    names |= {curve: curve.name for curve in curves}
    return equation.lhs.xreplace({part: sympy.Symbol(name) for part, name in names.items()})
