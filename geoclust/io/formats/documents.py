"""Points in JSON and in NumPy's files, which hold nested lists or arrays."""

import io
import json
import re
import zipfile
import zlib
from collections import Counter
from typing import Any

import numpy as np

from geoclust.errors import InputError, listed, unknown_name
from geoclust.io.dataset import Dataset, Numerals, Sample
from geoclust.io.files import Format, Source, check_size, format_of, read_bytes, read_text, title
from geoclust.io.settings import Selection
from geoclust.metric import Gaussian, PointKind, as_weights

_JSON_START = re.compile(r'\s*(\[\s*[\[\]{"\d-]|\{\s*")')
_POINT_KEYS = ("points", "point", "X", "data")
_KEYS = {"means": "mean", "covs": "cov", "covariance": "cov", "covariances": "cov"}


def read_content(source: Source, encoding: str) -> Any:
    """Return the lists or arrays of a JSON or NumPy file, and the text of any other."""
    if format_of(source) in (Format.NPY, Format.NPZ):
        return _read_arrays(source)
    text = read_text(source, encoding)
    may_be_json = format_of(source) not in (Format.CSV, Format.TSV) and _JSON_START.match(text)
    if format_of(source) is not Format.JSON and not may_be_json:
        return text
    if isinstance(document := parse_json(text, title(source)), str):
        raise InputError(f"{title(source)} holds no list of points.")
    return document


def parse_json(text: str, name: str) -> Any:
    """Return the value in a JSON text. A key that an object repeats is an error."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(merged := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{name}: an object has the key {key!r} twice; keep one.")
        return merged

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        place = f"{name}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: this is not valid JSON ({error.msg.lower()}).") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to hold points.") from None


def _read_arrays(source: Source) -> Any:
    """Return the array of a ``.npy`` file, or the arrays of a ``.npz`` file by name."""
    data = io.BytesIO(read_bytes(source))
    try:
        stored = np.load(data, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return stored
        check_size(source, sum(member.file_size for member in stored.zip.infolist()))
        arrays = dict(stored)
    except InputError:
        raise
    except (ValueError, EOFError, OSError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{source} is damaged or holds pickled objects, which are not read; save plain "
            "arrays, or numpy.savez(file, *points) for points of different sizes."
        ) from None
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays


def from_document(document: Any, name: str, kind: PointKind, selection: Selection) -> Dataset:
    """Return the points of a list, of an object with ``points``, or of one from ids to points."""
    if selection.group or selection.mass or (selection.columns and not _has_records(document)):
        raise InputError(f"--group, --mass and --columns are for tables, which {name} is not.")
    items, fields = _split(document, name, selection)

    def field(key: str | None) -> Any:
        if key is None:
            return None
        if key not in fields:
            raise InputError(f"{name}: {unknown_name('key', key, fields)}")
        if not _is_sequence(values := fields[key]) or len(values) != len(items):
            raise InputError(f"{name}: {key!r} must hold one value for each of the points.")
        return values

    ids = field(selection.id or next((key for key in ("ids", "id") if key in fields), None))
    names = Numerals(np.arange(len(items))) if ids is None else _texts(ids)
    truth, weights = field(selection.truth), field(selection.sample_weight)
    dataset = Dataset(
        items,
        names,
        lambda _: name,
        truth=None if truth is None else _texts(truth),
        named=ids is not None,
        notes=[f"Reading {len(items):,} points, with the ids {listed(names, most=5)}"],
    )
    with dataset.naming_points():
        dataset.weights = None if weights is None else as_weights(weights, len(items))
        if not isinstance(items, np.ndarray) and dict in map(type, items):
            items = [_unwrapped(item, selection) for item in items]
        if selection.fit:
            flags = field(selection.censored) if selection.censored else [None] * len(items)
            dataset.points = list(map(Sample, items, flags))
        else:
            dataset.points = kind.from_json(items)
    return dataset


def _split(document: Any, name: str, selection: Selection) -> tuple[Any, dict[str, Any]]:
    """Return one item for each point, and by key the lists that have one value for each."""
    fields: dict[str, Any] = {}
    items = document
    if isinstance(document, dict):
        fields = _usual_keys(document)
        rest = list(_without_roles(fields, selection))
        alone = rest[0] if len(rest) == 1 < len(fields) else None
        key = next((key for key in _POINT_KEYS if key in fields), alone)
        if key is not None:
            items = fields[key]
        elif all(_is_sequence(fields.get(key)) for key in Gaussian._fields):
            if len(fields["mean"]) != len(fields["cov"]):
                raise InputError(f"{name} must have as many means as covariances.")
            items = list(map(Gaussian, fields["mean"], fields["cov"]))
        else:
            items, fields = list(document.values()), {"ids": list(document)}
    if not _is_sequence(items) or not len(items):
        raise InputError(f"{name} holds no list of points.")
    if _has_records(items):
        shared = set(items[0]).intersection(*items)
        fields = {name: [item[name] for item in items] for name in shared} | fields
    return items, fields


def _usual_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {_KEYS.get(key, key): value for key, value in record.items()}


def _without_roles(record: dict[str, Any], selection: Selection) -> dict[str, Any]:
    named = selection.id, selection.truth, selection.sample_weight, selection.censored
    return {key: value for key, value in record.items() if key not in ("id", "ids", *named)}


def _has_records(items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) > 0


def _texts(values: Any) -> list[str]:
    return [str(value).strip() for value in values]


def _unwrapped(item: Any, selection: Selection) -> Any:
    """Return the point in a record, which may also hold an id and labels."""
    if not isinstance(item, dict):
        return item
    if selection.columns:
        return [item.get(key) for key in selection.columns[0]]
    rest = _without_roles(_usual_keys(item), selection)
    key = next((key for key in _POINT_KEYS if key in rest), None)
    return rest if key is None or "weights" in rest else rest[key]
