"""Sets and measures whose elements are the points of another metric, their base."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from geoclust.errors import InputError, PointError
from geoclust.inputs.labelled import Seen, refuse_masks, unlabelled
from geoclust.inputs.names import Names
from geoclust.kernels import Floats
from geoclust.metric.batches import Batch, Point
from geoclust.metric.compounds import Compound, Measure
from geoclust.metric.kinds.base import Kind, Need, PointKind, Rows, kind_of
from geoclust.metric.kinds.measures import Weighted
from geoclust.metric.nested import NO_SEQUENCE, Nested, bad_element
from geoclust.metric.validation import as_numbers, as_sequence, each_point


class SetsOf(PointKind):
    """A sequence of the base's points, which have no order; their number varies and may be 0."""

    name, axes, ragged, row_order, several_rows = Kind.SET_OF, 0, True, "none", True
    base_metric = Need[Any]("the Metric whose points are the elements")

    def __init__(self, metric: Any = None) -> None:
        super().__init__(metric)
        self.element = element = kind_of(self.base_metric)
        self.numeric, self.flattened = element.numeric, element.flattened
        self.validated = element.validated and not self.base_metric.defines("sample_points")

    @property
    def leaves(self) -> list[PointKind]:
        return [self] * len(self.element.leaves)

    def declared_names(self, width: int) -> Names | None:
        return self.element.declared_names(width)

    def coordinate_names(self, width: int) -> Names | None:
        return self.element.coordinate_names(width)

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        if isinstance(point, Compound):
            raise PointError(0, f"{NO_SEQUENCE}, not a {type(point).__name__}")
        if isinstance(point, Mapping) and self.element.axes == 1:
            return unlabelled(point, 2, seen, self.coordinate_names)
        point = list(point) if isinstance(point, Set) else refuse_masks(point)
        elements = _by_element(lambda X: self.element.unlabel(X, seen), point)
        return as_sequence(elements) if hasattr(elements, "columns") else elements

    def pack(self, X: Any) -> Batch:
        return Nested.pack(self.base_metric, as_sequence(X))

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        sizes = rng.integers(self.weighted, 6, size=count)
        return _split(list(self.base_metric.sample_points(rng, int(sizes.sum()))), sizes)

    def from_rows(self, rows: Rows) -> Any:
        return _split(*rows.elements(self, self.element, empty=not self.weighted))

    def to_rows(self, point: Point) -> list[list[Any]]:
        return [row for element in point for row in self.element.to_rows(element)]

    def columns(self, points: Sequence[Point], given: Names) -> Sequence[str]:
        elements = next(filter(len, map(self._elements, points)), None)
        if elements is None:
            elements = self.base_metric.sample_points(np.random.default_rng(0), 1)
        kind, elements = self.element, list(elements)
        names = () if kind.several_rows else kind.columns(elements, given)
        return names if names and not kind.extra_columns(elements[0]) else []

    def reordered(self, point: Point, order: list[int]) -> Point:
        return [self.element.reordered(element, order) for element in point]

    def from_json(self, items: Any) -> Any:
        return each_point(self._from_json, items)

    def to_json(self, point: Point) -> Any:
        return list(map(self.element.to_json, point))

    def _elements(self, point: Point) -> Any:
        return point

    def _from_json(self, item: Any) -> Point:
        if not isinstance(item, list | np.ndarray):
            raise PointError(0, NO_SEQUENCE)
        return _by_element(self.element.from_json, item) if len(item) else []


class MeasuresOf(Weighted, SetsOf):
    """A `Measure` on the base's points, or a sequence of them with equal masses."""

    name = Kind.MEASURE_OF

    def pack(self, X: Any) -> Batch:
        """Return a `Nested` batch in which the masses of each measure sum to 1."""
        points = as_sequence(X)
        batch = Nested.pack(self.base_metric, list(map(self._elements, points)))
        shares = each_point(lambda pair: _shares(*pair), zip(points, batch.sizes, strict=True))
        batch.masses = np.concatenate([np.empty(0), *shares])
        return batch

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return [Measure(x, rng.uniform(0.1, 1, len(x))) for x in super().sample(rng, count)]

    def from_rows(self, rows: Rows) -> Any:
        sets, masses = super().from_rows(rows), rows.masses()
        return sets if masses is None else list(map(Measure, sets, masses))

    def to_rows(self, point: Point) -> list[list[Any]]:
        rows = super().to_rows(self._elements(point))
        masses = _masses(point, len(rows))
        return [[*row, float(mass)] for row, mass in zip(rows, masses, strict=True)]

    def extra_columns(self, point: Point) -> list[str]:
        return ["mass"]

    def reordered(self, point: Point, order: list[int]) -> Point:
        elements = super().reordered(self._elements(point), order)
        return point._replace(points=elements) if isinstance(point, Measure) else elements

    def to_json(self, point: Point) -> Any:
        elements = super().to_json(self._elements(point))
        return {"points": elements, "weights": _masses(point, len(elements))}

    def _elements(self, point: Point) -> Any:
        return point.points if isinstance(point, Measure) else point

    def _from_json(self, item: Any) -> Point:
        if not (isinstance(item, dict) and "points" in item):
            return super()._from_json(item)
        elements, weights = super()._from_json(item["points"]), item.get("weights")
        return Measure(elements, None if weights is None else as_numbers(weights))


def _by_element(function: Callable[[Any], Any], elements: Any) -> Any:
    """Return a function of one collection's elements. An error names the element at fault."""
    try:
        return function(elements)
    except PointError as error:
        raise bad_element(0, error.index, error.reason) from None


def _split(elements: Any, sizes: Any) -> list[Any]:
    return [elements[stop - size : stop] for size, stop in zip(sizes, sizes.cumsum(), strict=True)]


def _masses(point: Point, size: int) -> Floats:
    if not size:
        raise PointError(0, "has no elements, but a measure needs at least one")
    if not isinstance(point, Measure) or point.weights is None:
        return np.full(size, 1 / size)
    return as_numbers(point.weights)


def _shares(point: Point, size: int) -> Floats:
    masses = _masses(point, size)
    if masses.shape != (size,):
        raise InputError(f"its {size} elements need one weight each")
    if not (masses.min() >= 0 and 0 < masses.max() < np.inf):
        raise PointError(0, "must have finite weights that are not negative and not all zero")
    masses = masses / masses.max()
    return np.asarray(masses / masses.sum())
