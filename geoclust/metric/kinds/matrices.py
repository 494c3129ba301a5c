"""Square matrices, which a table holds in several rows or along one."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.errors import SHRINK, InputError
from geoclust.inputs.labelled import Seen, arrange, with_columns
from geoclust.inputs.names import Names
from geoclust.kernels import Floats
from geoclust.kernels.linalg.moments import SINGULAR, Moments, normal_moments
from geoclust.metric.batches import Point
from geoclust.metric.kinds.base import Kind, Observations, PointKind, Rows

Entries = dict[int, tuple[int, int]]
"""The row and column in the matrix of each position in a table's row."""

_INDEX_PAIRS = (r"(\d+)[_,. ]+(\d+)\W*$", r"(\d)(\d)$", r"([xyz])_?([xyz])$")
_VARIANCE = re.compile(r"var(?:iance)?[_ ]?(\d+|[xyz])")


class Matrices(PointKind):
    """A (d, d) array."""

    name, axes, flattened, fittable = Kind.MATRIX, 2, True, True

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        if hasattr(point, "iloc") and point.ndim == 2:
            point = with_columns(point, seen)
            if sorted(map(str, point.index)) == sorted(map(str, point.columns)):
                point = point.iloc[arrange(point.index, seen)]
        return super().unlabel_point(point, seen)

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return [np.cov(rng.normal(size=(3, 8))) for _ in range(count)]

    def from_rows(self, rows: Rows) -> Any:
        """Read all the entries along each row, or one triangle, unless rows are grouped."""
        if rows.grouped:
            return super().from_rows(rows)
        values, entries = rows.vectors(self), named_entries(rows.names)
        if len(entries) != len(rows.names):
            entries = entries_in_order(values, 0, rows.notes)
        if not entries:
            raise InputError(
                f"{len(rows.names)} columns are neither the d * d entries of a matrix nor its "
                "triangle; name them with --columns, or pass --group if one takes several rows."
            )
        return fill(values, entries)

    def from_json(self, items: Any) -> Any:
        """Short floats stay, since definiteness is judged at the precision that was stored."""
        short = all(getattr(item, "dtype", None) in ("f2", "f4") for item in items)
        return items if short else super().from_json(items)

    def to_rows(self, point: Point) -> list[list[Any]]:
        return [np.ravel(point).tolist()]

    def columns(self, points: Sequence[Point], given: Names) -> Sequence[str]:
        return entry_names("m", len(points[0]))

    def fit(self, samples: Observations) -> tuple[Any, dict[int, str]]:
        """Return covariances, about each group's own mean."""
        found, failures = moments_of(samples)
        kept = [g for g in range(len(samples.groups)) if g not in failures]
        remedy = SHRINK * (len(kept) > 1 and not samples.shrinkage)
        failures |= {kept[row]: SINGULAR + remedy for row in found.singular}
        return np.delete(found.covariances, found.singular, axis=0), dict(sorted(failures.items()))


def moments_of(samples: Observations) -> tuple[Moments, dict[int, str]]:
    """Return the moments of the groups that have weight, and the reason for each other one."""
    if samples.censored is not None:
        raise InputError("--censored needs a metric with a family, such as fisher-rao.")
    if samples.degrees:
        raise InputError("--degrees needs a family of angles, such as von-mises.")
    weights = samples.weights or [np.ones(len(x)) for x in samples.groups]
    kept = [g for g, own in enumerate(weights) if np.any(own)]
    if not kept:
        raise InputError("No group has any observations.")
    X, w = (np.concatenate([parts[g] for g in kept]) for parts in (samples.groups, weights))
    bounds = np.cumsum([0, *(len(weights[g]) for g in kept)])
    empty = set(range(len(weights))).difference(kept)
    return normal_moments(X, bounds, w, samples.shrinkage), dict.fromkeys(
        sorted(empty), "has no observations"
    )


def entry_names(prefix: str, size: int) -> list[str]:
    """Return names for the entries of a matrix, row by row, that are read back by name."""
    return [f"{prefix}{i + 1}_{j + 1}" for i in range(size) for j in range(size)]


def named_entries(names: Sequence[str]) -> Entries:
    """Return the entries that names such as ``c1_2``, ``s12`` or ``Dxy`` give, if none lacks."""
    for pattern in _INDEX_PAIRS:
        pairs = {}
        for position, name in enumerate(map(str.lower, names)):
            if variance := _VARIANCE.fullmatch(name):
                pairs[position] = variance[1], variance[1]
            elif not name.isdigit() and (found := re.search(pattern, name)):
                pairs[position] = found[1], found[2]
        axes = sorted({axis for pair in pairs.values() for axis in pair}, key=lambda a: (len(a), a))
        distinct = len(set(pairs.values())) == len(pairs) > 0
        if distinct and len(set(map(frozenset, pairs.values()))) == math.comb(len(axes) + 1, 2):
            return {j: (axes.index(a), axes.index(b)) for j, (a, b) in pairs.items()}
    return {}


def entries_in_order(
    values: Floats, start: int, notes: list[str], whole: bool | None = None
) -> Entries:
    count = values.shape[1] - start
    side, size = math.isqrt(count), math.isqrt(2 * count)
    is_triangle = math.comb(size + 1, 2) == count
    if whole is None:
        whole = side**2 == count and (not is_triangle or is_symmetric(values))
    if whole:
        return {start + k: divmod(k, side) for k in range(count)}
    if not is_triangle:
        return {}
    notes.append("Reading each matrix as its lower triangle by rows: 11, 21, 22, 31, ...")
    return dict(enumerate(((i, j) for i in range(size) for j in range(i + 1)), start))


def is_symmetric(values: Floats) -> bool:
    side = math.isqrt(values.shape[1])
    if side**2 != values.shape[1]:
        return False
    stack = values.reshape(-1, side, side)
    return bool(np.allclose(stack, stack.transpose(0, 2, 1), rtol=1e-6, atol=0))


def order_of(entries: Entries) -> int:
    return max(map(max, entries.values())) + 1


def fill(values: Floats, entries: Entries) -> Floats:
    size = order_of(entries)
    stack = np.empty((len(values), size, size))
    rows, columns = np.array(list(entries.values())).T
    # Mirror images first, so that a whole matrix stays as it was written.
    stack[:, columns, rows] = stack[:, rows, columns] = values[:, list(entries)]
    return stack
