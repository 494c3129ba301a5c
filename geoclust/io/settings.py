"""A command's options, as records. Nothing heavy is imported, so that --help is quick."""

import math
from dataclasses import dataclass

from geoclust.errors import InputError
from geoclust.inputs.names import Names


@dataclass(frozen=True)
class Dialect:
    """How a table is written. What is left as None is read off the file."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    """The line that names the columns, counted from 1; 0 if there is none."""


@dataclass(frozen=True)
class Selection:
    """The role of each column of a table, or each key of a JSON or ``.npz`` file."""

    group: Names = ()
    columns: tuple[Names, ...] = ()
    """The coordinates: one tuple of names, or one for each factor of a product."""
    id: str | None = None
    truth: str | None = None
    mass: str | None = None
    sample_weight: str | None = None
    fit: bool = False
    """Whether each group is a sample, and its fitted distribution is the point."""
    censored: str | None = None
    drop_failed: bool = False
    shrinkage: float = 0
    """How many observations' worth of all groups are added to each."""
    ids_per_file: bool = False
    """Whether several files each number their own groups."""
    preferred: Names = ()
    """The coordinates of points read before. Columns of these names are matched to them."""
    landmark: str | None = None
    """The column of a long table that names the landmark; without one, rows are in order."""
    dimensions: int | None = None
    """Whether landmarks are in 2-D or 3-D, if their columns are not named for an axis."""
    missing: tuple[float, ...] | None = None
    """The values that mark a missing landmark, in place of the usual ones."""
    degrees: bool | None = None
    """Whether the angles in samples are in degrees; needed if any lies beyond ±4π."""

    def __post_init__(self) -> None:
        if not self.fit and (self.censored or self.drop_failed):
            raise InputError("--censored and --drop-failed go with --fit.")
        if not self.fit and self.degrees is not None:
            raise InputError("--degrees and --radians go with --fit; parameters are in radians.")
        if not (self.shrinkage == 0 or (self.fit and 0 < self.shrinkage < math.inf)):
            raise InputError("--shrinkage is a number of observations, and goes with --fit.")

    @property
    def text_columns(self) -> list[str]:
        """The names of the columns that are read as they were typed."""
        return list(filter(None, (*self.group, self.id, self.truth, self.censored)))


@dataclass(frozen=True)
class Plan:
    """How to cluster. What is left as None takes the estimator's default."""

    ks: range
    method: str = "k-means"
    n_init: int | None = None
    max_iter: int | None = None
    local_search: bool | None = None
    seed: int | None = None
    jobs: int | None = None
