"""Find, from a block's formulas, where its metric can change between samples.

A narrow hill such as exp(−(x − 50)²) is invisible a little way off, but its argument is not. So
each argument u of a nonlinear function has a *gauge*: log |u| for a pole or a kink, u for a wave,
and asinh u for the rest. A gauge moves by about 1 wherever its function does something. Samples
between which no gauge moves by more than `SEEN` have stepped over nothing, and samples that close
in on a feature grow only with the logarithm of its narrowness.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import sympy
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from geoclust.geodesics.charts import Chart, numbered
from geoclust.kernels import NAMES, Floats, call, compile_routine, stack, subroutine
from geoclust.kernels.formulas import LogBesselI0, formulas_source
from geoclust.symbolic import Block
from geoclust.symbolic.log_densities.kinks import CASES, switches_of
from geoclust.symbolic.store import memoised

# Wherever u crosses zero between evenly spaced samples, log |u| moves by log 3 or more beside it.
SEEN = 0.7
_MOST_CONSTANT, _MOST_EXPONENT = 100, 8
_WAVES = TrigonometricFunction, sympy.floor, sympy.ceiling, sympy.besselj, sympy.bessely
_GRADUAL = sympy.gamma, sympy.loggamma, sympy.polygamma, sympy.besseli, sympy.besselk, LogBesselI0


class Features(NamedTuple):
    """What a block's formulas show."""

    gauges: tuple[sympy.Expr, ...]
    gradual: bool
    """Whether all arguments are sums of positive terms with moderate constants.

    Nothing is then much narrower than a unit of the logarithmic chart, or far from its origin.
    """

    @property
    def tame(self) -> bool:
        """Whether the metric only passes from one power law to another."""
        return self.gradual and not self.gauges


@memoised
def features_of(block: Block) -> Features:
    """Return the features of a block's metric or, if that does not show them, of its density."""
    by_metric = block.quadratic is not None and (block.log_density == 0 or block.cubic is None)
    formula: sympy.Expr = block.quadratic if by_metric else block.log_density
    reader = _Reader(block)
    nodes = [node for part in reader.parts(formula) for node in _nodes(part)]
    found = {gauge: u for node in nodes for gauge, u in reader.gauges(node)}
    sums = (node for node in nodes if node.is_Add and node.is_polynomial(*block.coordinates))
    # In a density, a location is subtracted from a variable, and the metric does not feel it.
    unbounded = by_metric and formula.has(*reader.whole_lines)
    moderate = all(1 / _MOST_CONSTANT <= abs(n) <= _MOST_CONSTANT for n in _constants(formula))
    offsets = (u for u in sums if by_metric or u.as_coeff_Add()[0])
    signed = all(map(reader.one_signed, [*found.values(), *offsets]))
    return Features(
        tuple(sorted(found, key=sympy.default_sort_key)), moderate and signed and not unbounded
    )


def gauge_routine(block: Block, chart: Chart) -> int:
    """Return the address of a routine ``(x, y, out)`` for `movement`, or 0 without gauges."""
    if not (gauges := features_of(block).gauges):
        return 0
    return compile_routine(_gauge_source(block, chart, gauges), NAMES, "the features of a metric")


@subroutine
def movement(routine: int, x: Floats, y: Floats) -> float:
    """Return the most that any gauge moves between two points."""
    if not routine:
        return 0.0
    out = stack(1)
    call(routine, x, y, out)
    return float(out[0])


@memoised
def _gauge_source(block: Block, chart: Chart, gauges: tuple[sympy.Expr, ...]) -> str:
    x, y = chart.symbols, numbered("y", len(chart.symbols))
    at_x = dict(zip(block.coordinates, chart.inverse, strict=False))
    at_y = {t: f.xreplace(dict(zip(x, y, strict=True))) for t, f in at_x.items()}
    with sympy.evaluate(False):
        moves = [sympy.Abs(gauge.xreplace(at_x) - gauge.xreplace(at_y)) for gauge in gauges]
        return formulas_source([sympy.Max(0, *moves)], x, y)


def _nodes(formula: sympy.Basic) -> set[sympy.Basic]:
    return {node for node in sympy.preorder_traversal(formula) if node.free_symbols}


def _constants(formula: sympy.Expr) -> set[sympy.Expr]:
    return {n for n in formula.atoms(sympy.Number) if n.is_finite and n != 0}


