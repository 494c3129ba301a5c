"""Files of centres, which users keep. Every later release reads what is written here.

JSON is an object with ``format``, ``version``, ``kind``, ``columns`` and ``points``. CSV has the
centre's number in a first column ``center``, then its coordinates as a table of points has them.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.errors import InputError, listed
from geoclust.inputs.names import Names, name_key
from geoclust.io.dataset import Dataset
from geoclust.io.dispatch import read_file, validated
from geoclust.io.files import Format, Source, format_of, read_text, suffix
from geoclust.io.formats import documents
from geoclust.io.output import write_json, write_table
from geoclust.io.points.tabular import from_table
from geoclust.io.settings import Dialect, Selection
from geoclust.io.tables.cells import from_text
from geoclust.io.tables.table import Table, read_table
from geoclust.kernels import Floats
from geoclust.metric import Kind, Measure, Metric, PointKind, kind_of

FORMAT, VERSION = "geoclust-centers", 1

_CENTER, _MASS, _ROW = "center", "mass", "center_row"
_LANDMARK, _DEVIATION = "landmark", " deviation"


def check_centres_path(target: Source, metric: Metric | None = None, points: Any = None) -> None:
    """Raise unless centres like some points can be written in the format that a name asks for."""
    if format_of(target) in (Format.NPY, Format.TPS):
        raise InputError(f"Centres are written as .csv, .tsv or .json, not as {suffix(target)}.")
    if format_of(target) is not Format.JSON and points and not kind_of(metric).columns(points, ()):
        raise InputError(f"A table cannot hold these centres; give {target} the extension .json.")


def write_centres(target: Source, centres: Sequence[Any], metric: Any, columns: Names = ()) -> None:
    """Write centres as JSON or as a table. ``columns`` names their coordinates, if it can."""
    kind = kind_of(metric)
    check_centres_path(target, metric, centres := kind.unlabel(list(centres), {"names": columns}))
    names = list(kind.columns(centres, columns))
    if format_of(target) is Format.JSON:
        write_json(target, _document(kind.name, names, list(map(kind.to_json, centres))))
        return
    rows = (
        [number, *row]
        for number, centre in enumerate(centres)
        for row in kind.to_rows(centre) or [[""] * len(names)]
    )
    write_table(target, [_CENTER, *names, *kind.extra_columns(centres[0])], rows)


def write_mean_shapes(
    target: Source, means: Floats, deviations: Floats, landmarks: Sequence[str]
) -> None:
    """Write centres that are shapes, with each landmark's name and deviations beside it."""
    axes = list("xyz"[: means.shape[2]])
    if format_of(target) is Format.JSON:
        extras = {"landmarks": landmarks, "deviations": deviations}
        write_json(target, _document(Kind.SHAPE, axes, means) | extras)
        return
    rows = (
        [number, name, *values]
        for number, centre in enumerate(np.concatenate([means, deviations], axis=2).tolist())
        for name, values in zip(landmarks, centre, strict=True)
    )
    write_table(target, [_CENTER, _LANDMARK, *axes, *(axis + _DEVIATION for axis in axes)], rows)


def read_centres(
    source: Source,
    metric: Metric,
    selection: Selection | None = None,
    dialect: Dialect | None = None,
) -> Dataset:
    """Return the centres that `write_centres` wrote, or those of a file laid out like the data.

    Coordinates are put in the order of ``selection.preferred``, where their names allow it.
    """
    selection, kind = selection or Selection(), kind_of(metric)
    if source == "-":
        raise InputError("Centres are read from a file, not from standard input.")
    if format_of(source) is Format.JSON:
        centres = _from_json(source, kind, selection.preferred)
    elif table := _numbered_table(source, selection):
        centres = _from_table(table, kind, selection)
    else:
        group, columns = ((), ()) if selection.fit else (selection.group, selection.columns)
        like_data = Selection(group, columns, mass=selection.mass, preferred=selection.preferred)
        dialect = dataclasses.replace(dialect or Dialect(), header=None)
        centres = read_file(source, kind, like_data, dialect)
    return validated(centres, metric)


def _document(kind: str, names: list[str], points: Any) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "kind": kind, "columns": names, "points": points}


