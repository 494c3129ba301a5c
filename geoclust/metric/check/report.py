"""What `check_metric` found."""

import string
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoclust.metric.batches import Point


@dataclass(frozen=True)
class Failure:
    """A broken promise, and the smallest points found on which it breaks."""

    check: str
    message: str
    counterexample: tuple[Point, ...]
    """The points that the message calls a, b, c or, for a batch, X."""

    def __str__(self) -> str:
        shown = [show(point) for point in self.counterexample]
        named = [f"{x} = {point}" for x, point in zip(string.ascii_lowercase, shown, strict=False)]
        lines = [f"X = [{', '.join(shown)}]"] if "X" in self.message else named
        return "\n    ".join([f"{self.check}: {self.message}", *lines])


@dataclass(frozen=True)
class MetricReport:
    """The outcome of `check_metric`. It is true if the metric passed."""

    metric: str
    point_count: int
    checks: tuple[str, ...]
    """The checks that were run."""
    failures: tuple[Failure, ...]
    undeclared: tuple[str, ...] = ()
    """Axioms that the metric does not declare, and that no points were found to break."""

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return not self.failures

    def to_dict(self) -> dict[str, Any]:
        """Return the report in the types of JSON."""
        found = [
            vars(f) | {"counterexample": [*map(show, f.counterexample)]} for f in self.failures
        ]
        return vars(self) | {"passed": self.passed, "failures": found}

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        failed = {failure.check for failure in self.failures}
        lines = [f"{self.metric} {'FAILED' if failed else 'passed'} on {self.point_count} points"]
        lines += [f"  ok    {check}" for check in self.checks if check not in failed]
        lines += [f"  FAIL  {failure}".replace("\n", "\n      ") for failure in self.failures]
        if self.undeclared:
            lines += [f"Not declared in axioms, but seeming to hold: {', '.join(self.undeclared)}"]
        return "\n".join(lines)


def show(point: Point) -> str:
    """Return a point as it would be typed."""
    if isinstance(point, np.ndarray | np.generic):
        return repr(point.tolist())
    if isinstance(point, tuple):
        name = type(point).__name__ if hasattr(point, "_fields") else ""
        return f"{name}({', '.join(map(show, point))})"
    return repr(point)
