"""Sets and measures whose elements are the points of another metric, their base."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from geoclust.errors import InputError, PointError
from geoclust.kernels import Floats, Indices
from geoclust.metric.batches import Batch, Packed, Point, Prepared, Ragged, stack_alike, take
from geoclust.metric.compounds import Measure
from geoclust.metric.distances.pairs import measure
from geoclust.metric.distances.tables import matrix
from geoclust.metric.validation import as_sequence

MAX_TABLE_BYTES = 4 << 30
# Small tables are measured together, about so many entries at a time.
_ENTRIES = 1 << 16


class Nested(Prepared):
    """Point i has the elements ``starts[i]:stops[i]`` of the base's batch, with any ``masses``.

    A selection shares its elements with the whole.
    """

    def __init__(
        self, elements: Batch, starts: Indices, stops: Indices, masses: Floats | None
    ) -> None:
        self.elements, self.starts, self.stops, self.masses = elements, starts, stops, masses

    sizes, rows = Ragged.sizes, Ragged.rows

    @classmethod
    def pack(cls, base: Any, collections: Sequence[Any]) -> "Nested":
        """Return sequences of the base's points as a batch, or name the first bad element."""
        groups = []
        for index, collection in enumerate(collections):
            try:
                groups.append(list(as_sequence(collection)))
            except InputError:
                raise PointError(index, "must be a sequence of the base's points") from None
        sizes = np.array(list(map(len, groups)), np.intp)
        stops = sizes.cumsum()
        try:
            elements = base.prepare([element for group in groups for element in group])
        except PointError as error:
            index = int(stops.searchsorted(error.index, "right"))
            position = error.index - (stops[index] - sizes[index])
            raise PointError(index, f"has an element {position} that {error.reason}") from None
        return cls(elements, stops - sizes, stops, None)

    def members(self, index: int) -> Batch:
        """Return the base's batch of one point's elements."""
        return take(self.elements, np.arange(self.starts[index], self.stops[index]))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, int | np.integer):
            return self._select(
                self.elements, self.starts[index].copy(), self.stops[index].copy(), self.masses
            )
        members = self.members(int(index))
        points = members.points if isinstance(members, Packed) else members
        plain = isinstance(points, np.ndarray) and points.dtype.kind != "O"
        elements: Point = points if plain else stack_alike(list(points)) if len(points) else []
        if self.masses is None:
            return elements
        return Measure(elements, self.masses[self.starts[index] : self.stops[index]])

    def __iter__(self) -> Iterator[Point]:
        return (self[i] for i in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        rows, stops = self.rows(), self.sizes.cumsum()
        masses = None if self.masses is None else self.masses[rows]
        return type(self), (take(self.elements, rows), stops - self.sizes, stops, masses)


def element_tables(base: Any, X: Nested, Y: Nested, i: Indices, j: Indices) -> Iterator[Ragged]:
    """Yield, for runs of pairs ``X[i[k]]`` and ``Y[j[k]]``, the distances between elements.

    Each item of a batch is one pair's (m, n) table, flat and row after row.
    """
    heights, widths = X.sizes[i], Y.sizes[j]
    entries, start = heights * widths, 0
    if 8 * entries.max(initial=0) > MAX_TABLE_BYTES:
        k = entries.argmax()
        raise InputError(
            f"Comparing {heights[k]:,} elements with {widths[k]:,} needs {entries[k] / 2**27:,.1f} "
            f"GiB, over the limit of {MAX_TABLE_BYTES >> 30} GiB; use fewer elements."
        )
    ends = entries.cumsum()
    while start < len(i):
        if entries[start] >= _ENTRIES:
            run, values = (
                slice(start, start + 1),
                matrix(base, X.members(i[start]), Y.members(j[start])).ravel(),
            )
        else:
            run = slice(start, int(ends.searchsorted(ends[start] - entries[start] + _ENTRIES)))
            pair = np.repeat(np.arange(run.start, run.stop), entries[run])
            places = np.arange(len(pair)) + (ends[start] - entries[start]) - (ends - entries)[pair]
            rows, columns = np.divmod(places, widths[pair])
            values = measure(
                base, X.elements, Y.elements, X.starts[i[pair]] + rows, Y.starts[j[pair]] + columns
            )
        yield Ragged.from_sizes(values, entries[run])
        start = run.stop
