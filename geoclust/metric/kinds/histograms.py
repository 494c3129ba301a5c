"""Histograms on shared bins."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust.metric.kinds.base import Kind, Need, PointKind


class Histograms(PointKind):
    """A (bins,) array of counts."""

    name, validated = Kind.HISTOGRAM, False
    support = Need[ArrayLike]("the (bins,) or (bins, d) positions of the bins")

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        bins = np.shape(self.support)[0] if hasattr(self, "support") else 3
        return rng.multinomial(20, rng.dirichlet(np.ones(bins), count)).astype(float)

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        if len(X) and hasattr(self, "support") and np.size(self.support) == np.size(X[0]):
            return plot.histograms(X, self.support, **clusters)
        return super().draw(plot, X, names, **clusters)
