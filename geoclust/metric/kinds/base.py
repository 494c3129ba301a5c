"""What every kind of point does, with the defaults for points that are arrays."""

import contextlib
from collections.abc import Iterator, Sequence, ValuesView
from enum import StrEnum
from itertools import chain
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from geoclust.errors import InputError, PointError, listed, unknown_name
from geoclust.inputs import labelled
from geoclust.inputs.labelled import Seen, are_flat, is_plain, unlabelled, with_columns
from geoclust.inputs.names import Names, present_names
from geoclust.kernels import Floats, Indices
from geoclust.metric import validation
from geoclust.metric.batches import Batch, Point, Ragged
from geoclust.metric.compounds import Compound
from geoclust.metric.validation import as_numbers, as_sequence, each_point

Value = TypeVar("Value")

_BY_NAME: dict[str, type["PointKind"]] = {}


class Kind(StrEnum):
    """The names of the built-in kinds of point."""

    OBJECT = "object"
    VECTOR = "vector"
    DISTRIBUTION = "distribution"
    HISTOGRAM = "histogram"
    MATRIX = "matrix"
    SHAPE = "shape"
    SET = "set"
    SERIES = "series"
    MEASURE = "measure"
    GAUSSIAN = "gaussian"
    NODE = "node"
    TUPLE = "tuple"
    SET_OF = "set-of"
    MEASURE_OF = "measure-of"


class Rows(Protocol):
    """A table, from which a kind claims its columns."""

    grouped: bool
    """Whether several rows form one point."""
    names: Names
    """Those of the columns that were claimed last."""
    notes: list[str]
    """How the table was understood, for the user."""

    def vectors(self, kind: "PointKind") -> Floats:
        """Return one row of numbers for each point."""

    def blocks(self, kind: "PointKind", empty: bool = False) -> Ragged:
        """Return each point's rows. If it may be ``empty``, one blank row stands for none."""

    def elements(self, kind: "PointKind", element: "PointKind", empty: bool) -> tuple[Any, Indices]:
        """Return the rows of `blocks` as points of the kind ``element``, and each block's size."""

    def masses(self) -> Ragged | None:
        """Return the mass of each of those rows, if a column has it."""

    def texts(self) -> list[str]:
        """Return one cell for each point, as it was typed."""


class Observations(NamedTuple):
    """The (m, d) samples that points are fitted to, and how; the arguments of `Family.fit_many`."""

    groups: list[Floats]
    censored: Any = None
    weights: Any = None
    shrinkage: float = 0
    degrees: bool | None = None


class _UnmetNeedError(InputError, AttributeError):
    """So that ``hasattr(kind, name)`` tells whether the metric meets a need."""


class Need(Generic[Value]):
    """An attribute that a kind reads from its metric. ``what`` describes it in the error."""

    def __init__(self, what: str, default: Value | None = None) -> None:
        self.what, self.default = what, default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, kind: "PointKind | None", owner: type) -> Value:
        value: Any = self if kind is None else getattr(kind.metric, self.name, self.default)
        if value is None and kind is not None:
            raise _UnmetNeedError(
                f"The points of {type(kind.metric).__name__} are of the kind '{kind.name}', so for "
                f"this it needs the attribute {self.name!r}: {self.what}."
            )
        return value  # type: ignore[no-any-return]


