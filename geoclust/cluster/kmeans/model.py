"""A flat model of a sample, in which k-means searches at a small part of the cost.

The first model is the metric's embedding at a rough mean. Where curvature, spread or a seam
distorts that, the points are placed by their distances to some landmarks instead. A cluster's cost
is then half the mean squared distance between its points, which errs only by the curvature within
the cluster, wherever it lies.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from geoclust.cluster.data.in_memory import Part, cluster_sums
from geoclust.cluster.kmeans.state import Clustering
from geoclust.cluster.kmeans.vectors import Flat, VectorClustering
from geoclust.cluster.seeding import draw, nearest_rows
from geoclust.kernels import Floats, Indices
from geoclust.kernels.linalg.skeleton import Skeleton, skeletons
from geoclust.metric import Embedding, Point, matrix, measure, take
from geoclust.metric.distances.estimates import rough_squares
from geoclust.metric.means.karcher import COST, pack_centres, weighted_only

# The model is tried on so many pairs that might share a cluster, and on a few far ones.
_NEAR_PAIRS, _FAR_PAIRS, _CANDIDATES = 48, 8, 512
# The relative errors of their squared distances that are allowed. Landmarks can mend a model of few
# dimensions; in many, the errors of all pairs are much alike and do less harm.
_GOOD, _FAIR, _LANDMARK_GOOD = 0.03, 0.12, 0.03
_FEW_AXES, _LANDMARK_ROUNDS = 6, 8
# A far pair lies across a seam if it is in fact a near one, at this share of what the model says.
_FOLDED = 0.5
# Landmarks have misled the search if the clusters' shares of the true cost differ by so much.
_MISLED = 0.1
# A base is moved to the mean of the vectors, if its square is over this share of theirs.
_CENTRAL = 0.1
_EQUAL = 1e-20
_ACCURACY, _NOISE = 0.02, 0.01


@dataclass
class Model:
    """The points of ``sample`` as the vectors of ``part``."""

    sample: Part
    part: Part
    embedding: Embedding | None
    """The way back, if the vectors are the metric's own."""

    @classmethod
    def tangent(cls, sample: Part) -> "Model | None":
        """Return the metric's own model, if it has one."""
        metric, shares = sample.metric, sample.weights / sample.weights.sum()
        base = metric.initial_mean(*weighted_only(sample.X, sample.weights))
        for last in (False, True):
            if (embedding := metric.embedding_at(base, sample.X)) is None:
                return None
            vectors = np.ascontiguousarray(embedding.to_vectors(sample.X), np.float64)
            if not (vectors.size and (spread := shares @ np.vecdot(vectors, vectors)) < np.inf):
                return None
            if last or (mean := shares @ vectors) @ mean <= _CENTRAL * spread:
                break
            (base,) = embedding.to_points(mean[None])
        return cls(sample, Part(Flat(vectors.shape[1]), vectors, sample.weights), embedding)

    @property
    def _mendable(self) -> bool:
        # Only the squares of a smooth distance have a low rank, and its mean is then a summed one.
        metric, few = self.sample.metric, self.part.X.shape[1] <= _FEW_AXES
        return few and "symmetry" in metric.axioms and metric.additive_mean

    def allows(self, misfit: float) -> bool:
        """Return whether the model can stand for the metric, given its `Check.misfit`."""
        granted = self.embedding.tolerance if self.embedding else 0.0
        return misfit <= max(_GOOD if self._mendable else _FAIR, granted)

    def by_landmarks(self, check: "Check") -> "Model | None":
        """Return a model from the distances to some points, if few enough pass the check."""
        metric, X = self.sample.metric, self.sample.X

        def columns_at(rows: Indices) -> Floats:
            squares = rough_squares(metric, X, landmarks := take(X, rows), _ACCURACY)
            return matrix(metric, X, landmarks) ** 2 if squares is None else squares

        found = skeletons(len(X), columns_at, _NOISE * check.typical, random=0)
        for skeleton in itertools.islice(found, _LANDMARK_ROUNDS * self._mendable):
            part = _placed(skeleton, self.sample)
            if check.misfit(part) <= _LANDMARK_GOOD:
                return replace(self, part=part, embedding=None)
        return None

    def centres(self, found: VectorClustering, refine: bool) -> tuple[list[Point], bool]:
        """Return the centres of a clustering as points, and whether landmarks have misled it.

        With ``refine``, each is taken one step towards the mean of its cluster.
        """
        sample, metric, labels = self.sample, self.sample.metric, found.labels
        if self.embedding is None:
            centres = sample.as_centres(nearest_rows(self.part, list(found.centres)))
        else:
            centres = list(map(metric.as_centre, self.embedding.to_points(found.centres)))
            # The way back rounds, but the centre of equal points is that very point.
            scales = found.masses * np.vecdot(found.centres, found.centres)
            if (single := found.costs <= _EQUAL * scales).any():
                points = sample.as_centres(nearest_rows(self.part, list(found.centres)))
                centres = [
                    p if one else c for p, c, one in zip(points, centres, single, strict=True)
                ]
            if not (refine and metric.additive_mean):
                return centres, False
        before, k = pack_centres(metric, centres, sample.stacked), len(centres)
        if metric.additive_mean:
            summaries = metric.summarize_clusters(
                sample.X, sample.weights, labels, dict(enumerate(centres))
            )
            costs = np.array([summaries[j][COST] if j in summaries else 0.0 for j in range(k)])
            centres = [
                metric.step(summaries[j], c) if costs[j] else c for j, c in enumerate(centres)
            ]
            after, every = pack_centres(metric, centres, sample.stacked), np.arange(k)
            costs -= found.masses * measure(metric, before, after, every, every) ** 2
        else:
            squares = measure(metric, sample.X, before, np.arange(len(labels)), labels) ** 2
            costs = cluster_sums(labels, sample.weights * squares, k)
        errors = abs(costs * found.inertia - found.costs * costs.sum())
        misled = self.embedding is None and errors.sum() > _MISLED * found.inertia * costs.sum()
        return centres, bool(misled)

    def vectors(self, centres: list[Point]) -> list[Floats]:
        """Return centres of the model that stand for points: the means of their clusters."""
        assigned, X = (
            Clustering.start(self.sample.metric, self.sample, centres).in_memory,
            self.part.X,
        )
        fallbacks = X[nearest_rows(self.sample, centres)] if not assigned.tally()[0].all() else X
        clusters = ((assigned.labels == j) * self.part.weights for j in range(len(centres)))
        return [w @ X / w.sum() if w.any() else fallbacks[j] for j, w in enumerate(clusters)]


