"""Rohlf's TPS format: for each specimen, ``LM=`` and its landmarks, and then other keys."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from geoclust.errors import GeoclustWarning, InputError
from geoclust.io.files import Source
from geoclust.io.landmarks.specimens import Record, Specimens, without_markers
from geoclust.io.output import atomic
from geoclust.io.tables import cells
from geoclust.kernels import Floats

_KEY = re.compile(r"^[^\S\n]*([A-Za-z]\w*)[^\S\n]*=(.*)", re.MULTILINE)
_START = re.compile(r"^[^\S\n]*LM3?[^\S\n]*=", re.MULTILINE | re.IGNORECASE)
_DETAILS = ("ID", "IMAGE", "SCALE")
# The keys, besides landmarks and curves, that lines of their own may follow.
_UNUSED_BLOCKS = ("CHAINCODE", "RADII", "RADIIXY", "VARIABLES", "COMMENT")


class _Entry(NamedTuple):
    """One key, with the text from its line's end to the next key."""

    source: str
    line: int
    key: str
    value: str
    body: str

    def error(self, reason: str, below: int = 0) -> InputError:
        return InputError(f"{self.source}, line {self.line + below}: {reason}.")

    def rows(self) -> list[tuple[int, str]]:
        """Return the lines that are not blank, each with its distance below the key."""
        return [(k, line) for k, line in enumerate(self.body.split("\n")) if line.strip()]


def is_tps(text: str) -> bool:
    """Return whether a text has a line that starts a TPS record."""
    return bool(_START.search(text, 0, 1 << 16))


def parse_tps(text: str, name: str, missing: Collection[float]) -> Specimens:
    """Return the specimens of a TPS text. A landmark that is ``missing`` on all axes is NaN."""
    numbered = enumerate(_records(text, name), 1)
    found = [_specimen(number, entries, missing) for number, entries in numbered]
    if not found:
        raise InputError(f"{name} is not a TPS file: it has no line that starts with LM=.")
    _require_same_landmarks(found, name)
    landmarks, records = zip(*found, strict=True)
    names = [str(k + 1) for k in range(len(landmarks[0]))]
    specimens = Specimens(name, np.array(landmarks), list(records), names)
    if fault := specimens.mixed_units():
        warnings.warn(fault, GeoclustWarning, stacklevel=2)
    return specimens


def write_tps(target: Source, landmarks: Floats, records: Collection[Record]) -> None:
    """Write (n, landmarks, d) coordinates with the ids and image names of their records."""
    with atomic(target) as part, part.open("w", encoding="utf-8") as file:
        for points, record in zip(landmarks.tolist(), records, strict=True):
            print(f"{'LM3' if landmarks.shape[2] == 3 else 'LM'}={len(points)}", file=file)
            file.writelines(" ".join(map(repr, point)) + "\n" for point in points)
            for key, value in (("IMAGE", record.image), ("ID", record.id)):
                if value:
                    print(f"{key}={' '.join(value.splitlines())}", file=file)


def _records(text: str, name: str) -> Iterator[list[_Entry]]:
    """Yield each specimen's entries, of which the first holds its landmarks."""
    preamble, *parts = _KEY.split(text)
    line = preamble.count("\n") + 1
    above = map(str.split, preamble.split("\n"))
    if parts and any(words and all(map(cells.is_number, words)) for words in above):
        raise InputError(f"{name} has coordinates above its first key, on line {line}.")
    entries: list[_Entry] = []
    for key, value, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        entry = _Entry(name, line, key.upper(), value.strip(), body)
        line += body.count("\n")
        if entry.key in ("LM", "LM3"):
            if entries:
                yield entries
            entries = [entry]
        elif entries:
            entries.append(entry)
        elif entry.key != "COMMENT":
            raise entry.error(f"{key}= comes before any LM=, which must start each specimen")
    if entries:
        yield entries


