"""The verdict on each claimed entry of a tensor, and the usual slips behind a wrong one."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import sympy

from geoclust.symbolic import notation
from geoclust.symbolic.formulas import tidy
from geoclust.symbolic.notation import Index, Tensor
from geoclust.symbolic.verify.report import Finding
from geoclust.symbolic.verify.truth import Truth, constant_factor, judge, judge_further, values_at
from geoclust.symbolic.worker import attempted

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
            yield self._named(replace(self._check(index, claim), claimed=claim), index)
        if size**tensor.rank > MAX_LISTED and len(claims) < size**tensor.rank:
            yield Finding(f"the rest of {tensor.key}", "unchecked")
            return
        covered = {*map(tensor.canonical, claims)}
        for index in itertools.product(range(size), repeat=tensor.rank):
            if index == tensor.canonical(index) and index not in covered:
                yield self._named(Finding("", "unchecked"), index)

    def _named(self, finding: Finding, index: Index) -> Finding:
        tensor, symbols = self._tensor, [self._truth.geometry.parameters[i] for i in index]
        return replace(finding, name=tensor.label(symbols), latex_name=tensor.latex_label(symbols))

    def _check(self, index: Index, claim: sympy.Expr) -> Finding:
        truth, entry = self._truth, (self._tensor, index, self._alpha)
        correct = truth.formula(*entry)
        if claim == correct:
            return Finding("", "proved")
        shown = len(truth.symbols) - (not self._tensor.has_alpha)
        points = truth.points.copy()
        points[:, -1] = truth.evaluate(self._alpha)
        claimed, expected = truth.allowing_for_rounding(claim, truth.values(*entry))
        finding = judge("", claimed, expected, truth.symbols[:shown], points[:, :shown])
        if finding.status == "wrong":
            return replace(finding, correct=correct, slip=self._slip(index, claim))
        points, claimed, expected = truth.far_values(*entry, claim)
        points[:, -1] = values_at(self._alpha, truth.symbols, points)
        finding = judge_further(
            finding, claimed, expected, truth.symbols[:shown], points[:, :shown]
        )
        if finding.status == "wrong":
            return replace(finding, correct=correct)
        proved = correct is not None and self._proves(claim - correct)
        return Finding("", "proved") if proved else finding

    def _proves(self, difference: sympy.Expr) -> bool:
        if self._abandoned >= _ABANDONED_PROOFS:
            return False
        proved = attempted(PROOF_SECONDS, is_zero, difference)
        self._abandoned += proved is None
        return bool(proved)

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
            i, j, k = index
            if tensor is notation.FIRST_KIND:
                yield "It is right if the odd index is put first.", tensor, (j, k, i), alpha
                kind, other, turned = "second", notation.SECOND_KIND, (k, i, j)
            else:
                yield "It is right if the odd index is put last.", tensor, (k, i, j), alpha
                kind, other, turned = "first", notation.FIRST_KIND, (j, k, i)
            for at in (turned, index):
                yield f"It is the symbol of the {kind} kind.", other, at, alpha
        for value in (0, 1, -1) if tensor.has_alpha else ():
            yield f"It is right for alpha = {value}.", tensor, index, sympy.Integer(value)


def is_zero(difference: sympy.Expr) -> bool:
    """Return whether rewriting shows a formula to be 0."""
    return bool(tidy(difference) == 0 or sympy.simplify(sympy.expand_func(difference)) == 0)
