"""What a check of a derivation found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

import sympy

from geoclust.symbolic.notation import latex, latex_text, text

Status = Literal["proved", "numerical", "wrong", "undecided", "unchecked"]


@dataclass(frozen=True)
class Finding:
    """The verdict on one entry or identity.

    It is "proved" symbolically, agrees by a "numerical" check, is "wrong", was left "unchecked",
    or is "undecided" because it was claimed and could not be computed.
    """

    name: str
    status: Status
    detail: str = ""
    claimed: sympy.Expr | None = None
    correct: sympy.Expr | None = None
    """The right formula for a wrong entry, if it has a closed form."""
    point: dict[str, float] | None = None
    """Where a wrong entry differs."""
    slip: str = ""
    """The likely cause, if it is a usual one."""
    latex_name: str = field(default="", repr=False)

    def __str__(self) -> str:
        verdict = _VERDICTS[self.status] + (f" {self.detail}" if self.detail else "")
        notes = {"claimed": self.claimed, "correct": self.correct} if self.status == "wrong" else {}
        lines = [f"{word}: {text(value)}" for word, value in notes.items() if value is not None]
        return "\n    ".join([f"{self.name}: {verdict}", *lines, *filter(None, [self.slip])])


_VERDICTS: dict[Status, str] = {
    "proved": "proved symbolically",
    "numerical": "agrees numerically",
    "wrong": "WRONG",
    "undecided": "UNDECIDED",
    "unchecked": "unchecked",
}


@dataclass(frozen=True)
class Report:
    """The findings of `Family.verify`. It is true if the check passed."""

    findings: tuple[Finding, ...]

    @property
    def failures(self) -> tuple[Finding, ...]:
        """The findings that are wrong or undecided."""
        return tuple(f for f in self.findings if f.status in ("wrong", "undecided"))

    @property
    def passed(self) -> bool:
        """Whether there are no failures."""
        return not self.failures

    def to_dict(self) -> dict[str, Any]:
        """Return the report in the types of JSON."""

        def plain(finding: Finding) -> dict[str, Any]:
            fields = {name: value for name, value in vars(finding).items() if name != "latex_name"}
            return {k: text(x) if isinstance(x, sympy.Basic) else x for k, x in fields.items()}

        return {"passed": self.passed, "findings": [*map(plain, self.findings)]}

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.findings), self._summary()])

    def _repr_latex_(self) -> str:
        rows = []
        for finding in self.findings:
            name = finding.latex_name or latex_text(finding.name)
            claim = "" if finding.claimed is None else f" = {latex(finding.claimed)}"
            verdict = f"{_VERDICTS[finding.status]} {finding.detail}. {finding.slip}"
            rows.append(f"{name}{claim} & {latex_text(verdict.replace(' .', '.'))}")
            if finding.correct is not None:
                rows.append(f"{name} = {latex(finding.correct)} & {latex_text('is correct.')}")
        table = r" \\ ".join([*rows, latex_text(self._summary())])
        return rf"$$\begin{{array}}{{ll}} {table} \end{{array}}$$"

    def _summary(self) -> str:
        counts = Counter(finding.status for finding in self.findings)
        listed = ", ".join(f"{counts[status]} {status}" for status in _VERDICTS if status in counts)
        return f"{'Passed' if self.passed else 'FAILED'}: {listed}."
