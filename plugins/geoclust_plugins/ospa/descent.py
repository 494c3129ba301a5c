"""Downhill steps on the cost Σ wᵢ d(Xᵢ, centre)² of one collection of weighted sets."""

import functools
import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geoclust import Metric
from geoclust.kernels import Floats, Indices
from geoclust_plugins.ospa.edits import edit
from geoclust_plugins.ospa.matching import CUTOFF, ORDER, Rule

Elements: TypeAlias = NDArray[Any]
"""A set, as an array whose first axis counts its points."""

NEAREST = 1e-8
"""For p < 2 a partner's weight grows without bound as it comes near; nearer than this share of
the distance between the sets, it grows no more."""
# An edit tries a move for each point of the centre, but beyond so many only for one in four.
_MANY_SEEDS = 256
# An edit is about as much work as this many passes.
_EDIT_EFFORT = 5
# By default a descent stops when the spread falls by less than this share.
_FINE = 1e-13
# Sets of so many points on average are large. Their descents gain ever less from single points
# that change partners, and stop at this share.
_LARGE, _ROUGH = 400, 3e-4
# Edits are tried once averaging gains less than this share.
_SLOW = 3e-3
_MAX_ROUNDS = 500
_SHORTEST_STEP = 1e-3


class Fit(NamedTuple):
    """A centre, with what matching every set with it has shown."""

    centre: Elements
    spread: float
    """The square root of the cost, which unlike the cost cannot overflow."""
    partners: Indices
    averaging: Any
    """What `Objective.averaged` needs besides."""


def are_large(sizes: Indices) -> bool:
    """Return whether sets have so many points that the luck of a start evens out within each."""
    return bool(sizes.sum() >= _LARGE * len(sizes) > 0)


