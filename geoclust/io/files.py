"""The one table of suffixes, and the bytes or the text of a file or of standard input."""

import codecs
import io
import sys
from enum import Enum
from pathlib import Path
from typing import TypeAlias

from geoclust.errors import InputError

Source: TypeAlias = str | Path
"""A path, or "-" for standard input."""

MAX_BYTES = 2**31


class Format(Enum):
    """A file format, whose value is its suffixes."""

    CSV = (".csv",)
    TSV = (".tsv",)
    TEXT = (".txt",)
    JSON = (".json",)
    NPY = (".npy",)
    NPZ = (".npz",)
    TPS = (".tps",)
    TOML = (".toml",)
    PICTURE = (".png", ".svg", ".pdf")
    UNSUPPORTED = (".xlsx", ".xls", ".ods", ".parquet", ".mat", ".h5", ".pkl", ".gz", ".zip")
    """Those that users may try, and that are neither read nor written."""


def suffix(path: str | Path) -> str:
    """Return the extension of a file, in lower case."""
    return Path(path).suffix.lower()


def format_of(path: str | Path) -> Format | None:
    """Return the format that a file's suffix stands for, if any."""
    return next((known for known in Format if suffix(path) in known.value), None)


def title(source: Source) -> str:
    """Return what messages call a source."""
    return "standard input" if source == "-" else str(source)


def check_size(source: Source, size: int) -> None:
    """Refuse more than `MAX_BYTES` from one source."""
    if size > MAX_BYTES:
        raise InputError(
            f"{title(source)} is over the limit of {MAX_BYTES / 2**30:g} GiB; "
            "split it into several files."
        )


def read_bytes(source: Source) -> bytes:
    """Return all that a source holds."""
    try:
        if source == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            check_size(source, Path(source).stat().st_size)
            data = Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {title(source)}: {error.strerror}.") from None
    check_size(source, len(data))
    return data


def read_text(source: Source, encoding: str = "utf-8") -> str:
    """Return the text of a source, without a byte-order mark and with "\\n" as the line end."""
    if format_of(source) is Format.UNSUPPORTED:
        raise InputError(f"{source}: {suffix(source)} files are not read; save the table as CSV.")
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(io.BytesIO(read_bytes(source)), codec).read()
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}; try cp1252 or utf-16.") from None
    except UnicodeError:
        raise InputError(
            f"{title(source)} is not {encoding} text; save it as UTF-8 text, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{title(source)}, line {line}: a NUL character is not text; remove it.")
    if not text or text.isspace():
        raise InputError(f"{title(source)} is empty.")
    return text
