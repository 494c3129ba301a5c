"""Starting points that follow the data's location and scale, whatever the family.

If shifting a variable can be undone by shifting parameters, then Σ tᵢ ∂ᵢl + ∂ₓl is constant in x
for some t, and likewise Σ sᵢ ∂ᵢl + x ∂ₓl for a change of scale. Least squares finds t and s from
the compiled score. They carry a start for data of unit size to data of any size.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats
from geoclust.symbolic.domains import Domain
from geoclust.symbolic.fitting.model import Model
from geoclust.symbolic.fitting.samples import Samples

_SEEDS = 6
_QUANTILES = 25
_FACTORS = 1e-6, 1e-3, 0.03, 0.3, 1, 3, 10, 100, 1e4


class _Seed(NamedTuple):
    """Coordinates, and how each responds to each variable's centre m and spread c.

    u becomes u · Π c^power + Σ (shift · m + stretch · log c).
    """

    u: Floats
    shift: Floats
    stretch: Floats
    power: Floats
    rigid: np.ndarray
    """The variables with heavy tails of a fixed width: each cluster of values has its maximum."""


class Starts:
    """Starting coordinates for each group of samples, fitted to its centre and spread."""

    def __init__(self, model: Model, samples: Samples) -> None:
        self._model, self._samples = model, samples
        seed = _seed(model, 0)
        self.multimodal = bool(seed.rigid.any())
        """Whether there may be other maxima, however smoothly the first is reached."""
        self.count = _SEEDS + _QUANTILES * self.multimodal
        self.shifts = seed.shift
        """How far each coordinate moves with a unit shift of each variable."""
        shape = len(samples.sizes), samples.X.shape[1]
        self._centres, self._spreads = np.zeros(shape), np.ones(shape)
        for j, domain in enumerate(model.component.sample_space.domains.values()):
            x = samples.X[:, j]
            if seed.shift[j].any() and domain.shape == "circle":
                self._centres[:, j] = np.arctan2(*samples.means(np.array([np.sin(x), np.cos(x)])).T)
            elif seed.shift[j].any():
                self._centres[:, j] = samples.quantiles(x, 0.5)
            if seed.stretch[j].any() or seed.power[j].any():
                offsets = x - np.repeat(self._centres[:, j], samples.sizes)
                spreads = samples.means(abs(offsets)[None])[:, 0]
                self._spreads[:, j] = np.where(spreads > 0, spreads, 1)

    def variants(self, number: int) -> Iterator[tuple[Floats, Floats]]:
        """Yield a start at other places and sizes, of which some may hold all the observations."""
        X, firsts = self._samples.X, self._samples.bounds[:-1]
        ends = np.minimum.reduceat(X, firsts), np.maximum.reduceat(X, firsts)
        for factor in _FACTORS:
            spreads = factor * self._spreads
            for centres in (self._centres, ends[0] - spreads, ends[1] + spreads):
                yield self._placed(number, centres.copy(), spreads)

    def at(self, number: int) -> tuple[Floats, Floats]:
        """Return each group's start of this number, and the size of a moderate step from it."""
        return self._placed(number, self._centres.copy(), self._spreads)

    def _placed(self, number: int, centres: Floats, spreads: Floats) -> tuple[Floats, Floats]:
        seed = _seed(self._model, number if number < _SEEDS else 0)
        logs = np.log(spreads)[:, :, None]
        for j in np.flatnonzero(seed.rigid).tolist() if number >= _SEEDS else []:
            level = (number - _SEEDS + 0.5) / _QUANTILES
            centres[:, j] = self._samples.quantiles(self._samples.X[:, j], level)
        units = np.exp((logs * seed.power).sum(axis=1))
        moves = centres[:, :, None] * seed.shift + logs * seed.stretch
        # A kink starts on the median itself, which is often where it ends.
        u = np.where(self._model.kinks & seed.shift.any(axis=0) & (number == 0), 0, seed.u)
        return u * units + moves.sum(axis=1), units


@functools.lru_cache(maxsize=256)
def _seed(model: Model, number: int) -> _Seed:
    rng = np.random.default_rng(number)
    # No coordinate is 0, where a shape parameter can pass for a location.
    u = rng.uniform(0.4, 1, model.size) * (0.1 if number == 0 else 1.5)
    u *= rng.choice([-1, 1], model.size) if number else (-1) ** np.arange(model.size)
    X = model.component.sample_space.random_points(
        rng, (4 * model.size + 16) * (1 + 7 * model.bounded)
    )
    shift, stretch, power = np.zeros((3, X.shape[1], model.size))
    rigid = np.zeros(X.shape[1], bool)
    scores = model.jets(u, model.features(X))[:, 1 : 1 + model.size]
    # These coordinates can take either sign as parameters too.
    linear = np.array([not symbol.is_positive for symbol in model.component.coordinates])
    for j, domain in enumerate(model.component.sample_space.domains.values()):
        if domain.shape not in ("interval", "circle", "positive-definite"):
            continue
        h = 1e-6 * np.eye(X.shape[1])[j]
        ahead, behind = (model.jets(u, model.features(x))[:, 0] for x in (X + h, X - h))
        slope = (ahead - behind) / 2e-6
        if domain.shape == "circle" or domain == Domain("interval"):
            shift[j, linear] = _compensation(scores[:, linear], slope)
        rates = _compensation(scores, X[:, j] * slope)
        whole = linear & (abs(rates / u - np.round(rates / u)) < 1e-3)
        power[j], stretch[j] = np.where(whole, np.round(rates / u), 0), np.where(whole, 0, rates)
        if domain == Domain("interval") and shift[j].any() and not rates.any():
            rigid[j] = _heavy_tailed(model, u, X[0], j)
    return _Seed(u, shift, stretch, power, rigid)


def _heavy_tailed(model: Model, u: Floats, x: Floats, j: int) -> bool:
    """Return whether the log density is convex somewhere along variable j, far from x."""
    places = np.sinh(np.linspace(-20, 20, 81))
    X = x + places[:, None] * np.eye(len(x))[j]
    slopes = np.diff(model.jets(u, model.features(X))[:, 0]) / np.diff(places)
    return bool((np.diff(slopes) > 1e-3 * abs(slopes[1:]) + 1e-12).any())


def _compensation(scores: Floats, change: Floats) -> Floats:
    """Return the t for which scores @ t + change is constant, or zeros if there is none."""
    usable = np.isfinite(change + scores.sum(axis=1))
    system, change = np.column_stack([scores, np.ones(len(change))])[usable], change[usable]
    if len(change) > system.shape[1] + 2:
        solution = np.linalg.lstsq(system, -change)[0]
        if np.allclose(system @ solution, -change, rtol=0, atol=1e-6 * abs(change).max()):
            rounded = np.round(solution, 2)
            return np.asarray(np.where(abs(solution - rounded) < 1e-6, rounded, solution)[:-1])
    return np.zeros(scores.shape[1])
