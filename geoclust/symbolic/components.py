"""A log density as a sum of independent components, each in standard symbols."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from geoclust.symbolic.block import Region
from geoclust.symbolic.domains import (
    Space,
    columns_of,
    free_symbols_of,
    implied_values,
    make_group,
    random_points,
    symbols_of,
)
from geoclust.symbolic.evaluation import Array, array_function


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
        return symbols_of(self.sample_space)

    @functools.cached_property
    def coordinates(self) -> tuple[sympy.Symbol, ...]:
        return free_symbols_of(self.parameter_space)

    @functools.cached_property
    def velocities(self) -> tuple[sympy.Symbol, ...]:
        return velocities(len(self.coordinates))

    @functools.cached_property
    def in_coordinates(self) -> sympy.Expr:
        """The log density without the last parameter of each simplex."""
        return self.log_density.xreplace(implied_values(self.parameter_space))

    @functools.cached_property
    def scores(self) -> list[sympy.Expr]:
        """The derivatives ∂_i l, away from any kink."""
        return [smooth_part(self.in_coordinates.diff(theta)) for theta in self.coordinates]

    def probes(self, count: int, spread: float = 1.0) -> Array:
        """Return the same ordinary values of the coordinates at every call."""
        if not self.parameter_space:
            return np.empty((count, 0))
        points = random_points(self.parameter_space, np.random.default_rng(1), count, spread)
        return points[:, np.isin(symbols_of(self.parameter_space), self.coordinates)]


def smooth_part(formula: sympy.Expr) -> sympy.Expr:
    """Return a derivative without its impulses."""
    return formula.replace(sympy.DiracDelta, lambda *_: sympy.S.Zero)


def velocities(count: int) -> tuple[sympy.Symbol, ...]:
    """Return the standard symbols for the entries of a tangent vector."""
    return tuple(sympy.Symbol(f"v{i}", real=True) for i in range(count))


def standard(space: Space, letter: str) -> Space:
    """Return a space with its symbols numbered from 0, and assumed to lie in their domains."""
    return tuple(
        make_group([f"{letter}{i}" for i in range(columns.start, columns.stop)], group.domain)
        for group, columns in columns_of(space)
    )


def renaming(old: Space, new: Space) -> dict[sympy.Symbol, sympy.Symbol]:
    """Return the substitution of one space's symbols for another's."""
    return dict(zip(symbols_of(old), symbols_of(new), strict=True))


def regions(space: Space) -> tuple[Region, ...]:
    """Return the domains of a block's coordinates."""
    position = {symbol: i for i, symbol in enumerate(free_symbols_of(space))}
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
    return [tuple(space[i] for i in part) for part in parts]


def split(
    log_density: sympy.Expr, sample_space: Space, parameter_space: Space
) -> Iterator[tuple[Component, Space, Space]]:
    """Yield each independent component, with the variables and parameters that it stands for.

    The terms that are plain numbers belong to none of them.
    """
    variables = set(symbols_of(sample_space))
    terms = [term for term in _terms(log_density, variables) if term.free_symbols]
    parts = connected(parameter_space + sample_space, (term.free_symbols for term in terms))
    part_of = {symbol: i for i, part in enumerate(parts) for symbol in symbols_of(part)}
    members = defaultdict(list)
    for term in terms:
        members[part_of[next(iter(term.free_symbols))]].append(term)
    for i, part in enumerate(parts):
        sample = tuple(group for group in part if group.symbols[0] in variables)
        parameters = tuple(group for group in part if group.symbols[0] not in variables)
        x, theta = standard(sample, "x"), standard(parameters, "t")
        formula = sympy.Add(*members[i]).xreplace(renaming(sample + parameters, x + theta))
        yield Component(formula, x, theta), sample, parameters


def _terms(formula: sympy.Expr, variables: set[sympy.Symbol]) -> Iterator[sympy.Expr]:
    """Yield the terms of a sum, opening brackets round sums over different variables."""
    for term in sympy.Add.make_args(formula):
        outer, inner = term.as_independent(*(term.free_symbols & variables), as_Add=False)
        if inner.is_Add and len(inner.free_symbols & variables) > 1:
            yield from _terms(sympy.Add(*(outer * part for part in inner.args)), variables)
        else:
            yield term


def logarithm(density: sympy.Expr, space: Space) -> sympy.Expr:
    """Return the logarithm of a density as a sum, with a term for each factor of one sign."""
    symbols = symbols_of(space)
    rng = np.random.default_rng(0)
    probes = np.vstack([random_points(space, rng, 100, spread) for spread in (1, 3, 8)])
    column = dict(zip(symbols, probes.T, strict=True))

    def sign(factor: sympy.Expr) -> int:
        """Return the sign that a factor has all over the space, or 0 if it has both."""
        if factor.is_positive:
            return 1
        used: Sequence[sympy.Symbol] = sorted(factor.free_symbols, key=str)
        values = array_function([factor], used)(*(column[symbol] for symbol in used))
        return int((values > 0).any()) - int((values < 0).any())

    def log_of(positive: sympy.Expr) -> sympy.Expr:
        terms, rest = [], sympy.S.One
        for factor in sympy.Mul.make_args(positive):
            base, exponent = factor.as_base_exp()
            if base is sympy.E:
                terms.append(exponent)
            elif isinstance(factor, sympy.gamma | sympy.factorial | sympy.binomial | sympy.beta):
                terms.append(_log_gammas(factor))
            elif exponent != 1 and not exponent.is_Integer:
                terms.append(exponent * log_of(base))
            elif direction := sign(base):
                inner = log_of(direction * base) if exponent != 1 else sympy.log(direction * base)
                terms.append(exponent * inner)
                rest *= direction**exponent
            else:
                rest *= factor
        return sympy.Add(*terms, sympy.log(rest))

    return log_of(density)


def _log_gammas(factor: sympy.Expr) -> sympy.Expr:
    """Return the logarithm of a gamma function or its kin, in a form that does not overflow."""
    a, b = factor.args[0], factor.args[-1]
    if isinstance(factor, sympy.binomial):
        return _log_gamma(a + 1) - _log_gamma(b + 1) - _log_gamma(a - b + 1)
    if isinstance(factor, sympy.beta):
        return _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)
    return _log_gamma(a + 1 if isinstance(factor, sympy.factorial) else a)


def _log_gamma(argument: sympy.Expr) -> sympy.Expr:
    # SymPy would multiply out the factorial of a large whole number.
    large = argument.is_number and argument > 100
    return sympy.loggamma(argument.evalf(40) if large else argument)


def is_positive_definite(matrix: Array, margin: float = 1e-13) -> bool:
    """Return whether a symmetric matrix, scaled to a unit diagonal, has eigenvalues above a margin."""
    diagonal = np.diagonal(matrix)
    if not (diagonal > 0).all():
        return False
    scale = np.sqrt(diagonal)
    return bool(np.linalg.eigvalsh(matrix / scale / scale[:, None])[0] > margin)
