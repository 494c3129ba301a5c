"""Turn the rows of a table into points of the kind that a metric declares."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from geoclust.errors import GeoclustWarning, InputError
from geoclust.io import coordinates, matrices
from geoclust.io.cells import name_key, why_not_number
from geoclust.io.dataset import Dataset, Numerals, listed
from geoclust.io.groups import Groups, labels_in
from geoclust.io.samples import Sample, variable_names
from geoclust.io.settings import Names, Selection
from geoclust.io.table import Table
from geoclust.kernels import Floats, Indices
from geoclust.metric import Kind, Measure, Ragged

SEVERAL_ROWS = {Kind.SET, Kind.SERIES, Kind.MEASURE, Kind.SHAPE, Kind.MATRIX, Kind.OBJECT}
"""The kinds of point that a group of rows can form."""

_TRUE, _FALSE = {"1", "1.0", "true", "t", "yes", "y"}, {"0", "0.0", "false", "f", "no", "n"}
_ORDER_NAMES = {"landmark", "lm", "frame", "step"}


def text_columns(selection: Selection) -> list[str]:
    """Return the names of the columns that are read as they were typed."""
    return list(filter(None, (*selection.group, selection.id, selection.truth, selection.censored)))


def from_table(table: Table, metric: Any, selection: Selection) -> Dataset:
    """Return the points of a table or, with ``selection.fit``, the samples to fit them to."""
    return _Reader(table, selection).dataset(metric)


def coordinate_names(metric: Any, width: int) -> Names | None:
    """Return the metric's names for a vector of this width, if it has any and takes that width."""
    try:
        names: Names | None = metric.coordinate_names(width)
    except InputError:
        return None
    return names


