"""The errors and the warning that geoclust raises."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class GeoclustError(Exception):
    """Base of every error that geoclust raises on purpose."""


class InputError(GeoclustError, ValueError):
    """The data, a parameter or a formula cannot be used; the message says why."""


class PointError(InputError):
    """One point is invalid. Callers that know the point's name or line can use ``index``."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(index, reason)
        self.index = int(index)
        self.reason = reason

    def __str__(self) -> str:
        return f"Point {self.index} {self.reason}."


class ConvergenceError(GeoclustError, RuntimeError):
    """A solver cannot deliver the accuracy asked for; the message names the remedy."""


class NoGeodesicError(ConvergenceError):
    """Two points have a distance, but no velocity leads from one to the other."""


class GeoclustWarning(UserWarning):
    """The result is valid, but may not be what was meant."""


def listed(names: Sequence[str], most: int = 12) -> str:
    """Return names for a message, with the middle of a long list left out."""
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return ", ".join(name or "(unnamed)" for name in shown)


def unknown_name(what: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among ``known``, suggesting the nearest one."""
    choices = sorted(known)
    near = get_close_matches(str(name).lower(), choices, n=1)
    if near:
        return InputError(f"Unknown {what} {name!r}; did you mean {near[0]!r}?")
    listed = f"the choices are {', '.join(choices)}" if choices else "there are none"
    return InputError(f"Unknown {what} {name!r}; {listed}.")


SHRINK = "; shrinkage=1, or --shrinkage 1, adds one observation's worth of all groups"
"""The remedy for a group whose fit lies on a boundary."""
