"""Give each column of a table its role, and turn the rows into points of the metric's kind."""

import warnings
from collections.abc import Sequence
from itertools import repeat
from typing import Any, NoReturn

import numpy as np

from geoclust.errors import GeoclustWarning, InputError, listed
from geoclust.inputs.names import Names, Naming, name_key
from geoclust.io.dataset import Dataset, Numerals, Sample
from geoclust.io.points import coordinates
from geoclust.io.settings import Selection
from geoclust.io.tables.cells import why_not_number
from geoclust.io.tables.groups import Groups, labels_in
from geoclust.io.tables.table import Table
from geoclust.kernels import Floats, Indices
from geoclust.metric import PointKind, Ragged

_TRUE, _FALSE = {"1", "1.0", "true", "t", "yes", "y"}, {"0", "0.0", "false", "f", "no", "n"}
_ORDER_NAMES = {"landmark", "lm", "frame", "step"}
_MASS_NAMES = ("mass", "masses", "weight", "weights", "w")


def from_table(table: Table, kind: PointKind, selection: Selection) -> Dataset:
    """Return the points of a table or, with ``selection.fit``, the samples to fit them to."""
    _check_options(kind.leaves, selection)
    rows = TableRows(table, selection)
    points = rows.samples(kind) if selection.fit else kind.from_rows(rows)
    ids, groups, weight = rows.claim_ids(), rows.groups, selection.sample_weight
    if unused := [table.names[j] for j in table.others(rows.taken)]:
        rows.notes.append(f"Not using {listed(unused)}")
    return Dataset(
        points,
        ids or Numerals(np.arange(len(groups))),
        lambda index: f"{table.name}, line {table.line(groups.first[index])}",
        truth=groups.text(table.find(selection.truth)) if selection.truth else None,
        weights=groups.amounts(table.find(weight)) if weight else None,
        columns=tuple(rows.coordinates),
        named=ids is not None,
        notes=rows.notes,
    )


