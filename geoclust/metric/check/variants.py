"""Points made from other points: simpler ones, and ones in between. They may be invalid."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from geoclust.metric.batches import Point
from geoclust.metric.kinds import PointKind


def simpler(point: Point, kind: PointKind) -> Iterator[Point]:
    """Yield the point with fewer rows or fewer digits, the boldest change first."""
    if not kind.numeric:
        return
    if isinstance(point, str) or (kind.ragged and _is_array(point)):
        yield from _shorter(point)
    for digits in (0, 1, 2):
        rounded = _rounded(point, digits)
        if fingerprint(rounded) != fingerprint(point):
            yield rounded


def blend(a: Point, b: Point, fraction: float) -> Point:
    """Return (1 − fraction) a + fraction b, or ``a`` where they are not arrays of one shape."""
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return _like(a, [blend(x, y, fraction) for x, y in zip(a, b, strict=True)])
    if _is_real(a) and _is_real(b) and np.shape(a) == np.shape(b):
        return a + fraction * (b - a)
    return a


def jitter(point: Point, rng: np.random.Generator, size: float) -> Point:
    """Return the point with noise of this size relative to its largest number."""
    if isinstance(point, tuple):
        return _like(point, [jitter(part, rng, size) for part in point])
    if _is_real(point) and np.size(point):
        return point + size * np.abs(point).max() * rng.normal(size=np.shape(point))
    return point


def fingerprint(value: Any) -> object:
    """Return a snapshot that stays equal for as long as the contents of ``value`` do."""
    if isinstance(value, list | tuple):
        return [fingerprint(part) for part in value]
    if isinstance(value, dict):
        return {key: fingerprint(part) for key, part in value.items()}
    if hasattr(value, "__array__"):
        return np.shape(value), np.asarray(value).tobytes()
    if hasattr(value, "__dict__") and hasattr(value, "__len__"):
        return [fingerprint(part) for part in value]
    return repr(value)


def _shorter(rows: Any) -> Iterator[Any]:
    width = len(rows)
    while width := width // 2:
        for start in range(0, len(rows), width):
            before, after = rows[:start], rows[start + width :]
            yield np.concatenate([before, after]) if _is_array(rows) else before + after


def _rounded(point: Point, digits: int) -> Point:
    if isinstance(point, tuple | list):
        return _like(point, [_rounded(part, digits) for part in point])
    return np.round(point, digits) + 0.0 if _is_real(point) else point


def _like(model: Any, parts: list[Any]) -> Any:
    return model._make(parts) if hasattr(model, "_make") else type(model)(parts)


def _is_array(point: Point) -> bool:
    return isinstance(point, np.ndarray)


def _is_real(point: Point) -> bool:
    return isinstance(point, float) or (_is_array(point) and point.dtype.kind == "f")
