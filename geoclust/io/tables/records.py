"""Split text into rows and cells one by one, for its first lines and for the place of an error."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from geoclust.io.tables import cells

_SEPARATORS = ("\t", ";", "|", ",", " ")
"""In the order in which they win a tie."""
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 5_000
_WIDEST = 200
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Row(NamedTuple):
    """One row of a file: its first and last line, and its cells up to the last filled one."""

    line: int
    end: int
    cells: list[str]
    spaced: bool
    """Whether a space follows a separator, as in a sentence."""


def records(text: str, separator: str) -> Iterator[Row]:
    """Yield every row of a text, the empty ones too."""
    last, end = "", 0
    lines = ((last := match.group()) for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        filled = [cell.strip() for cell in row]
        while filled and not filled[-1]:
            filled.pop()
        yield Row(end + 1, end := reader.line_num, filled, f"{separator} " in last)


def sample(text: str, separator: str) -> list[Row]:
    """Return the first rows that are not empty, as far as this separator can split the text."""
    rows: list[Row] = []
    try:
        for row in islice((row for row in records(text, separator) if row.cells), _SAMPLE_ROWS):
            rows.append(row)
            if len(rows) >= 12 and len(rows) * len(row.cells) > _SAMPLE_CELLS:
                break
    except csv.Error:
        pass
    return rows


def body_of(rows: list[Row]) -> list[list[str]]:
    """Return the cells of the rows of a sample that are surely below any title."""
    return [row.cells for row in rows[len(rows) // 2 :]] or [[]]


def find_separator(text: str, decimal: str | None = None) -> str:
    """Return the separator that gives the most numeric cells, or else splits the most rows."""
    evidence: dict[str, tuple[float, float]] = {}
    for mark in _SEPARATORS:
        if mark not in text or (mark == decimal and '"' not in text):
            continue
        body = [row[:_WIDEST] for row in body_of(sample(text, mark))]
        numbers = sum(cells.resembles_number(cell) for row in body for cell in row)
        split = sum(len(row) > 1 for row in body)
        if mark == " ":
            # Spaces occur in text too, so they separate only numbers, or where nothing else does.
            only_numbers = all(cells.is_number(cell) for row in body for cell in row)
            usable = split == len(body) and (only_numbers or not evidence)
        else:
            # A single column may still have a separator at the end of each line.
            usable = split > 0 or f"{mark}\n" in text[:10_000]
        if usable:
            evidence[mark] = numbers / len(body), 0 if numbers else split / len(body)
    return max(evidence, key=evidence.__getitem__, default=";")
