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


class Roles:
    """The columns that a `Selection` names, and the coordinates as each factor claims its own."""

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

    def claim_coordinates(self, kind: PointKind, naming: Naming) -> list[int]:
        """Return the coordinates of the metric, or of its next factor, in the metric's order."""
        table = self.table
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
        columns = self._given() or self.table.matching("node") or self.table.others(self.taken)
        if len(columns) != 1:
            raise InputError(f"{self.table.name}: name the one column of nodes with --columns.")
        self.notes.append(f"Taking nodes from the column {listed(self._claim(columns))}")
        return columns[0]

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

    def report(self) -> list[str]:
        """Return the notes, and the names of the columns that have no role."""
        unused = [self.table.names[j] for j in self.table.others(self.taken)]
        return self.notes + [f"Not using {listed(unused)}"] * bool(unused)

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
