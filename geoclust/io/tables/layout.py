"""Find a table's separator and decimal mark, and tell its header from titles and from data."""

import math
import re
from collections.abc import Collection
from itertools import pairwise, zip_longest
from typing import NamedTuple

from geoclust.errors import InputError
from geoclust.inputs.names import name_key
from geoclust.io.settings import Dialect
from geoclust.io.tables import cells
from geoclust.io.tables.records import Row, body_of, find_separator, sample

MAX_COLUMNS = 100_000
_ID_NAMES = {"id", "name", "sample"}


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
    below_title: int | None
    """The line on which the table starts, if there is text above it."""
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
        first, header = _first_data_row(rows), None
    else:
        first = _first_full_row(rows, known)
        header = _find_header(rows, first, separator, name, known)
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
        below_title=None if top is rows[0] else top.line,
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


def _first_full_row(rows: list[Row], known: Collection[str]) -> Row:
    """Return the first row that is as wide as the table, and is not a title or an export detail."""
    body = body_of(rows)
    counts = [sum(map(bool, column)) for column in zip_longest(*body)]
    # The first column may be an index without a name.
    needed = [j for j, count in enumerate(counts) if j and 2 * count > len(body)]
    full = [row for row in rows if all(_cell(row, j) for j in needed)] or rows
    widest: list[str] = max(body, key=len)
    numeric = [j for j, cell in enumerate(widest) if cells.is_number(cell)]
    first = full[0]
    for above, row in pairwise(full):
        if _names_any(above, known) or all(cells.is_number(_cell(above, j)) for j in numeric):
            break
        remark = above.cells[0].startswith(("#", "sep=")) or above.spaced > row.spaced
        set_off = remark or row.line > above.end + 1 or len(above.cells) == 1 < len(row.cells)
        if _names_any(row, known) or (set_off and _is_words(row)):
            first = row
    return first


def _first_data_row(rows: list[Row]) -> Row:
    """Return the first row of a table without a header. A title is a comment, or one cell."""
    wide = max(map(len, body_of(rows))) > 1
    titles = (row.cells[0].split()[:1] == ["#"] or (wide and len(row.cells) == 1) for row in rows)
    return next((row for row, is_title in zip(rows, titles, strict=True) if not is_title), rows[0])


def _find_header(
    rows: list[Row], first: Row, separator: str, name: str, known: Collection[str]
) -> Row | None:
    """Return the header, given the first full row; raise if that row could also be data."""
    numbers = list(filter(cells.is_number, first.cells))
    # pandas names columns 0, 1, 2, …, and its index not at all.
    counts_up = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    indexed = counts_up and not first.cells[0]
    if indexed or _is_words(first) or _names_any(first, {*known, *_ID_NAMES}):
        return first
    position = rows.index(first)
    above = [row for row in rows[:position] if not row.cells[0].startswith("#")]
    if above and separator != "," and _lacks_row_name(above[-1], first):
        return above[-1]
    if above:
        raise InputError(
            f"{name}: line {above[-1].line} does not name all {len(first.cells)} cells of line "
            f"{first.line}; correct it, pass --decimal , if commas are decimal marks, or pass "
            "--header 0 if it is a title."
        )
    if counts_up or _may_be_names(first, rows[position + 1 :]):
        raise InputError(
            f"{name}: line {first.line} could be a header or data; "
            f"pass --header {first.line} if it names the columns, or --header 0 if not."
        )
    return None


def _lacks_row_name(header: Row, first: Row) -> bool:
    """Return whether a header is one of R's, which have no cell for the column of row names."""
    named = first.cells[0] == "1" or not cells.is_number(first.cells[0])
    return named and _is_words(header) and len(header.cells) == len(first.cells) - 1


def _may_be_names(first: Row, rest: list[Row]) -> bool:
    """Return whether a row that holds numbers could still be a header, as of bins or years."""
    for column, cell in enumerate(first.cells):
        below = [_cell(row, column) for row in rest]
        if below and not cells.resembles_number(cell) and all(map(cells.is_number, below)):
            return True
    return _is_scale(first) and 2 * sum(map(_is_scale, rest)) < len(rest)


def _is_scale(row: Row) -> bool:
    """Return whether a row's numbers rise in even steps, or for too long to be chance."""
    numbers = [cells.to_number(c.replace(",", ".")) for c in row.cells if cells.is_number(c)]
    steps = [b - a for a, b in pairwise(numbers)]
    if len(steps) < 2 or not all(step > 0 for step in steps):
        return False
    return len(steps) > 4 or all(math.isclose(step, steps[0]) for step in steps)


def _is_words(row: Row) -> bool:
    return not any(map(cells.resembles_number, row.cells))


def _names_any(row: Row, names: Collection[str]) -> bool:
    keys = {name_key(cell) for cell in row.cells if not cells.is_number(cell)}
    return not keys.isdisjoint(map(name_key, names))


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""
