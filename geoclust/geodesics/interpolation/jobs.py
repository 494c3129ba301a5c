"""Squared distances and their gradients for many points, from solves on a grid.

Each function decides from its arguments alone, so no result depends on threads or earlier calls.
A solve that fails on the grid says nothing of the points themselves, and only ends the attempt.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geoclust.geodesics.interpolation.chebyshev import Box, Series, interpolate, usual_nodes
from geoclust.geodesics.interpolation.leja import Leja
from geoclust.geodesics.status import UNRESOLVED, Unsolved
from geoclust.kernels import Floats, Indices, run_chunks, scattered
from geoclust.kernels.linalg.skeleton import skeletons

Solver = Callable[[Floats, Floats, Indices, Indices, float], Floats]
"""Gives the squared distances from ``x[i]`` to ``y[j]``, to a relative tolerance of their roots."""
Tensor = Callable[[Floats], Floats]
"""Gives the metric at a point. Along its eigenvectors, only one axis needs a high degree."""

_TRIALS = 12
# A grid pays if it has at most this share of the solves that it saves; its own are more precise.
_PAYS = 1 / 3
_BOUNDED = 2
# Pairs whose squares are below this share of the usual are left to the solver.
_NEAR, _NEAR_JOB = 0.003, 4e6
# A sum errs over 30 times less than the bound on its terms, which the corners of the box set.
_AVERAGING = 10
# A larger error only leaves more pairs to the solver, which may cost less than another grid.
_LENIENCE = 5
_LEAST_TOL, _MOST_TOL = 1e-13, 1e-3
# No interpolant is nearer than this share of its greatest value, for the solver's rounding.
_NOISE = 1e-12
# About the rank of the matrix of squares, by the number of coordinates.
_USUAL_RANKS = 0, 4, 100, 600
_MOST_NODES, _BASIS_NUMBERS = 4000, 1 << 25
# A bound is so many times the greatest error that was seen.
_SAFETY = 2
# At the edge of a box, errors have reached 1.6 times a series' own estimate.
_MARGIN = 4


class Table(NamedTuple):
    """Gives rows and columns of squared distances, with NaN for outliers."""

    squares: Callable[[slice, slice], Floats]
    error: float


def table(
    solver: Solver, metric_at: Tensor, x: Floats, y: Floats, tol: float, accuracy: float
) -> Table | None:
    """Return the squares from each of ``x`` to each of ``y``, if they can be had cheaply.

    An ``accuracy`` is the error wanted, beside the usual square to the nearest of ``y``. At 0, all
    but near pairs are to meet ``tol``.
    """
    axes = x.shape[1]
    with contextlib.suppress(Unsolved):
        many = not accuracy and len(y) > _USUAL_RANKS[axes]
        if many and (found := _low_rank(solver, metric_at, x, y, tol)):
            return found
    if x is y:
        return None
    with contextlib.suppress(Unsolved):
        # Without an interpolant, bounds would leave a few solves for each point.
        budget = len(x) * (min(_BOUNDED / len(y), _PAYS) if accuracy else _PAYS / 2)
        nodes = usual_nodes(axes, accuracy / 1000 or _NEAR * tol)
        if nodes > budget:
            return None
        box, trials = _box_and_trials(x, metric_at, nodes)
        values = _all_pairs(solver, trials, y, _MOST_TOL)
        goal = accuracy * values.min(axis=1).mean() or _NEAR * tol * values.mean()
        if (series := _columns(solver, box, trials, y, goal, values.max(), budget)) is not None:
            return Table(
                lambda rows, columns: series(x[rows])[:, columns], _MARGIN * series.errors.max()
            )
    return None


def gradients(
    solver: Callable[..., Floats],
    metric_at: Tensor,
    x: Floats,
    weights: Floats | None,
    tol: float,
) -> Callable[[Floats], Floats] | None:
    """Return a quick stand-in, among the points ``x``, for a solver of squares and logarithms.

    ``solver(x, tol)`` gives a row for each point: its square, and then the logarithm. The squares
    meet ``tol`` beside the usual one, and the logarithms are about as good as the solver's. Given
    ``weights``, that holds only for their weighted sums.
    """
    if usual_nodes(x.shape[1], tol) > _PAYS * len(x):
        return None
    precise = functools.partial(solver, tol=_clipped(tol))
    with contextlib.suppress(Unsolved):
        box, trials = _box_and_trials(x, metric_at, usual_nodes(x.shape[1], tol), weights)
        values = precise(trials)
        if not (usual := values[:, 0].mean()) > 0:
            return None
        goals = (1 if weights is None else _AVERAGING) * np.array(
            [tol * usual] + [tol**0.75 * math.sqrt(usual)] * (values.shape[1] - 1)
        )
        threaded = functools.partial(_in_chunks, precise, width=values.shape[1])
        if (series := interpolate(threaded, box, (trials, values), goals, len(x) / 2)) is not None:
            return functools.partial(_or_solved, series, functools.partial(solver, tol=tol))
    return None


def _or_solved(series: Series, solver: Callable[[Floats], Floats], x: Floats) -> Floats:
    values = series(x)
    if len(outliers := np.isnan(values[:, 0]).nonzero()[0]):
        try:
            values[outliers] = solver(x[outliers])
        except Unsolved as failure:
            failure.item = int(outliers[failure.item])
            raise
    return values


def _columns(
    solver: Solver,
    box: Box,
    trials: Floats,
    y: Floats,
    goal: float,
    most: float,
    budget: float,
) -> Series | None:
    """Return the squares to each of ``y`` as series; ``most`` is about the greatest."""
    if not goal > 0:
        return None
    goals = np.full(len(y), max(goal, _NOISE * 3 * most))
    squares = functools.partial(_all_pairs, solver, y=y, tol=_clipped(goals[0] / most / 3))
    return interpolate(squares, box, (trials, squares(trials)), goals, budget, _LENIENCE)


def _low_rank(solver: Solver, metric_at: Tensor, x: Floats, y: Floats, tol: float) -> Table | None:
    """Return the matrix as the product of two thin ones, which a few of its columns give."""
    z, pairs = (x, len(x) ** 2 // 2) if x is y else (np.vstack((x, y)), len(x) * len(y))
    # The rank is about a quarter of the nodes, and each solve costs two of the usual precision.
    most_nodes = min(int(math.sqrt(pairs)), max(2 * pairs, _BASIS_NUMBERS) // len(z), _MOST_NODES)
    if most_nodes < 2 * usual_nodes(x.shape[1], tol) + 100:
        return None
    i, j = np.random.default_rng(0).integers(len(z), size=(2, 256))
    checks = _in_chunks(lambda k: solver(z, z, i[k], j[k], _clipped(tol / 1e4)), np.arange(len(i)))
    # The more pairs there are, the smaller the share of near ones that is worth leaving.
    share = min(max(_NEAR_JOB / pairs, 0.1), 1)
    if not (goal := max(_NEAR * tol * checks.mean() * share, 3 * _NOISE * checks.max())) > 0:
        return None
    interpolant = Leja(z, metric_at(np.median(z, axis=0)), most_nodes)
    precision = _clipped(goal / checks.max() / 5)

    def columns_at(columns: Indices) -> Floats:
        found = interpolant(lambda rows: _all_pairs(solver, z[rows], z[columns], precision), goal)
        if found is None:
            raise Unsolved(0, UNRESOLVED)
        return found

    for skeleton in skeletons(len(z), columns_at, goal / 8):
        if skeleton.error <= goal and skeleton.columns.size:
            break
        if len(skeleton.pivots) > most_nodes / 2:
            return None
    left, right = skeleton.weights(skeleton.columns.shape[1]), skeleton.columns
    # The diagonal is zero, which checks every point.
    missed = np.vecdot(left, right), np.vecdot(left[i], right[j]) - checks
    error = _SAFETY * max(skeleton.error, *(abs(each).max() for each in missed))
    ours, theirs = np.ascontiguousarray(left[: len(x)]), right[-len(y) :]
    return Table(lambda rows, columns: ours[rows] @ theirs[columns].T, error)


def _box_and_trials(
    x: Floats, metric_at: Tensor, nodes: int, weights: Floats | None = None
) -> tuple[Box, Floats]:
    """Return a box for a grid of about so many nodes, and points that check an interpolant."""
    if weights is None or weights.min() == weights.max():
        trials = x[scattered(len(x), _TRIALS)]
    else:
        trials = x[
            (totals := weights.cumsum()).searchsorted(
                totals[-1] * scattered(10**6, _TRIALS) / 10**6
            )
        ]
    box = Box.around(x, np.linalg.eigh(metric_at(trials.mean(axis=0)))[1], nodes // 2)
    return box, np.where(box.holds(trials)[:, None], trials, box.axes @ (box.lower + box.upper) / 2)


def _all_pairs(solver: Solver, x: Floats, y: Floats, tol: float) -> Floats:
    pairs = np.arange(len(x) * len(y))
    return _in_chunks(lambda k: solver(x, y, *np.divmod(k, len(y)), tol), pairs).reshape(len(x), -1)


def _in_chunks(
    function: Callable[[np.ndarray], Floats], items: np.ndarray, width: int = 0
) -> Floats:
    """Return a function of many items, with ``width`` results for each or a single one."""
    out = np.empty((len(items), width) if width else len(items))

    def work(start: int, stop: int) -> None:
        out[start:stop] = function(items[start:stop])

    run_chunks(work, len(items), first=32)
    return out


def _clipped(tol: float) -> float:
    """Return a power of ten that the solver can meet, so that few settings are ever made."""
    return float(10.0 ** math.floor(math.log10(min(max(tol, _LEAST_TOL), _MOST_TOL)) + 0.5))
