"""Groups of observations, packed end to end and checked against the sample space."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geoclust.errors import InputError, listed
from geoclust.inputs.labelled import observations
from geoclust.kernels import Floats, Indices
from geoclust.symbolic.domains import SIMPLEX_TOLERANCE, Space, describe

_TWO_TURNS = 4 * np.pi


class Samples(NamedTuple):
    """Group g is the rows ``bounds[g]`` up to ``bounds[g + 1]`` of the (n, variables) array X."""

    X: Floats
    bounds: Indices
    censored: NDArray[np.bool_] | None = None
    weights: Floats | None = None
    """How often each row was observed; never 0."""

    @property
    def sizes(self) -> Indices:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def totals(self) -> Floats:
        """The weight of each group. None may be empty."""
        if self.weights is None:
            return self.sizes.astype(float)
        return np.add.reduceat(self.weights, self.bounds[:-1])

    def span(self, start: int, stop: int) -> Self:
        """Return consecutive groups."""
        rows = slice(self.bounds[start], self.bounds[stop])
        return self.regrouped(rows, self.bounds[start : stop + 1] - self.bounds[start])

    def where(self, groups: NDArray[np.bool_]) -> Self:
        """Return the marked groups."""
        if groups.all():
            return self
        return self.regrouped(np.repeat(groups, self.sizes), bounds_of(self.sizes[groups]))

    def only(self, rows: NDArray[np.bool_]) -> Self:
        """Return each group's marked rows."""
        return self.regrouped(rows, bounds_of(rows)[self.bounds])

    def regrouped(self, rows: Any, bounds: Indices) -> Self:
        """Return some rows as the groups between these bounds."""
        flags, weights = (x if x is None else x[rows] for x in (self.censored, self.weights))
        return self._replace(X=self.X[rows], bounds=bounds, censored=flags, weights=weights)

    def means(self, values: Floats) -> Floats:
        """Return the (groups, k) means of a (k, n) array. No group may be empty."""
        values = values if self.weights is None else values * self.weights
        return np.asarray(
            np.add.reduceat(values, self.bounds[:-1], axis=1).T / self.totals[:, None]
        )

    def quantiles(self, values: Floats, level: float) -> Floats:
        """Return each group's quantile of an (n,) array: an entry, or the middle of two."""
        sizes, found = self.sizes, np.empty(len(self.bounds) - 1)
        for size in set(sizes.tolist()):
            rows = self.bounds[:-1][sizes == size, None] + np.arange(size)
            if self.weights is None:
                table, rank = np.sort(values[rows]), level * (size - 1)
                middle = table[:, math.floor(rank)] / 2 + table[:, math.ceil(rank)] / 2
            else:
                weights = self.weights[rows]
                middle = np.quantile(values[rows], level, 1, method="inverted_cdf", weights=weights)
            found[sizes == size] = middle
        return found

    def first_in_each(self, rows: ArrayLike) -> dict[int, int]:
        """Return the first marked row of each group that has one."""
        marked = np.flatnonzero(rows)[::-1]
        groups = self.bounds.searchsorted(marked, side="right") - 1
        return dict(zip(groups.tolist(), marked.tolist(), strict=True))


def bounds_of(sizes: Any) -> Indices:
    """Return where consecutive runs of these sizes begin and end."""
    return np.concatenate(([0], np.cumsum(sizes))).astype(np.intp)


def keyed(groups: Any, keys: list[Any] | None = None) -> tuple[Any, list[Any] | None]:
    """Return the groups of a dict or a groupby, in the order of any ``keys``, and their keys."""
    if hasattr(groups, "ngroups"):
        by = groups.keys if isinstance(groups.keys, list) else [groups.keys]
        labels = [name for name in by if isinstance(name, str)]
        groups = {
            key: part.drop(columns=labels, errors="ignore") if part.ndim == 2 else part
            for key, part in groups
        }
    if not isinstance(groups, Mapping):
        return groups, keys
    keys = list(groups) if keys is None else keys
    if differing := groups.keys() ^ set(keys):
        names = listed([*map(str, differing)])
        raise InputError(f"Weights and flags need the groups' keys, but differ in {names}.")
    return [groups[key] for key in keys], keys


