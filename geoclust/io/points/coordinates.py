"""Decide which columns of a table are coordinates."""

import re
from collections.abc import Collection

import numpy as np

from geoclust.errors import InputError
from geoclust.inputs.names import Names, Naming, name_key, order_by_name, present_names
from geoclust.io.tables.cells import is_missing
from geoclust.io.tables.groups import Groups
from geoclust.io.tables.table import Table, is_id_name
from geoclust.kernels import Floats

_AXIS = re.compile(r"(.*[\W_])?[xyz]([\W_].*)?|[uv]|[a-z]+_?\d+|[\d.,+-]+|lat(itude)?|lon(gitude)?")
_LABEL = re.compile(
    r"name|key|code|index|idx|n[or]\.?|row(no|nr|num|number|index)|landmark|lm|frame|specimen"
    r"|subject|sample|patient|participant|label|class|cluster|group|truth|target|species|category"
    r"|date|timestamp"
)
_SERIAL = re.compile(r".*(id|no|nr|num|number|code|index)\.?")
_COUNTER = re.compile(r"row|line|[ijnt]|num|obs|observation|point|step|time|item|case|record|scan")
# Names that no row number would have.
_QUANTITY = re.compile(
    r"[a-h]|mu|mean|sigma|sd|std|stdev|var|variance|alpha|beta|kappa|lambda|shape|rate|scale|loc"
    r"|value"
)
_ENOUGH_ROWS = 8
"""With fewer rows, a column can look like a row number or a group's label by chance."""


def find_coordinates(groups: Groups, taken: Collection[int], naming: Naming) -> list[int]:
    """Return the columns named as ``naming`` asks or else, in order, all that hold measurements."""
    table = groups.table
    free = table.others(taken)
    numeric = [j for j in free if table.is_numeric(j) or _is_empty_axis(table, j)]
    columns = [j for j in numeric if not _is_label(table, j)]
    widths = [*range(len(columns), 0, -1), *range(len(columns) + 1, len(numeric) + 1)]
    names = next(filter(None, map(naming, widths)), ())
    named = table.find_all(present_names([table.names[j] for j in free], names, naming))
    if named and len(set(named)) == len(named):
        return named
    if len(columns) > 1:
        columns = [j for j in columns if not _is_row_number(groups, j)] or columns
    if len(columns) > 1 and len(groups) < len(table):
        columns = _without_group_labels(groups, columns)
    if not columns:
        raise InputError(f"{table.name} has no column of measurements; name them with --columns.")
    return columns


def in_order(table: Table, columns: list[int], names: Names | None) -> list[int]:
    """Return columns in the order of ``names``, if there are as many of those."""
    if names is None or len(names) != len(columns):
        return columns
    try:
        order = order_by_name(tuple(table.names[j] for j in columns), tuple(names))
    except InputError as error:
        raise InputError(f"{table.name}: {error}.") from None
    return [columns[k] for k in order]


def find_id_column(table: Table, taken: Collection[int]) -> int | None:
    """Return the column that names the rows: an ``id``, or else one whose texts all differ."""
    names = table.names
    free = sorted(table.others(taken), key=lambda j: not (names[j] and is_id_name(names[j])))
    return next((j for j in free if name_key(names[j]) == "id" or _is_unique(table, j)), None)


def _is_unique(table: Table, column: int) -> bool:
    if table.is_numeric(column) and not _is_label(table, column):
        values = table.values(column)
        if not _whole(values) or np.ptp(values) != len(values) - 1:
            return False
    return table.distinct_ids(column) is not None


def _is_label(table: Table, column: int) -> bool:
    """Return whether a column's name says that its numbers only tell things apart."""
    name, key = table.names[column], name_key(table.names[column])
    if (name and is_id_name(name)) or (column in table.padded and not _is_axis(table, column)):
        return True
    if not name or _LABEL.fullmatch(key):
        return _whole(table.values(column))
    if _SERIAL.fullmatch(key) and _whole(values := table.values(column)):
        return len(np.unique(values)) == len(values) >= _ENOUGH_ROWS
    return False


def _is_row_number(groups: Groups, column: int) -> bool:
    """Return whether a column counts the rows of the file, or those of each group."""
    table, values = groups.table, groups.table.values(column)
    spans_rows = len(table) > 1 and np.ptp(values) + 1 in (len(table), groups.sizes.max())
    is_measured = _is_axis(table, column) or _QUANTITY.fullmatch(name_key(table.names[column]))
    if not spans_rows or is_measured or not _whole(values):
        return False
    steps = values - values.min()
    counts_file = steps.max() == len(table) - 1 and np.bincount(steps.astype(np.intp)).all()
    counts_groups = groups.sizes.max() > 1 and np.array_equal(steps, groups.positions)
    if not (counts_file or counts_groups):
        return False
    in_order = counts_groups or np.array_equal(steps, np.arange(len(table)))
    from_start = values.min() in (0, 1)
    if _COUNTER.fullmatch(name_key(table.names[column])):
        return True
    if len(table) < 4 or (len(table) < _ENOUGH_ROWS and not in_order):
        return False
    if in_order and from_start and len(table) >= _ENOUGH_ROWS:
        return True
    raise _unsure(table, column, "could number the rows")


def _without_group_labels(groups: Groups, columns: list[int]) -> list[int]:
    """Leave out whole numbers that never change within a group, such as a speaker or an age."""
    table = groups.table
    constant = [j for j in columns if groups.is_constant(table.values(j))]
    if len(constant) == len(columns):
        return columns
    labels = [j for j in constant if not _is_axis(table, j)]
    for column in labels:
        if 2 * (len(table) - len(groups)) < _ENOUGH_ROWS or not _whole(table.values(column)):
            raise _unsure(table, column, "is constant within each group")
    return [j for j in columns if j not in labels]


def _is_axis(table: Table, column: int) -> bool:
    return table.has_header and bool(_AXIS.fullmatch(table.names[column].casefold()))


def _is_empty_axis(table: Table, column: int) -> bool:
    """Return whether x, y or z has no value at all, which is a fault and no column of notes."""
    is_axis = name_key(table.names[column]) in ("x", "y", "z")
    return is_axis and all(map(is_missing, table.codes(column).texts))


def _whole(values: Floats) -> bool:
    return bool((values[:100] % 1 == 0).all() and (values == np.round(values)).all())


def _unsure(table: Table, column: int, why: str) -> InputError:
    return InputError(
        f"{table.name}: the column {table.names[column]!r} {why}, so it may not be a coordinate; "
        "name the coordinates with --columns."
    )