def _specimen(
    number: int, entries: list[_Entry], missing: Collection[float]
) -> tuple[Floats, Record]:
    first, *others = entries
    details: dict[str, _Entry] = {}
    for entry in others:
        if entry.key in _DETAILS and details.setdefault(entry.key, entry).value != entry.value:
            raise entry.error(f"record {number} has a second, different {entry.key}=")
        if entry.key != "POINTS" and entry.key not in _UNUSED_BLOCKS:
            for below, row in entry.rows():
                raise entry.error(f"{row!r:.40} follows no LM= or POINTS=", below)
    # Some programs put the specimen's name after the count.
    texts = {"ID": "".join(first.value.split(maxsplit=1)[1:]), "IMAGE": ""}
    texts |= {key: entry.value for key, entry in details.items() if entry.value}
    record = Record(number, texts["ID"], texts["IMAGE"])
    scale = _scale(details["SCALE"], record) if "SCALE" in details else None
    landmarks, *curves = (
        without_markers(_points(entry), missing) * (scale or 1)
        for entry in (first, *(entry for entry in others if entry.key == "POINTS"))
    )
    return landmarks, record._replace(scale=scale, curves=tuple(curves))


def _scale(entry: _Entry, record: Record) -> float | None:
    if cells.is_missing(entry.value):
        message = f"{entry.source}, line {entry.line}: SCALE= is empty, so {record} is not scaled."
        warnings.warn(message, GeoclustWarning, stacklevel=2)
        return None
    scale = cells.to_number(entry.value.replace(",", "."))
    if not 0 < scale < math.inf:
        raise entry.error(f"SCALE= must be a positive number, not {entry.value!r:.40}")
    return scale


def _points(entry: _Entry) -> Floats:
    """Return the (count, d) coordinates below ``LM=``, ``LM3=`` or ``POINTS=``."""
    count, rows = (entry.value.split() or [""])[0], entry.rows()
    if not count.isdecimal():
        raise entry.error(f"{entry.key}= must be a whole number, not {entry.value!r:.40}")
    points = [_coordinates(entry, below, row) for below, row in rows]
    if (count.lstrip("0") or "0") != str(len(points)):
        raise entry.error(f"{entry.key}={count:.20} is followed by {len(points)} points")
    width = 3 if entry.key == "LM3" or (points and len(points[0]) == 3) else 2
    for (below, row), point in zip(rows, points, strict=True):
        if len(point) != width:
            raise entry.error(f"expected {width} coordinates, not {row.strip()!r:.60}", below)
    return np.array(points).reshape(len(points), width)


def _coordinates(entry: _Entry, below: int, row: str) -> list[float]:
    """Return a line's numbers. Commas are decimal marks where something else separates them."""
    words = row.replace(";", " ").replace(", ", " ").split()
    if len(words) == 1:
        words = words[0].split(",")
    try:
        point = list(map(float, words))
    except ValueError:
        point = [_coordinate(entry, below, word, "." if "." in row else ",") for word in words]
    if math.inf in point or -math.inf in point:
        raise entry.error(f"{row.strip()!r:.60} is not finite", below)
    return point


def _coordinate(entry: _Entry, below: int, word: str, mark: str) -> float:
    number = cells.to_number(word, mark)
    if math.isnan(number) and not cells.is_missing(word):
        raise entry.error(f"{word!r:.40} is not a number with the decimal mark {mark!r}", below)
    return number


def _require_same_landmarks(found: list[tuple[Floats, Record]], name: str) -> None:
    shapes = Counter(landmarks.shape for landmarks, _ in found if len(landmarks))
    if not shapes:
        curves = ", only curves, which are not used" * any(record.curves for _, record in found)
        raise InputError(f"{name} has no landmarks{curves}.")
    count, d = usual = shapes.most_common(1)[0][0]
    for landmarks, record in found:
        if landmarks.shape != usual:
            size, axes = landmarks.shape
            own = f"{size} landmarks in {axes}-D" if size else "no landmarks"
            raise InputError(f"{name}: {record} has {own}, but others have {count} in {d}-D.")