def pack(space: Space, groups: Any, censored: Any, weights: Any, degrees: bool | None) -> Samples:
    """Return users' groups, flags and weights as `Samples`, with angles in radians."""
    X, sizes = _joined(groups, space.symbols, "observations")
    samples = Samples(_in_radians(space, X, degrees), bounds_of(sizes))
    if censored is not None:
        flags = _one_each(censored, sizes, "censored", "flag")
        if not np.isin(flags, (0, 1)).all():
            raise InputError("Each flag in censored must be true or false, or 1 or 0.")
        if flags.any() and (X.shape[1] > 1 or space[0].domain.shape == "circle"):
            raise InputError("Censoring needs a family of one variable that is not an angle.")
        samples = samples._replace(censored=flags == 1 if flags.any() else None)
    if weights is not None:
        counts = _one_each(weights, sizes, "weights", "number")
        if not (np.isfinite(counts) & (counts >= 0)).all():
            raise InputError("The weights must be finite, and none of them negative.")
        samples = samples._replace(weights=counts).only(counts > 0)
    return samples


def _one_each(groups: Any, sizes: Indices, name: str, noun: str) -> Floats:
    if isinstance(groups, list):
        groups = [group.to_numpy() if hasattr(group, "to_numpy") else group for group in groups]
    values, counts = _joined(groups, [name], f"{noun}s in {name}")
    if not np.array_equal(sizes, counts):
        raise InputError(f"{name} needs one {noun} for each observation.")
    return values[:, 0]


def unusable(space: Space, samples: Samples) -> dict[int, str]:
    """Return why each group that cannot be fitted at all cannot."""
    reasons = dict.fromkeys(np.flatnonzero(samples.sizes == 0).tolist(), "has no observations")
    for (symbols, domain), columns in space.columns():
        x = samples.X[:, columns]
        inside = domain.admits(x)
        if domain.shape == "simplex":
            inside &= abs(x.sum(axis=1, keepdims=True) - 1) <= SIMPLEX_TOLERANCE
        if not inside.all():
            for group, row in samples.first_in_each(~inside.all(axis=1)).items():
                reasons[group] = f"has {describe(symbols, x[row], 6)}, outside the domain {domain}"
    if samples.censored is not None:
        exact = samples.first_in_each(~samples.censored)
        for group in set(range(len(samples.sizes))) - exact.keys():
            reasons.setdefault(group, "has only censored observations")
    return reasons


def _in_radians(space: Space, X: Floats, degrees: bool | None) -> Floats:
    if not isinstance(degrees, bool | np.bool_ | None):
        raise InputError(f"degrees must be True, False or None, not {degrees!r}.")
    angles = np.array([domain.shape == "circle" for domain in space.domains.values()])
    if degrees and not angles.any():
        raise InputError("degrees=True, or --degrees, needs a family of angles, such as von-mises.")
    if degrees:
        return np.where(angles, np.radians(X), X)
    for j in np.flatnonzero(angles).tolist() if degrees is None else []:
        sizes = np.where(np.isfinite(X[:, j]), abs(X[:, j]), 0)
        if sizes.max(initial=0) > _TWO_TURNS:
            raise InputError(
                f"The angle {space.symbols[j]} reaches {X[sizes.argmax(), j]:g}, beyond ±4π, so it "
                "may be in degrees. If it is, pass degrees=True or --degrees; if it is in radians, "
                "pass degrees=False or --radians."
            )
    return X


def _joined(groups: Any, names: Sequence[object], what: str) -> tuple[Floats, Indices]:
    if isinstance(groups, str | Mapping) or not isinstance(groups, Iterable):
        raise InputError(f"Give a sequence of groups of {what}, not a {type(groups).__name__}.")
    if hasattr(groups, "columns") and list(groups.columns) != list(range(len(groups.columns))):
        raise InputError(
            f"A data frame does not say whether its groups of {what} are its rows or its columns; "
            "pass frame.to_numpy().T if each column is a group, or frame.to_numpy() if each row is."
        )
    table = np.asanyarray(groups) if hasattr(groups, "__array__") else None
    if table is not None and table.ndim > 1 and len(table):
        rows = _rows(table.reshape(table.shape[0] * table.shape[1], *table.shape[2:]), names, what)
        return rows, np.full(len(table), table.shape[1])
    arrays = [_rows(group, names, what) for group in groups]
    if not arrays:
        raise InputError("There are no groups to fit.")
    return np.concatenate(arrays), np.array([len(array) for array in arrays])


def _rows(group: Any, names: Sequence[object], what: str) -> Floats:
    group, width = observations(group, names), len(names)
    try:
        array = np.asarray(group)
        casting: Any = "unsafe" if array.dtype == object else "same_kind"
        rows = array.astype(float, casting=casting, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"The {what} of a group must be an array of real numbers.") from None
    if rows.shape[1:] == (width,) or (rows.ndim == 1 and (width == 1 or not len(rows))):
        return rows.reshape(len(rows), width)
    shape = "(n,)" if width == 1 else f"(n, {width})"
    raise InputError(f"The {what} of a group must have the shape {shape}, not {rows.shape}.")
