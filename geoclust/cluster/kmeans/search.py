"""Look for good centres of any data: of all of them if they are few, and otherwise on samples."""

from collections.abc import Callable

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, Holder, Part, Sample
from geoclust.cluster.kmeans.optimiser import Found, Optimiser, inertia_of
from geoclust.cluster.kmeans.state import Clustering, joined
from geoclust.cluster.progress import stage
from geoclust.metric.faults import finite_cost

# A search for medoids measures every pair of its sample, which is therefore so much smaller.
_MEDOID_THINNING = 4
# A model is so cheap that its sample has this share of data in memory, within these limits.
_MODEL_SHARE, _MODEL_SAMPLES = 1 / 30, (4096, 32768)


def sample_size(n_clusters: int) -> int:
    """Return the number of points that stand for a larger set."""
    return max(1024, 64 * n_clusters)


class Search(Optimiser):
    """It ends near a local optimum, for Lloyd's iteration to finish."""

    _model_size = _MODEL_SAMPLES[0]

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
        if isinstance(data, Part):
            self._model_size = int(np.clip(count * _MODEL_SHARE, *_MODEL_SAMPLES))
        # A model that fails leaves a smaller size.
        while best is None and isinstance(data, Part) and count <= 2 * self._size:
            best = self.best(data, given)
        if best is None:
            whole, best = self.on_samples(data, mass)
            stage("all points")
            best = Found(data, best.centres if best else whole.centres)
        if not given:
            return best.exactly(self.metric, alone=True)
        # Given centres may be better than any sample or model can tell.
        found = (each.exactly(self.metric, alone=False) for each in [best, Found(data, given[0])])
        return min(found, key=inertia_of)

    @property
    def _size(self) -> int:
        size = sample_size(self.n_clusters) // (_MEDOID_THINNING if self.by_pam else 1)
        return max(size, self._model_size) if self.modelled else size

    def on_samples(self, data: Holder, mass: float) -> tuple[Clustering, Found | None]:
        """Seed by k-means‖ (Bahmani et al. 2012), reducing the candidates to k after each round.

        All parts draw candidates at once: first by weight, then by their cost at the centres so
        far, which brings in the small and distant groups that the first round missed.

        Return all the data at the first round's centres, where labels are certain if those were
        given, and unless they cost nothing the best centres of the second round's weighted sample.
        """
        stage("sampling")
        if not isinstance(centres := self.init, list):
            size = sample_size(self.n_clusters) if self.modelled else self._size
            centres = self.rough(self._draw(data, Part.draw_by_weight, size / mass))
        state, best = Clustering.start(self.metric, data, centres, centres is self.init), None
        cost = finite_cost(sum(state.data.collect(Assigned.rough_cost)))
        while cost and best is None:
            starts = [] if self.modelled and centres is not self.init else [centres]
            best = self.best(self.draw_by_cost(state, mass, cost), starts)
        return state, best

    def draw_by_cost(self, state: Clustering, mass: float, cost: float) -> Part:
        """Return a weighted sample: half of it evenly from the clusters, and half by cost."""
        half, masses = self._size / 2, state.tally.mass
        rates = half / self.n_clusters / np.where(masses > 0, masses, mass)
        return self._draw(state.data, Assigned.draw_by_cost, rates, half / cost)

    def _draw(self, data: Holder, method: Callable[..., Sample], *rates: object) -> Part:
        seed = int(self.rng.integers(2**63))
        return joined(self.metric, data.collect(method, *rates, seed))
