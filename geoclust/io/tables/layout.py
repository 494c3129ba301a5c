"""Find a table's separator, decimal mark and header in its first lines."""

import re
from collections.abc import Collection
from typing import NamedTuple

from geoclust.errors import InputError
from geoclust.io.settings import Dialect
from geoclust.io.tables import cells
from geoclust.io.tables.header import find_header, first_data_row, first_full_row
from geoclust.io.tables.records import Row, find_separator, sample

MAX_COLUMNS = 100_000


class Layout(NamedTuple):
    """Where a table lies in its text, and how it is written."""

    separator: str
    decimal: str
    names: list[str] | None
    """None without a header."""
    width: int
    digits: set[int]
    """The columns whose first cells hold only digits."""
    padded: set[int]
    """The columns that hold whole numbers with leading zeros, such as 007."""
    title_lines: int
    """The number of lines above the table, if any of them has text."""
    skipped_lines: int
    """The number of lines above the first row of data."""


def find_layout(text: str, name: str, dialect: Dialect, known: Collection[str] = ()) -> Layout:
    """Return the layout of a table. A first row with any of the ``known`` names is a header."""
    separator = dialect.separator or find_separator(text, dialect.decimal)
    rows = sample(text, separator)
    if not rows:
        raise InputError(f"{name} has no rows that can be read as a table.")
    if (widest := max(len(row.cells) for row in rows)) > MAX_COLUMNS:
        raise InputError(f"{name} has {widest:,} columns; the limit is {MAX_COLUMNS:,}.")
    if dialect.header:
        first = header = next((row for row in rows if row.line == dialect.header), None)
    elif dialect.header == 0:
        first, header = first_data_row(rows), None
    else:
        first = first_full_row(rows, known)
        header = find_header(rows, first, separator, name, known)
    if first is None:
        raise InputError(f"{name} has no header on line {dialect.header}.")
    top = header or first
    names = None if header is None else _names(header, first, separator)
    body = [row.cells for row in rows if row.line >= first.line and row is not header]
    return Layout(
        separator,
        dialect.decimal or _decimal_mark(body),
        names,
        width=max(map(len, body)) if names is None else len(names),
        digits={j for j, seen in enumerate(zip(*body, strict=False)) if "".join(seen).isdigit()},
        padded={j for row in body for j, cell in enumerate(row) if re.fullmatch(r"0\d+", cell)},
        title_lines=0 if top is rows[0] else top.line - 1,
        skipped_lines=first.line - 1 if header is None else header.end,
    )


def _names(header: Row, first: Row, separator: str) -> list[str]:
    names = header.cells
    if header is not first:
        return ["", *names]
    # numpy.savetxt writes the header as a comment.
    if separator == " " and names[0] == "#":
        return names[1:]
    return [names[0].removeprefix("# "), *names[1:]]


def _decimal_mark(body: list[list[str]]) -> str:
    commas, points = (sum(cells.proves_mark(c, m) for row in body for c in row) for m in ",.")
    return "," if commas and commas >= points else "."
