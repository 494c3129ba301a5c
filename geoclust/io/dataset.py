"""The points of a file with their ids, or the samples that they are fitted to."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from geoclust.errors import InputError, PointError
from geoclust.inputs.names import Names
from geoclust.io.settings import Selection
from geoclust.kernels import Floats, Indices
from geoclust.metric import PointKind, as_ragged
from geoclust.metric.kinds import Observations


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

    def log_notes(self) -> None:
        """Log how the file was understood."""
        for note in self.notes:
            logging.getLogger("geoclust").info("%s", note)

    @contextlib.contextmanager
    def naming_points(self) -> Iterator[None]:
        """Give a `PointError` the id and the line of its point."""
        try:
            yield
        except PointError as error:
            raise InputError(f"Point {self.describe(error.index)} {error.reason}.") from None


class Sample(NamedTuple):
    """(m, d) observations, which of them are only lower bounds, and how often each was seen."""

    observations: Any
    censored: Any = None
    weights: Any = None


def fit_samples(samples: Dataset, kind: PointKind, selection: Selection) -> Dataset:
    """Return the maximum-likelihood points of a dataset of `Sample`."""
    observations, *others = zip(*samples.points, strict=True)
    censored, weights = (None if each[0] is None else list(each) for each in others)
    with samples.naming_points():
        groups = list(as_ragged(list(observations)))
        given = Observations(groups, censored, weights, selection.shrinkage, selection.degrees)
        points, failed = kind.fit(given)
    if not failed:
        return replace(samples, points=points)
    if not (selection.drop_failed and len(points)):
        remedy = "; pass --drop-failed to leave them out" if len(points) else ""
        lines = "".join(f"\n  {samples.ids[i]!r} {reason}." for i, reason in failed.items())
        raise InputError(f"{len(failed)} of {len(groups)} fits failed{remedy}:{lines}")
    kept = samples.subset([i for i in range(len(groups)) if i not in failed], points)
    return replace(kept, left_out=[samples.ids[i] for i in failed])
