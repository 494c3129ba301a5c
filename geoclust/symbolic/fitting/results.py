"""What fitting returns, or raises."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats

Failures = dict[int, tuple[str, str]]
"""The status and the reason, by group."""


class Estimates(NamedTuple):
    """A row for each group. Those of the failures mean nothing."""

    parameters: Floats
    errors: Floats
    failures: Failures


@dataclass(frozen=True, eq=False)
class Fits:
    """The maximum-likelihood fits of many groups. As an array or sequence it is ``parameters``.

    The groups of a dict or a groupby go by their keys, and not by their indices.
    """

    parameters: Floats
    """A (len(kept), len(family.names)) array of points."""
    standard_errors: Floats
    """The standard error of each, from the observed information."""
    kept: np.ndarray
    """The indices or keys of the groups that were fitted."""
    status: tuple[str, ...]
    """For every group: "converged", "boundary", "not converged" or "invalid data"."""
    failures: dict[Any, str]
    """Why each of the other groups was left out."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.parameters, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.parameters)

    def __iter__(self) -> Iterator[Floats]:
        return iter(self.parameters)

    def __getitem__(self, index: Any) -> Any:
        keyed = self.kept.dtype == object and not isinstance(index, slice | list | np.ndarray)
        return self.parameters[self._rows[index] if keyed else index]

    @functools.cached_property
    def _rows(self) -> dict[Any, int]:
        return {key: row for row, key in enumerate(self.kept)}


class FitError(InputError):
    """Some groups have no fit. ``failures`` gives the reason for each one's index or key."""

    def __init__(self, failures: Mapping[Any, str], count: int | None = None) -> None:
        super().__init__(failures, count)
        self.failures, self._count = dict(failures), count

    def __str__(self) -> str:
        if self._count is None:
            return f"The sample {self.failures[0]}."
        remedy = "; pass drop_failed=True to leave them out" * (len(self.failures) < self._count)
        lines = [f"  Group {key!r} {reason}." for key, reason in self.failures.items()]
        return "\n".join([f"{len(lines)} of {self._count} fits failed{remedy}:", *lines])
