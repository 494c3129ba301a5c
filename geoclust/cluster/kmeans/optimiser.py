"""Look for good centres of points in memory: by restarts and then swaps, on a model if one fits."""

import contextlib
import functools
import itertools
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from geoclust.cluster.data.in_memory import Holder, Part
from geoclust.cluster.kmeans.model import Check, Model
from geoclust.cluster.kmeans.runs import Run, Runner
from geoclust.cluster.kmeans.state import Clustering
from geoclust.cluster.kmeans.swaps import are_clear, swap_centres
from geoclust.cluster.kmeans.vectors import VectorClustering
from geoclust.cluster.pam import best_of
from geoclust.cluster.precomputed import Precomputed, from_centres
from geoclust.cluster.progress import stage
from geoclust.cluster.seeding import Seeding, nearest_rows
from geoclust.metric import Metric, Point
from geoclust.metric.faults import REFUSALS, finite_cost
from geoclust.metric.means.choice import mean_of

Starts = list[list[Point]]

# So many restarts are held at once.
_RESTARTS = 16
# Unless their number is given, a model whose assignment takes so few products gets more restarts.
_CHEAP, _CHEAP_RESTARTS = 1 << 19, 8
# A model that cannot be trusted still gives a fair start up to this misfit.
_PASSABLE = 0.4
# A misfit cannot matter to clusters that would be clear if their costs were so many times it.
_DISTORTION = 5
# In more dimensions, landmarks take longer than seeing whether they are needed.
_FEW_AXES = 3


class Found(NamedTuple):
    """Centres that were found for some data, and their clustering if the search has left it."""

    data: Holder
    centres: list[Point]
    state: Clustering | None = None

    def exactly(self, metric: Metric, alone: bool) -> Clustering:
        """Return the clustering under the metric itself.

        If it stands ``alone`` and its means are brisk, a model's labels serve to find them.
        """
        if self.state is not None and self.state.metric is metric:
            return self.state
        data = replace(self.data, metric=metric) if isinstance(self.data, Part) else self.data
        guessed = alone and isinstance(data, Part) and data.guesses is not None
        if guessed and mean_of(metric, at_hand=True).brisk:
            state = Clustering.start(metric, data, self.centres, certain=False)
            return replace(state.unmoved(), guessed=True)
        return Clustering.start(metric, data, self.centres)