class TableRows:
    """The `Rows` of a table. A `Selection` names some columns, and each factor claims its own."""

    def __init__(self, table: Table, selection: Selection) -> None:
        self.table, self.selection = table, selection
        self.groups = Groups(table, table.find_all(selection.group))
        self.grouped = bool(self.groups.columns)
        named = (selection.id, selection.truth, selection.censored)
        numbers = (selection.mass, selection.sample_weight)
        self.taken = {*self.groups.columns, *map(table.find, filter(None, named + numbers))}
        self.coordinates: list[Names] = []
        self.names: Names = ()
        self.notes: list[str] = []

    def vectors(self, kind: PointKind) -> Floats:
        values = self.table.numbers(columns := self._coordinate_columns(kind))
        remedy = "pass --fit if the rows are samples" if kind.fittable else "leave out --group"
        for column, own in zip(columns, values.T, strict=True):
            self.groups.require_constant(column, own, f"a {kind.name} takes one row, so {remedy}")
        return values[self.groups.first] if self.grouped else values

    def blocks(self, kind: PointKind, empty: bool = False) -> Ragged:
        self._require_groups(kind.name, kind.weighted)
        values = self.table.numbers(columns := self._coordinate_columns(kind), blanks=empty)
        order, sizes = self._filled(self._order(kind), columns, np.isnan(values))
        return Ragged.from_sizes(values.take(order, axis=0), sizes)

    def text_blocks(self, empty: bool) -> tuple[list[str], Indices]:
        """Return the cells of the column of nodes group after group, and each group's number."""
        column = self._node_column()
        codes, texts = self.table.codes(column) if empty else labels_in(self.table, column)
        blank = np.array([not text for text in texts])[codes, None]
        order, sizes = self._filled(self.groups.order, [column], blank)
        return [texts[code] for code in codes[order]], sizes

    def elements(self, kind: PointKind, element: PointKind, empty: bool) -> tuple[Any, Indices]:
        self._require_groups(kind.name.removesuffix("-of"))
        rows = _ElementRows(self, kind, empty)
        return element.from_rows(rows), rows.sizes

    def masses(self) -> Ragged | None:
        if not self.selection.mass:
            return None
        masses = self.table.amounts(self.table.find(self.selection.mass))
        return Ragged.from_sizes(masses[self.groups.order], self.groups.sizes)

    def texts(self) -> list[str]:
        return self.groups.text(self._node_column())

    def _node_column(self) -> int:
        """Claim the column of nodes: the one given, the one called "node", or the only one."""
        columns = self._given() or self.table.matching("node") or self.table.others(self.taken)
        if len(columns) != 1:
            raise InputError(f"{self.table.name}: name the one column of nodes with --columns.")
        self.notes.append(f"Taking nodes from the column {listed(self._claim(columns))}")
        return columns[0]

    def samples(self, kind: PointKind) -> list[Sample]:
        """Return each group as a sample of the variables that the kind's points are fitted to."""
        self._require_groups("sample")
        columns = self._claim_coordinates(kind, kind.variable_names)
        order, sizes, named = self.groups.order, self.groups.sizes, self.selection.censored
        samples = Ragged.from_sizes(self.table.numbers(columns)[order], sizes)
        flags = named and Ragged.from_sizes(
            _flags(self.table, self.table.find(named))[order], sizes
        )
        return list(map(Sample, samples, flags or repeat(None), self.masses() or repeat(None)))

    def claim_ids(self) -> Sequence[str] | None:
        """Return the ids of the points, once the coordinates are claimed, if the table has any."""
        table, groups = self.table, self.groups
        if self.selection.id:
            return groups.text(table.find(self.selection.id))
        if self.grouped:
            return groups.ids
        column = coordinates.find_id_column(table, self.taken)
        if column is None:
            return None
        self.taken.add(column)
        self.notes.append(f"Taking ids from the column {listed([table.names[column]])}")
        return table.distinct_ids(column) or groups.text(column)

    def _coordinate_columns(self, kind: PointKind) -> list[int]:
        preferred = () if kind.flattened else self.selection.preferred
        by_width = {len(preferred): preferred}
        return self._claim_coordinates(
            kind, lambda width: kind.coordinate_names(width) or by_width.get(width)
        )

    def _require_groups(self, what: str, weighted: bool = False) -> None:
        if not self.grouped:
            other = " If each row is a histogram, pass --param support=." * weighted
            raise InputError(
                f"Several rows form one {what}, so pass --group with the column that they share; "
                f"{self.table.name} has {listed(self.table.names)}.{other}"
            )

    def _filled(self, order: Indices, columns: list[int], blank: Any) -> tuple[Indices, Indices]:
        """Return the rows of ``order`` that stand for no empty set, and each group's number."""
        if not blank.any():
            return order, self.groups.sizes
        empty = self._empty_sets(columns, blank)
        return order[~empty[order]], self.groups.sizes - empty[self.groups.first]

    def _empty_sets(self, columns: list[int], blank: Any) -> Any:
        """Return which rows stand for an empty set: all blank, and alone in their group."""
        empty = blank.all(axis=1) & (self.groups.sizes == 1)[self.groups.codes]
        for row, position in np.argwhere(blank & ~empty[:, None]):
            raise self.table.error(row, columns[position], why_not_number(""))
        if empty[-1] and self.table.ends_in_remark():
            reason = "delete this line if it is a note, or add its separators for an empty set"
            raise self.table.error(len(empty) - 1, columns[0], reason)
        names = [self.groups.ids[code] for code in self.groups.codes[empty]]
        self.notes.append(f"Taking as empty sets: {listed(names)}")
        return empty

    def _order(self, kind: PointKind) -> Indices:
        """Return the rows group by group: in file order, but a shape's by their landmark."""
        table, groups = self.table, self.groups
        named = (j for j, name in enumerate(table.names) if name_key(name) in _ORDER_NAMES)
        column = next((j for j in named if j not in self.taken), None)
        if column is None or kind.row_order == "none":
            return groups.order
        if kind.row_order == "landmark":
            numbered = table.is_numeric(column)
            keys = table.numbers([column])[:, 0] if numbered else labels_in(table, column).codes
            return np.lexsort((keys, groups.codes))
        within = groups.positions[groups.order][1:] > 0
        if (np.diff(table.values(column)[groups.order])[within] < 0).any():
            message = f"Rows are taken in file order, which is not that of {table.names[column]!r}."
            warnings.warn(message, GeoclustWarning, stacklevel=2)
        return groups.order

    def _claim_coordinates(self, kind: PointKind, naming: Naming) -> list[int]:
        """Return the coordinates of the metric, or of its next factor, in the metric's order."""
        table = self.table
        columns = self._given()
        if not columns:
            # An entry that all matrices of a set share, such as 0, is no label of the set.
            groups = Groups(table) if kind.flattened and kind.several_rows else self.groups
            columns = coordinates.find_coordinates(groups, self.taken, naming)
            self._refuse_unclaimed(kind, columns)
        names = naming(len(columns))
        columns = coordinates.in_order(table, columns, names)
        own = self._claim(columns)
        if names and len(names) != len(own):
            raise InputError(
                f"{table.name}: expected the coordinates {listed(names)}, but found "
                f"{listed(own)}; name the right ones with --columns."
            )
        note = f"Using the column{'s' * (len(own) > 1)} {listed(own)}"
        if names and list(map(name_key, names)) != list(map(name_key, own)):
            note += f" as {listed(names)}"
        self.notes.append(note if table.has_header else f"{note} (there is no header)")
        table.refuse_totals(columns)
        return columns

    def _given(self) -> list[int]:
        """Return the columns that the user named for the next factor, if any."""
        if not self.selection.columns:
            return []
        columns = self.table.find_all(self.selection.columns[len(self.coordinates)])
        if len(set(columns)) < len(columns):
            raise InputError("--columns names a column twice.")
        return columns

    def _claim(self, columns: list[int]) -> Names:
        self.taken.update(columns)
        self.names = tuple(self.table.names[j] for j in columns)
        self.coordinates.append(self.names)
        return self.names

    def _refuse_unclaimed(self, kind: PointKind, columns: list[int]) -> None:
        """Raise if a column is named like a role that no option has given to it."""
        table, selection = self.table, self.selection
        options = {"sampleweight": "--sample-weight"}
        if kind.weighted and not selection.mass:
            options |= dict.fromkeys(_MASS_NAMES, "--mass")
        if selection.fit and not selection.censored:
            options["censored"] = "--censored"
            columns = columns + table.matching("censored")
        for name in (table.names[j] for j in columns):
            if option := options.get(name_key(name)):
                raise InputError(
                    f"{table.name}: the column {name!r} may not be a coordinate; pass {option} "
                    f"{name}, or name the coordinates with --columns."
                )


