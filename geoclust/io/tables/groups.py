"""The rows of a table that together form one point."""

import warnings
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geoclust.errors import GeoclustWarning
from geoclust.io.tables.cells import why_not_number
from geoclust.io.tables.table import Coded, Table
from geoclust.kernels import Floats, Indices


class Groups:
    """Rows that agree in the key ``columns``, in order of first appearance.

    Without key columns every row is a group of its own. ``codes`` holds each row's group, and
    ``sizes`` each group's number of rows.
    """

    def __init__(self, table: Table, columns: Sequence[int] = ()) -> None:
        self.table, self.columns = table, list(columns)
        self.codes: Indices = np.arange(len(table))
        for position, column in enumerate(columns):
            codes, texts = labels_in(table, column)
            self.codes = pd.factorize(self.codes * len(texts) + codes)[0] if position else codes
        self.sizes: Indices = np.bincount(self.codes)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def order(self) -> Indices:
        """The rows, group after group and otherwise in file order."""
        rows = np.arange(len(self.codes))
        if (self.codes[1:] >= self.codes[:-1]).all():
            return rows
        # Distinct keys allow the vectorised sort, which is several times faster than a stable one.
        return np.asarray(np.sort((self.codes << 32) | rows) & 0xFFFFFFFF)

    @cached_property
    def first(self) -> Indices:
        """The first row of each group."""
        return self.order.take(np.cumsum(self.sizes) - self.sizes)

    @cached_property
    def positions(self) -> Indices:
        """Each row's place in its group."""
        places = np.empty_like(self.codes)
        starts = np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        places[self.order] = np.arange(len(places)) - starts
        return places

    @cached_property
    def ids(self) -> list[str]:
        """The keys of each group, joined by "/"."""
        if len(self.columns) == 1:
            return self.table.codes(self.columns[0]).texts
        return self.joined(self.columns)

    def joined(self, columns: Sequence[int]) -> list[str]:
        """Return the cells of each group's first row in these columns, joined by "/"."""
        coded = map(self.table.codes, columns)
        parts = [map(texts.__getitem__, codes[self.first].tolist()) for codes, texts in coded]
        return list(map("/".join, zip(*parts, strict=True))) or [""] * len(self)

    def varies(self, values: NDArray[np.generic]) -> NDArray[np.bool_]:
        """Return, for each row, whether its value differs from that of its group's first row."""
        return np.asarray(values != values[self.first][self.codes])

    def is_constant(self, values: Floats) -> bool:
        """Return whether each group has one value, with NaN read as 0."""
        ends = self.first, self.order.take(np.cumsum(self.sizes) - 1)
        # A measurement shows in the first and last rows, which spares the pass over all.
        firsts, lasts = (np.nan_to_num(values.take(rows)) for rows in ends)
        return np.array_equal(firsts, lasts) and not self.varies(np.nan_to_num(values)).any()

    def require_constant(self, column: int, values: NDArray[np.generic], remedy: str = "") -> None:
        """Raise unless ``values``, which come from ``column``, are the same within each group."""
        if len(self) < len(values) and (varying := self.varies(values)).any():
            row = int(varying.argmax())
            reason = f"the value differs within the group {self.ids[self.codes[row]]!r}"
            raise self.table.error(row, column, f"{reason}; {remedy or 'it must have one'}")

    def text(self, column: int) -> list[str]:
        """Return each group's one text in a column."""
        self.require_constant(column, labels_in(self.table, column).codes)
        return self.joined([column])

    def amounts(self, column: int) -> Floats:
        """Return each group's one number, such as a weight, in a column."""
        values = self.table.amounts(column)
        self.require_constant(column, values)
        return values[self.first]


def labels_in(table: Table, column: int) -> Coded:
    """Return `Table.codes` for a column that must have a label in every row."""
    codes, texts = coded = table.codes(column)
    if "" in texts:
        raise table.error(int((codes == texts.index("")).argmax()), column, why_not_number(""))
    joined = "".join(texts)
    if joined != joined.casefold() and len(set(map(str.casefold, texts))) < len(texts):
        fault = f"Some values of {table.names[column]!r} differ only in letter case"
        warnings.warn(f"{fault}; they are kept apart.", GeoclustWarning, stacklevel=2)
    return coded