@dataclass
class Optimiser:
    """The settings of a search, and what it has learnt of the metric's model."""

    metric: Metric
    n_clusters: int
    init: Seeding | list[Point]
    n_init: int | None
    local_search: bool
    max_iter: int
    rng: np.random.Generator
    modelled: bool = field(init=False)
    """Whether the next search is on a model."""

    def __post_init__(self) -> None:
        self.modelled = self.metric.has_embedding and not self.is_plain and not self.by_pam
        usual = 3 if self.local_search else 10
        self._restarts = 0 if isinstance(self.init, list) else self.n_init or usual
        self._leads: Starts = []

    @property
    def is_plain(self) -> bool:
        """Whether there is nothing to search, and the fit is Lloyd's iteration from ``init``."""
        return isinstance(self.init, list) and not self.local_search

    @property
    def by_pam(self) -> bool:
        """Whether centres are input points, which can be swapped exactly."""
        return self.local_search and self.metric.mean_kind == "medoid"

    def rough(self, part: Part) -> list[Point]:
        """Return centres that only have to show where the cost lies, so any model will do."""
        part = self._coarsened(part)
        with contextlib.suppress(*REFUSALS):
            if self.modelled and (model := Model.tangent(part)):
                runner = Runner.on_vectors(model.part, self.n_clusters, self.max_iter)
                found = runner.run(model.part, self._seeds(model.part))
                return part.as_centres(nearest_rows(model.part, list(found.centres)))
        runner = Runner.on_points(part, self.n_clusters, self.max_iter)
        return list(runner.run(part, self._seeds(part)).centres)

    def best(self, part: Part, starts: Starts) -> Found | None:
        """Return the best of the given starts and any restarts, after the local search.

        If the points have no faithful model, unset `modelled` and return None.
        """
        stage("restarts")
        if self.by_pam and self.n_clusters > 1:
            state = self._medoids(part, starts)
            return Found(part, state.centres, state)
        part, found = self._coarsened(part), None
        if self.modelled:
            # A logarithm may not exist at an antipode, nor a mean of logarithms lead to a point.
            with contextlib.suppress(*REFUSALS):
                found = self._on_model(part, starts)
            self.modelled = found is not None
            return found
        runner = Runner.on_points(part, self.n_clusters, self.max_iter)
        best = self._optimum(part, runner, starts + self._leads, self._restarts)
        return Found(part, list(best.centres), cast(Clustering, best))

    def _on_model(self, part: Part, starts: Starts) -> Found | None:
        """Return the centres that a model gives if they can be trusted, or keep them as a lead."""
        if (model := Model.tangent(part)) is None:
            return None
        check, swapped = Check(model, self.n_clusters), self.local_search and self.n_clusters > 2
        misfit, found = check.misfit(model.part), None
        trusted = model.allows(misfit)
        if not trusted and misfit < np.inf and model.part.X.shape[1] > _FEW_AXES:
            found = self._model_optimum(model, starts)
            trusted = are_clear(found, max(_DISTORTION * misfit, 1))
        if not trusted and (better := model.by_landmarks(check)):
            model, found, trusted = better, None, True
        if not (trusted or (swapped and misfit <= _PASSABLE)):
            return None
        found = found or self._model_optimum(model, starts)
        # A step in a coarse metric is cheap, and may save one in the metric itself.
        centres, misled = model.centres(found, trusted and part.metric is not self.metric)
        if trusted and not misled:
            return Found(replace(part, guesses=found.labels), centres)
        # From a fair start, swaps do far more than restarts.
        self._leads, self._restarts = [centres], 0 if swapped else self._restarts
        return None

    def _model_optimum(self, model: Model, starts: Starts) -> VectorClustering:
        part, k, restarts = model.part, self.n_clusters, self._restarts
        if restarts and not self.n_init and part.X.size * k <= _CHEAP:
            restarts = max(restarts, _CHEAP_RESTARTS)
        runner = Runner.on_vectors(part, k, self.max_iter, self.local_search)
        best = self._optimum(part, runner, list(map(model.vectors, starts)), restarts)
        return cast(VectorClustering, best)

    def _optimum(self, part: Part, runner: Runner, starts: Starts, restarts: int) -> Run:
        seeds = itertools.chain(starts, (self._seeds(part) for _ in range(restarts)))
        tasks = (functools.partial(runner.run, part, centres) for centres in seeds)
        count = len(starts) + restarts
        sizes = (min(_RESTARTS, count - done) for done in range(0, count, _RESTARTS))
        runs = (run for size in sizes for run in runner.each(itertools.islice(tasks, size), size))
        best = min(runs, key=inertia_of)
        if self.local_search and self.n_clusters > 1:
            stage("swaps")
            return swap_centres(best, runner, self.rng)
        return best

    def _medoids(self, part: Part, starts: Starts) -> Clustering:
        """Swap on the matrix of distances."""
        table, k = from_centres(self.metric, part.X), self.n_clusters
        indexed = Part(Precomputed(table.T), np.arange(len(table)), part.weights)
        given = [Clustering.start(self.metric, part, start) for start in starts]
        seeds = [nearest_rows(part, start) for start in starts]
        if not isinstance(self.init, list):
            seeds += [self.init(indexed, k, self.rng) for _ in range(self._restarts)]
        table **= 2
        rows, _ = best_of(table, part.weights, seeds, self.max_iter)
        found = Clustering.start(self.metric, part, part.points(rows))
        return min([found, *given], key=inertia_of)

    def _seeds(self, part: Part) -> list[Point]:
        assert not isinstance(self.init, list)
        return part.as_centres(self.init(part, self.n_clusters, self.rng))

    def _coarsened(self, part: Part) -> Part:
        return replace(part, metric=self.metric.coarsened(part.X))


def inertia_of(state: Run) -> float:
    return finite_cost(state.inertia)
