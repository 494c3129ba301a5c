"""The Wasserstein distance as a Metric, for clouds of points and for histograms."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust import InputError, Kind, Metric, get_metric
from geoclust.kernels import Floats, Indices
from geoclust.metric import (
    Batch,
    Embedding,
    Packed,
    Point,
    as_stack,
    as_weights,
    kind_of,
    resolve_base,
)
from geoclust_plugins.wasserstein import nested
from geoclust_plugins.wasserstein.barycenter import nearest_sites
from geoclust_plugins.wasserstein.bounds import lower_bounds
from geoclust_plugins.wasserstein.linearised import Linearised
from geoclust_plugins.wasserstein.measures import (
    check_settings,
    one_measure,
    pack_clouds,
    pack_histograms,
    read_bins,
)
from geoclust_plugins.wasserstein.search import Barycenter
from geoclust_plugins.wasserstein.transport import transport

# Linearised transport may err by this share, once the measures' squared sizes add up to so much.
_ROUGH, _COSTLY = 0.35, 1 << 18
_PLAN_ENTRIES = 1 << 29
_FIRST, _SECOND = np.array([0]), np.array([1])


class Wasserstein(Metric):
    """Wₚ(a, b) = (min Σ πᵢⱼ ‖aᵢ − bⱼ‖ᵖ)^(1/p), over plans π whose margins are the two masses.

    A point is an (m, d) array of equal masses or a `Measure`. Given ``support``, the (bins,) or
    (bins, d) positions of bins, a point is a histogram of (bins,) counts, and so is a centre.
    Masses are divided by their sum.

    With a ``base``, atoms are points of that metric, whose distance stands for ‖aᵢ − bⱼ‖.

    ``support_size`` is the most atoms that a free centre may have. By default it is that of the
    largest measure averaged, or 256 on a line if that is more. See Peyré and Cuturi (2019),
    "Computational optimal transport", chapters 3 and 9.
    """

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.MEASURE
    thread_safe = True
    # Pickles of release 0.1.0 have neither.
    base: Any = "euclidean"
    base_metric: Any = None
    """The base, unless it is Euclidean."""

    def __init__(
        self,
        p: float = 2,
        support: ArrayLike | None = None,
        support_size: int | None = None,
        base: Any = "euclidean",
    ) -> None:
        check_settings(p, support_size)
        if support is not None and support_size is not None:
            raise InputError("Centres of histograms lie on the support; leave support_size out.")
        self.p, self.support, self.support_size = p, support, support_size
        self._bins = None if support is None else read_bins(support)
        if self._bins is not None:
            self.kind = Kind.HISTOGRAM
        self.base = base
        if (resolved := resolve_base(base)) != get_metric("euclidean"):
            if support is not None:
                raise InputError("A support lists Euclidean positions; with a base, pass Measures.")
            self.base_metric, self.kind = resolved, Kind.MEASURE_OF
            self.axioms, self.thread_safe = frozenset(resolved.axioms), resolved.thread_safe

    @property
    def exact_mean(self) -> bool:  # type: ignore[override]
        return self._bins is not None and self.p == 2 and self._bins.shape[1] == 1

    @property
    def has_embedding(self) -> bool:
        return self.base_metric is None

    def prepare(self, X: Any) -> Batch:
        if self.base_metric is not None:
            return nested.with_mass(kind_of(self).pack(X))[0]
        if self._bins is None:
            return pack_clouds(X)[0]
        counts = as_stack(X, 1)
        return Packed(counts, pack_histograms(counts, self._bins)[0])

    def distances(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
        if self.base_metric is not None:
            return nested.plans(self.base_metric, X, Y, i, j, float(self.p)).distances
        if self._bins is not None:
            X, Y = _measures(X), _measures(Y)
        return transport(X, Y, i, j, float(self.p))[0]

    def lower_bounds(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
        if self.base_metric is not None:
            return np.zeros(len(i))
        return lower_bounds(_measures(X), _measures(Y), i, j, float(self.p))

    def quick_pairs(self, X: Batch) -> int:
        measures = _measures(X)
        size = int(measures.sizes.max(initial=0))
        if self.base_metric is not None:
            return int(self.base_metric.quick_pairs(X.elements)) // (1 + size * size) + 1
        return 50_000 // (30 + size * (1 if measures.shape[2] == 1 else size)) + 1

    def plan(self, a: Point, b: Point) -> Floats:
        """Return an optimal plan π, with a row for each point or bin of ``a`` as it was given."""
        pair, p = kind_of(self).unlabel([a, b], {}), float(self.p)
        if self.base_metric is not None:
            whole, rows = nested.with_mass(given := kind_of(self).pack(pair))
            plan = _empty_plan(*given.sizes.tolist())
            _, i, j, masses, _ = nested.plans(self.base_metric, whole, whole, _FIRST, _SECOND, p)
            plan[rows[i], rows[j + whole.starts[1]] - len(plan)] = masses
            return plan
        if self._bins is None:
            both, origins, clouds = pack_clouds(pair)
            plan = _empty_plan(*clouds.sizes.tolist())
        else:
            both, origins = pack_histograms(as_stack(pair, 1), self._bins)
            plan = _empty_plan(len(self._bins), len(self._bins))
        _, _, ends, masses = transport(both, both, _FIRST, _SECOND, p, keep=True)
        rows = origins.of_atoms()
        columns = rows[both.starts[1] :] - len(plan) * (self._bins is None)
        plan[rows[ends[:, 0]], columns[ends[:, 1]]] = masses
        return plan

    def embedding_at(self, base: Point, X: Batch) -> Embedding | None:
        """Return linearised transport, which k-means may trust further where plans are costly."""
        if self.base_metric is not None:
            return None
        reference, sizes = self._packed(base), _measures(X).sizes
        space, costly = Linearised(reference), reference.shape[2] != 1 and sizes @ sizes > _COSTLY
        return Embedding(
            lambda points: space.vectors(_measures(points)),
            lambda vectors: [self._as_point(space.measure(vector)) for vector in vectors],
            _ROUGH * bool(costly),
        )

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Point:
        """Return the barycenter: for p = 2 the exact one on a line or a small grid, else local."""
        X = self.prepare(X)
        checked = as_weights(weights, len(X))
        problem = self._problem(X, checked)
        return self._as_point(
            problem.best(lambda: self._packed(Metric.initial_mean(self, X, checked)))
        )

    def finish_mean(
        self, X: Batch, weights: Floats, start: Point, afresh: bool
    ) -> tuple[Point, Floats] | None:
        problem = self._problem(X, weights, first := self._packed(start))
        centre = problem.finished(first, afresh)
        return None if centre is None else (self._as_point(centre), problem.distances(centre))

    def as_centre(self, point: Point) -> Point:
        """Return the measure, or ``support_size`` atoms that are near it if it has more."""
        fits = self.support_size is None or self._packed(point).sizes[0] <= self.support_size
        return point if fits else self.improve_mean([point], np.ones(1), point)

    def initial_mean(self, X: Batch, weights: Floats) -> Point:
        """Return a quick, rough barycenter, or else a central input that is cut to size."""
        rough = None if self.base_metric is not None else self._problem(X, weights).rough()
        return super().initial_mean(X, weights) if rough is None else self._as_point(rough)

    def improve_mean(self, X: Batch, weights: Floats, start: Point) -> Point:
        """Solve the plans to ``start`` once, and return the centre that suits them."""
        X, centre = self.prepare(X), self._packed(start)
        self.check_comparable(_measures(X), centre)
        return self._as_point(self._problem(X, weights, centre).improved(centre))

    def _problem(self, X: Batch, weights: ArrayLike | None, start: Any = None) -> Any:
        """Return the search for the barycenter of the measures that have weight."""
        checked = as_weights(weights, len(X))
        kept = checked.nonzero()[0]
        measures, shares = _measures(X)[kept], checked[kept] / checked.sum()
        largest = int(max(measures.sizes.max(), 0 if start is None else start.sizes[0]))
        if self.base_metric is not None:
            size = int(self.support_size or largest)
            return nested.Barycenter(self.base_metric, measures, shares, float(self.p), size)
        return Barycenter(measures, shares, float(self.p), self._bins, self.support_size, largest)

    def _packed(self, point: Point) -> Any:
        return _measures(self.prepare([point]))

    def _as_point(self, centre: Any) -> Point:
        if self.base_metric is not None:
            return copy.deepcopy(centre[0])
        if self._bins is None:
            return one_measure(centre.values[:, :-1], centre.values[:, -1])[0]
        nearest = nearest_sites(self._bins, centre.values[:, :-1])
        return np.bincount(nearest, centre.values[:, -1], len(self._bins))


def _empty_plan(m: int, n: int) -> Floats:
    if m * n > _PLAN_ENTRIES:
        raise InputError(f"A plan of {m:,} by {n:,} entries needs over 4 GiB of memory.")
    return np.zeros((m, n))


def _measures(X: Batch) -> Any:
    return X.derived[0] if isinstance(X, Packed) else X
