"""Give each column of a table its role, and keep a record of that for the user."""

from collections.abc import Sequence

from geoclust.errors import InputError, listed
from geoclust.inputs.names import Names, Naming, name_key
from geoclust.io.points import coordinates
from geoclust.io.settings import Selection
from geoclust.io.tables.groups import Groups
from geoclust.io.tables.table import Table
from geoclust.metric import PointKind

_MASS_NAMES = ("mass", "masses", "weight", "weights", "w")


def text_columns(selection: Selection) -> list[str]:
    """Return the names of the columns that are read as they were typed."""
    return list(filter(None, (*selection.group, selection.id, selection.truth, selection.censored)))


class Roles:
    """The columns that a `Selection` names, and the coordinates as each factor claims its own."""

    def __init__(self, table: Table, selection: Selection) -> None:
        self._table, self._selection = table, selection
        self.groups = Groups(table, table.find_all(selection.group))
        named = (selection.id, selection.truth, selection.censored)
        numbers = (selection.mass, selection.sample_weight)
        self.taken = {*self.groups.columns, *map(table.find, filter(None, named + numbers))}
        self.coordinates: list[Names] = []
        self.notes: list[str] = []

    def claim_coordinates(self, kind: PointKind, naming: Naming) -> list[int]:
        """Return the coordinates of the metric, or of its next factor, in the metric's order."""
        table = self._table
        columns = self._given()
        if not columns:
            columns = coordinates.find_coordinates(self.groups, self.taken, naming)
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

    def claim_nodes(self) -> int:
        """Return the column of nodes: the one given, the one called "node", or the only one."""
        free = [j for j in range(len(self._table.names)) if j not in self.taken]
        columns = self._given() or self._table.matching("node") or free
        if len(columns) != 1:
            raise InputError(f"{self._table.name}: name the one column of nodes with --columns.")
        self.notes.append(f"Taking nodes from the column {listed(self._claim(columns))}")
        return columns[0]

    def claim_ids(self) -> Sequence[str] | None:
        """Return the ids of the points, once the coordinates are claimed, if the table has any."""
        table, groups = self._table, self.groups
        if self._selection.id:
            return groups.text(table.find(self._selection.id))
        if groups.columns:
            return groups.ids
        column = coordinates.find_id_column(table, self.taken)
        if column is None:
            return None
        self.taken.add(column)
        self.notes.append(f"Taking ids from the column {listed([table.names[column]])}")
        return table.distinct_ids(column) or groups.text(column)

    def report(self) -> list[str]:
        """Return the notes, and the names of the columns that have no role."""
        unused = [name for j, name in enumerate(self._table.names) if j not in self.taken]
        return self.notes + [f"Not using {listed(unused)}"] * bool(unused)

    def _given(self) -> list[int]:
        """Return the columns that the user named for the next factor, if any."""
        if not self._selection.columns:
            return []
        columns = self._table.find_all(self._selection.columns[len(self.coordinates)])
        if len(set(columns)) < len(columns):
            raise InputError("--columns names a column twice.")
        return columns

    def _claim(self, columns: list[int]) -> Names:
        self.taken.update(columns)
        self.coordinates.append(tuple(self._table.names[j] for j in columns))
        return self.coordinates[-1]

    def _refuse_unclaimed(self, kind: PointKind, columns: list[int]) -> None:
        """Raise if a column is named like a role that no option has given to it."""
        table, selection = self._table, self._selection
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
