"""Coordinates for a block, and the unconstrained ones that its domains call for."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from geoclust.geodesics.calculus import along
from geoclust.kernels import Floats
from geoclust.symbolic import Block, Region

Formulas = list[sympy.Expr]
Pole = tuple[Region, Region]
"""An angle and a radius that are polar coordinates: the geometry is smooth at radius 0."""


def numbered(letter: str, count: int) -> tuple[sympy.Symbol, ...]:
    """Return real symbols whose names no block uses."""
    return tuple(sympy.Symbol(f"chart_{letter}{i}", real=True) for i in range(count))


def parameters_of(block: Block) -> tuple[sympy.Symbol, ...]:
    """Return a block's coordinates, and then the last probability of each of its simplexes."""
    simplexes = sum(region.shape == "simplex" for region in block.regions)
    return (*block.coordinates, *numbered("last", simplexes))


@dataclass(frozen=True)
class Chart:
    """Coordinates x = forward(θ) with θ = inverse(x), on arrays whose first axis counts them."""

    parameters: tuple[sympy.Symbol, ...]
    forward: tuple[sympy.Expr, ...]
    inverse: tuple[sympy.Expr, ...]
    """In the symbols ``numbered("x", len(forward))``."""
    periods: tuple[float, ...] = ()
    """The period of each coordinate, or 0."""
    poles: tuple[tuple[int, int], ...] = ()
    """Pairs of coordinates at whose origin ``inverse`` is singular."""

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return numbered("x", len(self.forward))

    def encode(self, theta: Floats) -> Floats:
        """Return the coordinates of parameters."""
        return _numeric(self.parameters, self.forward, False)(theta)

    def decode(self, x: Floats) -> Floats:
        """Return the parameters at coordinates."""
        return _numeric(self.symbols, self.inverse, False)(x)

    def push(self, theta: Floats, velocity: Floats) -> Floats:
        """Return a velocity of the parameters as one of the coordinates."""
        return _numeric(self.parameters, self.forward, True)(theta, velocity)

    def pull(self, x: Floats, velocity: Floats) -> Floats:
        """Return a velocity of the coordinates as one of the parameters."""
        return _numeric(self.symbols, self.inverse, True)(x, velocity)


@functools.cache
def _numeric(
    symbols: tuple[sympy.Symbol, ...], formulas: tuple[sympy.Expr, ...], tangent: bool
) -> Callable[..., Floats]:
    arguments = [symbols]
    if tangent:
        arguments.append(numbered("v", len(symbols)))
        formulas = tuple(map(along(*arguments), formulas))
    function = sympy.lambdify(arguments, formulas, [np], cse=True, docstring_limit=0)

    def evaluate(*arrays: Floats) -> Floats:
        result = np.empty((len(formulas), *arrays[-1].shape[1:]))
        with np.errstate(all="ignore"):
            for row, values in enumerate(function(*arrays)):
                result[row] = values
        return result

    return evaluate


def chart_of(block: Block, forward: Iterable[Any], inverse: Iterable[Any], **rest: Any) -> Chart:
    """Return a chart, with the last probabilities added to ``inverse`` if it lacks them."""
    parameters, inverse = parameters_of(block), list(inverse)
    if len(inverse) < len(parameters):
        simplexes = (region.positions for region in block.regions if region.shape == "simplex")
        inverse += [1 - sympy.Add(*(inverse[i] for i in positions)) for positions in simplexes]
    return Chart(parameters, tuple(forward), tuple(inverse), **rest)


def own_chart(block: Block) -> Chart:
    """Return the block's own parameters as coordinates."""
    symbols = numbered("x", len(block.coordinates))
    return chart_of(block, block.coordinates, symbols, periods=_periods(block, ()))


