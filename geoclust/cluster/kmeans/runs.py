"""Short runs of Lloyd's iteration, of which the search makes many, on points or on their model."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

from geoclust.cluster.data.in_memory import Part
from geoclust.cluster.kmeans import lloyd, vectors
from geoclust.cluster.kmeans.state import Clustering
from geoclust.kernels import side_by_side
from geoclust.metric import Point
from geoclust.metric.distances.pairs import is_long

Run: TypeAlias = Clustering | vectors.VectorClustering
Result = TypeVar("Result")

# On a sample, labels are settled once this share moves; more would be fitted to its noise.
_TOL = 0.002
# A trial is given up if so many iterations like its last would not make it the best.
_HOPE = 4


@dataclass
class Runner:
    """Starts and iterates clusterings of one kind."""

    start: Callable[..., Any]
    iterate: Callable[..., Iterator[Any]]
    max_iter: int
    threaded: bool

    @classmethod
    def on_points(cls, part: Part, n_clusters: int, max_iter: int) -> "Runner":
        """Return the runner for any metric."""
        threaded = is_long(part.metric, part.X, n_clusters * len(part.X))
        return cls(Clustering.start, lloyd.iterations, max_iter, threaded)

    @classmethod
    def on_vectors(
        cls, part: Part, n_clusters: int, max_iter: int, transfers: bool = True
    ) -> "Runner":
        """Return the runner for the vectors of a model, with or without Hartigan's transfers."""
        iterate = functools.partial(vectors.iterations, transfers=transfers)
        usual = cls.on_points(part, n_clusters, max_iter)
        return replace(usual, start=vectors.VectorClustering.start, iterate=iterate)

    def run(self, part: Part, centres: list[Point], max_iter: int | None = None) -> Run:
        """Return the clustering at which some centres come to rest."""
        state: Run = self.start(part.metric, part, centres)
        return lloyd.lloyd(state, max_iter or self.max_iter, _TOL, self.iterate)

    def trial(self, state: Run, changes: Mapping[int, Point]) -> Run:
        """Replace some centres, and iterate while there is hope of beating ``state``."""
        trial = state.moved(changes)
        trial.n_iter = 0
        for following in itertools.islice(self.iterate(trial, _TOL), self.max_iter):
            gain, trial = trial.inertia - following.inertia, following
            if trial.inertia - _HOPE * gain > state.inertia:
                break
        return trial

    def each(
        self,
        tasks: Iterable[Callable[[], Result]],
        width: int,
        until: Callable[[Result], bool] = lambda _: False,
    ) -> list[Result]:
        """Return the results of tasks up to the first that meets ``until``; see `side_by_side`."""
        return side_by_side(tasks, width if self.threaded else 1, until)
