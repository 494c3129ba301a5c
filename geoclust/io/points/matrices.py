"""Symmetric matrices and Gaussians that are written along one row each."""

import math
import re
from collections.abc import Sequence

import numpy as np

from geoclust.errors import InputError
from geoclust.io.dataset import listed
from geoclust.io.tables.cells import name_key
from geoclust.kernels import Floats
from geoclust.metric import Gaussian

Entries = dict[int, tuple[int, int]]
"""The row and column in the matrix of each position in a table's row."""

_INDEX_PAIRS = (r"(\d+)[_,. ]+(\d+)\W*$", r"(\d)(\d)$", r"([xyz])_?([xyz])$")
_DEVIATION = re.compile(r"(sd|std|stdev|sigma)(\d*|[xyz])|[xyz](sd|std|stdev|sigma)")
_MOMENT = re.compile(r"mean|mu|sd|stdev|std|sigma")
_VARIANCE = re.compile(r"var(?:iance)?[_ ]?(\d+|[xyz])")


def matrices(values: Floats, names: Sequence[str], notes: list[str]) -> Floats:
    """Return (n, d, d) matrices from rows with all their entries, or with one triangle."""
    entries = _named_entries(names)
    if len(entries) != len(names):
        entries = _entries_in_order(values, 0, notes)
    if not entries:
        raise InputError(
            f"{len(names)} columns are neither the d * d entries of a matrix nor its triangle; "
            "name them with --columns, or pass --group if a matrix takes several rows."
        )
    return _fill(values, entries)


def gaussians(values: Floats, names: Sequence[str], notes: list[str]) -> list[Gaussian]:
    """Return Gaussians from rows with a mean and a covariance, whole or as a triangle.

    Independent coordinates may have a deviation each in place of the covariance.
    """
    width, entries = len(names), _named_entries(names)
    spreads = [j for j, name in enumerate(names) if _DEVIATION.fullmatch(name_key(name))]
    if spreads and not entries:
        return _independent(values, names, spreads, notes)
    if not entries or width - len(entries) != _size(entries):
        sizes = [d for d in range(1, width) if width - d in (d * d, d * (d + 1) // 2)]
        if not sizes:
            raise InputError(
                f"{width} columns are not a mean followed by a covariance; name them with "
                "--columns, or pass --group and --fit if the rows are samples."
            )
        # 20 columns fit both d = 4 with a whole covariance and d = 5 with a triangle.
        size = sizes[0] if _is_symmetric(values[:, sizes[0] :]) else sizes[-1]
        entries = _entries_in_order(values, size, notes, whole=width - size == size**2)
    means = values[:, [j for j in range(width) if j not in entries]]
    return list(map(Gaussian, means, _fill(values, entries)))


def entry_names(prefix: str, size: int) -> list[str]:
    """Return names for the entries of a matrix, row by row, that `matrices` reads by name."""
    return [f"{prefix}{i + 1}_{j + 1}" for i in range(size) for j in range(size)]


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


def _named_entries(names: Sequence[str]) -> Entries:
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


def _entries_in_order(
    values: Floats, start: int, notes: list[str], whole: bool | None = None
) -> Entries:
    count = values.shape[1] - start
    side, size = math.isqrt(count), math.isqrt(2 * count)
    is_triangle = math.comb(size + 1, 2) == count
    if whole is None:
        whole = side**2 == count and (not is_triangle or _is_symmetric(values))
    if whole:
        return {start + k: divmod(k, side) for k in range(count)}
    if not is_triangle:
        return {}
    notes.append("Reading each matrix as its lower triangle by rows: 11, 21, 22, 31, ...")
    return dict(enumerate(((i, j) for i in range(size) for j in range(i + 1)), start))


def _is_symmetric(values: Floats) -> bool:
    side = math.isqrt(values.shape[1])
    if side**2 != values.shape[1]:
        return False
    stack = values.reshape(-1, side, side)
    return bool(np.allclose(stack, stack.transpose(0, 2, 1), rtol=1e-6, atol=0))


def _size(entries: Entries) -> int:
    return max(map(max, entries.values())) + 1


def _fill(values: Floats, entries: Entries) -> Floats:
    size = _size(entries)
    stack = np.empty((len(values), size, size))
    rows, columns = np.array(list(entries.values())).T
    # Mirror images first, so that a whole matrix stays as it was written.
    stack[:, columns, rows] = stack[:, rows, columns] = values[:, list(entries)]
    return stack
