"""Turn the rows of a long or wide table into specimens."""

import contextlib
import logging
import re
from collections.abc import Collection

import numpy as np

from geoclust.errors import InputError, listed
from geoclust.inputs.names import name_key
from geoclust.io.landmarks.columns import coordinate_columns, landmark_column
from geoclust.io.landmarks.specimens import MISSING_MARKERS, Record, Specimens, without_markers
from geoclust.io.settings import Dialect, Selection
from geoclust.io.tables import cells
from geoclust.io.tables.groups import Groups, labels_in
from geoclust.io.tables.table import Table, is_id_name
from geoclust.kernels import Floats, Indices

_SPECIMEN_NAMES = ("specimen", "specimenid", "id", "individual", "shape", "name", "sample")
_IMAGE = re.compile(r"(image|photo|file)(name|file)?")


def specimens_in_table(text: str, name: str, selection: Selection, dialect: Dialect) -> Specimens:
    """Return the specimens of a table. Roles that no option gives are read off its header."""
    table = Table(text, name, dialect, [*selection.text_columns, *_SPECIMEN_NAMES])
    keys = table.find_all(selection.group or filter(None, [selection.id]))
    taken = keys + table.find_all(filter(None, (selection.truth, selection.sample_weight)))
    landmarks = coordinate_columns(table, keys, taken, selection)
    columns = [column for axes in landmarks.values() for column in axes]
    table.refuse_totals(columns)
    values = np.column_stack([_numbers(table, column) for column in columns])
    free = table.others(columns)
    if len(landmarks) > 1:
        groups, names = Groups(table), list(landmarks)
        keys = keys or _specimen_column(table, free)
        points = values.reshape(len(table), len(names), -1)
    else:
        which = table.find(selection.landmark) if selection.landmark else landmark_column(table)
        keys = keys or _grouping_column(table, [j for j in free if j not in (which, *taken)])
        groups = Groups(table, keys)
        places, names = _by_position(groups) if which is None else _by_label(groups, which)
        points = np.full((len(groups), len(names), len(columns)), np.nan)
        points[groups.codes, places] = values
    used = tuple(table.names[j] for j in columns)
    named_by = listed([table.names[j] for j in keys]) or "their row"
    note = "%s: %d specimens of %d landmarks, with coordinates from %s, and named by %s"
    logging.getLogger("geoclust").info(note, name, *points.shape[:2], listed(used), named_by)
    points = without_markers(points, _markers(values, selection.missing))
    return Specimens(table.name, points, _records(groups, keys, selection), names, used)


def _numbers(table: Table, column: int) -> Floats:
    """Return a column, with NaN for each cell that is empty or says that it is missing."""
    with contextlib.suppress(InputError):
        return table.numbers([column], blanks=True)[:, 0]
    values = table.values(column)
    for row in np.flatnonzero(~np.isfinite(values)).tolist():
        cell = table.cell(row, column)
        if not cells.is_missing(cell) or "inf" in cell.lower():
            raise table.error(row, column, cells.why_not_number(cell))
    return values


def _markers(values: Floats, missing: Collection[float] | None) -> Collection[float]:
    """Return what marks a missing landmark. −1 does not, beside other negative coordinates."""
    if missing is not None:
        return missing
    signed = not np.isin(values[values < 0], MISSING_MARKERS).all()
    return [marker for marker in MISSING_MARKERS if not (signed and marker == -1)]


def _specimen_column(table: Table, free: list[int]) -> list[int]:
    """Return the column whose name says that it names the specimens, or else the first of text."""
    found = [j for name in _SPECIMEN_NAMES for j in table.matching(name) if j in free]
    found += [j for j in free if table.names[j] and is_id_name(table.names[j])]
    return found[:1] or [j for j in free if not table.is_numeric(j)][:1]


def _grouping_column(table: Table, free: list[int]) -> list[int]:
    """Return the column that tells apart the specimens of a long table."""
    numbered = [j for j in table.matching("record") if j in free]
    found = numbered or _specimen_column(table, free) or free[: len(free) == 1]
    if not found:
        raise InputError(
            f"{table.name} has a landmark to a row; name the specimens' column with --group."
        )
    return found


def _by_position(groups: Groups) -> tuple[Indices, list[str]]:
    usual = int(np.bincount(groups.sizes).argmax())
    for odd in np.flatnonzero(groups.sizes != usual):
        raise InputError(
            f"{groups.table.name}: {groups.ids[odd]!r} has {groups.sizes[odd]} rows, but others "
            f"have {usual}; correct it, or name the column of landmark numbers with --landmark."
        )
    return groups.positions, [str(k + 1) for k in range(usual)]


def _by_label(groups: Groups, column: int) -> tuple[Indices, list[str]]:
    table, numbers = groups.table, groups.table.values(column)
    if np.isfinite(numbers).all():
        distinct, places = np.unique(numbers, return_inverse=True)
        names = [f"{number:.15g}" for number in distinct]
    else:
        places, names = labels_in(table, column)
    cell = groups.codes * len(names) + places
    order = np.argsort(cell, kind="stable")
    for row in np.sort(order[1:][np.diff(cell[order]) == 0]).tolist():
        reason = f"{groups.ids[groups.codes[row]]!r} has this landmark twice"
        remedy = "if two specimens share the name, tell them apart with --group A,B"
        raise table.error(row, column, f"{reason}; {remedy}")
    counts = np.bincount(places)
    if 2 * len(table) < len(groups) * len(names) or counts.min() == 1 < len(groups) - 1:
        remedy = "correct it, or choose the column with --landmark"
        reason = f"few specimens have this landmark; {remedy}"
        raise table.error(int(np.argmax(places == counts.argmin())), column, reason)
    return places, names


def _records(groups: Groups, keys: list[int], selection: Selection) -> list[Record]:
    table, truth, weight = groups.table, selection.truth, selection.sample_weight
    image = [j for j, name in enumerate(table.names) if _IMAGE.fullmatch(name_key(name))]
    ids = groups.text(table.find(selection.id)) if selection.id else groups.joined(keys)
    truths = groups.text(table.find(truth)) if truth else [None] * len(groups)
    weights = groups.amounts(table.find(weight)).tolist() if weight else [None] * len(groups)
    details = zip(ids, groups.joined(image[:1]), truths, weights, strict=True)
    return [
        Record(number, name, file, truth=known, weight=share)
        for number, (name, file, known, share) in enumerate(details, 1)
    ]