class Objective(ABC):
    """Sets with positive weights that sum to 1. A subclass knows what their points are."""

    edit_rows: int
    """Edits are chosen on a sample of about this many points, and then judged on all."""

    def __init__(self, base: Metric, X: Any, weights: Floats, rule: Rule, max_size: int) -> None:
        self.base, self.X, self.weights, self.rule, self.max_size = base, X, weights, rule, max_size
        self.sizes = X.sizes
        self.resizable = rule[CUTOFF] < math.inf
        self.costs_per_pass = int((self.sizes + 8) @ (self.sizes + 8))
        self.large = are_large(self.sizes)
        self.tolerance = _ROUGH if self.large else _FINE
        self.effort = 0
        """The work done so far, counted in passes that match every set."""
        self.rng = np.random.default_rng(0)
        self._indices, self._zeros = np.arange(len(X)), np.zeros(len(X), np.intp)

    @abstractmethod
    def points(self, index: int) -> Elements:
        """Return one of the sets."""

    @abstractmethod
    def gaps(self, points: Elements, index: int) -> Floats:
        """Return how far some points are from one of them, in any distance."""

    @abstractmethod
    def fit(self, centre: Elements, weights: Floats | None = None) -> Fit:
        """Match every set with ``centre``, and sum under the objective's weights or others."""

    @abstractmethod
    def averaged(self, fit: Fit, size: float) -> Elements:
        """Return the centre with each point moved ``size`` of the way to its partners' mean."""

    @abstractmethod
    def edited(self, centre: Elements, partners: Indices, seeds: Indices) -> Elements | None:
        """Return what `edit` makes of the centre from some of the sets' rows, if anything."""

    def with_momentum(self, fit: Fit, earlier: Fit) -> Elements | None:
        """Return the averaged centre, carried on the way that it came, if points can be."""
        return None

    def as_point(self, centre: Elements) -> Any:
        """Return a centre as the metric hands it out."""
        return centre.copy()

    def sample(self, count: int) -> tuple[Indices, Self]:
        """Return at most ``count`` sets, spaced evenly by weight, and their objective."""
        if len(self.X) <= count:
            return self._indices, self
        # Jitter keeps the marks from falling into step with sets that come in a repeating order.
        marks = (np.arange(count) + self.rng.random(count)) / count
        chosen, counts = np.unique(_draw(self.weights, marks), return_counts=True)
        sets = self.X[chosen], counts / count
        return chosen, type(self)(self.base, *sets, self.rule, self.max_size)

    def quadratic(self) -> Self:
        """Return the objective of the same sets at p = 2."""
        cutoff, _, alpha, averaged = self.rule
        return type(self)(
            self.base, self.X, self.weights, (cutoff, 2.0, alpha, averaged), self.max_size
        )

    def random_set(self) -> Elements:
        """Return one of the sets, drawn by weight."""
        return self.points(_draw(self.weights, self.rng.random(1))[0])

    def descend(
        self,
        start: Elements | Fit,
        tol: float = _FINE,
        rounds: int = _MAX_ROUNDS,
        *,
        edits: bool = True,
    ) -> Fit:
        """Average and edit until the spread falls by less than the share ``tol``."""
        fit, tol = start if isinstance(start, Fit) else self.fit(start), max(tol, self.tolerance)
        if len(fit.centre) > self.max_size:
            fit = self._edited(fit)
        if edits and self.large and self.resizable and self.rule[ORDER] == 2:
            return self._descend_large(fit, tol, rounds)
        earlier = fit
        for left in reversed(range(rounds)):
            earlier, fit = fit, self._averaged(fit, earlier)
            slow = fit.spread >= earlier.spread * (1 - max(_SLOW, tol))
            if edits and (slow or not left) and self.resizable:
                edited = self._edited(fit)
                edits = edited.spread < fit.spread
                if edits:
                    earlier = fit = edited
                    continue
            if fit.spread >= earlier.spread * (1 - tol):
                break
        return fit

    def _descend_large(self, fit: Fit, tol: float, rounds: int) -> Fit:
        """Edit in every round, on the matching from before its step, which saves a pass."""
        for _ in range(rounds):
            earlier, centre = fit, self.averaged(fit, 1.0)
            edited = self._edits_of(centre, fit.partners)
            fit = self.fit(centre if edited is None else edited)
            if fit.spread >= earlier.spread:
                fit = self._averaged(earlier, earlier)
            if fit.spread >= earlier.spread * (1 - tol):
                break
        return fit

    def _averaged(self, fit: Fit, earlier: Fit) -> Fit:
        """Return the fit after a step of Baum et al.'s Algorithm 2, or ``fit`` if none costs less.

        At p = 2 the step is exact. Below, it is safe but short, and momentum lengthens it. Above,
        it can overshoot, and is shortened until it does not.
        """
        p, size = self.rule[ORDER], 1.0
        ahead = self.with_momentum(fit, earlier) if p != 2 and earlier is not fit else None
        if ahead is not None and (moved := self.fit(ahead)).spread < fit.spread:
            return moved
        while (moved := self.fit(self.averaged(fit, size))).spread >= fit.spread:
            size /= 8
            if p <= 2 or size < _SHORTEST_STEP:
                return fit
        return moved

    def _edited(self, fit: Fit) -> Fit:
        centre = self._edits_of(fit.centre, fit.partners)
        return fit if centre is None else self.fit(centre)

    def _edits_of(self, centre: Elements, partners: Indices) -> Elements | None:
        chosen, sample = self._edit_sample or (self._indices, self)
        odds = sample.weights.repeat(sample.sizes)
        count = min(len(centre) + 4, max(_MANY_SEEDS, len(centre) // 4), 2 * len(odds))
        seeds = _draw(odds, self.rng.random(count))
        self.effort += _EDIT_EFFORT
        return sample.edited(centre, partners[chosen], seeds)

    def _edit(
        self,
        values: Floats,
        centre: Floats,
        partners: Indices,
        seeds: Indices,
        table: Floats | None,
    ) -> Floats | None:
        size, ends = len(centre), np.concatenate(([0], self.sizes.cumsum()))
        points = np.empty((size + len(seeds) + 1, values.shape[1]))
        alive = np.zeros(len(points), np.intp)
        points[:size], alive[:size] = centre, 1
        sets, start = (values, ends, self.weights), (points, alive, partners)
        changed = edit(sets, start, self.rule, self.max_size, seeds, table)
        return points[alive > 0] if changed else None

    @functools.cached_property
    def _edit_sample(self) -> tuple[Indices, Self] | None:
        """None stands for all the sets, since an objective that held itself would not be freed."""
        count = max(self.edit_rows * len(self.X) // (self.sizes.sum() + 1), 8)
        return self.sample(count) if count < len(self.X) else None


def _draw(odds: Floats, marks: Floats) -> Indices:
    """Return the items at the ``marks``, from 0 to 1, of a line that they share by their odds."""
    ends = odds.cumsum()
    return np.asarray(ends[:-1].searchsorted(marks * ends[-1:], "right"))