class PointKind:
    """How the points of a metric are validated, sampled, read, written and drawn."""

    name: ClassVar[str]
    """What listings and files of centres call it."""
    axes = 1
    """Those of the array that holds a point's numbers, or 0 if there need be none."""
    depth = property(lambda self: self.axes)
    """How many levels of lists or tuples can hold labelled or masked values."""
    compound: type | None = None
    """The named tuple of arrays that a point may be."""
    ragged = False
    """Whether the number of a point's rows varies."""
    row_order: Literal["none", "file", "landmark"] = "file"
    """What orders the rows of one point."""
    flattened = False
    """Whether a matrix is written along one row, its entries named by their indices."""
    several_rows: Any = property(lambda self: self.axes == 2 and not self.flattened)
    """Whether a point is written as several rows of a table."""
    numeric = True
    """False if points are names, which are never rounded, copied or taken for numbers."""
    weighted = fittable = False
    """Whether a point's rows have masses, and whether a point can be fitted to a sample."""
    validated = True
    """Whether `pack` refuses every invalid point, so that `check_metric` may make some up."""
    format = "table"
    """How text is read: as a "table", as "landmarks", or as nodes or their "edges"."""

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "name"):
            _BY_NAME.setdefault(cls.name, cls)

    def __init__(self, metric: Any = None) -> None:
        self.metric = metric

    @property
    def leaves(self) -> list["PointKind"]:
        """The kinds that each claim columns of their own."""
        return [self]

    def declared_names(self, width: int) -> Names | None:
        """Return the metric's names for so many coordinates, if it has any and takes that many."""
        with contextlib.suppress(InputError):
            return None if self.metric is None else self.metric.coordinate_names(width)
        return None

    def coordinate_names(self, width: int) -> Names | None:
        """Return the names that labelled coordinates are matched to, if there are any."""
        return self.declared_names(width)

    def unlabel(self, X: Any, seen: Seen) -> Any:
        """Return points free of masks, with named coordinates in the order of those ``seen``."""
        if type(X) is not list:
            if type(X) is np.ndarray and X.dtype.kind != "O":
                return X
            if hasattr(X, "columns"):
                naming = self.coordinate_names if self.axes == 1 else None
                with labelled.explained("The data frame"):
                    return with_columns(X, seen, naming, strict=not self.ragged)
            holds = isinstance(X, Sequence | Iterator | ValuesView | np.ndarray)
            if isinstance(X, str) or not (holds or getattr(X, "dtype", None) == np.dtype(object)):
                return X
            X = as_sequence(X)
        if is_plain(X, self.depth) or (
            {*map(type, X)} == {self.compound} and are_flat(map(type, chain.from_iterable(X)))
        ):
            return X
        return each_point(lambda point: self.unlabel_point(point, seen), X)

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        """Do what `unlabel` does, to one point."""
        if isinstance(point, Compound):
            raise InputError(f"a {type(point).__name__} is not a {self.name}")
        return unlabelled(point, self.axes, seen, self.coordinate_names)

    def pack(self, X: Any) -> Batch:
        """Return unlabelled points as a batch, or raise for the first that is invalid."""
        if self.axes:
            return validation.as_ragged(X) if self.ragged else validation.as_stack(X, self.axes)
        return validation.as_numeric(X) if self.metric.compiled_distance else as_sequence(X)

    def listed(self, *collections: Any) -> list[Any]:
        """Return collections of points as sequences whose coordinates agree. None stays None."""
        seen: Seen = {}
        return [X if X is None else as_sequence(self.unlabel(X, seen)) for X in collections]

    def read(self, *collections: Any) -> list[Batch]:
        """Return what `listed` gives, as batches."""
        return [X if X is None else self.pack(X) for X in self.listed(*collections)]

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        """Return small random points."""
        return list(rng.normal(size=(count, 3)))

    def from_rows(self, rows: Rows) -> Any:
        """Return the points of a table."""
        return list(rows.blocks(self)) if self.axes == 2 else rows.vectors(self)

    def to_rows(self, point: Point) -> list[list[Any]]:
        """Return the cells of a point's rows: its coordinates, and then any `extra_columns`."""
        return self._table(point).tolist()  # type: ignore[no-any-return]

    def columns(self, points: Sequence[Point], given: Names) -> Sequence[str]:
        """Return the names of the points' coordinates, or none if no table can hold them."""
        width = max(self._table(point).shape[1] for point in points)
        own = given if len(given) == width and all(given) else None
        return self.coordinate_names(width) or own or [f"x{j + 1}" for j in range(width)]

    def extra_columns(self, point: Point) -> list[str]:
        """Return the names of what `to_rows` gives after the coordinates."""
        return []

    def reordered(self, point: Point, order: list[int]) -> Point:
        """Return a point with its coordinates in another order."""
        return point[..., order] if np.shape(point)[-1:] == (len(order),) else point

    def from_json(self, items: Any) -> Any:
        """Return the points of a list of JSON values, or of an array."""
        with contextlib.suppress(PointError):
            if (stack := as_numbers(items)).ndim > 1:
                return stack
        return each_point(lambda item: np.atleast_1d(as_numbers(self._by_name(item))), items)

    def to_json(self, point: Point) -> Any:
        """Return a point as `from_json` reads it; arrays may stay arrays."""
        return point._asdict() if isinstance(point, Compound) else point

    def variable_names(self, width: int) -> Names | None:
        """Return the names of the variables of observations that are to be fitted, if any."""
        return None

    def fit(self, samples: Observations) -> tuple[Any, dict[int, str]]:
        """Return the points that fit samples best, and by index why others have none."""
        raise NotImplementedError

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        """Draw with the module `geoclust.plot`; ``clusters`` are labels, centres and ax."""
        return plot.mds(X, metric=self.metric, **clusters)

    def _table(self, point: Point) -> Floats:
        array = np.asarray(point, dtype=float)
        return array if array.ndim == 2 else array[:, None] if self.axes == 2 else array[None]

    def _by_name(self, item: Any) -> Any:
        """Read an object whose keys are surely coordinates; any others could be labels."""
        if not isinstance(item, dict):
            return item
        names = next(filter(None, map(self.coordinate_names, range(len(item), 0, -1))), ())
        if present_names(list(item), names, self.coordinate_names):
            return unlabelled(item, self.axes, {}, self.coordinate_names)
        if sorted(item) in (["x", "y"], ["x", "y", "z"]):
            return unlabelled(dict(sorted(item.items())), self.axes, {})
        raise PointError(0, f"has the keys {listed([*item])}; name its coordinates with --columns")


def kind_class(kind: Any) -> type[PointKind]:
    """Return the class that a metric's ``kind`` names, or is."""
    if isinstance(kind, type) and issubclass(kind, PointKind):
        return kind
    if not (isinstance(kind, str) and kind in _BY_NAME):
        raise unknown_name("kind of point", kind, _BY_NAME)
    return _BY_NAME[kind]


def kind_of(metric: Any) -> PointKind:
    """Return the kind of a metric's points, which reads what it needs from that metric."""
    return (_BY_NAME.get(metric.kind) or kind_class(metric.kind))(metric)
