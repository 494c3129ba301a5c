"""Validated points, packed for kernels.

A batch has a length, gives one point for an integer, and a smaller batch for an index array.
NumPy arrays, `Ragged` and `Packed` do; lists get there through `take`.
"""

import itertools
from collections.abc import Iterator
from typing import Any, Self, TypeAlias

import numpy as np

from geoclust.kernels import Floats, Indices, kernel

Point: TypeAlias = Any
Batch: TypeAlias = Any
_INTEGERS = int, np.integer


def take(X: Batch, indices: Indices) -> Batch:
    """Return the batch of the points of ``X`` at ``indices``."""
    if isinstance(X, list):
        return [X[i] for i in indices.tolist()]
    return X.take(indices, axis=0) if isinstance(X, np.ndarray) else X[indices]


def rows_by_label(labels: Indices, count: int) -> list[Indices]:
    """Return, for each label below ``count``, the rows that have it. Other rows are left out."""
    order, ends = np.empty(len(labels), np.intp), np.zeros(count + 1, np.intp)
    _counting_sort(labels, ends, order)
    return [order[start:stop] for start, stop in itertools.pairwise([0, *ends[:count].tolist()])]


@kernel
def _counting_sort(labels: Indices, ends: Indices, order: Indices) -> None:
    count = len(ends) - 1
    for label in labels:
        if 0 <= label < count:
            ends[label + 1] += 1
    for label in range(count):
        ends[label + 1] += ends[label]
    for row in range(len(labels)):
        if 0 <= labels[row] < count:
            order[ends[labels[row]]] = row
            ends[labels[row]] += 1


def stack_alike(X: Batch) -> Batch:
    """Return a list of arrays or numbers of one shape as one array, and anything else as it is."""
    numeric = isinstance(X, list) and all(isinstance(x, np.ndarray | np.generic | float) for x in X)
    return np.array(X) if numeric and len({np.shape(x) for x in X}) == 1 else X


class Unlabelled(list[Point]):
    """Points that are known to hold no name or mask, and need not be searched for any again."""


class Prepared:
    """A batch that knows who packed it. Any other metric packs its points anew."""

    packer: object = None
    """The ``vars`` of that metric, which `set_params` replaces. A pickle does not keep it."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"packer": None}

    def _select(self, *parts: Any) -> Self:
        selection = type(self)(*parts)
        selection.packer = self.packer
        return selection


class Runs(Prepared):
    """A batch whose point i consists of the rows ``starts[i]:stops[i]`` of something shared."""

    starts: Indices
    stops: Indices

    @property
    def sizes(self) -> Indices:
        """The number of rows of each point."""
        return self.stops - self.starts

    def rows(self) -> Indices:
        """Return the indices of all points' rows, point after point."""
        sizes = self.sizes
        return np.repeat(self.stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())

    def __len__(self) -> int:
        return len(self.starts)


class Ragged(Runs):
    """Arrays of different lengths: point i is ``values[starts[i]:stops[i]]``.

    A selection shares its ``values`` with the whole, so they may hold rows of other points.
    """

    def __init__(self, values: Floats, starts: Indices, stops: Indices) -> None:
        self.values, self.starts, self.stops = values, starts, stops

    @classmethod
    def from_sizes(cls, values: Floats, sizes: Indices) -> Self:
        """Return the batch whose points are consecutive runs of rows."""
        stops = np.add.accumulate(sizes, dtype=np.intp)
        return cls(values, stops - sizes, stops)

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The shape, with None for what varies or, in a batch without rows, is unknown."""
        sizes = (size if len(self.values) else None for size in self.values.shape[1:])
        return len(self), None, *sizes

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, _INTEGERS):
            return self.values[self.starts[index] : self.stops[index]]
        starts, stops = (np.ascontiguousarray(ends[index]) for ends in (self.starts, self.stops))
        return self._select(self.values, starts, stops)

    def __iter__(self) -> Iterator[Floats]:
        return (self[i] for i in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_sizes, (self.values[self.rows()], self.sizes)


class Packed(Prepared):
    """A batch of ``points`` with batches ``derived`` from them once, such as Cholesky factors."""

    def __init__(self, points: Batch, *derived: Batch) -> None:
        self.points, self.derived = points, derived

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The shape of the points or, if they are plain objects, of the first derived batch."""
        shape: tuple[int | None, ...] = getattr(self.points, "shape", None) or self.derived[0].shape
        return shape

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, _INTEGERS):
            return self.points[index]
        indices = np.arange(*index.indices(len(self))) if isinstance(index, slice) else index
        return self._select(*(take(part, indices) for part in (self.points, *self.derived)))

    def __iter__(self) -> Iterator[Point]:
        yield from self.points
