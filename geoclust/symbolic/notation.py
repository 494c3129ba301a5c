"""How tensors are named, indexed and printed, in reports and exports alike."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
from sympy.printing.latex import LatexPrinter, translate
from sympy.printing.str import StrPrinter

from geoclust.errors import InputError
from geoclust.symbolic.curvature import Components
from geoclust.symbolic.formulas import is_closed, parse_formula
from geoclust.symbolic.geometry import Geometry

Index = tuple[int, ...]


class Tensor(NamedTuple):
    """One of the tensors of a `Geometry`."""

    key: str
    """Its name in claims and exports."""
    source: str
    """Its name in `Connection`."""
    title: str
    rank: int
    pattern: str
    """The LaTeX of an entry, with #0, #1, … for its indices."""
    interchangeable: tuple[int, int]
    """The span of the indices whose order changes at most the sign."""

    @property
    def has_alpha(self) -> bool:
        return self.source not in ("metric", "skewness")

    def canonical(self, index: Index) -> Index:
        """Return the index that stands for all those that a symmetry ties to ``index``."""
        start, stop = self.interchangeable
        return (*index[:start], *sorted(index[start:stop]), *index[stop:])

    def is_closed(self, geometry: Geometry) -> bool:
        """Return whether the tensor has a closed form."""
        forms, metric_only = geometry.forms.values(), self.source == "metric"
        return all(is_closed(f.quadratic) and (metric_only or is_closed(f.cubic)) for f in forms)

    def entries(self, geometry: Geometry, alpha: sympy.Expr) -> Components:
        """Return the entries that are not zero."""
        entries = geometry.entries(self.source, alpha)
        return {index: entries[index] for index in sorted(entries) if entries[index] != 0}

    def label(self, symbols: Sequence[sympy.Symbol]) -> str:
        """Return an entry's name as text."""
        return self.key + (f"[{','.join(map(str, symbols))}]" if symbols else "")

    def latex_label(self, symbols: Sequence[sympy.Symbol]) -> str:
        """Return an entry's name as LaTeX."""
        return re.sub(r"#(\d)", lambda mark: latex(symbols[int(mark[1])]), self.pattern)


METRIC = Tensor("fisher_metric", "metric", "Metric", 2, r"g_{#0\,#1}", (0, 2))
SKEWNESS = Tensor("skewness_tensor", "skewness", "Skewness tensor", 3, r"T_{#0\,#1\,#2}", (0, 3))
FIRST_KIND = Tensor(
    "christoffel_first_kind",
    "first_kind",
    "Christoffel symbols of the first kind, Γ_ij,k as [i,j,k]",
    3,
    r"\Gamma_{#0\,#1,\,#2}",
    (0, 2),
)
SECOND_KIND = Tensor(
    "christoffel_second_kind",
    "second_kind",
    "Christoffel symbols of the second kind, Γ^k_ij as [k,i,j]",
    3,
    r"\Gamma^{#0}_{#1\,#2}",
    (1, 3),
)
RIEMANN = Tensor("riemann", "riemann", "Riemann tensor", 4, r"R^{#0}_{#1\,#2\,#3}", (2, 4))
RICCI = Tensor("ricci", "ricci", "Ricci tensor", 2, r"R_{#0\,#1}", (0, 0))
SCALAR = Tensor("scalar_curvature", "scalar", "Scalar curvature", 0, "R", (0, 0))
TENSORS = {t.key: t for t in (METRIC, SKEWNESS, FIRST_KIND, SECOND_KIND, RIEMANN, RICCI, SCALAR)}


def alpha_symbol(geometry: Geometry) -> sympy.Symbol:
    """Return the symbol for α: alpha, with underscores added while a declared name has that."""
    name = "alpha"
    while name in geometry.vocabulary():
        name += "_"
    return sympy.Symbol(name, real=True)


def read_alpha(geometry: Geometry, alpha: object) -> sympy.Expr:
    """Return α as an exact number, or as a real symbol if it is a name or None."""
    if alpha is None:
        return alpha_symbol(geometry)
    if isinstance(alpha, sympy.Symbol) or (isinstance(alpha, str) and alpha.isidentifier()):
        if str(alpha) in geometry.vocabulary():
            raise InputError(f"{alpha} is a declared name; use another symbol for alpha.")
        if str(alpha).lower() not in ("nan", "inf", "infinity", "oo", "zoo"):
            return sympy.Symbol(str(alpha), real=True)
    elif (value := parse_formula(alpha, {})).is_real:
        return value
    raise InputError(f"alpha must be a finite real number or a symbol, not {alpha}.")


def text(formula: sympy.Basic) -> str:
    """Return a formula as text that the parser reads back."""
    return str(_Text().doprint(formula))


def latex(formula: Any) -> str:
    """Return a formula as LaTeX, with words set upright."""
    return str(_Latex().doprint(formula))


def latex_text(words: str) -> str:
    """Return any text as LaTeX that shows it, less the characters that LaTeX would obey."""
    return r"\text{" + re.sub(r"[\\{}$&#%_^~<>\s]+", " ", words) + "}"


class _Text(StrPrinter):  # type: ignore[misc]
    def _print_Exp1(self, _: sympy.Expr) -> str:
        return "exp(1)"  # E may be a parameter.


class _Latex(LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        stem = symbol.name.rstrip("'_")
        word = re.fullmatch(r"([A-Za-z]{2,})_?(\d*)", stem)
        if word and translate(word[1]) != rf"\{word[1]}":
            shown = rf"\mathrm{{{word[1]}}}" + (f"_{{{word[2]}}}" if word[2] else "")
        elif stem.isidentifier():
            shown = self._deal_with_super_sub(stem, style)
        else:
            shown = latex_text(stem)
        marks = symbol.name[len(stem) :].replace("_", r"{}_\ast")
        return f"{{{shown}{marks}}}" if marks else str(shown)

    def _print_polygamma(self, call: sympy.Expr, exp: str | None = None) -> str:
        order, argument = map(self._print, call.args)
        shown = rf"\psi^{{({order})}}\left({argument}\right)".replace("^{(0)}", "", 1)
        return shown if exp is None else f"{{{shown}}}^{{{exp}}}"
