"""Sets and measures whose elements are the points of another metric, their base."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from geoclust.errors import InputError, PointError
from geoclust.kernels import Floats, Indices
from geoclust.metric.batches import Batch, Packed, Point, Runs, stack_alike, take
from geoclust.metric.compounds import Measure
from geoclust.metric.validation import as_sequence

NO_SEQUENCE = "must be a sequence of the base's points"


class Nested(Runs):
    """Point i has the elements ``starts[i]:stops[i]`` of the base's batch, with any ``masses``.

    A selection shares its elements with the whole.
    """

    def __init__(
        self, elements: Batch, starts: Indices, stops: Indices, masses: Floats | None
    ) -> None:
        self.elements, self.starts, self.stops, self.masses = elements, starts, stops, masses

    @classmethod
    def pack(cls, base: Any, collections: Sequence[Any]) -> "Nested":
        """Return sequences of the base's points as a batch, or name the first bad element."""
        groups = []
        for index, collection in enumerate(collections):
            try:
                groups.append(list(as_sequence(collection)))
            except InputError:
                raise PointError(index, NO_SEQUENCE) from None
        sizes = np.array(list(map(len, groups)), np.intp)
        stops = sizes.cumsum()
        try:
            elements = base.prepare([element for group in groups for element in group])
        except PointError as error:
            index = int(stops.searchsorted(error.index, "right"))
            position = error.index - (stops[index] - sizes[index])
            raise bad_element(index, position, error.reason) from None
        return cls(elements, stops - sizes, stops, None)

    def members(self, index: int) -> Batch:
        """Return the base's batch of one point's elements."""
        return take(self.elements, np.arange(self.starts[index], self.stops[index]))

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


def bad_element(index: int, position: int, reason: str) -> PointError:
    """Return the error for a point whose element at ``position`` is invalid."""
    return PointError(index, f"has an element {position} that {reason}")