class Check:
    """Some pairs of points, and their true squared distances."""

    def __init__(self, model: Model, n_clusters: int) -> None:
        part, count, rng = model.part, len(model.part.X), np.random.default_rng(0)
        # A model that is granted more error is so because distances are costly.
        brief = model.embedding is not None and model.embedding.tolerance > 0
        self._near = near = min(_NEAR_PAIRS, max(count // 4, _FAR_PAIRS)) if brief else _NEAR_PAIRS
        outermost = np.vecdot(part.X, part.X).argsort()[-(near * _FAR_PAIRS // _NEAR_PAIRS) :]
        self.i = np.concatenate((draw(part.weights, near, rng), outermost))
        others = np.union1d(rng.permutation(count)[: max(_CANDIDATES, 4 * n_clusters)], outermost)
        order = matrix(part.metric, part.X[self.i], part.X[others]).argsort(axis=1)
        ranks = 1 + rng.integers(max(len(others) // n_clusters - 1, 1), size=len(self.i))
        ranks[self._near :] = len(others) - 1
        self.j = others[order[np.arange(len(order)), ranks.clip(max=len(others) - 1)]]
        sample = model.sample
        self.squares = measure(sample.metric, sample.X, sample.X, self.i, self.j) ** 2
        self.typical = float(self.squares[: self._near].mean())

    def misfit(self, part: Part) -> float:
        """Return the relative error of a model on the near pairs, but for a common factor."""
        found = measure(part.metric, part.X, part.X, self.i, self.j) ** 2
        ours, true = found[: self._near], self.squares[: self._near]
        if not (ours.any() and true.any()):
            return np.inf
        scale = true.sum() / ours.sum()
        if (self.squares < np.minimum(_FOLDED * scale * found, self.typical))[self._near :].any():
            return np.inf
        return float(abs(scale * ours - true).sum() / true.sum())


def _placed(skeleton: Skeleton, sample: Part) -> Part:
    """Return vectors with the squared distances of a skeleton, by classical scaling."""
    pivots, mixing = take(sample.X, skeleton.pivots), skeleton.weights(len(skeleton.pivots))
    values, axes = np.linalg.eigh(matrix(sample.metric, pivots, pivots) ** 2 / -2)
    vectors = (mixing - mixing.mean(axis=0)) @ (axes * np.sqrt(abs(values)))[:, ::-1]
    return Part(Flat(int((values > 0).sum())), np.ascontiguousarray(vectors), sample.weights)
