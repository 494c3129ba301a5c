"""A metric, the points that it is tried on, and the search for a small counterexample."""

import contextlib
import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice

import numpy as np

from geoclust.errors import NoGeodesicError
from geoclust.kernels import Floats
from geoclust.metric.batches import Point
from geoclust.metric.check.report import Failure
from geoclust.metric.check.variants import blend, jitter, simpler
from geoclust.metric.contract import Metric
from geoclust.metric.kinds import kind_of

Law = Callable[["Subject", list[Point]], str | None]
"""Says how some points break a promise, or returns None."""

TOLERANCE = 1e-6
_SHRINK_ATTEMPTS = 200


class Subject:
    """A metric under test.

    If ``inventive``, any point that ``prepare`` accepts is taken to be valid. Otherwise the points
    may obey a rule that nothing states, such as unit length, and only they and what the metric
    itself makes of them can count against it.
    """

    def __init__(self, metric: Metric, points: list[Point], inventive: bool) -> None:
        self.metric, self.points, self.inventive = metric, points, inventive
        self.kind = kind_of(metric)
        self.rng = np.random.default_rng(0)
        self.has_geodesics = metric.defines("exp", "log")
        own = getattr(metric, "tol", 0)
        self.tolerance = max(TOLERANCE, 100 * own) if isinstance(own, float) else TOLERANCE
        with contextlib.suppress(Exception):  # The laws will say what is wrong with `prepare`.
            self.tolerance = max(self.tolerance, metric.looseness(metric.prepare(points)))

    @cached_property
    def matrix(self) -> Floats:
        """The distances between the points, each from a call of its own."""
        return self.single_distances(self.points, self.points)

    @cached_property
    def scale(self) -> float:
        """A typical distance."""
        following = self.points[1:] + self.points[:1]
        return float(np.median(list(map(self.metric.distance, self.points, following))))

    def single_distances(self, X: Sequence[Point], Y: Sequence[Point]) -> Floats:
        """Return the matrix of ``distance(x, y)``."""
        return np.array([[self.metric.distance(x, y) for y in Y] for x in X], dtype=float)

    def exceeds(self, value: Floats | float, limit: Floats | float) -> np.ndarray:
        """Return where ``value`` is NaN, or above ``limit`` by more than a solver's error."""
        return np.logical_not(value <= limit + self.tolerance * np.maximum(limit, self.scale))

    def differ(self, a: Floats | float, b: Floats | float) -> np.ndarray:
        """Return where two distances differ by more than a solver's error."""
        return np.asarray(self.exceeds(a, b) | self.exceeds(b, a))

    def subsets(self) -> Iterator[list[Point]]:
        """Yield random groups of the points, the smallest first."""
        for size in (1, 2, 2, 3, 3, 5, 8, 16):
            yield [self.points[i] for i in self.rng.permutation(len(self.points))[:size]]

    def between(self, a: Point, b: Point, fraction: float) -> Iterator[Point]:
        """Yield valid points about this fraction of the way from ``a`` to ``b``."""
        metric = self.metric
        makers: list[Callable[[], Point]] = []
        if self.has_geodesics:
            makers.append(lambda: metric.exp(a, fraction * np.asarray(metric.log(a, b))))
        elif metric.mean_kind != "medoid":
            makers.append(lambda: metric.mean([a, b], np.array([1 - fraction, fraction])))
        if self.inventive:
            makers += [partial(blend, a, b, fraction), partial(jitter, a, self.rng, fraction / 4)]
        for make in makers:
            with contextlib.suppress(Exception):
                if (point := make()) is not a and self.accepts(point):
                    yield point

    def accepts(self, point: Point, others: Sequence[Point] = ()) -> bool:
        """Return whether the metric takes a made-up point, and can measure it against others."""
        try:
            self.metric.prepare([point, self.points[0]])
            there = self.single_distances([point], others)
            back = self.single_distances(others, [point])
        except Exception:
            return False
        return bool(np.isfinite(there).all() and np.isfinite(back).all())

    def copies(self, points: Sequence[Point]) -> list[Point]:
        """Return points that can be changed without harm."""
        return [*map(copy.deepcopy, points)] if self.kind.numeric else list(points)

    def search(self, check: str, law: Law, suspects: Iterable[list[Point]]) -> Failure | None:
        """Return the first of the suspects to break the law, made as small as will still do so."""
        for points in suspects:
            if (verdict := self._judge(law, points)) is not None:
                points, message = self._shrink(law, points, verdict)
                return Failure(check, message, tuple(points))
        return None

    def _judge(self, law: Law, points: list[Point]) -> tuple[type, str] | None:
        try:
            message = law(self, self.copies(points))
        except NoGeodesicError:
            return None
        except Exception as error:
            return type(error), f"raised {type(error).__name__}: {error}"
        return None if message is None else (str, message)

    def _shrink(
        self, law: Law, points: list[Point], verdict: tuple[type, str]
    ) -> tuple[list[Point], str]:
        attempts = iter(range(_SHRINK_ATTEMPTS))
        progress = True
        while progress:
            progress = False
            for smaller, _ in zip(self._smaller(points), attempts, strict=False):
                # A law for a fixed number of points raises on fewer, which is another verdict.
                found = self._judge(law, smaller)
                if found is not None and _alike(found, verdict):
                    points, verdict, progress = smaller, found, True
                    break
        return points, verdict[1]

    def _smaller(self, points: list[Point]) -> Iterator[list[Point]]:
        if len(points) > 3:
            yield from (points[: len(points) // 2], points[len(points) // 2 :])
        for k in range(len(points) if len(points) > 1 else 0):
            yield points[:k] + points[k + 1 :]
        for k, point in enumerate(points):
            for variant in islice(simpler(point, self.kind), 20):
                if self.accepts(variant):
                    yield [*points[:k], variant, *points[k + 1 :]]


def _alike(a: tuple[type, str], b: tuple[type, str]) -> bool:
    """Return whether two verdicts are the same kind of fault."""
    return a[0] is b[0] and (a[0] is str or a[1][:30] == b[1][:30])
