"""The verdict on each claimed entry of a tensor, and the usual slips behind a wrong one."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import sympy

from geoclust.symbolic import notation
from geoclust.symbolic.formulas.algebra import tidy
from geoclust.symbolic.notation import Index, Tensor
from geoclust.symbolic.verify.comparison import constant_factor, judge
from geoclust.symbolic.verify.report import Finding
from geoclust.symbolic.verify.truth import Truth
from geoclust.symbolic.worker import OutOfTime, limited

PROOF_SECONDS = 3.0
MAX_LISTED = 256
_ABANDONED_PROOFS = 2


class TensorCheck:
    """Checks the claimed entries of one tensor, for α given as a number or as the symbol."""

    def __init__(self, truth: Truth, tensor: Tensor, alpha: sympy.Expr) -> None:
        self._truth, self._tensor, self._alpha = truth, tensor, alpha
        self._abandoned = 0

    def findings(self, claims: Mapping[Index, sympy.Expr]) -> Iterator[Finding]:
        """Yield a finding for each claim, and then for the entries that were left out."""
        tensor, size = self._tensor, len(self._truth.geometry.parameters)
        for index, claim in claims.items():
            finding = self._check(index, claim)
            yield dataclasses.replace(finding, claimed=claim, **self._names(index))
        if size**tensor.rank > MAX_LISTED and len(claims) < size**tensor.rank:
            yield Finding(f"the rest of {tensor.key}", "unchecked")
            return
        covered = {*map(tensor.canonical, claims)}
        for index in itertools.product(range(size), repeat=tensor.rank):
            if index == tensor.canonical(index) and index not in covered:
                yield Finding(status="unchecked", **self._names(index))

    def _names(self, index: Index) -> dict[str, Any]:
        symbols = [self._truth.geometry.parameters[i] for i in index]
        return {
            "name": self._tensor.label(symbols),
            "latex_name": self._tensor.latex_label(symbols),
        }

    def _check(self, index: Index, claim: sympy.Expr) -> Finding:
        truth, entry = self._truth, (self._tensor, index, self._alpha)
        correct = truth.formula(*entry)
        if claim == correct:
            return Finding("", "proved")
        shown = len(truth.symbols) - (not self._tensor.has_alpha)
        points = truth.points.copy()
        points[:, -1] = truth.evaluate(self._alpha)
        finding = judge(
            "",
            truth.evaluate(claim),
            truth.values(*entry),
            truth.symbols[:shown],
            points[:, :shown],
        )
        if finding.status == "wrong":
            return dataclasses.replace(finding, correct=correct, slip=self._slip(index, claim))
        return (
            Finding("", "proved")
            if correct is not None and self._proves(claim - correct)
            else finding
        )

    def _proves(self, difference: sympy.Expr) -> bool:
        if self._abandoned >= _ABANDONED_PROOFS:
            return False
        try:
            return limited(PROOF_SECONDS, is_zero, difference)
        except OutOfTime:
            self._abandoned += 1
            return False

    def _slip(self, index: Index, claim: sympy.Expr) -> str:
        claimed = self._truth.evaluate(claim)
        factor = constant_factor(claimed, self._truth.values(self._tensor, index, self._alpha))
        if factor.endswith(" 1/2.") and self._tensor is notation.SCALAR:
            return f"{factor} In two dimensions that is the Gaussian curvature."
        if claim == 0:
            return ""
        for slip, tensor, at, alpha in self._confusions(index):
            if self._truth.values(tensor, at, alpha).match(claimed):
                return f"{factor} {slip}".strip()
        return factor

    def _confusions(self, index: Index) -> Iterator[tuple[str, Tensor, Index, sympy.Expr]]:
        """Yield the entries that this one is easily taken for."""
        tensor, alpha = self._tensor, self._alpha
        if tensor.has_alpha and alpha != 0:
            yield "It is right for the opposite sign convention for alpha.", tensor, index, -alpha
        if tensor in (notation.FIRST_KIND, notation.SECOND_KIND):
            first = tensor is notation.FIRST_KIND
            turned = (index[2], *index[:2]) if first else (*index[1:], index[0])
            order = "first" if first else "last"
            reordered = (*index[1:], index[0]) if first else (index[2], *index[:2])
            yield f"It is right if the odd index is put {order}.", tensor, reordered, alpha
            other = notation.SECOND_KIND if first else notation.FIRST_KIND
            for at in (turned, index):
                yield (
                    f"It is the symbol of the {'second' if first else 'first'} kind.",
                    other,
                    at,
                    alpha,
                )
        for value in (0, 1, -1) if tensor.has_alpha else ():
            yield f"It is right for alpha = {value}.", tensor, index, sympy.Integer(value)


def is_zero(difference: sympy.Expr) -> bool:
    """Return whether rewriting shows a formula to be 0."""
    return bool(tidy(difference) == 0 or sympy.simplify(sympy.expand_func(difference)) == 0)
