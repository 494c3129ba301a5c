"""Turn the rows of a table into points of the kind that a metric declares."""

import warnings
from typing import Any

import numpy as np

from geoclust.errors import GeoclustWarning, InputError
from geoclust.io.dataset import Dataset, Numerals, listed
from geoclust.io.points import matrices
from geoclust.io.points.roles import Roles, coordinate_names
from geoclust.io.points.samples import Sample, variable_names
from geoclust.io.settings import Selection
from geoclust.io.tables.cells import name_key, why_not_number
from geoclust.io.tables.groups import labels_in
from geoclust.io.tables.table import Table
from geoclust.kernels import Floats, Indices
from geoclust.metric import Kind, Measure, Ragged

SEVERAL_ROWS = {Kind.SET, Kind.SERIES, Kind.MEASURE, Kind.SHAPE, Kind.MATRIX, Kind.OBJECT}
"""The kinds of point that a group of rows can form."""

_ALONG_A_ROW = {Kind.MATRIX: matrices.matrices, Kind.GAUSSIAN: matrices.gaussians}
_TRUE, _FALSE = {"1", "1.0", "true", "t", "yes", "y"}, {"0", "0.0", "false", "f", "no", "n"}
_ORDER_NAMES = {"landmark", "lm", "frame", "step"}


def from_table(table: Table, metric: Any, selection: Selection) -> Dataset:
    """Return the points of a table or, with ``selection.fit``, the samples to fit them to."""
    _check_options(_leaf_kinds(metric), selection)
    reader = _Reader(table, selection)
    roles, groups = reader.roles, reader.groups
    points = reader.samples(metric) if selection.fit else reader.points(metric)
    ids, weight = roles.claim_ids(), selection.sample_weight
    return Dataset(
        points,
        ids or Numerals(np.arange(len(groups))),
        lambda index: f"{table.name}, line {table.line(groups.first[index])}",
        truth=groups.text(table.find(selection.truth)) if selection.truth else None,
        weights=groups.amounts(table.find(weight)) if weight else None,
        columns=tuple(roles.coordinates),
        named=ids is not None,
        notes=roles.report(),
    )


class _Reader:
    def __init__(self, table: Table, selection: Selection) -> None:
        self.table, self.selection = table, selection
        self.roles = Roles(table, selection)
        self.groups = self.roles.groups

    def points(self, metric: Any) -> Any:
        kind, grouped = metric.kind, bool(self.groups.columns)
        if kind == Kind.TUPLE:
            return list(zip(*map(self.points, metric.factors), strict=True))
        if kind == Kind.NODE:
            return self.groups.text(self.roles.claim_nodes())
        if not grouped and kind in (Kind.SET, Kind.MEASURE, Kind.SHAPE):
            raise self._needs_group(kind)
        preferred = () if kind in _ALONG_A_ROW else self.selection.preferred
        by_width = {len(preferred): preferred}
        columns = self.roles.claim_coordinates(
            kind, lambda width: coordinate_names(metric, width) or by_width.get(width)
        )
        if grouped and kind in SEVERAL_ROWS:
            return self._from_groups(kind, columns)
        can_fit = kind in (Kind.DISTRIBUTION, Kind.GAUSSIAN)
        remedy = "pass --fit if the rows are samples" if can_fit else "leave out --group"
        remedy = f"a {kind} takes one row, so {remedy}"
        values = self._one_row_each(columns, self.table.numbers(columns), remedy)
        if kind in _ALONG_A_ROW:
            return _ALONG_A_ROW[kind](values, self.roles.coordinates[-1], self.roles.notes)
        return values

    def samples(self, metric: Any) -> list[Sample]:
        if not self.groups.columns:
            raise self._needs_group("sample")
        columns = self.roles.claim_coordinates(metric.kind, lambda d: variable_names(metric, d))
        parts = [self.table.numbers(columns)]
        if self.selection.censored:
            parts.append(_flags(self.table, self.table.find(self.selection.censored)))
        order, sizes = self.groups.order, self.groups.sizes
        return list(map(Sample, *(Ragged.from_sizes(part[order], sizes) for part in parts)))

    def _needs_group(self, what: str) -> InputError:
        other = " If each row is a histogram, pass --param support=." * (what == Kind.MEASURE)
        return InputError(
            f"Several rows form one {what}, so pass --group with the column that they share; "
            f"{self.table.name} has {listed(self.table.names)}.{other}"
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
        if np.isnan(values).any():
            empty = self._empty_sets(columns, np.isnan(values))
            order, sizes = order[~empty[order]], sizes - empty[self.groups.first]
        rows = Ragged.from_sizes(values.take(order, axis=0), sizes)
        if kind == Kind.MEASURE and self.selection.mass:
            masses = self.table.amounts(self.table.find(self.selection.mass))
            return list(map(Measure, rows, Ragged.from_sizes(masses[order], sizes)))
        return rows if kind in (Kind.SET, Kind.SERIES) else list(rows)

    def _empty_sets(self, columns: list[int], blank: Any) -> Any:
        """Return which rows stand for an empty set: all blank, and alone in their group."""
        empty = blank.all(axis=1) & (self.groups.sizes == 1)[self.groups.codes]
        for row, position in np.argwhere(blank & ~empty[:, None]):
            raise self.table.error(row, columns[position], why_not_number(""))
        if empty[-1] and self.table.ends_in_remark():
            reason = "delete this line if it is a note, or add its separators for an empty set"
            raise self.table.error(len(empty) - 1, columns[0], reason)
        names = [self.groups.ids[code] for code in self.groups.codes[empty]]
        self.roles.notes.append(f"Taking as empty sets: {listed(names)}")
        return empty

    def _order(self, kind: str) -> Indices:
        """Return the rows group by group: in file order, but a shape's by their landmark."""
        table, groups = self.table, self.groups
        named = (j for j, name in enumerate(table.names) if name_key(name) in _ORDER_NAMES)
        column = next((j for j in named if j not in self.roles.taken), None)
        if column is None or kind in (Kind.SET, Kind.MEASURE):
            return groups.order
        if kind == Kind.SHAPE:
            numbered = table.is_numeric(column)
            keys = table.numbers([column])[:, 0] if numbered else labels_in(table, column)[0]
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


def _check_options(kinds: list[str], selection: Selection) -> None:
    if len(kinds) > 1 and (len(selection.columns) != len(kinds) or not all(selection.columns)):
        raise InputError(f"Pass --columns once for each of the metric's {len(kinds)} factors.")
    if len(selection.columns) > len(kinds):
        raise InputError("Pass --columns once, with commas between the names.")
    if selection.mass and Kind.MEASURE not in kinds:
        raise InputError("--mass is for a metric on measures, such as wasserstein.")


def _leaf_kinds(metric: Any) -> list[str]:
    if metric.kind != Kind.TUPLE:
        return [metric.kind]
    return [kind for factor in metric.factors for kind in _leaf_kinds(factor)]
