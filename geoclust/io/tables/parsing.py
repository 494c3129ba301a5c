"""Parse the rows of a table into columns, with pandas' C parser."""

import io
import re
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from geoclust.errors import InputError
from geoclust.io.tables.layout import Layout

_MOST_SURPLUS_SEPARATORS = 100
_SCAN_BYTES = 2**16


def parse_columns(body: bytes, layout: Layout, as_text: Collection[int], name: str) -> list[Any]:
    """Return the columns as arrays, and more for any cells beyond the table's last column.

    Empty lines are rows too, so that a row's index tells its line. Empty cells are NaN.
    """
    separator = layout.separator.encode()
    # The spare column shows surplus cells, which pandas would drop at the start of a chunk.
    width = max(layout.width, io.BytesIO(body).readline().count(separator) + 1) + 1
    try:
        return _parse(body, layout, as_text, width)
    except pd.errors.ParserError:
        widest = max(line.count(separator) for line in io.BytesIO(body)) + 1
    try:
        return _parse(
            body, layout, as_text, int(np.clip(widest, width, width + _MOST_SURPLUS_SEPARATORS))
        )
    except pd.errors.ParserError as error:
        place = re.search(r"line (\d+)|row (\d+)", str(error))
        line = layout.skipped_lines + (int(place[1] or int(place[2]) + 1) if place else 1)
        fault = "a quotation mark is never closed" if "EOF" in str(error) else "too many cells"
        raise InputError(f"{name}, line {line}: {fault}.") from None


def has_plain_integers(body: bytes, separator: str) -> bool:
    """Return whether columns of digits will be parsed as integers that print as they were typed.

    A cell that starts with + or like 007 would not, and an empty line turns integers into floats.
    """
    for start in range(0, len(body), _SCAN_BYTES):
        chunk = (body[start - 1 : start] or b"\n") + body[start : start + _SCAN_BYTES + 1] + b" "
        characters = np.frombuffer(chunk, np.uint8)
        before, this, after = characters[:-2], characters[1:-1], characters[2:]
        # White space and the quotation mark come first in ASCII.
        starts_cell = (before <= ord('"')) | (before == ord(separator))
        decorated = (this == ord("+")) | ((this == ord("0")) & (after - ord("0") < 10))
        if (starts_cell & decorated).any() or ((before == ord("\n")) & (this == before)).any():
            return False
    return True


def _parse(body: bytes, layout: Layout, as_text: Collection[int], width: int) -> list[Any]:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=layout.separator,
            decimal=layout.decimal,
            header=None,
            names=range(width),
            dtype=dict.fromkeys(as_text, object),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    return [np.asarray(column) for _, column in frame.items()]
