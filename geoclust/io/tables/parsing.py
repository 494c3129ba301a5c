"""Parse the rows of a table into columns, with pandas' C parser."""

import contextlib
import io
import re
import tempfile
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geoclust.errors import InputError
from geoclust.io.tables.layout import Layout
from geoclust.kernels import kernel

_MOST_SURPLUS_SEPARATORS = 100
_PARALLEL_BYTES = 5 << 20
_QUOTE, _PLUS, _ZERO, _NINE, _NEWLINE = np.frombuffer(b'"+09\n', np.uint8)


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
        width = int(np.clip(widest, width, width + _MOST_SURPLUS_SEPARATORS))
    try:
        return _parse(body, layout, as_text, width)
    except pd.errors.ParserError as error:
        place = re.search(r"line (\d+)|row (\d+)", str(error))
        line = layout.skipped_lines + (int(place[1] or int(place[2]) + 1) if place else 1)
        fault = "a quotation mark is never closed" if "EOF" in str(error) else "too many cells"
        raise InputError(f"{name}, line {line}: {fault}.") from None


def has_plain_integers(body: bytes, separator: str) -> bool:
    """Return whether columns of digits will be parsed as integers that print as they were typed.

    A cell that starts with + or like 007 would not, and an empty line turns integers into floats.
    """
    parts = b"\n" + body[:2] + b" ", body, body[-2:] + b" "
    return not any(_is_decorated(np.frombuffer(part, np.uint8), ord(separator)) for part in parts)


@kernel
def _is_decorated(text: NDArray[np.uint8], separator: int) -> bool:
    found, mark = False, np.uint8(separator)
    middles, ends = text[1:], text[2:]
    for i in range(len(ends)):
        before, this, after = text[i], middles[i], ends[i]
        # White space and the quotation mark come first in ASCII.
        starts_cell = (before <= _QUOTE) | (before == mark)
        decorated = (this == _PLUS) | ((this == _ZERO) & (after >= _ZERO) & (after <= _NINE))
        found |= (starts_cell & decorated) | ((before == _NEWLINE) & (this == _NEWLINE))
    return found


@contextlib.contextmanager
def _as_source(body: bytes) -> Iterator[Any]:
    """Yield what pandas reads fastest: it parses on all cores, but only a large file on disk."""
    if len(body) < _PARALLEL_BYTES:
        yield io.BytesIO(body)
        return
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rows")).write_bytes(body)
        yield path


def _parse(body: bytes, layout: Layout, as_text: Collection[int], width: int) -> list[Any]:
    quiet = warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning)
    with quiet, _as_source(body) as source:
        frame = pd.read_csv(
            source,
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
