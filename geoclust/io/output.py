"""Write results whole or not at all, and never over an input."""

import codecs
import contextlib
import csv
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from geoclust.errors import InputError
from geoclust.io.files import Format, Source, format_of, suffix
from geoclust.io.tables import cells


def check_outputs(outputs: Iterable[Source | None], inputs: Iterable[Source | None]) -> None:
    """Raise unless each output can be written, and is neither an input nor another output."""
    read = {_identity(source) for source in inputs if source is not None}
    written: set[object] = set()
    for output in outputs:
        if output is None or _is_stream(output):
            continue
        path, identity = Path(output).resolve(), _identity(output)
        if identity in read:
            raise InputError(f"{output} is an input; choose another name for the result.")
        if identity in written:
            raise InputError(f"Two results would be written to {output}; give each its own name.")
        if format_of(output) in (Format.UNSUPPORTED, Format.NPZ):
            raise InputError(f"{output}: {suffix(output)} files are not written; use .csv.")
        if path.is_dir() or str(output).endswith(("/", os.sep)):
            raise InputError(f"{path} is a folder; name a file in it.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {output}: the folder {path.parent} does not exist.")
        if not all(os.access(part, os.W_OK) for part in (path.parent, path) if part.exists()):
            raise InputError(f"Cannot write {output}: permission is denied.")
        written.add(identity)


@contextlib.contextmanager
def atomic(target: Source) -> Iterator[Path]:
    """Yield a path to write to, with the same extension, that then replaces ``target``."""
    if _is_stream(target):
        yield Path(target)
        return
    path = Path(target).resolve()
    part = path.with_name(f".{secrets.token_hex(8)}{Path(target).suffix}")
    try:
        part.touch(exist_ok=False)
        if path.exists():
            shutil.copymode(path, part)
        yield part
        with part.open("r+b") as file:
            os.fsync(file.fileno())
        part.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
    finally:
        part.unlink(missing_ok=True)


def write_table(target: Source, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write CSV, or TSV for ``.tsv``; "-" is standard output. Text is never run as a formula."""
    guarded = ([cells.as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    write_guarded_table(target, header, guarded)


def write_guarded_table(target: Source, header: Sequence[str], rows: Iterable[Any]) -> None:
    """Write many rows faster than `write_table`, if `as_text` has guarded their texts."""
    with _text_file(target) as file:
        separator = "\t" if format_of(target) is Format.TSV else ","
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(map(cells.as_text, header))
        writer.writerows(rows)


def write_json(target: Source, document: Any) -> None:
    """Write one JSON value, in which arrays become lists; "-" is standard output."""
    write_text(target, json.dumps(document, allow_nan=False, default=_plain))


def write_array(target: Source, array: Any) -> None:
    """Write a ``.npy`` file."""
    import numpy as np

    with atomic(target) as part, part.open("wb") as file:
        np.save(file, array)


def write_text(target: Source, text: str) -> None:
    """Write text and a line end, as UTF-8; "-" is standard output."""
    with _text_file(target) as file:
        file.write(text + "\n")


@contextlib.contextmanager
def _text_file(target: Source) -> Iterator[Any]:
    if target == "-":
        yield codecs.getwriter("utf-8")(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with atomic(target) as part, part.open("w", encoding="utf-8", newline="") as file:
        yield file


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(f"A {type(value).__name__} cannot be written to a file.")
    return value.tolist()


def _is_stream(target: Source) -> bool:
    """Return whether the target is standard output, a device or a pipe, which is not replaced."""
    path = Path(target)
    return target == "-" or path.is_char_device() or path.is_fifo()


def _identity(source: Source) -> object:
    """Return a value that is equal for all names of one file."""
    try:
        status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
    except (OSError, ValueError):
        return Path(source).resolve()
    return status.st_dev, status.st_ino
