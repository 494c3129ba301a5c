"""Find the coordinates in a table of landmarks: long, a landmark to a row, or wide."""

import re
from collections.abc import Collection, Sequence

from geoclust.errors import InputError
from geoclust.inputs.names import name_key
from geoclust.io.points.coordinates import find_coordinates, in_order
from geoclust.io.settings import Selection
from geoclust.io.tables.groups import Groups
from geoclust.io.tables.table import Table, is_id_name

Columns = dict[str, list[int]]
"""The columns of each landmark's x, y and perhaps z. A long table has one entry."""

_AXIS_FIRST = re.compile(r"(?P<axis>[xyzXYZ])(?P<landmark>|[\W_\d].*|(?i:coord\w*|pos\w*))")
_AXIS_LAST = re.compile(r"(?P<landmark>.*[\W_\d]|.*[a-z](?=[XYZ]))(?P<axis>[xyzXYZ])")
_LANDMARK = re.compile(r"(landmark|lm|point)[\W]?(id|no|nr|num|number|name|index)?\.?")


def landmark_column(table: Table) -> int | None:
    """Return the column of a long table that says which landmark a row is."""
    found = [j for j, name in enumerate(table.names) if _LANDMARK.fullmatch(name_key(name))]
    return found[0] if found else None


def coordinate_columns(
    table: Table, keys: list[int], taken: Collection[int], selection: Selection
) -> Columns:
    """Return the columns that the user chose, or else those named for an axis, by landmark."""
    chosen, dimensions = table.find_all(sum(selection.columns, ())), selection.dimensions
    free = chosen or table.others(taken)
    named = _by_name(table, free)
    if keys and not (chosen or named) and len(groups := Groups(table, keys)) < len(table):
        measured = find_coordinates(groups, taken, lambda _: None)
        if len(measured) in (2, 3):
            return {"": in_order(table, measured, selection.preferred)}
    if chosen and len(chosen) != sum(map(len, named.values())):
        return _in_order(table, chosen, dimensions)
    if not named and not table.has_header:
        return _in_order(table, [j for j in free if table.is_numeric(j)], dimensions)
    bare = named.get("", {})
    if len(bare) > 1 and not chosen and (len(named) < 3 or landmark_column(table) is not None):
        named = {"": bare}
    elif len(bare) == 1 < len(named):
        del named[""]  # R calls its column of row numbers X.
    if not named:
        numeric = [n for j in free if table.is_numeric(j) and not is_id_name(n := table.names[j])]
        example = f", as in --columns {numeric[0]}..{numeric[-1]}" if len(numeric) > 1 else ""
        raise InputError(
            f"{table.name} has no columns named like x, y or like x1, y1, x2, y2; "
            f"name the coordinates with --columns{example}."
        )
    axes = "xyz"[: dimensions or 2 + any("z" in columns for columns in named.values())]
    for columns in named.values():
        for axis in sorted(set(axes) - columns.keys()):
            raise InputError(
                f"{table.name}: the column {table.names[min(columns.values())]!r} has no matching "
                f"column for {axis}; add one, or name the coordinates with --columns."
            )
    # Numbered landmarks go by number, as in a long table, even from columns x1, x10, x2.
    order = sorted(named, key=int) if all(map(str.isdecimal, named)) else named
    return {landmark: [named[landmark][axis] for axis in axes] for landmark in order}


def _by_name(table: Table, free: Sequence[int]) -> dict[str, dict[str, int]]:
    """Return the column of each axis of each landmark, from names like x3, LM3.x or nose_x."""
    named: dict[str, dict[str, int]] = {}
    for column in free:
        name = table.names[column]
        if found := _AXIS_FIRST.fullmatch(name) or _AXIS_LAST.fullmatch(name):
            landmark = re.sub(r"^[\W_]+|[\W_]+$", "", found["landmark"]).casefold()
            if named.setdefault(landmark, {}).setdefault(found["axis"].lower(), column) != column:
                raise InputError(f"{table.name} has two columns like {name!r}; rename one.")
    return named


def _in_order(table: Table, columns: Sequence[int], dimensions: int | None) -> Columns:
    """Return columns whose names say nothing as x1, y1, x2, y2, …."""
    fitting = [d for d in ([dimensions] if dimensions else [2, 3]) if len(columns) % d == 0]
    if not (fitting and columns):
        kinds = f"{dimensions}-D" if dimensions else "2-D or 3-D"
        raise InputError(
            f"{table.name}: {len(columns)} columns cannot be the coordinates of {kinds} landmarks; "
            "name them with --columns."
        )
    if len(fitting) > 1:
        raise InputError(
            f"{table.name}: {len(columns)} columns could be landmarks in 2-D or in 3-D; "
            "pass --dimensions 2 or --dimensions 3."
        )
    d = fitting[0]
    return {str(k // d + 1): list(columns[k : k + d]) for k in range(0, len(columns), d)}
