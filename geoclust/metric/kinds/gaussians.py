"""Normal distributions of any dimension, given by their moments."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.errors import InputError, PointError, listed
from geoclust.inputs.labelled import Seen, refuse_masks, unlabelled
from geoclust.inputs.names import Names, name_key
from geoclust.kernels import Floats
from geoclust.metric.batches import Batch, Point
from geoclust.metric.compounds import Gaussian
from geoclust.metric.kinds import matrices
from geoclust.metric.kinds.base import Kind, Observations, PointKind, Rows
from geoclust.metric.validation import as_numbers, as_sequence, each_point

_DEVIATION = re.compile(r"(sd|std|stdev|sigma)(\d*|[xyz])|[xyz](sd|std|stdev|sigma)")
_MOMENT = re.compile(r"mean|mu|sd|stdev|std|sigma")


class Gaussians(PointKind):
    """A `Gaussian`, or a frozen normal distribution of SciPy."""

    name, axes, flattened, fittable = Kind.GAUSSIAN, 2, True, True
    compound = Gaussian

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        if getattr(getattr(point, "dist", None), "name", None) == "norm":
            return Gaussian(point.mean(), point.var())
        if type(point).__name__ == "multivariate_normal_frozen":
            return Gaussian(point.mean, point.cov)
        if isinstance(point, dict) and point.keys() == {*Gaussian._fields}:
            point = Gaussian(**point)
        if getattr(point, "_fields", Gaussian._fields) != Gaussian._fields:
            raise InputError(f"its fields are {listed(point._fields)}, and not mean and cov")
        if not (isinstance(point, tuple) and len(point) == 2):
            return refuse_masks(point)
        mean, cov = unlabelled(point[0], 1, seen), point[1]
        if getattr(cov, "ndim", 1) == 2 or isinstance(cov, list):
            return Gaussian(mean, matrices.Matrices().unlabel_point(cov, seen))
        return Gaussian(mean, unlabelled(cov, 1, seen))

    def pack(self, X: Any) -> Batch:
        return as_sequence(X)

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return [Gaussian(rng.normal(size=3), np.cov(rng.normal(size=(3, 8)))) for _ in range(count)]

    def from_rows(self, rows: Rows) -> Any:
        """Read a mean, then a covariance (whole or as a triangle) or else a deviation for each."""
        values, names, notes = rows.vectors(self), rows.names, rows.notes
        width, entries = len(names), matrices.named_entries(names)
        spreads = [j for j, name in enumerate(names) if _DEVIATION.fullmatch(name_key(name))]
        if spreads and not entries:
            return _independent(values, names, spreads, notes)
        if not entries or width - len(entries) != matrices.order_of(entries):
            sizes = [d for d in range(1, width) if width - d in (d * d, d * (d + 1) // 2)]
            if not sizes:
                raise InputError(
                    f"{width} columns are not a mean followed by a covariance; name them with "
                    "--columns, or pass --group and --fit if the rows are samples."
                )
            # 20 columns fit both d = 4 with a whole covariance and d = 5 with a triangle.
            size = sizes[0] if matrices.is_symmetric(values[:, sizes[0] :]) else sizes[-1]
            entries = matrices.entries_in_order(values, size, notes, whole=width - size == size**2)
        means = values[:, [j for j in range(width) if j not in entries]]
        return list(map(Gaussian, means, matrices.fill(values, entries)))

    def to_rows(self, point: Point) -> list[list[Any]]:
        mean, cov = point
        return [np.r_[mean, np.ravel(np.diag(cov) if np.ndim(cov) == 1 else cov)].tolist()]

    def columns(self, points: Sequence[Point], given: Names) -> Sequence[str]:
        size = np.size(points[0].mean)
        return [f"mean{i + 1}" for i in range(size)] + matrices.entry_names("cov", size)

    def from_json(self, items: Any) -> Any:
        return each_point(_from_json, items)

    def fit(self, samples: Observations) -> tuple[Any, dict[int, str]]:
        """A covariance may be singular."""
        found, failures = matrices.moments_of(samples)
        return list(map(Gaussian, found.means, found.covariances)), failures

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        return plot.gaussians(X, **clusters)


def _from_json(item: Any) -> Gaussian:
    if isinstance(item, dict):
        item = [item[key] for key in Gaussian._fields if key in item]
    if not (isinstance(item, list | tuple | np.ndarray) and len(item) == 2):
        raise PointError(0, "must have a 'mean' and a 'cov'")
    return Gaussian(*map(as_numbers, item))


def _independent(
    values: Floats, names: Sequence[str], spreads: list[int], notes: list[str]
) -> list[Gaussian]:
    """Return Gaussians with deviations at ``spreads``, paired with means by name or by place."""
    means = [j for j in range(len(names)) if j not in spreads]
    if len(means) != len(spreads):
        raise InputError(
            f"The columns {listed(names)} are not one deviation for each mean; "
            "name the right ones with --columns."
        )
    axes = [_MOMENT.sub("", name_key(name), count=1) for name in names]
    by_axis = {axes[j]: j for j in spreads}
    if sorted(by_axis) == sorted(axes[j] for j in means):
        spreads = [by_axis[axes[j]] for j in means]
    pairs = [f"{names[j]} of {names[i]}" for i, j in zip(means, spreads, strict=True)]
    notes.append(f"Reading as standard deviations: {listed(pairs)}")
    # The sign is kept, so that the metric refuses a negative deviation.
    variances = values[:, spreads] * np.abs(values[:, spreads])
    return list(map(Gaussian, values[:, means], map(np.diag, variances)))
