"""A sample space cut into the pieces on which a density is smooth.

It is a cylindrical decomposition. The innermost variable is cut at the kinks, which are formulas in
the outer variables. Those are cut in turn wherever two inner cuts meet, or one ceases to exist.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.symbolic.domains import Domain, Space
from geoclust.symbolic.formulas import Array, array_function
from geoclust.symbolic.log_densities.components import Component
from geoclust.symbolic.log_densities.kinks import switches, switches_of, zeros

_MOST_VARIABLES = 3
_MOST_CUTS = 8
"""Beyond these, only the kinks that depend on one variable are cut at."""
_SPREADS = (1, 4, 12, 28)
_PROBES = 64
_SHORTEST_HEAD, _LONGEST_HEAD = 32, 1_000_000
"""Both quadratures add up the first counts one by one, and need no cut among them."""

Cuts = dict[sympy.Symbol, list[sympy.Expr]]
Points = dict[sympy.Symbol, Array]
"""The values of each symbol at some points, of which the first is an ordinary one."""


class Piece(NamedTuple):
    """A part of the sample space on which the density is smooth, and its logarithm there.

    The ends of its intervals may depend on the coordinates, and on the variables that come earlier
    in `nesting`. Only `unlocated` kinks run through it.
    """

    domains: tuple[Domain, ...]
    log_density: sympy.Expr


def nesting(space: Space) -> list[int]:
    """Return the groups from the outermost integral in. Those that kinks can cut come last."""
    return sorted(range(len(space)), key=lambda i: _is_line(space[i].domain))


def _is_line(domain: Domain) -> bool:
    return domain.shape in ("interval", "circle")


@functools.lru_cache(maxsize=64)
def pieces(component: Component) -> list[Piece]:
    """Return the smooth pieces of a density, leaving out those on which it is zero."""
    found = _decomposition(component).pieces()
    return [p for p in found if not p.log_density.has(sympy.zoo) and p.log_density != -sympy.oo]


def turning(component: Component) -> list[sympy.Symbol]:
    """Return the shapes at whose value 0 an end of the support passes through infinity."""
    ends = (end for box, _ in pieces(component) for domain in box for end in domain.ends)
    divisors = {power.base for power in sympy.Tuple(*ends).atoms(sympy.Pow) if power.exp == -1}
    domains = component.parameter_space.domains
    return [
        t
        for t in component.coordinates
        if t in divisors and domains[t].lower < 0 < domains[t].upper
    ]


def unlocated(component: Component) -> list[sympy.Expr]:
    """Return the switches that change sign inside a piece, because no cut follows them."""
    return _decomposition(component).unlocated()


@functools.lru_cache(maxsize=64)
def _decomposition(component: Component) -> "_Decomposition":
    return _Decomposition(component)


class _Decomposition:
    def __init__(self, component: Component) -> None:
        self._component, self._space = component, component.sample_space
        nested = [self._space[i] for i in nesting(self._space)]
        self._lines = [group.symbols[0] for group in nested if _is_line(group.domain)]
        self._coupled = len(self._space.coordinates) <= _MOST_VARIABLES
        self._cuts, self._switches = self._project()
        if self._coupled and any(len(cuts) > _MOST_CUTS for cuts in self._cuts.values()):
            self._coupled = False
            self._cuts, self._switches = self._project()

    def pieces(self) -> Iterator[Piece]:
        """Yield every piece."""
        component, space = self._component, self._space
        if not any(self._cuts.values()) and not switches(component.in_coordinates):
            for box in itertools.product(*(self._whole(i) for i in range(len(space)))):
                yield Piece(box, component.in_coordinates)
            return
        for cell, inside in self._cells(nesting(space), {}, self._points()):
            box = tuple(cell[i] for i in range(len(space)))
            yield Piece(box, self._resolved(box, inside))

    def unlocated(self) -> list[sympy.Expr]:
        """Return the switches of continuous variables that take both signs and have no cut."""
        continuous = [x for x, domain in self._space.domains.items() if domain.shape != "integers"]
        lost = [s for s in _factors(self._switches) if s.has(*continuous) and not self._is_cut(s)]
        values = _values(lost, self._points()) if lost else np.empty(0)
        return [s for s, x in zip(lost, values, strict=True) if (x > 0).any() and (x < 0).any()]

    def _is_cut(self, switch: sympy.Expr) -> bool:
        return (x := self._innermost(switch)) is not None and zeros(switch, x) is not None

    def _points(self) -> Points:
        """Return values of the coordinates and the variables, from ordinary to extreme."""
        component, space, rng = self._component, self._space, np.random.default_rng(0)
        theta = np.vstack([component.probes(_PROBES, spread) for spread in _SPREADS])
        x = space.points_at_spreads(rng, _PROBES, _SPREADS)
        return dict(zip(component.coordinates + space.symbols, [*theta.T, *x.T], strict=True))

    def _whole(self, i: int) -> list[Domain]:
        """Return a domain before kinks cut it. Integers are cut to have a finite end."""
        (x, *_), domain = self._space[i]
        if domain.shape == "integers" and domain.lower.is_infinite and domain.upper.is_infinite:
            return [domain._replace(upper=-sympy.S.One), domain._replace(lower=sympy.S.Zero)]
        if domain.shape == "integers" and domain.upper.is_infinite:
            return _head_and_tail(self._component.in_coordinates, x, domain)
        if domain.shape != "circle":
            return [domain]
        middle = next(iter(_locations(self._component, x)), 0)
        return [Domain("interval", middle + domain.lower, middle + domain.upper)]

    def _innermost(self, switch: sympy.Expr) -> sympy.Symbol | None:
        """Return the variable that a switch cuts, if any."""
        if not self._coupled and len(switch.free_symbols & {*self._space.symbols}) > 1:
            return None
        return next((x for x in reversed(self._lines) if switch.has(x)), None)

    def _project(self) -> tuple[Cuts, list[sympy.Expr]]:
        """Return where to cut each variable, and the switches of the cases and the inner cuts."""
        formula = self._component.in_coordinates
        pending, touching, cuts = switches(formula), [], {}
        for part in formula.atoms(sympy.log):
            # The density touches zero where an even power does.
            powers = (power for power in sympy.Mul.make_args(part.args[0]) if power.is_Pow)
            touching += [power.base for power in powers if power.exp.is_even]
        for i in reversed(nesting(self._space)):
            x = self._space[i].symbols[0]
            own = [
                factor for factor in _factors(pending + touching) if self._innermost(factor) == x
            ]
            roots = {root for factor in own for root in zeros(factor, x) or ()}
            cuts[x] = sorted(roots, key=sympy.default_sort_key)
            if any(root.has(*self._lines) for root in roots):
                ends = [end for end in self._whole(i)[0].ends if not end.is_infinite]
                pending += [a - b for a, b in itertools.combinations([*cuts[x], *ends], 2)]
                pending += [edge for root in cuts[x] for edge in _singularities(root)]
        return cuts, pending

    def _cells(
        self, groups: list[int], outer: dict[int, Domain], points: Points
    ) -> Iterator[tuple[dict[int, Domain], Points]]:
        """Yield the ways to extend a cell over some more groups, each with points inside it."""
        if not groups:
            yield outer, points
            return
        i, x = groups[0], self._space[groups[0]].symbols[0]
        for whole in self._whole(i):
            if whole.shape != "interval":
                yield from self._cells(groups[1:], outer | {i: whole}, points)
                continue
            for ends in itertools.pairwise(_ordered(whole, self._cuts[x], points)):
                lower, upper = _values(ends, points)
                inside = points | {x: _between(lower, upper, seed=i)}
                yield from self._cells(groups[1:], outer | {i: Domain("interval", *ends)}, inside)

    def _resolved(self, box: tuple[Domain, ...], inside: Points) -> sympy.Expr:
        """Return the log density with each case chosen that holds all over a piece."""
        ordinary = {symbol: sympy.Float(values[0]) for symbol, values in inside.items()}

        def keeps_its_sign(switch: sympy.Expr) -> bool:
            if not self._is_cut(switch):
                return False
            (values,) = _values([switch], inside)
            # The sign may still depend on a parameter or a count.
            return bool(values[0] != 0 and not (values * values[0] < 0).any())

        def is_settled(part: sympy.Basic) -> bool:
            own = switches_of(part)
            return bool(own) and all(map(keeps_its_sign, own))

        def choose(part: sympy.Basic) -> sympy.Basic:
            if isinstance(part, sympy.Abs):
                return sympy.sign(part.args[0].xreplace(ordinary)) * part.args[0]
            if isinstance(part, sympy.Max | sympy.Min):
                pick = max if isinstance(part, sympy.Max) else min
                return pick(part.args, key=lambda value: value.xreplace(ordinary))
            return part.xreplace(ordinary)

        formula = self._component.in_coordinates
        if any(end.has(sympy.Min, sympy.Max) for domain in box for end in domain.ends):
            return formula
        return formula.replace(is_settled, choose)


def _head_and_tail(formula: sympy.Expr, n: sympy.Symbol, domain: Domain) -> list[Domain]:
    """Cut an endless count after its last fixed kink, since its tail is summed as an integral."""
    spikes = [delta.args[0] - delta.args[1] for delta in formula.atoms(sympy.KroneckerDelta)]
    roots = (root for switch in switches(formula) + spikes for root in zeros(switch, n) or ())
    counts = [(root - domain.lower) / domain.step for root in roots if root.is_comparable]
    if not _SHORTEST_HEAD < (last := max(counts, default=0)) < _LONGEST_HEAD:
        return [domain]
    end = domain.lower + domain.step * sympy.ceiling(last)
    return [domain._replace(upper=end), domain._replace(lower=end + domain.step)]


def _factors(formulas: list[sympy.Expr]) -> list[sympy.Expr]:
    return [factor for formula in formulas for factor in sympy.Mul.make_args(formula)]


def _values(formulas: Sequence[sympy.Expr], points: Points) -> Array:
    return array_function(formulas, [*points])(*points.values())


@np.errstate(all="ignore")
def _between(lower: Array, upper: Array, seed: int) -> Array:
    """Return a number between each two ends, or NaN where rounding leaves no room for one."""
    spreads = np.repeat(_SPREADS, _PROBES)
    u = np.random.default_rng(seed).uniform(-1, 1, len(spreads)) * spreads
    x = np.select(
        [np.isfinite(upper - lower), np.isfinite(lower), np.isfinite(upper)],
        [lower + (upper - lower) / (1 + np.exp(u)), lower + np.exp(u), upper - np.exp(u)],
        np.sinh(u),
    )
    return np.where(np.minimum(x - lower, upper - x) > 1e-9 * abs(x), x, np.nan)


@np.errstate(all="ignore")
def _ordered(domain: Domain, cuts: list[sympy.Expr], points: Points) -> list[sympy.Expr]:
    """Return the ends and the cuts between them in order, by Min and Max if that order varies."""
    lower, upper = domain.ends

    def is_ever_below(a: sympy.Expr, b: sympy.Expr) -> bool:
        first, second = _values([a, b], points)
        return bool((second - first > 1e-12 * np.minimum(abs(first), abs(second))).any())

    ends = [_real(x, points) for x in cuts if is_ever_below(lower, x) and is_ever_below(x, upper)]
    ends.sort(key=functools.cmp_to_key(lambda a, b: is_ever_below(b, a) - is_ever_below(a, b)))
    if any(is_ever_below(b, a) for a, b in itertools.pairwise([lower, *ends, upper])):
        ends = [sympy.Min(sympy.Max(end, lower), upper) for end in ends]
        for i, j in itertools.combinations(range(len(ends)), 2):
            ends[i], ends[j] = sympy.Min(ends[i], ends[j]), sympy.Max(ends[i], ends[j])
    return [lower, *ends, upper]


def _real(cut: sympy.Expr, points: Points) -> sympy.Expr:
    """Return a cut that stays real where the kink that it follows has ceased to exist."""

    def is_ever_complex(part: sympy.Basic) -> bool:
        partial = isinstance(part, sympy.log) or (part.is_Pow and not part.exp.is_integer)
        return bool(partial and (_values([part.args[0]], points) < 0).any())

    def clamped(part: sympy.Expr) -> sympy.Expr:
        least = 0 if part.is_Pow else sympy.exp(-700)
        return part.func(sympy.Max(part.args[0], least), *part.args[1:])

    return cut.replace(is_ever_complex, clamped)


def _singularities(cut: sympy.Expr) -> list[sympy.Expr]:
    """Return quantities that are zero where a cut has a kink, a pole or an end."""
    powers = (p for p in cut.atoms(sympy.Pow) if not (p.exp.is_integer and p.exp.is_positive))
    return [*switches(cut), *(part.args[0] for part in (*powers, *cut.atoms(sympy.log)))]


def _locations(component: Component, x: sympy.Symbol) -> list[sympy.Expr]:
    """Return each μ of the log density's parts x − μ, the shortest first."""
    variables, sums = {*component.variables}, component.in_coordinates.atoms(sympy.Add)
    shifts = (s for s in sums if s.free_symbols & variables == {x} and not s.diff(x).has(x))
    roots = {root for shift in shifts for root in zeros(shift, x) or ()}
    return sorted(roots, key=lambda root: (sympy.count_ops(root), sympy.default_sort_key(root)))
