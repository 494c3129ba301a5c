"""Points as vectors around a base point, and the tangent space that `log` and `inner` give."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from geoclust.kernels import Floats, scattered
from geoclust.metric.batches import Batch, Point
from geoclust.metric.declarations import per_class, written

# `inner` is called for each pair of so many directions at most, found among some points.
_MOST_AXES = 128
_ROUNDING = 1e-9


class Embedding(NamedTuple):
    """A flat model of the space near a base point, whose distances are about the metric's."""

    to_vectors: Callable[[Batch], Floats]
    """Maps a batch of n points to (n, m) coordinates. Those of the base are zero."""
    to_points: Callable[[Floats], list[Point]]
    """Maps (n, m) coordinates back to points."""
    tolerance: float = 0.0
    """A relative error of squared distances that k-means should accept, if more than the usual."""


@per_class
def has_inner_product(cls: Any) -> bool:
    """Return whether a class has `exp`, `log` and `inner`."""
    return written(cls) >= {"exp", "log", "inner"} and is_inner_product(cls.inner)


def is_inner_product(inner: Any) -> bool:
    """Return whether a member of that name takes a point and two velocities, as ours does."""
    return inspect.isfunction(inner) and len(inspect.signature(inner).parameters) == 4


def tangent_embedding(metric: Any, base: Point, X: Batch) -> Embedding:
    """Return orthonormal coordinates for the directions in which ``X`` lies from ``base``.

    Velocities may have more entries than the space has dimensions, as on a sphere, and `inner`
    need only hold for true velocities. So the basis is mixed from logarithms.
    """
    spanning = np.array(
        [metric.log(base, X[i]) for i in scattered(len(X), 4 * _MOST_AXES).tolist()], float
    )
    shape, spanning = spanning.shape[1:], spanning.reshape(len(spanning), -1)
    units = np.where(spanning.any(axis=0), abs(spanning).max(axis=0), 1.0)
    _, strengths, axes = np.linalg.svd(spanning / units, full_matrices=False)
    axes = axes[strengths > _ROUNDING * strengths[0]][:_MOST_AXES]
    velocities, gram = (axes * units).reshape(-1, *shape), np.zeros((len(axes),) * 2)
    for i, j in zip(*np.tril_indices(len(axes)), strict=True):
        gram[i, j] = metric.inner(base, velocities[i], velocities[j])
    values, vectors = np.linalg.eigh(gram)
    real = values > _ROUNDING**1.5 * values.max(initial=0)
    lengths, vectors = np.sqrt(values[real]), vectors[:, real]
    forth, back = (axes / units).T @ vectors * lengths, (vectors / lengths).T @ (axes * units)
    return Embedding(
        lambda points: np.array([np.ravel(metric.log(base, x)) for x in points], float) @ forth,
        lambda rows: [metric.exp(base, v) for v in (rows @ back).reshape(len(rows), *shape)],
    )
