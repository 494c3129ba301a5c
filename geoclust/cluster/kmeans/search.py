"""Look for good centres: by restarts, then by swaps, and on samples where the data are large."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, Holder, Part, Sample
from geoclust.cluster.kmeans.lloyd import lloyd
from geoclust.cluster.kmeans.state import Clustering, joined, total
from geoclust.cluster.kmeans.swaps import swap_centres
from geoclust.cluster.pam import faster_pam
from geoclust.cluster.precomputed import Precomputed, from_centres
from geoclust.cluster.progress import stage
from geoclust.cluster.seeding import Seeding, nearest_rows
from geoclust.metric import Metric, Point

# A search for medoids measures every pair of its sample, which is therefore so much smaller.
_MEDOID_THINNING = 4
# On a sample, labels are settled once this share moves; more would be fitted to its noise.
_SEARCH_TOL = 0.002


def sample_size(n_clusters: int) -> int:
    """Return the number of points that stand for a larger set."""
    return max(1024, 64 * n_clusters)


@dataclass
class Search:
    """The settings of a search. It ends near a local optimum, for Lloyd's iteration to finish."""

    metric: Metric
    n_clusters: int
    init: Seeding | list[Point]
    n_init: int
    local_search: bool
    max_iter: int
    rng: np.random.Generator

    def run(self, data: Holder, count: int, mass: float) -> Clustering:
        """Return the best clustering found of ``count`` points of total weight ``mass``."""
        if isinstance(self.init, list) and not self.local_search:
            return Clustering.start(self.metric, data, self.init)
        if isinstance(data, Part) and self.n_clusters == 1 and not isinstance(self.init, list):
            kept = data.subset(data.weights.nonzero()[0])
            start = self.metric.initial_mean(kept.X, kept.weights)
            return Clustering.start(self.metric, data, [start])
        given = [self.init] if isinstance(self.init, list) else []
        if isinstance(data, Part) and count <= 2 * self._size:
            return self._best(data, given)
        state, best = self.on_samples(data, mass)
        if best is None:
            return state
        stage("all points")
        after = state.moved(dict(enumerate(best.centres)))
        # Given centres may be better than any sample can tell.
        return min(after, state, key=_inertia) if given else after

    @property
    def _size(self) -> int:
        return sample_size(self.n_clusters) // (_MEDOID_THINNING if self._by_pam else 1)

    @property
    def _by_pam(self) -> bool:
        return self.local_search and self.metric.mean_kind == "medoid"

    def on_samples(self, data: Holder, mass: float) -> tuple[Clustering, Clustering | None]:
        """Seed by k-means‖ (Bahmani et al. 2012), reducing the candidates to k after each round.

        All parts draw candidates at once: first by weight, then by their cost at the centres so
        far, which brings in the small and distant groups that the first round missed.

        Return all the data at the first round's centres and, unless those cost nothing, the best
        clustering of the second round's weighted sample.
        """
        size, centres = self._size, self.init
        stage("sampling")
        if not isinstance(centres, list):
            sample = self._draw(data, Part.draw_by_weight, size / mass)
            centres = self._rough(sample, self._seeds(sample)).centres
        state = Clustering.start(self.metric, data, centres)
        if (cost := total(state.data, Assigned.costs).sum()) == 0:
            return state, None
        return state, self._best(self.draw_by_cost(state, mass, cost), [centres])

    def draw_by_cost(self, state: Clustering, mass: float, cost: float) -> Part:
        """Return a weighted sample: half of it evenly from the clusters, and half by cost."""
        half, masses = self._size / 2, state.tally.mass
        rates = half / self.n_clusters / np.where(masses > 0, masses, mass)
        return self._draw(state.data, Assigned.draw_by_cost, rates, half / cost)

    def _best(self, part: Part, starts: list[list[Point]]) -> Clustering:
        """Return the best of the given starts and any restarts, after the local search."""
        stage("restarts")
        if self._by_pam and self.n_clusters > 1:
            return self._medoids(part, starts)
        if not isinstance(self.init, list):
            starts = starts + [self._seeds(part) for _ in range(self.n_init)]
        best = min((self._rough(part, start) for start in starts), key=_inertia)
        if self.local_search and self.n_clusters > 1:
            stage("swaps")
            return swap_centres(best, self.rng, self.max_iter, _SEARCH_TOL)
        return best

    def _medoids(self, part: Part, starts: list[list[Point]]) -> Clustering:
        """Centres that are input points can be swapped exactly, on the matrix of distances."""
        table, k = from_centres(self.metric, part.X), self.n_clusters
        indexed = Part(Precomputed(table.T), np.arange(len(table)), part.weights)
        given = [Clustering.start(self.metric, part, start) for start in starts]
        seeds = [nearest_rows(part, start) for start in starts]
        if not isinstance(self.init, list):
            seeds += [self.init(indexed, k, self.rng) for _ in range(self.n_init)]
        table **= 2
        runs = (faster_pam(table, part.weights, rows, self.max_iter) for rows in seeds)
        rows = min(runs, key=lambda run: run[0])[1]
        found = Clustering.start(self.metric, part, part.points(rows))
        return min([found, *given], key=_inertia)

    def _rough(self, part: Part, centres: list[Point]) -> Clustering:
        state = Clustering.start(self.metric, part, centres)
        return lloyd(state, self.max_iter, _SEARCH_TOL)

    def _seeds(self, part: Part) -> list[Point]:
        assert not isinstance(self.init, list)
        return part.as_centres(self.init(part, self.n_clusters, self.rng))

    def _draw(self, data: Holder, method: Callable[..., Sample], *rates: object) -> Part:
        seed = int(self.rng.integers(2**63))
        return joined(self.metric, data.collect(method, *rates, seed))


def _inertia(state: Clustering) -> float:
    return state.inertia
