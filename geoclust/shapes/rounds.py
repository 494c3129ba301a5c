"""Alternate fits of the k-means engine with updates of the deviations."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from geoclust.cluster import FrechetKMeans
from geoclust.kernels import Floats, Indices
from geoclust.metric import Batch, Metric
from geoclust.shapes.deviations import Spread
from geoclust.shapes.normals import CentreScaled, from_points, to_points

# The rounds end once no deviation changes by more than this share.
_SETTLED = 0.02
# A fit ends once at most this share of the shapes changes cluster: none, under 1,000 shapes.
MOVING = 1e-3


@dataclass(frozen=True)
class Centres:
    """Each cluster's centre is the normal with these means, and deviations of width · deviation."""

    means: Floats
    widths: Floats
    deviations: Floats
    """Those that shapes are given: one row for all clusters, or one for each."""

    @property
    def shared(self) -> bool:
        """Whether a shape is the same normal for every centre."""
        return len(self.deviations) == 1

    def points(self, metric: Metric, shapes: Floats) -> Batch:
        """Return (n, m) aligned shapes as points of the metric that `fit` gives to the engine."""
        # A shape's own deviations count only if they are shared, or if it refills an empty cluster.
        return self._pack(metric, shapes, np.ones(1), self.deviations.mean(axis=0))

    def fit(self, metric: Metric, shapes: Floats) -> "Round":
        """Run k-means from these centres."""
        engine = FrechetKMeans(
            len(self.means),
            metric=metric if self.shared else CentreScaled(metric),
            init=self._pack(metric, self.means, self.widths, self.deviations),
            local_search=False,
            tol=MOVING,
        ).fit(self.points(metric, shapes))
        if self.shared:
            means, wider = from_points(metric, engine.cluster_centers_)
            centres = Centres(means, wider / self.deviations, self.deviations)
        else:
            centres = Centres(*np.swapaxes(engine.cluster_centers_, 0, 1))
        return Round(engine, centres, Spread(shapes, engine.labels_, len(self.means)))

    def _pack(self, metric: Metric, means: Floats, widths: Floats, deviations: Floats) -> Batch:
        if self.shared:
            return to_points(metric, means, widths * deviations)
        return np.stack(np.broadcast_arrays(means, widths, deviations), axis=1)


@dataclass(frozen=True)
class Round:
    """One fit of the engine, with the centres that it found and the spread about them."""

    engine: FrechetKMeans
    centres: Centres
    spread: Spread


def alternate(metric: Metric, shapes: Floats, start: Centres, variances: str, rounds: int) -> Round:
    """Return the last of at most so many rounds.

    A round that makes the labels less likely is dropped, or a wide cluster would grow on the
    shapes that it takes from the others.
    """
    best = start.fit(metric, shapes)
    for _ in range(rounds - 1):
        deviations = best.spread.deviations(variances)
        if np.allclose(deviations, best.centres.deviations, rtol=_SETTLED, atol=0):
            break
        following = replace(best.centres, deviations=deviations).fit(metric, shapes)
        if following.spread.entropy(variances) > best.spread.entropy(variances):
            break
        best = following
    return best


def search(
    cluster: Callable[[Floats], Indices], shapes: Floats, count: int, *, standardise: bool
) -> Spread:
    """Return the spread of the first labels, from k-means on the coordinates themselves.

    Noisy landmarks can hide the clusters, so ``standardise`` also tries every coordinate in units
    of its own deviation, and keeps the likelier labels.
    """
    units: list[Floats | float] = [1.0]
    if standardise:
        units.append(Spread(shapes, np.zeros(len(shapes), np.intp), 1).deviations("pooled"))
    # Clusters are numbered by their first shape, as rounding decides between equally good starts.
    spreads = [Spread(shapes, pd.factorize(cluster(shapes / unit))[0], count) for unit in units]
    return min(spreads, key=lambda spread: spread.entropy("pooled"))
