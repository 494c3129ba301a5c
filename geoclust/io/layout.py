"""Find a table's separator, decimal mark and header in its first lines."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from geoclust.errors import InputError
from geoclust.io import cells
from geoclust.io.settings import Dialect

SEPARATORS = ("\t", ";", "|", ",", " ")
"""In the order in which they win a tie."""

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ID_NAMES = {"id", "name", "sample", "center"}


class Record(NamedTuple):
    """One row of a file: its first and last line, and its cells up to the last filled one."""

    line: int
    end: int
    cells: list[str]


class Layout(NamedTuple):
    """Where a table lies in its text, and how it is written."""

    separator: str
    decimal: str
    names: list[str] | None
    """None without a header."""
    width: int
    title_lines: int
    """The number of lines above the table."""
    skipped_lines: int
    """The number of lines above the first row of data."""


def records(text: str, separator: str) -> Iterator[Record]:
    """Yield every row of a text, the empty ones too."""
    lines = (match.group() for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    end = 0
    for row in reader:
        filled = [cell.strip() for cell in row]
        while filled and not filled[-1]:
            filled.pop()
        yield Record(end + 1, end := reader.line_num, filled)


def find_layout(text: str, name: str, dialect: Dialect, known: Collection[str] = ()) -> Layout:
    """Return the layout of a table. A first row with any of the ``known`` names is a header."""
    separator = dialect.separator or find_separator(text)
    rows = _sample(text, separator)
    if not rows:
        raise InputError(f"{name} has no rows that can be read as a table.")
    if dialect.header:
        first = next((row for row in rows if row.line == dialect.header), None)
        if first is None:
            raise InputError(f"{name} has no header on line {dialect.header}.")
        header = first
    else:
        first = _first_full_row(rows)
        header = None if dialect.header == 0 else _find_header(rows, first, separator, name, known)
    top = header or first
    names = None if header is None else _names(header, first, separator)
    body = [row.cells for row in rows if row.line >= first.line]
    return Layout(
        separator,
        dialect.decimal or _decimal_mark(body),
        names,
        width=max(map(len, body)) if names is None else len(names),
        title_lines=top.line - 1 if top is not rows[0] else 0,
        skipped_lines=first.line - 1 if header is None else header.end,
    )


def find_separator(text: str) -> str:
    """Return the separator that splits most rows and lays bare the most numbers."""
    bodies = {mark: _body(_sample(text, mark)) for mark in SEPARATORS if mark in text}
    splitting = {
        mark: body
        for mark, body in bodies.items()
        if any(len(row) > 1 for row in body) or mark in text.lstrip()[:4096].partition("\n")[0]
    }
    # Spaces occur in text too, so they separate only where nothing else does, or numbers alone.
    if len(splitting) > 1 and not all(map(cells.is_number, splitting.get(" ", [["x"]])[-1])):
        splitting.pop(" ", None)

    def evidence(mark: str) -> tuple[int, int]:
        body = splitting[mark]
        numbers = sum(cells.is_number(cell) for row in body for cell in row)
        return numbers, sum(len(row) > 1 for row in body)

    if " " in splitting and not any(len(row) > 1 for row in splitting[" "]):
        del splitting[" "]
    return max(splitting, key=evidence, default=";")


def _sample(text: str, separator: str) -> list[Record]:
    """Return the first rows that are not empty; none if this separator cannot split the text."""
    rows: list[Record] = []
    filled = (row for row in records(text, separator) if row.cells)
    try:
        for row in islice(filled, _SAMPLE_ROWS):
            rows.append(row)
            if len(rows) >= 20 and len(rows) * len(row.cells) > _SAMPLE_CELLS:
                break
    except csv.Error:
        pass
    return rows


def _body(rows: list[Record]) -> list[list[str]]:
    """Return the rows that are surely below any title."""
    return [row.cells for row in rows[len(rows) // 2 :]] or [[]]


def _first_full_row(rows: list[Record]) -> Record:
    """Return the first row that is as wide as the table, and no part of a block of details."""
    body = _body(rows)
    counts = [0] * max(map(len, body))
    for row in body:
        for column, cell in enumerate(row):
            counts[column] += bool(cell)
    # The first column may be an index without a name.
    needed = [j for j, count in enumerate(counts) if j and 2 * count > len(body)]
    full = [row for row in rows if all(j < len(row.cells) and row.cells[j] for j in needed)] or rows
    for above, row in pairwise(full):
        if any(map(cells.is_number, above.cells)):
            break
        if row.line > above.end + 1 and not any(map(cells.is_number, row.cells)):
            return row if any(map(cells.is_number, body[-1])) else full[0]
    return next((row for row in full if not _is_remark(row, full)), full[0])


def _is_remark(row: Record, rows: list[Record]) -> bool:
    """Return whether a row is a comment above the header. ``# x y`` may be the header itself."""
    below = rows[rows.index(row) + 1 :]
    comment = row.cells[0].startswith(("#", "sep="))
    return comment and bool(below) and not any(map(cells.resembles_number, below[0].cells))


def _find_header(
    rows: list[Record], first: Record, separator: str, name: str, known: Collection[str]
) -> Record | None:
    keys = {cells.name_key(cell) for cell in first.cells if not cells.is_number(cell)}
    numbers = [cells.to_number(cell, ".", False) for cell in first.cells if cells.is_number(cell)]
    counts_up = len(numbers) > 1 and numbers == list(range(len(numbers)))
    named = keys & {*_ID_NAMES, *map(cells.name_key, known)}
    if named or not any(map(cells.resembles_number, first.cells)) or (counts_up and keys == {""}):
        return first
    position = rows.index(first)
    above = [row for row in rows[:position] if not row.cells[0].startswith("#")]
    if above and separator != "," and len(above[-1].cells) == len(first.cells) - 1:
        return above[-1]  # R gives the column of row names no cell in the header.
    if above:
        raise InputError(
            f"{name}: line {above[-1].line} does not name all {len(first.cells)} cells of line "
            f"{first.line}; correct it, pass --separator ';' if commas are decimal marks, or pass "
            "--header 0 if it is a title."
        )
    if counts_up or _may_be_names(first.cells, [row.cells for row in rows[position + 1 :]]):
        raise InputError(
            f"{name}: line {first.line} could be a header or data; "
            f"pass --header {first.line} if it names the columns, or --header 0 if not."
        )
    return None


def _may_be_names(first: list[str], rest: list[list[str]]) -> bool:
    """Return whether a row that holds numbers could still be a header, as of bins or years."""
    words = {j: cell for j, cell in enumerate(first) if not cells.resembles_number(cell)}
    if not words or not rest:
        return False
    below = {j: [row[j] for row in rest if j < len(row)] for j in words}
    if any(column and all(map(cells.is_number, column)) for column in below.values()):
        return True
    numbers = [cells.to_number(cell, ".", False) for cell in first if cells.is_number(cell)]
    rising = len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
    return rising and not any(words[j] in column for j, column in below.items())


def _names(header: Record, first: Record, separator: str) -> list[str]:
    names = list(header.cells)
    if header is not first:
        return ["", *names]
    if separator == " " and names[0] == "#":
        return names[1:]
    return [names[0].removeprefix("# "), *names[1:]]


def _decimal_mark(body: list[list[str]]) -> str:
    commas = sum(cells.proves_mark(cell, ",") for row in body for cell in row)
    if commas and commas >= sum(cells.proves_mark(cell, ".") for row in body for cell in row):
        return ","
    return "."