class _ElementRows:
    """The `Rows` in which each row is one element of a collection, group after group."""

    grouped = False

    def __init__(self, rows: TableRows, kind: PointKind, empty: bool) -> None:
        self.rows, self.kind, self.empty = rows, kind, empty
        self.names: Names = ()
        self.notes, self.sizes = rows.notes, rows.groups.sizes

    def vectors(self, kind: PointKind) -> Floats:
        # Each factor of a product has names of its own.
        blocks = self.rows.blocks(kind if len(self.kind.leaves) > 1 else self.kind, self.empty)
        self.names, self.sizes = self.rows.names, blocks.sizes
        return blocks.values

    def texts(self) -> list[str]:
        texts, self.sizes = self.rows.text_blocks(self.empty)
        return texts

    def blocks(self, kind: PointKind, empty: bool = False) -> NoReturn:
        raise InputError(
            f"A {kind.name} takes several rows, so no table holds collections of them; use JSON."
        )

    def elements(self, kind: PointKind, element: PointKind, empty: bool) -> NoReturn:
        self.blocks(kind)

    def masses(self) -> None:
        return None


def _flags(table: Table, column: int) -> Any:
    codes, texts = table.codes(column)
    for code, text in enumerate(texts):
        if text.lower() not in _TRUE | _FALSE:
            reason = f"{text!r} is not 1 or 0, true or false, yes or no"
            raise table.error(int((codes == code).argmax()), column, reason)
    return np.array([text.lower() in _TRUE for text in texts])[codes]


def _check_options(kinds: list[PointKind], selection: Selection) -> None:
    if len(kinds) > 1 and (len(selection.columns) != len(kinds) or not all(selection.columns)):
        raise InputError(f"Pass --columns once for each of the metric's {len(kinds)} factors.")
    if len(selection.columns) > len(kinds):
        raise InputError("Pass --columns once, with commas between the names.")
    if selection.mass and not (selection.fit or any(kind.weighted for kind in kinds)):
        raise InputError("--mass is for --fit, or for a metric on measures such as wasserstein.")
