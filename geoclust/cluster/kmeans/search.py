"""Look for good centres: by restarts, then by swaps; where they serve, on samples and models."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, Holder, Part, Sample
from geoclust.cluster.kmeans.model import Check, Model
from geoclust.cluster.kmeans.runs import Run, Runner
from geoclust.cluster.kmeans.state import Clustering, joined
from geoclust.cluster.kmeans.swaps import are_clear, swap_centres
from geoclust.cluster.kmeans.vectors import VectorClustering
from geoclust.cluster.pam import best_of
from geoclust.cluster.precomputed import Precomputed, from_centres
from geoclust.cluster.progress import stage
from geoclust.cluster.seeding import Seeding, nearest_rows
from geoclust.metric import Metric, Point
from geoclust.metric.faults import REFUSALS, finite_cost

# A search for medoids measures every pair of its sample, which is therefore so much smaller.
_MEDOID_THINNING = 4
# A model is so cheap that its sample has at least so many points.
_MODEL_SAMPLE = 4096
# So many restarts are held at once.
_RESTARTS = 16
# A model that cannot be trusted still gives a fair start up to this misfit.
_PASSABLE = 0.4
# A misfit cannot matter to clusters that would be clear at so many times it of their cost.
_DISTORTION, _FEW_AXES = 5, 3
# Unless their number is given, a model whose assignment takes so few products gets more restarts.
_CHEAP, _CHEAP_RESTARTS = 1 << 19, 8


def sample_size(n_clusters: int) -> int:
    """Return the number of points that stand for a larger set."""
    return max(1024, 64 * n_clusters)


class Found(NamedTuple):
    """Centres that were found for some data, and their clustering if the search has left it."""

    data: Holder
    centres: list[Point]
    state: Clustering | None = None

    def exactly(self, metric: Metric) -> Clustering:
        """Return the clustering under the metric itself."""
        if self.state is not None and self.state.metric is metric:
            return self.state
        data = replace(self.data, metric=metric) if isinstance(self.data, Part) else self.data
        return Clustering.start(metric, data, self.centres)


@dataclass
class Search:
    """The settings of a search. It ends near a local optimum, for Lloyd's iteration to finish."""

    metric: Metric
    n_clusters: int
    init: Seeding | list[Point]
    n_init: int | None
    local_search: bool
    max_iter: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._leads: list[list[Point]] = []
        """The centres that a poor model has led to, as a start for the search without one."""
        self._restarts = (
            0 if isinstance(self.init, list) else self.n_init or (3 if self.local_search else 10)
        )
        self._coarse = self.metric.coarsened()
        self._modelled = self.metric.has_embedding and not self.is_plain and not self._by_pam

    @property
    def is_plain(self) -> bool:
        """Whether there is nothing to search, and the fit is Lloyd's iteration from ``init``."""
        return isinstance(self.init, list) and not self.local_search

    def run(self, data: Holder, count: int, mass: float) -> Clustering:
        """Return the best clustering found of ``count`` points of total weight ``mass``."""
        given = [self.init] if isinstance(self.init, list) else []
        if self.is_plain:
            return Clustering.start(self.metric, data, given[0])
        if isinstance(data, Part) and self.n_clusters == 1 and not given:
            kept = data.subset(data.weights.nonzero()[0])
            start = self.metric.initial_mean(kept.X, kept.weights)
            return Clustering.start(self.metric, data, [start])
        best = None
        # A model that fails leaves a smaller size.
        while best is None and isinstance(data, Part) and count <= 2 * self._size:
            best = self._best(data, given)
        if best is None:
            whole, best = self.on_samples(data, mass)
            stage("all points")
            best = Found(data, best.centres if best else whole.centres)
        # Given centres may be better than any sample or model can tell.
        found = [each.exactly(self.metric) for each in [best, *(Found(data, c) for c in given)]]
        return min(found, key=_inertia) if given else found[0]

    @property
    def _size(self) -> int:
        size = sample_size(self.n_clusters) // (_MEDOID_THINNING if self._by_pam else 1)
        return max(size, _MODEL_SAMPLE) if self._modelled else size

    @property
    def _by_pam(self) -> bool:
        return self.local_search and self.metric.mean_kind == "medoid"

    def on_samples(self, data: Holder, mass: float) -> tuple[Clustering, Found | None]:
        """Seed by k-means‖ (Bahmani et al. 2012), reducing the candidates to k after each round.

        All parts draw candidates at once: first by weight, then by their cost at the centres so
        far, which brings in the small and distant groups that the first round missed.

        Return all the data at the first round's centres, where labels are certain if those were
        given, and unless they cost nothing the best centres of the second round's weighted sample.
        """
        stage("sampling")
        if not isinstance(centres := self.init, list):
            size = sample_size(self.n_clusters) if self._modelled else self._size
            centres = self._first_round(self._draw(data, Part.draw_by_weight, size / mass))
        state, best = Clustering.start(self.metric, data, centres, centres is self.init), None
        cost = finite_cost(sum(state.data.collect(Assigned.rough_cost)))
        while cost and best is None:
            starts = [] if self._modelled and centres is not self.init else [centres]
            best = self._best(self.draw_by_cost(state, mass, cost), starts)
        return state, best

    def draw_by_cost(self, state: Clustering, mass: float, cost: float) -> Part:
        """Return a weighted sample: half of it evenly from the clusters, and half by cost."""
        half, masses = self._size / 2, state.tally.mass
        rates = half / self.n_clusters / np.where(masses > 0, masses, mass)
        return self._draw(state.data, Assigned.draw_by_cost, rates, half / cost)

    def _first_round(self, sample: Part) -> list[Point]:
        """Return centres that only have to show where the cost lies, so any model will do."""
        sample = replace(sample, metric=self._coarse)
        with contextlib.suppress(*REFUSALS):
            if self._modelled and (model := Model.tangent(sample)):
                runner = Runner.on_vectors(model.part, self.n_clusters, self.max_iter)
                found = runner.run(model.part, self._seeds(model.part))
                return sample.as_centres(nearest_rows(model.part, list(found.centres)))
        runner = Runner.on_points(sample, self.n_clusters, self.max_iter)
        return list(runner.run(sample, self._seeds(sample)).centres)

    def _best(self, part: Part, starts: list[list[Point]]) -> Found | None:
        """Return the best of the given starts and any restarts, after the local search.

        If the points have no faithful model, note that and return None.
        """
        stage("restarts")
        if self._by_pam and self.n_clusters > 1:
            state = self._medoids(part, starts)
            return Found(part, state.centres, state)
        rough = replace(part, metric=self._coarse)
        if self._modelled:
            found = self._in_model(rough, starts)
            self._modelled = found is not None
            return found
        runner = Runner.on_points(rough, self.n_clusters, self.max_iter)
        best = self._optimum(rough, runner, starts + self._leads, self._restarts)
        return Found(part, list(best.centres), cast(Clustering, best))

    def _in_model(self, part: Part, starts: list[list[Point]]) -> Found | None:
        """Return the centres that a search among vectors finds, if they can be trusted."""
        # A logarithm may not exist at an antipode, nor an average of logarithms lead to a point.
        with contextlib.suppress(*REFUSALS):
            if (model := Model.tangent(part)) is None:
                return None
            model, found, misfit = self._best_model(model, starts)
            trusted = misfit == 0
            # A step in a coarse metric is cheap, and may save one in the metric itself.
            centres, misled = model.centres(found, trusted and part.metric is not self.metric)
            if trusted and not misled:
                return Found(replace(part, guesses=found.labels), centres)
            # From a fair start, swaps do far more than restarts.
            if self.local_search and self.n_clusters > 2 and misfit <= _PASSABLE:
                self._leads, self._restarts = [centres], 0
        return None

    def _best_model(
        self, model: Model, starts: list[list[Point]]
    ) -> tuple[Model, VectorClustering, float]:
        """Return a model, its optimum, and its misfit unless that does not matter."""
        check, optimum = (
            Check(model, self.n_clusters),
            functools.cache(lambda: self._model_optimum(model, starts)),
        )
        misfit = check.misfit(model.part)
        # In more than a few dimensions, landmarks take longer than seeing whether they are needed.
        if model.allows(misfit) or (
            misfit < np.inf
            and model.part.X.shape[1] > _FEW_AXES
            and are_clear(optimum(), max(_DISTORTION * misfit, 1))
        ):
            return model, optimum(), 0.0
        if better := model.by_landmarks(check):
            return better, self._model_optimum(better, starts), 0.0
        return model, optimum(), misfit

    def _model_optimum(self, model: Model, starts: list[list[Point]]) -> VectorClustering:
        part, k, restarts = model.part, self.n_clusters, self._restarts
        if restarts and not self.n_init and part.X.size * k <= _CHEAP:
            restarts = max(restarts, _CHEAP_RESTARTS)
        runner, vectors = (
            Runner.on_vectors(part, k, self.max_iter),
            list(map(model.vectors, starts)),
        )
        return cast(VectorClustering, self._optimum(part, runner, vectors, restarts))

    def _optimum(self, part: Part, runner: Runner, starts: list[list[Point]], restarts: int) -> Run:
        seeds = itertools.chain(starts, (self._seeds(part) for _ in range(restarts)))
        tasks, count = (
            (functools.partial(runner.run, part, s) for s in seeds),
            len(starts) + restarts,
        )
        sizes = (min(_RESTARTS, count - done) for done in range(0, count, _RESTARTS))
        runs = (run for size in sizes for run in runner.each(itertools.islice(tasks, size), size))
        best = min(runs, key=_inertia)
        if self.local_search and self.n_clusters > 1:
            stage("swaps")
            return swap_centres(best, runner, self.rng)
        return best

    def _seeds(self, part: Part) -> list[Point]:
        assert not isinstance(self.init, list)
        return part.as_centres(self.init(part, self.n_clusters, self.rng))

    def _medoids(self, part: Part, starts: list[list[Point]]) -> Clustering:
        """Centres that are input points can be swapped exactly, on the matrix of distances."""
        table, k = from_centres(self.metric, part.X), self.n_clusters
        indexed = Part(Precomputed(table.T), np.arange(len(table)), part.weights)
        given = [Clustering.start(self.metric, part, start) for start in starts]
        seeds = [nearest_rows(part, start) for start in starts]
        if not isinstance(self.init, list):
            seeds += [self.init(indexed, k, self.rng) for _ in range(self._restarts)]
        table **= 2
        rows, _ = best_of(table, part.weights, seeds, self.max_iter)
        found = Clustering.start(self.metric, part, part.points(rows))
        return min([found, *given], key=_inertia)

    def _draw(self, data: Holder, method: Callable[..., Sample], *rates: object) -> Part:
        seed = int(self.rng.integers(2**63))
        return joined(self.metric, data.collect(method, *rates, seed))


def _inertia(state: Run) -> float:
    return finite_cost(state.inertia)
