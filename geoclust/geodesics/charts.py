"""Coordinates for a block, and the unconstrained ones that its domains call for."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from geoclust.kernels import Floats
from geoclust.symbolic import Block, Domain, Region
from geoclust.symbolic.domains.maps import real_line_map
from geoclust.symbolic.edges import Pole
from geoclust.symbolic.formulas.calculus import along

Formulas = list[sympy.Expr]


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
        pushed = _numeric(self.parameters, self.forward, True)(theta, velocity)
        # The root of a parameter that rests at 0 gives 0 / 0.
        return np.where(np.isnan(pushed), 0.0, pushed)

    def pull(self, x: Floats, velocity: Floats) -> Floats:
        """Return a velocity of the coordinates as one of the parameters."""
        return _numeric(self.symbols, self.inverse, True)(x, velocity)


class Roots(Chart):
    """The square roots of any number of probabilities, without a formula for each."""

    def __init__(self) -> None:
        super().__init__((), (), ())

    def encode(self, theta: Floats) -> Floats:
        return np.sqrt(theta)

    def decode(self, x: Floats) -> Floats:
        return x * x

    def push(self, theta: Floats, velocity: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.where(velocity == 0, 0.0, velocity / (2 * np.sqrt(theta)))

    def pull(self, x: Floats, velocity: Floats) -> Floats:
        return 2 * x * velocity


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
    implied: Formulas = []
    for regions in [*poles, *((region,) for region in block.regions if region not in polar)]:
        positions = [i for region in regions for i in region.positions]
        old, new = [theta[i] for i in positions], [x[i] for i in positions]
        if len(regions) == 2:
            there, back = _polar(regions, old, new)
        else:
            (region,) = regions
            domain = Domain(region.shape, exact(region.lower), exact(region.upper))
            old += [next(lasts)] if region.shape == "simplex" else []
            there, back = real_line_map(domain, old, new)
            implied += back[len(new) :]
        forward |= zip(positions, there, strict=True)
        inverse |= zip(positions, back, strict=False)
    return chart_of(
        block,
        (forward[i] for i in sorted(forward)),
        [*(inverse[i] for i in sorted(inverse)), *implied],
        periods=_periods(block, polar),
        poles=tuple((angle.positions[0], radius.positions[0]) for angle, radius in poles),
    )


def both_ways(a: Any, b: Any, period: float) -> tuple[Any, ...]:
    """Return where a path from ``a`` to ``b`` ends: for an angle, the short way and the long."""
    if not period:
        return (b,)
    nearest = b - period * np.round((b - a) / period)
    return nearest, nearest - np.copysign(period, nearest - a)


def exact(number: float) -> sympy.Expr:
    """Return a float as a SymPy number that prints with all its digits."""
    return sympy.Integer(int(number)) if number % 1 == 0 else sympy.Float(number, 20)


def _periods(block: Block, polar: Sequence[Region]) -> tuple[float, ...]:
    circles = (r for r in block.regions if r.shape == "circle" and r not in polar)
    periods = {circle.positions[0]: circle.upper - circle.lower for circle in circles}
    return tuple(periods.get(i, 0.0) for i in range(len(block.coordinates)))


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
