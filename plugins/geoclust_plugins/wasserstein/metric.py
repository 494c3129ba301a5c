"""The Wasserstein distance as a Metric, for clouds of points and for histograms."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust import InputError, Kind, Metric
from geoclust.kernels import Floats, Indices
from geoclust.metric import Batch, Packed, Point, as_stack, as_weights, kind_of
from geoclust_plugins.wasserstein import barycenter, line
from geoclust_plugins.wasserstein.measures import Measures, pack_clouds, pack_histograms, read_bins
from geoclust_plugins.wasserstein.program import optimum_if_small
from geoclust_plugins.wasserstein.transport import transport

# On a line atoms are cheap, so by default a centre may have this many.
_LINE_ATOMS = 256
_FIRST, _SECOND = np.array([0]), np.array([1])


class Wasserstein(Metric):
    """Wₚ(a, b) = (min Σ πᵢⱼ ‖aᵢ − bⱼ‖ᵖ)^(1/p), over plans π whose margins are the two masses.

    A point is an (m, d) array of equal masses or a `Measure`. Given ``support``, the (bins,) or
    (bins, d) positions of bins, a point is a histogram of (bins,) counts, and so is a centre.
    Masses are divided by their sum.

    ``support_size`` is the most atoms that a free centre may have. By default it is that of the
    largest measure averaged, or 256 on a line if that is more. See Peyré and Cuturi (2019),
    "Computational optimal transport", chapters 3 and 9.
    """

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.MEASURE
    thread_safe = True

    def __init__(
        self, p: float = 2, support: ArrayLike | None = None, support_size: int | None = None
    ) -> None:
        if not (isinstance(p, int | float | np.number) and 1 <= p < math.inf):
            raise InputError(f"p must be a finite number of at least 1, not {p!r}.")
        counts_atoms = isinstance(support_size, int | np.integer) and support_size > 0
        if not (support_size is None or counts_atoms):
            raise InputError(f"support_size must be a positive integer, not {support_size!r}.")
        if support is not None and support_size is not None:
            raise InputError("Centres of histograms lie on the support; leave support_size out.")
        self.p, self.support, self.support_size = p, support, support_size
        self._bins = None if support is None else read_bins(support)
        if self._bins is not None:
            self.kind = Kind.HISTOGRAM

    @property
    def exact_mean(self) -> bool:  # type: ignore[override]
        return self._bins is not None and self.p == 2 and self._bins.shape[1] == 1

    def prepare(self, X: Any) -> Batch:
        if self._bins is None:
            return pack_clouds(X)[0]
        counts = as_stack(X, 1)
        return Packed(counts, pack_histograms(counts, self._bins)[0])

    def distances(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
        return transport(_measures(X), _measures(Y), i, j, float(self.p))[0]

    def plan(self, a: Point, b: Point) -> Floats:
        """Return an optimal plan π, with a row for each point or bin of ``a`` as it was given."""
        a, b = kind_of(self).unlabel([a, b], {})
        if self._bins is None:
            both, origins, clouds = pack_clouds([a, b])
            m, n = clouds.sizes
            origins[both.starts[1] :] -= m
        else:
            m = n = len(self._bins)
            both, origins = pack_histograms(as_stack([a, b], 1), self._bins)
        _, _, ends, masses = transport(both, both, _FIRST, _SECOND, float(self.p), keep=True)
        plan = np.zeros((m, n))
        plan[*origins[ends + both.starts].T] = masses
        return plan

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Point:
        """Return the barycenter: for p = 2 the exact one on a line or a small grid, else local."""
        X = self.prepare(X)
        measures, shares = _weighted(X, weights)
        start = self.initial_mean(X, as_weights(weights, len(X)))
        if measures.shape[2] == 1 and self.p == 2:
            return start
        starts = [first := self._packed(start)]
        if self._bins is not None and self.p == 2:
            starts += optimum_if_small(measures, shares, self._bins)
        if measures.shape[2] != 1:
            annealed = barycenter.annealed(measures, shares, self._size(measures, first), first)
            starts.append(self._packed(self._as_point(annealed)))
        step = self._step(measures, shares, first)
        return self._as_point(barycenter.descend(step, starts).measure)

    def as_centre(self, point: Point) -> Point:
        """Return the measure, or ``support_size`` atoms that are near it if it has more."""
        fits = self.support_size is None or len(self._packed(point).values) <= self.support_size
        return point if fits else self.improve_mean([point], np.ones(1), point)

    def initial_mean(self, X: Batch, weights: Floats) -> Point:
        """Return the mean for p = 2 on a line, and else a central input, cut to size."""
        measures, shares = _weighted(X, weights)
        if measures.shape[2] != 1:
            return super().initial_mean(X, weights)
        centre = line.quantile_barycenter(measures, shares)
        size = self.support_size or max(_LINE_ATOMS, int(measures.sizes.max()))
        return self._as_point(line.quantised(centre, size) if self._bins is None else centre)

    def improve_mean(self, X: Batch, weights: Floats, start: Point) -> Point:
        """Solve the plans to ``start`` once, and return the centre that suits them."""
        X, centre = self.prepare(X), self._packed(start)
        measures, shares = _weighted(X, weights)
        self.check_comparable(measures, centre)
        if measures.shape[2] == 1 and self.p == 2:
            return self.initial_mean(X, weights)
        return self._as_point(self._step(measures, shares, centre)(centre).measure)

    def _step(self, X: Measures, shares: Floats, start: Measures) -> barycenter.Step:
        if self._bins is not None:
            return partial(barycenter.grid_step, X, shares, float(self.p), self._bins)
        return partial(barycenter.free_step, X, shares, float(self.p), self._size(X, start))

    def _size(self, X: Measures, start: Measures) -> int:
        return int(self.support_size or max(X.sizes.max(), len(start.values)))

    def _packed(self, point: Point) -> Measures:
        return _measures(self.prepare([point]))

    def _as_point(self, centre: Measures) -> Point:
        if self._bins is None:
            return centre[0]
        nearest = barycenter.nearest_sites(self._bins, centre.values[:, :-1])
        return np.bincount(nearest, centre.values[:, -1], len(self._bins))


def _measures(X: Batch) -> Measures:
    measures: Measures = X.derived[0] if isinstance(X, Packed) else X
    return measures


def _weighted(X: Batch, weights: ArrayLike | None) -> tuple[Measures, Floats]:
    """Return the measures that have weight, and their shares of it."""
    checked = as_weights(weights, len(X))
    kept = checked.nonzero()[0]
    return _measures(X)[kept], checked[kept] / checked.sum()