class _Reader:
    def __init__(self, table: Table, selection: Selection) -> None:
        self.table, self.selection = table, selection
        self.groups = Groups(table, table.find_all(selection.group))
        roles = (selection.id, selection.truth, selection.mass, selection.sample_weight)
        self.roles = {table.find(name) for name in (*roles, selection.censored) if name}
        self.roles |= set(self.groups.columns)
        self.given: Iterator[Names] = iter(selection.columns)
        self.used: list[list[int]] = []
        self.notes: list[str] = []

    def dataset(self, metric: Any) -> Dataset:
        table, groups, selection = self.table, self.groups, self.selection
        self._check_options(metric)
        points = self._samples(metric) if selection.fit else self._points(metric)
        ids = self._ids()
        self._note_unused()
        return Dataset(
            points,
            ids or Numerals(np.arange(len(groups))),
            lambda index: f"{table.name}, line {table.line(groups.first[index])}",
            truth=groups.text(table.find(selection.truth)) if selection.truth else None,
            weights=self._weights(),
            columns=tuple(tuple(table.names[j] for j in columns) for columns in self.used),
            named=ids is not None,
            notes=self.notes,
        )

    def _check_options(self, metric: Any) -> None:
        kinds, selection = _leaf_kinds(metric), self.selection
        if len(selection.columns) != len(kinds) and (len(kinds) > 1 or selection.columns):
            raise InputError(
                f"Pass --columns once for each of the metric's {len(kinds)} factors."
                if len(kinds) > 1
                else "Pass --columns once, with commas between the names."
            )
        if selection.mass and Kind.MEASURE not in kinds:
            raise InputError(
                f"--mass is for measures, but this metric's points are of the kind '{metric.kind}'."
            )

    # Columns

    def _columns(self, metric: Any, naming: coordinates.Naming) -> list[int]:
        """Return the coordinates of the metric, or of its next factor, and say which they are."""
        table, given = self.table, next(self.given, None)
        if given:
            columns = table.find_all(given)
            if len(set(columns)) < len(columns):
                raise InputError("--columns names a column twice.")
        else:
            columns = coordinates.find_coordinates(self.groups, self.roles, naming)
            self._refuse_unclaimed(metric, columns)
        names = naming(len(columns))
        columns = coordinates.order_by_name(table, columns, names)
        own = [table.names[j] for j in columns]
        note = f"Using the column{'s' * (len(own) > 1)} {listed(own)}"
        if names and len(names) != len(own):
            raise InputError(
                f"{table.name}: expected {len(names)} coordinates ({listed(names)}), but found "
                f"{len(own)} ({listed(own)}); name the right ones with --columns."
            )
        if names and list(map(name_key, names)) != list(map(name_key, own)):
            coordinates.refuse_other_quantities(table, columns, names)
            note += f" as {listed(names)}"
        self.notes.append(note if table.has_header else f"{note} (there is no header)")
        self.used.append(columns)
        table.refuse_totals(columns)
        return columns

    def _naming(self, metric: Any) -> coordinates.Naming:
        own_order = metric.kind in (Kind.MATRIX, Kind.GAUSSIAN)
        preferred = () if own_order else self.selection.preferred
        return lambda width: (
            coordinate_names(metric, width) or (preferred if len(preferred) == width else None)
        )

    def _refuse_unclaimed(self, metric: Any, columns: list[int]) -> None:
        """Raise if a coordinate is named like a role that no option has given to it."""
        options = {"sampleweight": "--sample-weight"}
        if metric.kind == Kind.MEASURE and not self.selection.mass:
            options |= dict.fromkeys(("mass", "masses", "weight", "weights", "w"), "--mass")
        for name in (self.table.names[j] for j in columns):
            if name_key(name) in options:
                raise InputError(
                    f"{self.table.name}: is the column {name!r} a coordinate? If so, list it in "
                    f"--columns; if not, pass {options[name_key(name)]} {name}."
                )

    def _note_unused(self) -> None:
        used = self.roles.union(*self.used)
        unused = [name for j, name in enumerate(self.table.names) if j not in used]
        if unused:
            self.notes.append(f"Not using {listed(unused)}")

    def _ids(self) -> Sequence[str] | None:
        table, groups = self.table, self.groups
        if self.selection.id:
            return groups.text(table.find(self.selection.id))
        if groups.columns:
            return groups.ids
        column = coordinates.find_id_column(table, self.roles.union(*self.used))
        if column is None:
            return None
        self.roles.add(column)
        self.notes.append(f"Taking ids from the column {listed([table.names[column]])}")
        return table.distinct_ids(column) or groups.text(column)

    def _weights(self) -> Floats | None:
        if not self.selection.sample_weight:
            return None
        column = self.table.find(self.selection.sample_weight)
        return self._one_row_each([column], self.table.amounts(column)[:, None], "")[:, 0]

    # Points

    def _points(self, metric: Any) -> Any:
        if metric.kind == Kind.TUPLE:
            return list(zip(*map(self._points, metric.factors), strict=True))
        if metric.kind == Kind.NODE:
            return self._nodes()
        grouped = bool(self.groups.columns)
        if not grouped and metric.kind in (Kind.SET, Kind.MEASURE, Kind.SHAPE):
            raise self._needs_group(f"Several rows form one {metric.kind}")
        columns = self._columns(metric, self._naming(metric))
        if grouped and metric.kind in SEVERAL_ROWS:
            return self._from_groups(metric.kind, columns)
        can_fit = metric.kind in (Kind.DISTRIBUTION, Kind.GAUSSIAN)
        remedy = "pass --fit if the rows are samples" if can_fit else "leave out --group"
        remedy = f"a {metric.kind} takes one row, so {remedy}"
        values = self._one_row_each(columns, self.table.numbers(columns), remedy)
        arrange = {Kind.MATRIX: matrices.matrices, Kind.GAUSSIAN: matrices.gaussians}
        if metric.kind in arrange:
            return arrange[metric.kind](values, [self.table.names[j] for j in columns], self.notes)
        return values

    def _needs_group(self, reason: str) -> InputError:
        return InputError(
            f"{reason}, so pass --group with the column that they share; "
            f"{self.table.name} has {listed(self.table.names)}."
        )

    def _one_row_each(self, columns: list[int], values: Floats, remedy: str) -> Floats:
        if not self.groups.columns:
            return values
        for position, column in enumerate(columns):
            self.groups.require_constant(column, values[:, position], remedy)
        return values[self.groups.first]

    def _from_groups(self, kind: str, columns: list[int]) -> Any:
        values = self.table.numbers(columns, blanks=kind == Kind.SET)
        order, sizes = self._order(kind), self.groups.sizes
        if kind == Kind.SET:
            empty = self._empty_sets(columns, values)
            order, sizes = order[~empty[order]], sizes - empty[self.groups.first]
        rows = Ragged.from_sizes(values[order], sizes)
        if kind == Kind.MEASURE and self.selection.mass:
            masses = self.table.amounts(self.table.find(self.selection.mass))
            return list(map(Measure, rows, Ragged.from_sizes(masses[order], sizes)))
        return rows if kind in (Kind.SET, Kind.SERIES) else list(rows)

    def _empty_sets(self, columns: list[int], values: Floats) -> Any:
        """Return which rows stand for an empty set: all blank, and alone in their group."""
        blank = np.isnan(values)
        if not blank.any():
            return blank[:, 0]
        empty = blank.all(axis=1) & (self.groups.sizes == 1)[self.groups.codes]
        for row, position in np.argwhere(blank & ~empty[:, None])[:1]:
            raise self.table.error(row, columns[position], why_not_number(""))
        if empty[-1] and self.table.ends_in_remark():
            reason = "delete this line if it is a note, or add its separators for an empty set"
            raise self.table.error(len(empty) - 1, columns[0], reason)
        names = [self.groups.ids[code] for code in self.groups.codes[empty]]
        self.notes.append(f"Taking as empty sets: {listed(names)}")
        return empty

    def _order(self, kind: str) -> Indices:
        """Return the rows group by group: in file order, but a shape's by their landmark."""
        table, groups = self.table, self.groups
        for column, name in enumerate(table.names):
            counts = name_key(name) in _ORDER_NAMES and column not in self.roles.union(*self.used)
            if not counts or kind in (Kind.SET, Kind.MEASURE):
                continue
            if kind == Kind.SHAPE:
                numbered = table.is_numeric(column)
                keys = table.numbers([column])[:, 0] if numbered else labels_in(table, column)[0]
                return np.lexsort((keys, groups.codes))
            within = groups.positions[groups.order][1:] > 0
            if (np.diff(table.values(column)[groups.order])[within] < 0).any():
                message = f"Rows are taken in file order, which is not the order of {name!r}."
                warnings.warn(message, GeoclustWarning, stacklevel=2)
        return groups.order

    def _nodes(self) -> list[str]:
        table = self.table
        free = [name for j, name in enumerate(table.names) if j not in self.roles]
        names = (
            next(self.given, None) or [name for name in free if name_key(name) == "node"] or free
        )
        if len(names) != 1:
            raise InputError(f"{table.name}: name the one column of nodes with --columns.")
        self.used.append([table.find(names[0])])
        self.notes.append(f"Taking nodes from the column {names[0]}")
        return self.groups.text(table.find(names[0]))

    def _samples(self, metric: Any) -> list[Sample]:
        table, groups, censored = self.table, self.groups, self.selection.censored
        if not groups.columns:
            raise self._needs_group("Several rows form one sample")
        if not censored and table.matching("censored") and not self.selection.columns:
            raise InputError(
                f"{table.name} has a column 'censored'; pass --censored censored to use it, "
                "or name the observations with --columns to leave it out."
            )
        columns = self._columns(metric, lambda width: variable_names(metric, width))
        observations = Ragged.from_sizes(table.numbers(columns)[groups.order], groups.sizes)
        if not censored:
            return list(map(Sample, observations))
        flags = self._flags(table.find(censored))[groups.order]
        return list(map(Sample, observations, Ragged.from_sizes(flags, groups.sizes)))

    def _flags(self, column: int) -> Any:
        codes, texts = self.table.codes(column)
        for code, text in enumerate(texts):
            if text.lower() not in _TRUE | _FALSE:
                reason = f"{text!r} is not 1 or 0, true or false, yes or no"
                raise self.table.error(int((codes == code).argmax()), column, reason)
        return np.array([text.lower() in _TRUE for text in texts])[codes]


def _leaf_kinds(metric: Any) -> list[str]:
    if metric.kind != Kind.TUPLE:
        return [metric.kind]
    return [kind for factor in metric.factors for kind in _leaf_kinds(factor)]
