"""Turn the rows of a table into points of the kind that a metric declares."""

import warnings
from typing import Any

import numpy as np

from geoclust.errors import GeoclustWarning, InputError, listed
from geoclust.inputs.names import name_key
from geoclust.io.dataset import Dataset, Numerals
from geoclust.io.points.roles import Roles
from geoclust.io.points.samples import Sample
from geoclust.io.settings import Selection
from geoclust.io.tables.cells import why_not_number
from geoclust.io.tables.groups import labels_in
from geoclust.io.tables.table import Table
from geoclust.kernels import Floats, Indices
from geoclust.metric import PointKind, Ragged

_TRUE, _FALSE = {"1", "1.0", "true", "t", "yes", "y"}, {"0", "0.0", "false", "f", "no", "n"}
_ORDER_NAMES = {"landmark", "lm", "frame", "step"}


def from_table(table: Table, kind: PointKind, selection: Selection) -> Dataset:
    """Return the points of a table or, with ``selection.fit``, the samples to fit them to."""
    _check_options(kind.leaves, selection)
    rows = TableRows(table, selection)
    points = rows.samples(kind) if selection.fit else kind.from_rows(rows)
    ids, groups, weight = rows.claim_ids(), rows.groups, selection.sample_weight
    return Dataset(
        points,
        ids or Numerals(np.arange(len(groups))),
        lambda index: f"{table.name}, line {table.line(groups.first[index])}",
        truth=groups.text(table.find(selection.truth)) if selection.truth else None,
        weights=groups.amounts(table.find(weight)) if weight else None,
        columns=tuple(rows.coordinates),
        named=ids is not None,
        notes=rows.report(),
    )


class TableRows(Roles):
    """The `Rows` of a table, with the roles that a selection gives to its columns."""

    def vectors(self, kind: PointKind) -> Floats:
        values = self.table.numbers(columns := self._coordinate_columns(kind))
        remedy = "pass --fit if the rows are samples" if kind.fittable else "leave out --group"
        for column, own in zip(columns, values.T, strict=True):
            self.groups.require_constant(column, own, f"a {kind.name} takes one row, so {remedy}")
        return values[self.groups.first] if self.grouped else values

    def blocks(self, kind: PointKind, empty: bool = False) -> Ragged:
        self._require_groups(kind.name, kind.weighted)
        values = self.table.numbers(columns := self._coordinate_columns(kind), blanks=empty)
        order, sizes = self._order(kind), self.groups.sizes
        if np.isnan(values).any():
            blank = self._empty_sets(columns, np.isnan(values))
            order, sizes = order[~blank[order]], sizes - blank[self.groups.first]
        return Ragged.from_sizes(values.take(order, axis=0), sizes)

    def masses(self) -> Ragged | None:
        if not self.selection.mass:
            return None
        masses = self.table.amounts(self.table.find(self.selection.mass))
        return Ragged.from_sizes(masses[self.groups.order], self.groups.sizes)

    def texts(self) -> list[str]:
        return self.groups.text(self.claim_nodes())

    def samples(self, kind: PointKind) -> list[Sample]:
        """Return each group as a sample of the variables that the kind's points are fitted to."""
        self._require_groups("sample")
        columns = self.claim_coordinates(kind, kind.variable_names)
        parts = [self.table.numbers(columns)]
        if self.selection.censored:
            parts.append(_flags(self.table, self.table.find(self.selection.censored)))
        order, sizes = self.groups.order, self.groups.sizes
        return list(map(Sample, *(Ragged.from_sizes(part[order], sizes) for part in parts)))

    def _coordinate_columns(self, kind: PointKind) -> list[int]:
        preferred = () if kind.flattened else self.selection.preferred
        by_width = {len(preferred): preferred}
        return self.claim_coordinates(
            kind, lambda width: kind.coordinate_names(width) or by_width.get(width)
        )

    def _require_groups(self, what: str, weighted: bool = False) -> None:
        if not self.grouped:
            other = " If each row is a histogram, pass --param support=." * weighted
            raise InputError(
                f"Several rows form one {what}, so pass --group with the column that they share; "
                f"{self.table.name} has {listed(self.table.names)}.{other}"
            )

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
    if selection.mass and not any(kind.weighted for kind in kinds):
        raise InputError("--mass is for a metric on measures, such as wasserstein.")
