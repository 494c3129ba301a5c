"""The distances and means of the elements of sets or measures, under their base."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices
from geoclust.metric.batches import Batch, Point, Ragged
from geoclust.metric.distances.pairs import measure
from geoclust.metric.distances.tables import matrix
from geoclust.metric.nested import Nested

MAX_TABLE_BYTES = 4 << 30
# Small tables are measured together, about so many entries at a time.
_ENTRIES = 1 << 16


def element_tables(base: Any, X: Nested, Y: Nested, i: Indices, j: Indices) -> Iterator[Ragged]:
    """Yield the distances between the elements of ``X[i[k]]`` and ``Y[j[k]]``, for runs of k.

    Each item of a batch is one pair's (m, n) table, flat and row after row.
    """
    heights, widths = X.sizes[i], Y.sizes[j]
    entries, start = heights * widths, 0
    if 8 * entries.max(initial=0) > MAX_TABLE_BYTES:
        k = entries.argmax()
        raise InputError(
            f"Comparing {heights[k]:,} elements with {widths[k]:,} needs {entries[k] / 2**27:,.1f} "
            f"GiB, over the limit of {MAX_TABLE_BYTES >> 30} GiB; use fewer elements."
        )
    ends = entries.cumsum()
    while start < len(i):
        if entries[start] >= _ENTRIES:
            run, values = (
                slice(start, start + 1),
                matrix(base, X.members(i[start]), Y.members(j[start])).ravel(),
            )
        else:
            run = slice(start, int(ends.searchsorted(ends[start] - entries[start] + _ENTRIES)))
            pair = np.repeat(np.arange(run.start, run.stop), entries[run])
            places = np.arange(len(pair)) + (ends[start] - entries[start]) - (ends - entries)[pair]
            rows, columns = np.divmod(places, widths[pair])
            values = measure(
                base, X.elements, Y.elements, X.starts[i[pair]] + rows, Y.starts[j[pair]] + columns
            )
        yield Ragged.from_sizes(values, entries[run])
        start = run.stop


def step_towards(base: Any, X: Batch, weights: Floats, start: Point, inertia: float) -> Point:
    """Return a step to the mean of some points, and of ``start`` at ``inertia`` times them."""
    if not weights.any():
        return start
    weights = weights / weights.sum()
    # A medoid must have the start among its candidates, or it could cost more.
    if inertia > 0 or base.mean_kind == "medoid":
        X, weights = base.prepare([*X, start]), np.append(weights, max(inertia, 1e-12))
    return base.improve_mean(X, weights, copy.deepcopy(start))
