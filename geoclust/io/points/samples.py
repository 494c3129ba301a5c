"""Replace each sample of a file by the distribution that fits it best."""

import dataclasses
from typing import Any, NamedTuple

from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.metric import PointKind, as_ragged


class Sample(NamedTuple):
    """(m, d) observations, and which of them are only lower bounds."""

    observations: Any
    censored: Any = None


def fit_samples(samples: Dataset, kind: PointKind, drop_failed: bool) -> Dataset:
    """Return the maximum-likelihood points of a dataset of `Sample`."""
    censored = [sample.censored for sample in samples.points]
    with samples.naming_points():
        groups = list(as_ragged([sample.observations for sample in samples.points]))
        points, failed = kind.fit(groups, None if censored[0] is None else censored)
    if not failed:
        return dataclasses.replace(samples, points=points)
    if not (drop_failed and len(points)):
        remedy = "; pass --drop-failed to leave them out" if len(points) else ""
        lines = "".join(f"\n  {samples.ids[i]!r} {reason}." for i, reason in failed.items())
        raise InputError(f"{len(failed)} of {len(groups)} fits failed{remedy}:{lines}")
    kept = samples.subset([i for i in range(len(groups)) if i not in failed], points)
    return dataclasses.replace(kept, left_out=[samples.ids[i] for i in failed])