def free_chart(block: Block, poles: Sequence[Pole] = ()) -> Chart:
    """Return coordinates that range over all of ℝⁿ, so that no iterate leaves the domain."""
    theta, x = block.coordinates, numbered("x", len(block.coordinates))
    lasts = iter(parameters_of(block)[len(theta) :])
    polar = [region for pole in poles for region in pole]
    forward: dict[int, sympy.Expr] = {}
    inverse: dict[int, sympy.Expr] = {}
    implied = []
    for regions in [*poles, *((region,) for region in block.regions if region not in polar)]:
        positions = [i for region in regions for i in region.positions]
        old, new = [theta[i] for i in positions], [x[i] for i in positions]
        if len(regions) == 2:
            there, back = _polar(regions, old, new)
        elif regions[0].shape == "simplex":
            there, back = _log_ratios([*old, next(lasts)], new)
            implied.append(back.pop())
        elif regions[0].shape == "positive-definite":
            there, back = _log_cholesky(old, new)
        else:
            there, back = _interval(regions[0], old[0], new[0])
        forward |= zip(positions, there, strict=True)
        inverse |= zip(positions, back, strict=True)
    return chart_of(
        block,
        (forward[i] for i in sorted(forward)),
        [*(inverse[i] for i in sorted(inverse)), *implied],
        periods=_periods(block, polar),
        poles=tuple((angle.positions[0], radius.positions[0]) for angle, radius in poles),
    )


def exact(number: float) -> sympy.Expr:
    """Return a float as a SymPy number that prints with all its digits."""
    return sympy.Integer(int(number)) if number == int(number) else sympy.Float(number, 20)


def _periods(block: Block, polar: Sequence[Region]) -> tuple[float, ...]:
    circles = (r for r in block.regions if r.shape == "circle" and r not in polar)
    periods = {circle.positions[0]: circle.upper - circle.lower for circle in circles}
    return tuple(periods.get(i, 0.0) for i in range(len(block.coordinates)))


def _interval(region: Region, theta: sympy.Symbol, x: sympy.Symbol) -> tuple[Formulas, Formulas]:
    below, above = math.isfinite(region.lower), math.isfinite(region.upper)
    if region.shape == "circle" or not (below or above):
        return [theta], [x]
    if not above:
        return [sympy.log(theta - exact(region.lower))], [exact(region.lower) + sympy.exp(x)]
    if not below:
        return [sympy.log(exact(region.upper) - theta)], [exact(region.upper) - sympy.exp(x)]
    lower, upper = exact(region.lower), exact(region.upper)
    odds = (theta - lower) / (upper - theta)
    return [sympy.log(odds)], [lower + (upper - lower) / (1 + sympy.exp(-x))]


def _polar(regions: Sequence[Region], theta: Formulas, x: Formulas) -> tuple[Formulas, Formulas]:
    """Return Cartesian coordinates, stretched so that they are logarithmic far from the pole."""
    (circle, ray), (angle, radius) = regions, theta
    rate = exact(math.tau / (circle.upper - circle.lower))
    norm = sympy.sqrt(x[0] ** 2 + x[1] ** 2)
    if math.isfinite(ray.upper):
        there, back = sympy.atanh(radius / exact(ray.upper)), exact(ray.upper) * sympy.tanh(norm)
    else:
        there, back = sympy.asinh(radius), sympy.sinh(norm)
    forward = [there * sympy.cos(rate * angle), there * sympy.sin(rate * angle)]
    return forward, [sympy.atan2(x[1], x[0]) / rate, back]


def _log_ratios(probabilities: Formulas, x: Formulas) -> tuple[Formulas, Formulas]:
    *others, last = probabilities
    odds = [*map(sympy.exp, x), sympy.S.One]
    total = sympy.Add(*odds)
    return [sympy.log(p / last) for p in others], [each / total for each in odds]


def _log_cholesky(entries: Formulas, x: Formulas) -> tuple[Formulas, Formulas]:
    """Return the coordinates of Σ = L D Lᵀ: log D on the diagonal, and the unit L below it."""
    size = math.isqrt(2 * len(entries))
    cells = [(i, j) for i in range(size) for j in range(i + 1)]
    given, free = dict(zip(cells, entries, strict=True)), dict(zip(cells, x, strict=True))
    factor: dict[tuple[int, int], sympy.Expr] = {}
    for i, j in cells:
        rest = given[i, j] - sum(factor[i, k] * factor[j, k] * factor[k, k] for k in range(j))
        factor[i, j] = rest if i == j else rest / factor[j, j]
    unit = {(i, j): 1 if i == j else free[i, j] for i, j in cells}
    return (
        [sympy.log(factor[i, j]) if i == j else factor[i, j] for i, j in cells],
        [
            sum(unit[i, k] * unit[j, k] * sympy.exp(free[k, k]) for k in range(j + 1))
            for i, j in cells
        ],
    )
