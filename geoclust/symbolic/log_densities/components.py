"""A log density as a sum of independent components, each in standard symbols."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import sympy

from geoclust.symbolic.block import Region
from geoclust.symbolic.domains import Space
from geoclust.symbolic.formulas.evaluation import Array, array_function, with_loggamma


@dataclass(frozen=True)
class Component:
    """A log density that shares no variable or parameter with the rest, up to a constant.

    It is written in all the members of each simplex, the last too.
    """

    log_density: sympy.Expr
    sample_space: Space
    parameter_space: Space

    @functools.cached_property
    def variables(self) -> tuple[sympy.Symbol, ...]:
        return self.sample_space.symbols

    @property
    def counts(self) -> list[sympy.Symbol]:
        """The variables that are whole numbers from 0 up."""
        domains = self.sample_space.domains.items()
        return [x for x, d in domains if d.shape == "integers" and d.lower == 0]

    @functools.cached_property
    def coordinates(self) -> tuple[sympy.Symbol, ...]:
        return self.parameter_space.coordinates

    @functools.cached_property
    def velocities(self) -> tuple[sympy.Symbol, ...]:
        return tuple(sympy.symbols(f"v:{len(self.coordinates)}", real=True))

    @functools.cached_property
    def in_coordinates(self) -> sympy.Expr:
        """The log density without the last parameter of each simplex."""
        return self.log_density.xreplace(self.parameter_space.implied_values)

    @functools.cached_property
    def scores(self) -> list[sympy.Expr]:
        """The derivatives ∂_i l, away from any kink."""
        implied = self.parameter_space.implied_values
        return [score.xreplace(implied) for score in self.compact_scores]

    @functools.cached_property
    def compact_scores(self) -> list[sympy.Expr]:
        """The scores with the last parameter of each simplex still a symbol."""
        slopes = defaultdict(list)
        for term in sympy.Add.make_args(self.log_density):
            for symbol in term.free_symbols.difference(self.variables):
                slopes[symbol].append(smooth_part(term.diff(symbol)))
        for last, value in self.parameter_space.implied_values.items():
            for other in value.free_symbols:
                slopes[other].append(-sympy.Add(*slopes[last]))
        return [sympy.Add(*slopes[theta]) for theta in self.coordinates]

    @property
    def key(self) -> str:
        """Text that tells this component from every other."""
        return str(sympy.srepr((self.log_density, self.sample_space, self.parameter_space)))

    def implies(self, condition: sympy.Basic) -> bool:
        """Return whether a condition holds at coordinates from all over their domain."""
        marks = array_function([sympy.Piecewise((1, condition), (0, True))], self.coordinates)
        return bool(marks(*self.probes(400, spread=12).T).all())

    def at(self, theta: Iterable[float]) -> dict[sympy.Symbol, sympy.Float]:
        """Return the substitution of numbers for the coordinates."""
        return dict(zip(self.coordinates, map(sympy.Float, theta), strict=True))

    def probes(self, count: int, spread: float = 1.0) -> Array:
        """Return the same ordinary values of the coordinates at every call."""
        if not (space := self.parameter_space):
            return np.empty((count, 0))
        points = space.random_points(np.random.default_rng(1), count, spread)
        implied = space.implied_values
        return points[:, [symbol not in implied for symbol in space.symbols]]


def smooth_part(formula: sympy.Expr) -> sympy.Expr:
    """Return a derivative without its impulses."""
    return formula.replace(sympy.DiracDelta, lambda *_: sympy.S.Zero)


def regions(space: Space) -> tuple[Region, ...]:
    """Return the domains of a block's coordinates."""
    position = {symbol: i for i, symbol in enumerate(space.coordinates)}
    return tuple(
        Region(domain.shape, tuple(position[s] for s in symbols if s in position), *domain.bounds)  # type: ignore[arg-type]
        for symbols, domain in space
    )


def connected(space: Space, links: Iterable[set[sympy.Symbol]]) -> list[Space]:
    """Return the parts into which a space falls when each set of symbols must stay together."""
    import networkx

    group_of = {symbol: i for i, group in enumerate(space) for symbol in group.symbols}
    graph = networkx.empty_graph(len(space))
    for symbols in links:
        networkx.add_path(graph, [group_of[symbol] for symbol in symbols])
    parts = sorted(map(sorted, networkx.connected_components(graph)))
    return [Space(space[i] for i in part) for part in parts]


def split(
    log_density: sympy.Expr, sample_space: Space, parameter_space: Space
) -> Iterator[tuple[Component, Space, Space]]:
    """Yield each independent component, with the variables and parameters that it stands for.

    The terms that are plain numbers belong to none of them.
    """
    variables = set(sample_space.symbols)
    terms = [term for term in _terms(log_density, variables) if term.free_symbols]
    parts = connected(parameter_space + sample_space, (term.free_symbols for term in terms))
    part_of = {symbol: i for i, part in enumerate(parts) for symbol in part.symbols}
    members = defaultdict(list)
    for term in terms:
        members[part_of[next(iter(term.free_symbols))]].append(term)
    for i, part in enumerate(parts):
        sample = Space(group for group in part if group.symbols[0] in variables)
        parameters = Space(group for group in part if group.symbols[0] not in variables)
        yield standardise(sympy.Add(*members[i]), sample, parameters), sample, parameters


def standardise(log_density: sympy.Expr, sample_space: Space, parameter_space: Space) -> Component:
    """Return a log density in standard symbols."""
    x, theta = sample_space.standard("x"), parameter_space.standard("t")
    formula = log_density.xreplace((sample_space + parameter_space).renaming(x + theta))
    return Component(with_loggamma(formula), x, theta)


def _terms(formula: sympy.Expr, variables: set[sympy.Symbol]) -> Iterator[sympy.Expr]:
    """Yield the terms of a sum, opening brackets round sums over different variables."""
    for term in sympy.Add.make_args(formula):
        outer, inner = term.as_independent(*(term.free_symbols & variables), as_Add=False)
        if inner.is_Add and len(inner.free_symbols & variables) > 1:
            yield from _terms(sympy.Add(*(outer * part for part in inner.args)), variables)
        else:
            yield term


def is_positive_definite(matrix: Array, margin: float = 1e-13) -> bool:
    """Return whether the eigenvalues exceed a margin, once the diagonal is scaled to 1."""
    diagonal = np.diagonal(matrix)
    if not (diagonal > 0).all():
        return False
    scale = np.sqrt(diagonal)
    return bool(np.linalg.eigvalsh(matrix / scale / scale[:, None])[0] > margin)
