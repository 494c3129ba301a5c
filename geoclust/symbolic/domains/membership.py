"""Points in messages: their values, and why one lies outside its domain."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from geoclust.errors import listed
from geoclust.symbolic.domains.spaces import SIMPLEX_TOLERANCE, Group, Space, matrix_order
from geoclust.symbolic.formulas import Array


def limits(space: Space) -> Array:
    """Return the lower end of each symbol's domain, and in a second row the upper."""
    domains = space.domains.values()
    ends = np.array([(-np.inf, np.inf) if d.shape == "circle" else d.bounds for d in domains]).T
    # One probability rounds to 1 while the others are still positive.
    ends[1, [d.shape == "simplex" for d in domains]] = np.inf
    return ends


def faults(
    space: Space, points: Array, closed: np.ndarray | None = None
) -> Iterator[tuple[int, str]]:
    """Yield, for each group that some points leave, the first such point and the reason.

    Those of the `limits` that are ``closed`` count as inside.
    """
    symbols, (lower, upper) = space.symbols, (ends := limits(space))
    outside = ~((points > lower) & (points < upper))
    if closed is not None:
        outside &= ~((points[:, None] == ends) & closed & np.isfinite(ends)).any(axis=1)
    if outside.any():
        index, column = divmod(int(outside.argmax()), len(symbols))
        value, included = points[index, column], closed is not None and closed[0, column]
        need = _requirement(lower[column], upper[column], included)
        need = need if np.isfinite(value) else "finite"
        yield index, f"has {symbols[column]} = {value:g}, which must be {need}"
        points = points[:index]
    for group, columns in space.columns():
        if group.domain.joint:
            yield from _joint_faults(group, points[:, columns])


def describe(symbols: Sequence[object], point: Iterable[float], digits: int = 4) -> str:
    """Return a point for a message, as "x = 1, y = 2"."""
    return listed([f"{name} = {x:.{digits}g}" for name, x in zip(symbols, point, strict=True)])


def _requirement(lower: float, upper: float, included: bool) -> str:
    if included:
        return f"at least {lower:g}" if upper == np.inf else f"between {lower:g} and {upper:g}"
    if upper == np.inf:
        return "positive" if lower == 0 else f"above {lower:g}"
    return f"below {upper:g}" if lower == -np.inf else f"strictly between {lower:g} and {upper:g}"


def _joint_faults(group: Group, values: Array) -> Iterator[tuple[int, str]]:
    span = f"{group.symbols[0]} … {group.symbols[-1]}"
    if group.domain.shape == "simplex":
        totals = values.sum(axis=1)
        for index in np.flatnonzero(abs(totals - 1) > SIMPLEX_TOLERANCE)[:1]:
            yield int(index), f"has {span} that sum to {totals[index]:.9g}, not 1"
        return
    order = matrix_order(values.shape[1])
    matrices = np.zeros((len(values), order, order))
    matrices[:, *np.tril_indices(order)] = values
    # Scaled to a unit diagonal, the test does not depend on the units of each row.
    scale = np.sqrt(np.maximum(np.diagonal(matrices, axis1=1, axis2=2), 1e-300))
    correlations = np.clip(matrices / scale[:, :, None], -2 * scale[:, None], 2 * scale[:, None])
    least = np.linalg.eigvalsh(correlations / scale[:, None])[:, 0]
    for index in np.flatnonzero(least <= order * np.finfo(float).eps)[:1]:
        yield int(index), f"has a matrix {span} that is not positive definite"
