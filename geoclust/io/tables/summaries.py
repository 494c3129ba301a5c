"""Rows that sum up a table, such as its totals or means, and are no points."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from geoclust.kernels import Floats

# Below a table, these captions leave no doubt; the second kind leaves none anywhere.
_FOOTER = re.compile(r"(((grand|sub) ?)?totals?|sum|summe|gesamt|average|mean):?", re.I)
_SUBTOTAL = re.compile(r"(grand|sub)[ -]?totals?:?", re.I)
# These could be names, so the numbers must be the very statistics that they stand for.
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "totals?|sum|summe|somme|suma|gesamt|all|overall": lambda x: (x.sum(), x.mean(), np.median(x)),
    "average|avg|mean|mittelwert|moyenne|media|promedio": np.mean,
    "median": np.median,
    r"sd|std|stdev|std\.? ?dev\.?|standard deviation": lambda x: (x.std(), x.std(ddof=1)),
    "var|variance": lambda x: (x.var(), x.var(ddof=1)),
    "min": np.min,
    "max": np.max,
}
_STATISTIC = re.compile("(?:" + "|".join(f"({words})" for words in _STATISTICS) + "):?", re.I)
# A longer table was written by a program, and only its end is looked at.
_MOST_ROWS = 5000


def find_summary(
    columns: Sequence[Any], coordinates: Sequence[int], values: Callable[[int], Floats]
) -> tuple[int, int] | None:
    """Return the row and the column of a caption that marks a summary, if there is one."""
    for column, typed in enumerate(columns):
        count, suspects = len(typed), {}
        whole = count <= _MOST_ROWS and typed.dtype.kind not in "biuf"
        for row in range(0 if whole else max(count - 3, 0), count):
            if not (isinstance(caption := typed[row], str) and len(caption) < 25):
                continue
            footer = row >= max(count - 3, 1) and _FOOTER.fullmatch(caption.strip())
            if _SUBTOTAL.fullmatch(caption.strip()) or (footer and (typed == caption).sum() == 1):
                return row, column
            # A caption that repeats is a category, such as SD for South Dakota.
            if (match := _STATISTIC.fullmatch(caption.strip())) and (typed == caption).sum() == 1:
                suspects[row] = [*_STATISTICS.values()][(match.lastindex or 1) - 1]
        for row, statistic in suspects.items() if coordinates and 4 + len(suspects) < count else ():
            cells = ((np.delete(x, [*suspects]), x[row]) for x in map(values, coordinates))
            if np.all([_agrees(statistic(x), x, value) for x, value in cells], axis=0).any():
                return row, column
    return None


def ends_in_sum(values: Floats) -> bool:
    """Return whether the last of some numbers is the sum of the others."""
    others = values[:-1]
    matches = np.isclose(values[-1], others.sum(), rtol=1e-6, atol=0)
    return bool(matches and np.count_nonzero(others) > 3 and values[-1])


def _agrees(statistics: Any, x: Floats, value: float) -> Any:
    """Return which statistics of ``x`` a value is, but for the rounding of either."""
    unit = max(_last_place(x), _last_place(np.array(value)))
    return abs(np.subtract(statistics, value)) < min(unit, x.std() / 50)


def _last_place(x: Floats) -> float:
    """Return the unit of the last decimal that some numbers need, down to a millionth."""
    return 10.0 ** -next((n for n in range(6) if np.array_equal(x.round(n), x)), 6)
