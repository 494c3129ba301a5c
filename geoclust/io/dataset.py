"""The points of a file, with their ids."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from geoclust.errors import InputError, PointError
from geoclust.inputs.names import Names
from geoclust.kernels import Floats, Indices


class Numerals(Sequence[str]):
    """Integers as ids, each turned into text only when it is needed."""

    def __init__(self, values: Indices) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: Any) -> Any:
        picked = self._values[index]
        return Numerals(picked) if isinstance(index, slice) else str(picked)

    def __iter__(self) -> Iterator[str]:
        return map(str, self._values.tolist())


@dataclass
class Dataset:
    """Points with their ids, and what else their file says of them."""

    points: Any
    ids: Sequence[str]
    locate: Callable[[int], str]
    """Says where a point is, as in "scans.csv, line 7"."""
    truth: list[str] | None = None
    weights: Floats | None = None
    columns: tuple[Names, ...] = ()
    """The columns that the coordinates came from, as in `Selection`."""
    named: bool = True
    """Whether the ids are the file's own, and not positions counted from 0."""
    notes: list[str] = field(default_factory=list)
    """How the file was understood."""
    left_out: list[str] = field(default_factory=list)
    """The ids of the samples whose fit failed."""

    @property
    def coordinates(self) -> Names:
        """The names of the coordinates; none for a product, whose factors each have their own."""
        return self.columns[0] if len(self.columns) == 1 else ()

    def subset(self, indices: list[int], points: Any) -> Self:
        """Return the dataset of ``points``, which are those at ``indices``."""
        return replace(
            self,
            points=points,
            ids=[self.ids[i] for i in indices],
            locate=lambda index: self.locate(indices[index]),
            truth=None if self.truth is None else [self.truth[i] for i in indices],
            weights=None if self.weights is None else self.weights[indices],
        )

    def describe(self, index: int) -> str:
        """Return the id and the place of a point."""
        name = repr(self.ids[index]) if self.named else self.ids[index]
        return f"{name} ({self.locate(index)})"

    @contextlib.contextmanager
    def naming_points(self) -> Iterator[None]:
        """Give a `PointError` the id and the line of its point."""
        try:
            yield
        except PointError as error:
            raise InputError(f"Point {self.describe(error.index)} {error.reason}.") from None
