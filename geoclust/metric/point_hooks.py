"""The optional methods that say more about a metric's points than its kind does."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.metric.batches import Batch
from geoclust.metric.declarations import MetricBase, defaults
from geoclust.metric.door import guarded
from geoclust.metric.kinds import SetsOf, kind_of
from geoclust.metric.nested import Nested


@defaults
@guarded
class PointHooks(MetricBase):
    """By default, each of these leaves the matter to the metric's kind."""

    def prepare(self, X: Any) -> Batch:
        """Validate and pack points, once for each call or fit. Batches are accepted again."""
        return kind_of(self).pack(X)

    def check_comparable(self, X: Batch, Y: Batch) -> None:
        """Raise if the points of two batches lie in different spaces."""
        if isinstance(X, Nested) and len(X.elements) and len(Y.elements):
            SetsOf(self).base_metric.check_comparable(X.elements, Y.elements)
        ours, theirs = getattr(X, "shape", ())[1:], getattr(Y, "shape", ())[1:]
        if ours == theirs or not (len(X) and len(Y) and kind_of(self).axes):
            return
        if any(a != b and None not in (a, b) for a, b in zip(ours, theirs, strict=False)):
            shapes = " and ".join(str(shape).replace("None", "m") for shape in (ours, theirs))
            raise InputError(f"Points of the shapes {shapes} cannot be compared.")

    def sample_points(self, rng: np.random.Generator, count: int) -> Any:
        """Return random valid points, on which `check_metric` tries the metric."""
        return kind_of(self).sample(rng, count)

    def review(self, X: Batch) -> None:
        """Warn, once before a fit, if the parameters do not suit the data."""

    def coordinate_names(self, width: int) -> tuple[str, ...] | None:
        """Return the names of the entries of a vector of this width, if they have names."""
        return None

    @classmethod
    def suggest_parameters(cls, X: Any) -> Mapping[str, object]:
        """Return values for required parameters, for the error that says they are missing."""
        return {}
