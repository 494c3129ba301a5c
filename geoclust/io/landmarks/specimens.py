"""Landmark configurations as a file gives them, and whether they can be clustered."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from geoclust.errors import InputError, listed
from geoclust.inputs.names import Names
from geoclust.io.dataset import Dataset
from geoclust.kernels import Floats

MISSING_MARKERS = (-1.0, -999.0, -9999.0, 9999.0)
"""The values that digitising programs put in every coordinate of a landmark that is missing."""
# The specimens that one message names.
_NAMED = 8


class Record(NamedTuple):
    """What a file says of one specimen, besides its landmarks."""

    number: int
    """Its place in the file, counted from 1."""
    id: str = ""
    image: str = ""
    scale: float | None = None
    curves: tuple[Floats, ...] = ()
    truth: str | None = None
    weight: float | None = None

    def __str__(self) -> str:
        names = [repr(name) for name in (self.id, self.image) if name]
        return f"record {self.number}" + (f" ({', '.join(names)})" if names else "")


@dataclass
class Specimens:
    """The specimens of one file, in its order. Those that share an id stay apart."""

    source: str
    landmarks: Floats
    """The (n, landmarks, d) coordinates, times each specimen's scale; NaN if missing."""
    records: list[Record]
    landmark_names: list[str]
    columns: Names = ()
    """The columns of a table that the coordinates came from."""
    dropped: list[Record] = field(default_factory=list)
    """The records that `complete` left out."""

    def __len__(self) -> int:
        return len(self.records)

    def dataset(self) -> Dataset:
        """Return the specimens as points. One without an id goes by its record's number."""
        records = self.records
        weights = [record.weight for record in records if record.weight is not None]
        return Dataset(
            self.landmarks,
            [record.id or str(record.number) for record in records],
            lambda index: f"{self.source}, record {records[index].number}",
            truth=[record.truth for record in records if record.truth is not None] or None,
            weights=np.array(weights) if weights else None,
            columns=(self.columns,) if self.columns else (),
        )

    def describe(self, indices: Iterable[int]) -> str:
        """Return the names of some specimens for a message."""
        return listed([str(self.records[i]) for i in indices], _NAMED)

    def complete(self, *, drop: bool = False) -> Self:
        """Return the specimens that have every landmark. Others are an error, unless ``drop``."""
        missing = np.isnan(self.landmarks[..., 0])
        lacking = missing.any(axis=1)
        if not lacking.any():
            return self
        names, incomplete = np.array(self.landmark_names), np.flatnonzero(lacking)
        each = [f"{self.records[i]} lacks {listed(names[missing[i]].tolist())}" for i in incomplete]
        faults = listed(each)
        found = f"{self.source}: {lacking.sum()} of {len(self)} specimens have missing landmarks"
        if lacking.all() or not drop:
            dropping = "Leave those out with 'shapes --drop-missing'"
            remedy = "Fill them in" if lacking.all() else dropping
            raise InputError(
                f"{found}: {faults}. {remedy} or, if a landmark such as (-1, -1) is real, "
                "pass --missing none."
            )
        logging.getLogger("geoclust").warning("%s and are left out: %s.", found, faults)
        kept, dropped = ([self.records[i] for i in np.flatnonzero(m)] for m in (~lacking, lacking))
        return replace(self, landmarks=self.landmarks[~lacking], records=kept, dropped=dropped)

    def mixed_units(self) -> str | None:
        """Return a sentence that names the specimens without a scale, if others have one."""
        unscaled = [i for i, record in enumerate(self.records) if record.scale is None]
        if len(unscaled) in (0, len(self)):
            return None
        return (
            f"{self.source}: {len(unscaled)} of {len(self)} specimens have no SCALE=, so sizes "
            f"cannot be compared: {self.describe(unscaled)}."
        )

    def require_one_unit(self) -> None:
        """Raise if only some specimens have a scale."""
        if fault := self.mixed_units():
            raise InputError(
                f"{fault} Add their scales, or do without --keep-size and --deviation."
            )


def without_markers(points: Floats, markers: Collection[float]) -> Floats:
    """Return (..., d) points with NaN for each that has a NaN, or one marker in all coordinates."""
    marked = np.isin(points[..., :1], list(markers)) & (points == points[..., :1])
    missing = marked.all(axis=-1) | np.isnan(points).any(axis=-1)
    return np.where(missing[..., None], np.nan, points)
