"""The contract between metrics and everything that uses them."""

from collections.abc import Mapping, Set
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices, use_threads
from geoclust.metric import authored, means, medoids, nearest, pairs
from geoclust.metric.batches import Batch
from geoclust.metric.compiled import Compiled, as_numeric
from geoclust.metric.faults import check_pairs
from geoclust.metric.kinds import Kind, Point, random_points
from geoclust.metric.parameters import Parameterised
from geoclust.metric.validation import as_ragged, as_sequence, as_stack, as_weights

_AXES: dict[str, int] = {
    Kind.VECTOR: 1,
    Kind.DISTRIBUTION: 1,
    Kind.HISTOGRAM: 1,
    Kind.MATRIX: 2,
    Kind.SHAPE: 2,
}

_PAIR = np.array([0]), np.array([1])
_BATCHED = "paired", "pairwise"


class Metric(Parameterised):
    """A distance between points of one kind. Only `distance` must be written.

    Each optional method buys something:

    - `exp` and `log` give the Karcher mean;
    - `mean` or `improve_mean` gives k-means true centres;
    - `summarize` and `step` give a mean that can be summed over partitions and batches;
    - `distances`, `paired` or `pairwise` removes the Python call for each pair, and so does a
      Numba function as `distance`, whose arguments after the points name the metric's parameters;
    - `axioms` and `lower_bound` let k-means skip distances.

    Distances are measured from point to centre: ``distance(point, centre)``.
    """

    axioms: Set[str] = frozenset()
    """Any of "symmetry", "triangle" and "identity" (a point is at distance 0 from itself)."""
    kind: str = Kind.OBJECT
    """The `Kind` of point, which decides how points are validated, read and drawn."""
    thread_safe: bool = False
    """Whether several threads may call the metric at once."""
    exact_mean: bool = False
    """Whether `mean` finds the global minimum, and not only a local one."""
    compiled_distance: Compiled | None = None
    """The Numba function that was given as `distance`, if one was."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        authored.adopt(cls)

    # Distances

    def distance(self, a: Point, b: Point) -> float:
        """Return the distance from ``a`` to ``b``."""
        if not (self.defines("distances") or any(authored.uses_own(self, n) for n in _BATCHED)):
            raise InputError(f"{type(self).__name__} must define distance(a, b).")
        both = self.prepare([a, b])
        values = np.ascontiguousarray(self.distances(both, both, *_PAIR), np.float64)
        check_pairs(values, both, both, *_PAIR)
        return float(values[0])

    def paired(self, X: Any, Y: Any, *, n_jobs: int | None = None) -> Floats:
        """Return the (len(X),) distances from each ``X[i]`` to ``Y[i]``."""
        X, Y = self.prepare(X), self.prepare(Y)
        if len(X) != len(Y):
            raise InputError(
                f"paired needs as many points in X as in Y, not {len(X)} and {len(Y)}."
            )
        self.check_comparable(X, Y)
        with use_threads(n_jobs):
            rows = np.arange(len(X))
            return pairs.measure(self, X, Y, rows, rows)

    def pairwise(self, X: Any, Y: Any = None, *, n_jobs: int | None = None) -> Floats:
        """Return the (len(X), len(Y)) distances from each ``X[i]`` to each ``Y[j]``."""
        alone = Y is None or Y is X
        X = self.prepare(X)
        Y = X if alone else self.prepare(Y)
        self.check_comparable(X, Y)
        with use_threads(n_jobs):
            return pairs.matrix(self, X, Y)

    def distances(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
        """Return the distance from ``X[i[k]]`` to ``Y[j[k]]`` for each k, on the calling thread.

        The batches come from `prepare`. The toolkit splits large jobs and checks the results.
        """
        return authored.distances(self, X, Y, i, j)

    def fill_matrix(self, X: Batch, Y: Batch, out: Floats) -> None:
        """Write the distance from each ``X[i]`` to each ``Y[j]`` into ``out``.

        Worth writing where a block of rows is cheaper than its pairs, as with vector instructions.
        """
        if authored.uses_own(self, "pairwise"):
            out[:] = authored.own_matrix(self, X, Y)
        else:
            pairs.fill_by_pairs(self, X, Y, out)

    def quick_pairs(self, X: Batch) -> int:
        """Return how many pairs take a millisecond at most; a smaller job gets no threads."""
        return pairs.quick_pairs(self, X)

    def lower_bound(self, a: Point, b: Point) -> float:
        """Return a cheap number that is at most ``distance(a, b)``."""
        if not self.defines("lower_bounds"):
            return 0.0
        both = self.prepare([a, b])
        return float(self.lower_bounds(both, both, *_PAIR)[0])

    def lower_bounds(self, X: Batch, Y: Batch, i: Indices, j: Indices) -> Floats:
        """Return `lower_bound` for many pairs, as `distances` does for `distance`."""
        return authored.one_by_one(self.lower_bound, X, Y, i, j)

    def nearest(self, X: Batch, centres: Batch) -> tuple[Indices, Floats]:
        """Return each point's nearest centre, the first among equals, and the distance to it.

        Worth writing only if a distance costs less than keeping bounds on it: a few nanoseconds.
        """
        return nearest.nearest(self, X, centres)

    # Points

    def prepare(self, X: Any) -> Batch:
        """Validate and pack points, once for each call or fit. Batches are accepted again."""
        if self.kind in _AXES:
            return as_stack(X, _AXES[self.kind])
        if self.kind in (Kind.SET, Kind.SERIES):
            return as_ragged(X)
        return as_sequence(X) if self.compiled_distance is None else as_numeric(X)

    def check_comparable(self, X: Batch, Y: Batch) -> None:
        """Raise if the points of two batches lie in different spaces."""
        if self.kind == Kind.OBJECT or not (len(X) and len(Y)):
            return
        ours, theirs = getattr(X, "shape", ())[1:], getattr(Y, "shape", ())[1:]
        if ours != theirs and any(
            a != b and None not in (a, b) for a, b in zip(ours, theirs, strict=False)
        ):
            shapes = " and ".join(str(shape).replace("None", "m") for shape in (ours, theirs))
            raise InputError(f"Points of the shapes {shapes} cannot be compared.")

    def sample_points(self, rng: np.random.Generator, count: int) -> Any:
        """Return random valid points, on which `check_metric` tries the metric."""
        return random_points(self.kind, rng, count)

    def review(self, X: Batch) -> None:
        """Warn, once before a fit, if the parameters do not suit the data."""

    def coordinate_names(self, width: int) -> tuple[str, ...] | None:
        """Return the names of the entries of a vector of this width, if they have names."""
        return None

    @classmethod
    def suggest_parameters(cls, X: Any) -> Mapping[str, object]:
        """Return values for required parameters, for the error that says they are missing."""
        return {}

    # Means

    def mean(self, X: Any, weights: ArrayLike | None = None) -> Point:
        """Return a point c that minimises Σ weights[i] · distance(X[i], c)²; see `mean_kind`."""
        X = self.prepare(X)
        return means.frechet_mean(self, X, as_weights(weights, len(X)))

    def as_centre(self, point: Point) -> Point:
        """Return a centre that stands for an input point: the point, unless centres are restricted.

        k-means keeps a new centre only if it costs less, so its first centres must obey any limit.
        """
        return point

    def initial_mean(self, X: Batch, weights: Floats) -> Point:
        """Return the point from which an iterative mean starts."""
        return self.as_centre(medoids.sampled_medoid(self, X, weights))

    def improve_mean(self, X: Batch, weights: Floats, start: Point) -> Point:
        """Return a centre that costs less than ``start``, if a step finds one."""
        X = self.prepare(X)
        return means.improve(self, X, as_weights(weights, len(X)), start)

    def summarize(self, X: Batch, weights: Floats, centre: Point) -> Floats:
        """Return what `step` needs, as a flat array that adds up over any split of the points.

        Entry 0 is the cost Σ wᵢ d(xᵢ, centre)², and entry 1 is Σ wᵢ. The length may depend on the
        centre, but not on the points. By default the rest is Σ wᵢ log(centre, xᵢ).
        """
        return means.tangent_summary(self, X, weights, centre)

    def summarize_clusters(
        self, X: Batch, weights: Floats, labels: Indices, centres: Mapping[int, Point]
    ) -> dict[int, Floats]:
        """Return, for each label j in ``centres``, the summary of its points at ``centres[j]``.

        A label without points may be left out. Like `nearest`, this is for the cheapest metrics.
        """
        return means.cluster_summaries(self, X, weights, labels, centres)

    def step(self, summary: Floats, centre: Point, size: float = 1.0) -> Point:
        """Return a better centre from its summary, going ``size`` times the usual way."""
        return means.tangent_step(self, summary, centre, size)

    def exp(self, a: Point, v: Any) -> Point:
        """Return the end of the geodesic that leaves ``a`` with velocity ``v``."""
        raise NotImplementedError(f"{type(self).__name__} has no exponential map.")

    def log(self, a: Point, b: Point) -> Any:
        """Return the velocity at ``a``, an array, of the geodesic that is at ``b`` at t = 1."""
        raise NotImplementedError(f"{type(self).__name__} has no logarithm.")

    # What the author gave

    def defines(self, *methods: str) -> bool:
        """Return whether all the named optional methods are this metric's own."""
        cls = type(self)
        for name in methods:  # noqa: SIM110 (a generator would cost more than a small distance)
            if getattr(cls, name) is getattr(Metric, name):
                return False
        return True

    @property
    def has_lower_bound(self) -> bool:
        """Whether the metric gives lower bounds."""
        return self.defines("lower_bound") or self.defines("lower_bounds")

    @property
    def additive_mean(self) -> bool:
        """Whether the mean is found by `summarize` and `step`."""
        has_other = self.defines("mean") or self.defines("improve_mean")
        return self.defines("summarize") or (self.defines("exp", "log") and not has_other)

    @property
    def mean_kind(self) -> Literal["exact", "local", "medoid"]:
        """What `mean` returns: the global minimum, a local one, or the best input point."""
        if self.additive_mean or self.defines("mean") or self.defines("improve_mean"):
            return "exact" if self.exact_mean else "local"
        return "medoid"
