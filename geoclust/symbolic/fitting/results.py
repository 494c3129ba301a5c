"""What fitting returns, or raises."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices


@dataclass(frozen=True, eq=False)
class Fits:
    """The maximum-likelihood fits of many groups. As an array or sequence it is ``parameters``."""

    parameters: Floats
    """A (len(kept), len(family.names)) array of points."""
    standard_errors: Floats
    """The standard error of each, from the observed information."""
    kept: Indices
    """The indices of the groups that were fitted."""
    status: tuple[str, ...]
    """For every group: "converged", "boundary", "not converged" or "invalid data"."""
    failures: dict[int, str]
    """Why each of the other groups was left out."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.parameters, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.parameters)

    def __getitem__(self, index: Any) -> Any:
        return self.parameters[index]


class FitError(InputError):
    """Some groups have no fit. ``failures`` gives the reason for each one's index."""

    def __init__(self, failures: Mapping[int, str], count: int | None = None) -> None:
        super().__init__(failures, count)
        self.failures, self._count = dict(failures), count

    def __str__(self) -> str:
        if self._count is None:
            return f"The sample {self.failures[0]}."
        remedy = "; pass drop_failed=True to leave them out" * (len(self.failures) < self._count)
        lines = [f"  Group {index} {reason}." for index, reason in self.failures.items()]
        return "\n".join([f"{len(lines)} of {self._count} fits failed{remedy}:", *lines])
