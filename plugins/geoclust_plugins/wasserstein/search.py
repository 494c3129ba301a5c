"""The way to the barycenter of Euclidean measures: which starts are tried, and which steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from geoclust.kernels import Floats
from geoclust_plugins.wasserstein import barycenter, line
from geoclust_plugins.wasserstein.barycenter import ANNEALING_STEPS, Centre
from geoclust_plugins.wasserstein.convolution import Grid
from geoclust_plugins.wasserstein.coupling import arcs
from geoclust_plugins.wasserstein.linearised import Linearised
from geoclust_plugins.wasserstein.measures import Measures, one_measure
from geoclust_plugins.wasserstein.program import optimum_if_small
from geoclust_plugins.wasserstein.transport import Bases

# On a line atoms are cheap, so by default a centre may have this many.
_LINE_ATOMS = 256
# A convolution is worth trying where a plan has so many costs.
_CONVOLVED_COSTS = 1 << 12
# A centre stays if a new convolution would gain less than this share, which is within its error.
_WITHIN_ERROR = 5e-4
# A cluster's centre anneals for so many steps, and longer within so many costs.
_BRIEF, _ANNEALED_COSTS = 24, 1 << 18
# A rough centre of more than so many measures takes so many steps.
_MANY, _ROUGH_STEPS = 16, 3


class Barycenter:
    """Measures with shares that add up to 1. A centre lies on the ``bins``, if there are any."""

    def __init__(
        self,
        X: Measures,
        shares: Floats,
        p: float,
        bins: Floats | None,
        size: int | None,
        largest: int,
    ) -> None:
        self.X, self.shares, self.p, self.bins = X, shares, p, bins
        self.size = int(size or largest)
        self._line_size = size or max(_LINE_ATOMS, int(X.sizes.max()))
        self._free, self._on_line, self._bases = size is None, X.shape[2] == 1, Bases(X)
        self._costs = int(X.sizes @ X.sizes) // len(X)

    def rough(self) -> Measures | None:
        """Return a start that is cheaper than a medoid, if there is one."""
        if self._on_line:
            centre = line.quantile_barycenter(self.X, self.shares)
            return (
                line.quantised(centre, self._line_size)
                if self.bins is None
                else self._binned(centre)
            )
        if len(self.X) <= _MANY:
            return None
        size = self.size if self.bins is None else int(self.X.sizes.mean() * 2 / 3) + 1
        start = barycenter.pooled(self.X, self.shares, size)
        return barycenter.annealed(self.X, self.shares, size, start, _ROUGH_STEPS)

    def best(self, medoid: Callable[[], Measures]) -> Measures:
        """Return the best centre that can be found. A ``medoid`` is one of the starts."""
        centre = self._search(lambda: self.rough() if self._on_line else medoid(), ANNEALING_STEPS)
        assert centre is not None
        return centre

    def finished(self, start: Measures, afresh: bool) -> Measures | None:
        """Return the minimum near ``start``, None if that is it, or ``afresh`` a better one."""
        steps = int(
            np.clip(_ANNEALED_COSTS // self._costs, min(_BRIEF, len(self.X)), ANNEALING_STEPS)
        )
        return self._search(lambda: start, steps * afresh)

    def improved(self, start: Measures) -> Measures | None:
        """Return the centre after one step."""
        return self.rough() if self._on_line and self.p == 2 else self._step(start).measure

    def distances(self, centre: Measures) -> Floats:
        """Return the distance from each measure."""
        return arcs(self.X, centre, self.p, self._bases, keep=False).distances

    def _search(self, start: Callable[[], Any], steps: int) -> Measures | None:
        if self._on_line and self.p == 2:
            return self.rough()
        starts = []
        if self.bins is not None and self.p == 2:
            starts = optimum_if_small(self.X, self.shares, self.bins)
            grid = None if starts or self._costs < _CONVOLVED_COSTS else Grid.of(self.bins)
            if grid and (blurred := grid.barycenter(self.X, self.shares)):
                starts = [self._binned(blurred.measure)]
                if blurred.cost:
                    # The squared length of a move is about what it gains.
                    move = np.inf if steps else Linearised(start()).vectors(starts[0])
                    return starts[0] if np.sum(move**2) > _WITHIN_ERROR * blurred.cost else None
        firsts = list(map(self._step, [first := start(), *starts]))
        if steps and self._on_line:
            firsts.append(self._step(self.rough()))
        elif steps:
            cooled = barycenter.annealed(self.X, self.shares, self.size, first, steps, self._bases)
            firsts.append(self._step(cooled if self.bins is None else self._binned(cooled)))
        best: Measures = barycenter.descend(self._step, firsts).measure
        return best

    def _step(self, start: Any) -> Centre:
        if self.bins is not None:
            return barycenter.grid_step(self.X, self.shares, self.p, self.bins, start)
        size = max(self.size, len(start.values)) if self._on_line and self._free else self.size
        return barycenter.free_step(self.X, self.shares, self.p, size, self._bases, start)

    def _binned(self, centre: Measures) -> Measures:
        assert self.bins is not None
        nearest = barycenter.nearest_sites(self.bins, centre.values[:, :-1])
        masses = np.bincount(nearest, centre.values[:, -1], len(self.bins))
        return one_measure(self.bins, np.asarray(masses, float))
