"""A table of cells that are read as numbers or as text, and that know their line."""

import contextlib
import csv
import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from geoclust.errors import InputError, unknown_name
from geoclust.inputs.names import name_key
from geoclust.io.dataset import Numerals
from geoclust.io.files import Source, read_text, title
from geoclust.io.settings import Dialect
from geoclust.io.tables import cells, summaries
from geoclust.io.tables.layout import find_layout
from geoclust.io.tables.parsing import has_plain_integers, parse_columns
from geoclust.io.tables.records import records
from geoclust.kernels import Floats, Indices

_ID_NAME = re.compile(r"(?i:(.*[\W_])?ids?|id[\W_].*|unnamed: \d+)|.*[a-z]I[Dd]|#?")


def read_table(
    source: Source, dialect: Dialect | None = None, text_columns: Collection[str] = ()
) -> "Table":
    """Read a CSV or TSV file. Naming the ``text_columns`` that hold ids saves a second pass."""
    dialect = dialect or Dialect()
    return Table(read_text(source, dialect.encoding), title(source), dialect, text_columns)


def is_id_name(name: str) -> bool:
    """Return whether a column name such as ``id``, ``scan_id`` or none at all marks an id."""
    return bool(_ID_NAME.fullmatch(name))


class Coded(NamedTuple):
    """A column as each row's index into its distinct texts, and those texts in file order."""

    codes: Indices
    texts: list[str]


