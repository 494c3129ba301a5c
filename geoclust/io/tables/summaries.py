"""Rows that sum up a table, such as its totals or means, and are no points."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from geoclust.kernels import Floats

# Below a table, these captions leave no doubt; the second kind leaves none anywhere.
_FOOTER = re.compile(r"(((grand|sub) ?)?totals?|sum|summe|gesamt|average|mean):?", re.I)
_SUBTOTAL = re.compile(r"(grand|sub)[ -]?totals?:?", re.I)
# These could be names, so the numbers must agree too.
_STATISTIC = re.compile(
    r"(totals?|sum|summe|somme|suma|gesamt|all|overall|average|avg|mean|mittelwert|moyenne|media"
    r"|promedio|median|sd|std|stdev|std\.? ?dev\.?|standard deviation|var|variance|min|max):?",
    re.I,
)
# A longer table was written by a program, and only its end is looked at.
_MOST_ROWS = 5000


def find_summary(
    columns: Sequence[Any], coordinates: Sequence[int], values: Callable[[int], Floats]
) -> tuple[int, int] | None:
    """Return the row and the column of a caption that marks a summary, if there is one."""
    for column, typed in enumerate(columns):
        count, suspects = len(typed), []
        whole = count <= _MOST_ROWS and typed.dtype.kind not in "biuf"
        for row in range(0 if whole else max(count - 3, 0), count):
            if not (isinstance(caption := typed[row], str) and len(caption) < 25):
                continue
            footer = row >= max(count - 3, 1) and _FOOTER.fullmatch(caption.strip())
            if _SUBTOTAL.fullmatch(caption.strip()) or (footer and (typed == caption).sum() == 1):
                return row, column
            suspects += [row] * bool(_STATISTIC.fullmatch(caption.strip()))
        for row in suspects if coordinates and 4 + len(suspects) < count else ():
            found = (_statistics(np.delete(x, suspects), x[row]) for x in map(values, coordinates))
            if np.all([*found], axis=0).any():
                return row, column
    return None


def ends_in_sum(values: Floats) -> bool:
    """Return whether the last of some numbers is the sum of the others."""
    others = values[:-1]
    matches = np.isclose(values[-1], others.sum(), rtol=1e-6, atol=0)
    return bool(matches and np.count_nonzero(others) > 3 and values[-1])


def _statistics(x: Floats, value: float) -> Any:
    """Return which statistics of some numbers a value is, to a fiftieth of their deviation."""
    spreads = x.std(), x.std(ddof=1), x.var(), x.var(ddof=1)
    statistics = np.array([x.sum(), x.mean(), np.median(x), x.min(), x.max(), *spreads])
    return abs(statistics - value) < x.std() / 50