def _numbered_table(source: Source, selection: Selection) -> Table | None:
    """Return the table if it numbers centres as `write_centres` does, and is not like the data."""
    try:
        table = read_table(source, text_columns=[_CENTER])
    except InputError:
        return None  # It is then read in the data's dialect, which names any fault.
    is_coordinate = _CENTER in map(name_key, selection.preferred)
    has_group = bool(selection.group) and all(map(table.matching, selection.group))
    numbered = len(table.matching(_CENTER)) > is_coordinate
    return table if numbered and (table.names[0] == _CENTER or not has_group) else None


def _from_table(table: Table, kind: PointKind, selection: Selection) -> Dataset:
    # The roles get other names, since a coordinate may itself be called "center" or "mass".
    key, mass = f"{_CENTER} number", f"{_CENTER} {_MASS}"
    masses = table.matching(_MASS)[-1:] if kind.weighted else []
    roles = {table.matching(_CENTER)[0]: key} | dict.fromkeys(masses, mass)
    table.rename([roles.get(j, from_text(name)) for j, name in enumerate(table.names)])
    has_rows = bool(table.matching(_ROW))
    free = [j for j, name in enumerate(table.names) if j not in roles and name != _ROW]
    if kind.format == "landmarks":
        notes = {_LANDMARK, *(name + _DEVIATION for name in table.names)}
        free = [j for j in free if table.names[j] not in notes]
    # Columns of text are the user's notes. Without any numbers, all centres are empty or nodes.
    names = [table.names[j] for j in [j for j in free if table.is_numeric(j)] or free]
    _check_names(table.name, tuple(names), kind)
    grouped = has_rows or kind.several_rows
    stored = Selection(
        group=(key,) if grouped else (),
        id=key,
        columns=(tuple(names),) if kind.numeric else (),
        mass=mass if masses else None,
        preferred=selection.preferred,
    )
    centres = from_table(table, kind, stored)
    if len(set(centres.ids)) < len(centres.ids):
        raise InputError(f"{table.name} has centres of several rows, but a {kind.name} takes one.")
    if not kind.numeric:
        centres.points = _unguarded(centres.points)
    if not all(map(str.isdecimal, centres.ids)):
        return centres
    # Centres go by their numbers, so that sorting the file changes no label.
    order = sorted(range(len(centres.ids)), key=lambda i: int(centres.ids[i]))
    return centres.subset(order, [centres.points[i] for i in order])


def _unguarded(names: Any) -> Any:
    """Return a name, or any collection of names, without what `write_table` guards text with."""
    if isinstance(names, Measure):
        return names._replace(points=_unguarded(names.points))
    return from_text(names) if isinstance(names, str) else list(map(_unguarded, names))


def _from_json(source: Source, kind: PointKind, preferred: Names) -> Dataset:
    document = documents.parse_json(read_text(source), str(source))
    names: Names = ()
    if isinstance(document, dict) and document.get("format") == FORMAT:
        if document.get("version") != VERSION:
            raise InputError(f"{source} was written by a later release; upgrade geoclust.")
        if document.get("kind") != kind.name:
            raise InputError(
                f"{source} holds centres of the kind '{document.get('kind')}', "
                f"but the metric's points are of the kind '{kind.name}'."
            )
        names = tuple(map(str, document.get("columns") or ()))
        _check_names(str(source), names, kind)
    centres = documents.from_document(document, str(source), kind, Selection())
    keys, wanted = (list(map(name_key, each)) for each in (names, preferred))
    if keys != wanted and sorted(keys) == sorted(wanted) and not kind.flattened:
        order = list(map(keys.index, wanted))
        centres.points, names = [kind.reordered(c, order) for c in centres.points], preferred
    return dataclasses.replace(centres, columns=(names,) if names else ())


def _check_names(source: str, names: Names, kind: PointKind) -> None:
    """Refuse the centres of another family, which would pass for this one's."""
    wanted = kind.declared_names(len(names)) if names else None
    if wanted and set(map(name_key, wanted)) != set(map(name_key, names)):
        raise InputError(
            f"The centres in {source} have the coordinates {listed(names)}, "
            f"but the metric's are {listed(wanted)}."
        )