class Table:
    """The rows of a table that are not empty. Rows and columns are given by their index.

    ``names`` holds the column names; a table without a header has the names "1", "2", ….
    ``padded`` holds the columns whose numbers have leading zeros.
    """

    def __init__(
        self, text: str, name: str, dialect: Dialect, text_columns: Collection[str] = ()
    ) -> None:
        self.name = name
        self._thousands = dialect.decimal is not None
        self._layout = layout = find_layout(text, name, dialect, text_columns)
        self.has_header = layout.names is not None
        self.rename(layout.names or [str(j + 1) for j in range(layout.width)])
        self.padded = layout.padded
        self._body = _below(text, layout.skipped_lines).encode()
        self._as_text = self._expected_text(text_columns)
        self._codes: dict[int, Coded] = {}
        self._columns = parse_columns(self._body, layout, self._as_text, name)
        self._rows = np.arange(len(self._columns[0]))
        self._drop_empty_rows()
        self._refuse_surplus_cells()
        if not len(self):
            raise InputError(f"{name} has a header but no rows.")
        if first_line := layout.below_title:
            logging.getLogger("geoclust").info("%s: the table starts on line %d", name, first_line)

    def __len__(self) -> int:
        return len(self._rows)

    # Columns

    def rename(self, names: list[str]) -> None:
        """Give the columns these names."""
        self.names = names
        self._by_key: dict[str, list[int]] = {}
        for column, name in enumerate(names):
            self._by_key.setdefault(name_key(name), []).append(column)

    def matching(self, name: str) -> list[int]:
        """Return the columns of this name or, if there are none, of it in any case and spacing."""
        similar = self._by_key.get(name_key(name), [])
        return [j for j in similar if self.names[j] == name] or list(similar)

    def find(self, name: str) -> int:
        """Return the one column of this name."""
        found = self.matching(name)
        if not found:
            raise InputError(f"{self.name}: {unknown_name('column', name, self.names[:50])}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}; rename them.")
        return found[0]

    def find_all(self, names: Iterable[str]) -> list[int]:
        """Return the columns of these names, where ``a..b`` stands for the columns a to b."""
        found: list[int] = []
        for name in names:
            if ".." in name and not self.matching(name):
                first, last = sorted(map(self.find, name.split("..", 1)))
                found += range(first, last + 1)
            else:
                found.append(self.find(name))
        return found

    def others(self, taken: Collection[int | None]) -> list[int]:
        """Return the columns that are not among ``taken``."""
        return [j for j in range(len(self.names)) if j not in taken]

    def is_numeric(self, column: int) -> bool:
        """Return whether at least half of the cells that have a value are meant as numbers."""
        if self._is_parsed(column):
            return not np.isnan(self._columns[column]).all()
        codes, texts = self.codes(column)
        counted = zip(texts, np.bincount(codes), strict=True)
        votes = islice((pair for pair in counted if not cells.is_missing(pair[0])), 1000)
        balance = [count if cells.resembles_number(text) else -count for text, count in votes]
        return bool(balance) and sum(balance) >= 0

    def numbers(self, columns: Sequence[int], *, blanks: bool = False) -> Floats:
        """Return a (rows, columns) array. An empty cell is an error or, with ``blanks``, NaN."""
        result = np.empty((len(self), len(columns)))
        faults = []
        for position, column in enumerate(columns):
            result[:, position] = values = self.values(column)
            bad = ~np.isfinite(values)
            if blanks and bad.any():
                bad &= ~self._blank(column)
            if bad.any():
                faults.append((int(bad.argmax()), column))
        if faults:
            row, column = min(faults)
            reason = cells.why_not_number(self.cell(row, column))
            if len(faults) == len(columns) and max(faults)[0] == 0 and self._has_words(0, columns):
                remedy = f"delete a row of units, or pass --header {self.line(0)} for a header"
                reason = f"{self.cell(0, column)!r} is not a number; {remedy}"
            raise self.error(row, column, reason)
        return result

    def amounts(self, column: int) -> Floats:
        """Return a column of numbers that must not be negative, such as masses or lengths."""
        values = self.numbers([column])[:, 0]
        if (values < 0).any():
            raise self.error(int((values < 0).argmax()), column, "it must not be negative")
        return values

    def values(self, column: int) -> Floats:
        """Return a column as numbers, with NaN for each cell that holds none."""
        if self._is_parsed(column):
            return np.asarray(self._columns[column], dtype=float)
        codes, texts = self.codes(column)
        mark = self._layout.decimal
        return np.array([cells.to_number(text, mark, self._thousands) for text in texts])[codes]

    def text(self, column: int) -> list[str]:
        """Return the cells of a column as they were typed, without surrounding spaces."""
        codes, texts = self.codes(column)
        return texts if len(texts) == len(codes) else [texts[code] for code in codes.tolist()]

    def codes(self, column: int) -> Coded:
        """Return the cells of a column as they were typed, each distinct text once."""
        if column not in self._codes:
            if not (self._is_text(column) or self._is_integer(column)):
                self._parse_as_text(column)
            self._codes[column] = _factorize(self._columns[column])
        return self._codes[column]

    def distinct_ids(self, column: int) -> Sequence[str] | None:
        """Return the texts of a column if none is empty and no two are the same."""
        if self._is_integer(column):
            values = self._columns[column]
            return Numerals(values) if np.diff(np.sort(values)).all() else None
        texts = self.codes(column).texts
        return texts if len(texts) == len(self) and "" not in texts else None

    # Places

    def line(self, row: int) -> int:
        """Return the line on which a row starts."""
        skipped, position = self._layout.skipped_lines, int(self._rows[row])
        if b'"' in self._body:
            # A quoted cell may span lines. Past one too long to split, lines are counted as rows.
            with contextlib.suppress(csv.Error):
                below = records(self._body.decode(), self._layout.separator)
                return skipped + next(islice(below, position, None)).line
        return skipped + position + 1

    def cell(self, row: int, column: int) -> str:
        """Return one cell as it was typed."""
        codes, texts = self.codes(column)
        return texts[int(codes[row])]

    def error(self, row: int, column: int, reason: str) -> InputError:
        """Return the error for one cell."""
        name = repr(self.names[column]) if self.has_header and self.names[column] else column + 1
        return InputError(f"{self.name}, line {self.line(row)}, column {name}: {reason}.")

    def ends_in_remark(self) -> bool:
        """Return whether the last line has no separator, as a footnote has none."""
        return self._layout.separator.encode() not in self._body.rpartition(b"\n")[2]

    def refuse_totals(self, coordinates: Sequence[int]) -> None:
        """Raise if a row holds totals or other statistics of the rest."""
        reason = "this row holds totals, not a point; delete it, or rename it"
        values = map(self.values, coordinates)
        if found := summaries.find_summary(self._columns, coordinates, self.values):
            raise self.error(*found, reason)
        if len(coordinates) > 1 and all(map(summaries.ends_in_sum, values)):
            raise self.error(len(self) - 1, coordinates[0], reason)

    # Parsing

    def _expected_text(self, names: Collection[str]) -> set[int]:
        """Return the columns of ids that cannot be parsed as integers, which is much faster."""
        keys = set(map(name_key, names))
        ids = {j for j, n in enumerate(self.names) if name_key(n) in keys or is_id_name(n)}
        integers = ids & self._layout.digits
        if integers and self._plain_integers:
            ids -= integers
        return ids | self.padded

    def _parse_as_text(self, column: int) -> None:
        """Parse a column again as text, and in the same pass all that mix numbers and text."""
        unparsed = (j for j in range(len(self.names)) if not self._is_parsed(j))
        columns = {column, *(j for j in unparsed if not self._is_text(j))}
        self._as_text |= columns
        parsed = parse_columns(self._body, self._layout, self._as_text, self.name)
        for j in columns:
            self._columns[j] = parsed[j][self._rows]

    def _is_text(self, column: int) -> bool:
        return column in self._as_text or infer_dtype(self._columns[column]) == "string"

    @cached_property
    def _plain_integers(self) -> bool:
        return has_plain_integers(self._body, self._layout.separator)

    def _has_words(self, row: int, columns: Sequence[int]) -> bool:
        texts = (self.cell(row, column) for column in columns)
        return any(not (cells.resembles_number(t) or cells.is_missing(t)) for t in texts)

    def _is_parsed(self, column: int) -> bool:
        return self._columns[column].dtype.kind in "iuf"

    def _is_integer(self, column: int) -> bool:
        """Return whether a column holds integers that print as they were typed."""
        values = self._columns[column]
        return values.dtype.kind == "i" and values.min() >= 0 and self._plain_integers

    def _blank(self, column: int, rows: Indices | slice = slice(None)) -> Any:
        typed = self._columns[column][rows]
        blank = pd.isna(typed)
        if typed.dtype == object:
            blank |= np.array([isinstance(cell, str) and cell.isspace() for cell in typed], bool)
        return blank

    def _drop_empty_rows(self) -> None:
        empty = self._rows
        for column in sorted(range(len(self._columns)), key=self._is_parsed, reverse=True):
            empty = empty[self._blank(column, empty)]
            if not len(empty):
                return
        self._rows = np.delete(self._rows, empty)
        self._columns = [column[self._rows] for column in self._columns]

    def _refuse_surplus_cells(self) -> None:
        for column in range(len(self.names), len(self._columns)):
            filled = ~self._blank(column)
            if filled.any():
                raise InputError(
                    f"{self.name}, line {self.line(filled.argmax())}, column {column + 1}: the "
                    f"table has only {len(self.names)} columns; is a separator part of a value?"
                )
        del self._columns[len(self.names) :]


def _below(text: str, lines: int) -> str:
    """Return the text after so many lines, without its last line ends, in one copy."""
    start, stop = 0, len(text)
    for _ in range(lines):
        start = text.find("\n", start) + 1 or stop
    while stop > start and text[stop - 1] == "\n":
        stop -= 1
    return text[start:stop]


def _factorize(typed: Any) -> Coded:
    codes, distinct = pd.factorize(typed, use_na_sentinel=False)
    if typed.dtype.kind == "i":
        return Coded(codes, list(map(str, distinct.tolist())))
    texts = np.where(pd.isna(distinct), "", distinct.astype(object)).tolist()
    tidy = list(map(str.strip, texts))
    if not "".join(tidy).isascii():
        tidy = [unicodedata.normalize("NFC", text) for text in tidy]
    if tidy != texts:
        merged, distinct = pd.factorize(np.array(tidy, dtype=object))
        codes, tidy = merged[codes], distinct.tolist()
    return Coded(codes, tidy)
