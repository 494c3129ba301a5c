"""Quadrature rules along one axis, and their products."""

import math
from typing import NamedTuple

import numpy as np

from geoclust.errors import InputError
from geoclust.symbolic.domains import Domain
from geoclust.symbolic.expectations.placement import Height, finite
from geoclust.symbolic.formulas import Array

MAX_NODES = 2_000_000
_SAMPLES = 1 << 15
_DIRECT_TERMS = 4096
_NEGLIGIBLE = 50.0


class Nodes(NamedTuple):
    """Points, the logarithms of their weights, and the factors that make a coarser rule of them."""

    points: Array
    log_weights: Array
    rough: Array

    def select(self, which: slice) -> "Nodes":
        """Return some of the nodes of one axis."""
        return Nodes(*(values[which] for values in self))


def line(step: float) -> Nodes:
    """Return the trapezoid rule in t for the real line, written as sinh t."""
    t = step * np.arange(-int(60 / step), int(60 / step) + 1)
    return Nodes(np.sinh(t), np.log(step * np.cosh(t)), _every_other(len(t)))


def counts(domain: Domain) -> Nodes:
    """Return 0, 1, 2, … for the values of a domain. An endless sum fades into an integral."""
    from scipy.special import log_ndtr

    if (states := domain.states) < np.inf:
        if states > MAX_NODES:
            raise InputError(f"The domain {domain} has more than {MAX_NODES:,} values.")
        return Nodes(np.arange(states), np.zeros(int(states)), np.ones(int(states)))
    direct, index = np.arange(2.0 * _DIRECT_TERMS), np.arange(8000)
    tail = _DIRECT_TERMS / 4 * np.exp(index / 128)
    fading, rising = 12 * (1 - direct / _DIRECT_TERMS), 12 * (tail / _DIRECT_TERMS - 1)
    return Nodes(
        np.concatenate([direct, tail]),
        np.concatenate([log_ndtr(fading), log_ndtr(rising) + np.log(tail / 128)]),
        np.concatenate([np.ones_like(direct), _every_other(len(index))]),
    )


def _every_other(count: int) -> Array:
    return np.resize([0.0, 2.0], count)


def product(axes: list[Nodes], height: Height) -> tuple[Nodes, bool]:
    """Return the nodes that matter of a grid, and whether they are only a sample of those."""
    kept = [_trimmed(axis, _section(axes, i, height)) for i, axis in enumerate(axes)]
    # Away from the axes the density may reach further out than it does along them.
    for i in [*range(len(axes))] * (3 if len(axes) in (2, 3) else 0):
        sparse = [axis.select(slice(None, None, len(axis.points) // 12 + 1)) for axis in kept]
        sparse[i] = axes[i]
        grid = _grid(sparse)
        logs = finite(height(grid.points) + grid.log_weights)
        logs = np.moveaxis(logs.reshape([len(axis.points) for axis in sparse]), i, 0)
        kept[i] = _trimmed(axes[i], logs.reshape(len(logs), -1).max(axis=1))
    sampled = len(axes) > 3 or math.prod(len(axis.points) for axis in kept) > MAX_NODES
    return (_sample(kept, height) if sampled else _grid(kept)), sampled


def _section(axes: list[Nodes], i: int, height: Height) -> Array:
    """Return the logarithms of the terms along one axis, with the other coordinates at 0."""
    points = np.zeros((len(axes), len(axes[i].points)))
    points[i] = axes[i].points
    return finite(height(points) + axes[i].log_weights)


def _trimmed(axis: Nodes, logs: Array) -> Nodes:
    """Drop the ends of an axis, where its terms are negligible."""
    if logs.max() == -np.inf:
        return axis.select(slice(0, 1))
    kept = np.flatnonzero(logs >= logs.max() - _NEGLIGIBLE)
    return axis.select(slice(max(kept[0] - 2, 0), kept[-1] + 3))


def _grid(axes: list[Nodes]) -> Nodes:
    points, logs, rough = (
        np.array(np.meshgrid(*parts, indexing="ij")).reshape(len(axes), -1)
        for parts in zip(*axes, strict=True)
    )
    return Nodes(points, logs.sum(axis=0), rough.prod(axis=0))


def _sample(axes: list[Nodes], height: Height) -> Nodes:
    """Draw nodes of the grid, each axis in proportion to the density along it."""
    rng = np.random.default_rng(0)
    points, log_weights = [], np.full(_SAMPLES, -np.log(_SAMPLES))
    for i, axis in enumerate(axes):
        logs = _section(axes, i, height)
        shares = np.exp(logs - logs.max())
        shares /= shares.sum()
        levels = (rng.permutation(_SAMPLES) + rng.random(_SAMPLES)) / _SAMPLES
        drawn = np.searchsorted(np.cumsum(shares)[:-1], levels)
        points.append(axis.points[drawn])
        log_weights += axis.log_weights[drawn] - np.log(shares[drawn])
    return Nodes(np.array(points), log_weights, _every_other(_SAMPLES))
