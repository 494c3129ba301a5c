"""Points at which a formula that holds near 1 may fail: far out, and beyond its branch points."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import sympy

from geoclust.symbolic.domains import Domain, Space, faults
from geoclust.symbolic.domains.maps import unconstrained
from geoclust.symbolic.formulas import Array, array_function
from geoclust.symbolic.log_densities import smooth_part, switches

_MOST_AXES = 12
_MOST_BRANCHES = 48
_SCAN = np.linspace(-230, 230, 4601)
"""Logarithms of the magnitudes, 10⁻¹⁰⁰ to 10¹⁰⁰, among which branch points are looked for."""
_MOST_ROOTS = 16
_BISECTIONS = 50


class Extremes:
    """Points of a space at which to compare formulas. The first formula's symbols come first.

    The search runs in coordinates u over all of ℝⁿ, in which a unit is a factor of e.
    """

    def __init__(self, space: Space, formulas: Sequence[sympy.Expr], ordinary: Array) -> None:
        self._space, self._ordinary = space, ordinary
        used = sympy.Tuple(*formulas).free_symbols
        own = Space(group for group in space if used.intersection(group.symbols))
        position = {symbol: i for i, symbol in enumerate(space.coordinates)}
        self._symbols = own.coordinates
        self._columns = [position[symbol] for symbol in self._symbols]
        u = sympy.symbols(f"u:{len(self._symbols)}", real=True)
        values = unconstrained(own, u)
        for x, domain in own.domains.items():
            if domain == Domain("interval"):
                values[x] = sympy.sinh(values[x])
            elif domain.shape == "circle":
                values[x] = domain.upper * sympy.tanh(values[x])
        self._place = array_function([values[x] for x in self._symbols], u)
        self._start = np.random.default_rng(0).uniform(-0.5, 0.5, len(u))
        axes = sorted(range(len(u)), key=lambda i: not formulas[0].has(self._symbols[i]))
        self._axes = axes[:_MOST_AXES]
        self._switches = switches(sympy.Tuple(*formulas))

    def points(self, decades: Sequence[float], corners: int = 0) -> Array:
        """Return rows of coordinates: in each branch, and so many ``decades`` out on each axis.

        At ``corners`` more points, all the coordinates are far out at once.
        """
        found = [*self._branches()]
        steps = np.log(10) * np.outer(decades, (-1, 1)).ravel()
        found += [self._moved(self._start, i, steps) for i in self._axes]
        jumps = np.random.default_rng(0).choice(steps, (len(self._start), corners))
        found.append(self._start[:, None] + jumps)
        if not self._axes:
            return np.empty((0, len(self._ordinary)))
        rows = (self._point(u) for u in np.hstack(found).T)
        return np.reshape([row for row in rows if row is not None], (-1, len(self._ordinary)))

    def _moved(self, u: Array, axis: int, steps: Array) -> Array:
        return np.asarray(u[:, None] + np.outer(np.arange(len(u)) == axis, steps))

    def _point(self, u: Array) -> Array | None:
        """Return a point with as few digits as keep it in its domain and its branch."""
        exact, point = self._place(*u), self._ordinary.copy()
        for digits in (4, 8, 17):
            point[self._columns] = short = np.array([float(f"{x:.{digits}g}") for x in exact])
            inside = not any(faults(self._space, self._space.completed(point)[None]))
            if inside and (self._cases(short) == self._cases(exact)).all():
                return point
        return None

    def _cases(self, x: Array) -> Array:
        return np.nan_to_num(np.sign(array_function(self._switches, self._symbols)(*x)))

    def _branches(self) -> Iterator[Array]:
        """Yield columns u on both sides of the branch points, going on from each new case."""
        if not self._switches:
            return
        pending, seen = [self._start], set()
        for u in pending:
            for axis in self._axes:
                roots = self._roots(u, axis)
                gaps = np.minimum(np.diff(roots, prepend=-np.inf, append=np.inf) / 3, 0.5)
                steps = np.r_[roots - gaps[:-1], roots + gaps[1:]]
                for beside in self._moved(u, axis, steps).T:
                    cases = tuple(self._cases(self._place(*beside)))
                    if (cases not in seen or u is self._start) and len(pending) <= _MOST_BRANCHES:
                        seen.add(cases)
                        pending.append(beside)
                        yield beside[:, None]

    def _roots(self, u: Array, axis: int) -> Array:
        """Return the steps along an axis at which a switch changes sign, in order."""
        slopes = [smooth_part(switch.diff(self._symbols[axis])) for switch in self._switches]
        crossings = functools.partial(self._crossings, u, axis)
        # A narrow case lies around a turning point of its switch, which the scan would step over.
        turns = [root for slope in slopes for root in crossings(slope, _SCAN)]
        scan = np.union1d(_SCAN, turns)
        return np.unique([root for switch in self._switches for root in crossings(switch, scan)])

    def _crossings(self, u: Array, axis: int, formula: sympy.Expr, scan: Array) -> Array:
        """Return the nearest steps at which a formula changes sign, by bisection."""

        def signs(steps: Array) -> Array:
            x = self._place(*self._moved(u, axis, steps))
            return np.asarray(np.sign(array_function([formula], self._symbols)(*x)[0]))

        found = signs(scan)
        scan, found = scan[abs(found) == 1], found[abs(found) == 1]
        changes = np.flatnonzero(np.diff(found))
        changes = changes[np.argsort(abs(scan[changes]))[:_MOST_ROOTS]]
        low, high = scan[changes], scan[changes + 1]
        for _ in range(_BISECTIONS if len(changes) else 0):
            same = signs(middle := (low + high) / 2) == found[changes]
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        return np.asarray(high)