class _Reader:
    """Judges the parts of a formula, given the domains of a block's coordinates."""

    def __init__(self, block: Block) -> None:
        self.coordinates = theta = block.coordinates
        self.edges: set[sympy.Expr] = set()
        self.angles: set[sympy.Symbol] = set()
        self.matrices: set[sympy.Symbol] = set()
        self.whole_lines: set[sympy.Symbol] = set()
        for shape, positions, lower, upper in block.regions:
            own = [theta[i] for i in positions]
            if shape == "circle":
                self.angles.update(own)
            elif shape == "positive-definite":
                self.matrices.update(own)
            elif shape == "simplex":
                self.edges.update([*own, 1 - sympy.Add(*own)])
            elif ends := [sympy.Rational(repr(e)) for e in (lower, upper) if math.isfinite(e)]:
                self.edges.update(own[0] - end for end in ends)
                self.edges.update(own * (lower > 0))
            else:
                self.whole_lines.update(own)

    def parts(self, formula: sympy.Basic) -> Iterator[sympy.Basic]:
        """Yield the largest parts of a formula that have no symbol but the coordinates."""
        if not (others := formula.free_symbols - {*self.coordinates}):
            yield formula
        elif formula.is_Add:
            own, rest = formula.as_independent(*others, as_Add=True)
            yield own
            yield from itertools.chain.from_iterable(map(self.parts, sympy.Add.make_args(rest)))
        else:
            yield from itertools.chain.from_iterable(map(self.parts, formula.args))

    def gauges(self, node: sympy.Basic) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
        """Yield the gauges of one operation, each with the argument that it watches."""
        if node.is_Pow:
            base, exponent = node.args
            if exponent.free_symbols:
                yield _level(exponent * sympy.log(base)), exponent
            if not (exponent.is_Integer and exponent > 0):
                yield from self._zeros(base)
        elif isinstance(node, sympy.log):
            yield from self._zeros(node.args[0])
        elif isinstance(node, CASES):
            for switch in switches_of(node):
                yield from self._zeros(switch)
        elif isinstance(node, _WAVES):
            u = node.args[-1]
            if not (u.free_symbols <= self.angles and all(abs(n) <= 2 for n in _constants(u))):
                yield u, node
        elif isinstance(node, sympy.Function) and not isinstance(node, sympy.Piecewise):
            for u in (u for u in node.args if isinstance(u, sympy.Expr) and u.free_symbols):
                if not (isinstance(node, _GRADUAL) and self.one_signed(u)):
                    yield _level(u), u

    def one_signed(self, u: sympy.Expr) -> bool:
        """Return whether u keeps its sign because all its terms do, and so never dips."""
        if not u.free_symbols or u in self.edges or -u in self.edges:
            return True
        if u.is_Add and u.free_symbols <= self.matrices and u.is_polynomial():
            return bool(u.as_poly().is_homogeneous)  # A minor.
        if u.is_Add:
            signs = {term.as_coeff_Mul()[0] > 0 for term in u.args}
            rising = not any(-e in self.edges for term in u.args for e in term.atoms(sympy.Add))
            return len(signs) == 1 and rising and all(map(self.one_signed, u.args))
        if u.is_Pow:
            return bool(u.exp.is_number and abs(u.exp) <= _MOST_EXPONENT) and self.one_signed(
                u.base
            )
        if u.is_Mul or isinstance(u, (sympy.gamma, sympy.besseli, sympy.besselk)):
            return all(map(self.one_signed, u.args))
        return isinstance(u, sympy.exp | sympy.cosh) or u in self.matrices

    def _zeros(self, u: sympy.Expr) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
        for factor in sympy.Mul.make_args(u):
            if not self.one_signed(factor):
                yield sympy.log(_size(factor) + 1e-300, evaluate=False), factor


def _size(u: sympy.Expr) -> sympy.Expr:
    """Return |u|, kept finite so that two gauges always have a difference."""
    return sympy.Min(sympy.Abs(u, evaluate=False), 1e300, evaluate=False)


def _level(u: sympy.Expr) -> sympy.Expr:
    bounded = sympy.Max(sympy.Min(u, 1e300, evaluate=False), -1e300, evaluate=False)
    return sympy.asinh(bounded, evaluate=False)
