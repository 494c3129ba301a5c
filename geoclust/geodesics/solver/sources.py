"""Generate the routines that give a block's speed and acceleration in a chart.

A flow routine reads a position x and a velocity v, with α after v's entries, and writes a state:

- at SPEED, g(v, v);
- at GROWTH, (α/2) T(v, v, v) / g(v, v), the rate at which an α-geodesic gains log speed;
- from ACCELERATION, that of an α-geodesic run at constant speed:
  −Γ(0)(v, v) + (α/2) g⁻¹ T(v, v, ·) − growth · v;
- after it the frame: the upper triangular F with FᵀF = g, row by row.

A speed routine writes SPEED alone.
"""

from collections.abc import Sequence

import sympy

from geoclust.geodesics.charts import Chart, Formulas, numbered
from geoclust.geodesics.solver.state import ACCELERATION
from geoclust.kernels.formulas import formulas_source, routine_source, slots, statements
from geoclust.symbolic import Block
from geoclust.symbolic.block import Terms, geodesic_terms
from geoclust.symbolic.formulas.calculus import along, jacobian

# Polar formulas are 0/0 at the pole. So near it, errors of rounding and of position are alike.
_POLE_RADIUS = 3e-8


def speed_source(block: Block, chart: Chart) -> str:
    """Return a speed routine for a block whose metric has a closed form."""
    x, v = chart.symbols, numbered("v", len(chart.symbols))
    theta = chart.inverse[: len(x)]
    values = [*theta, *map(along(x, v), theta)]
    moved = dict(zip(block.coordinates + block.velocities, values, strict=True))
    return formulas_source([sympy.sympify(block.quadratic).xreplace(moved)], x, v)


def flow_source(block: Block, chart: Chart, skewed: bool) -> str:
    """Return a flow routine; unless ``skewed``, one that takes α to be 0.

    For a block without closed forms, it reads the address of the quadrature after α.
    """
    size = len(block.coordinates)
    x, v = chart.symbols, numbered("v", size)
    theta = chart.inverse[:size]
    slope = along(x, v)
    inputs = _inputs("x", x) | _inputs("v", v)
    lines = []
    for pole, (i, j) in enumerate(chart.poles):
        near = f"x[{i}]**2 + x[{j}]**2 < {_POLE_RADIUS**2}"
        lines.append(f"nudged{pole} = {_POLE_RADIUS} if {near} else x[{i}]")
        inputs[x[i]] = f"nudged{pole}"
    lines += [f"theta, rate = stack({size}), stack({size})"]
    lines += statements(slots("theta", theta) | slots("rate", map(slope, theta)), inputs, "early")
    inputs |= _inputs("theta", block.coordinates) | _inputs("rate", block.velocities)
    if block.quadratic is None or (skewed and block.cubic is None):
        numbers = numbered("term", size * (size + 2))
        lines += [f"terms = stack({len(numbers)})", f"call(int(v[{size + 1}]), theta, rate, terms)"]
        inputs |= _inputs("terms", numbers)
        rows = [list(numbers[i : i + size]) for i in range(0, len(numbers), size)]
        terms = rows[:size], rows[size], rows[size + 1]
    else:
        cubic = block.cubic if skewed else sympy.S.Zero
        terms = geodesic_terms(block.quadratic, cubic, block.coordinates, block.velocities)
    # A logarithmic chart's derivatives are its parameters again, which are at hand.
    known = dict(zip(theta, block.coordinates, strict=True))
    partials = [[entry.xreplace(known) for entry in row] for row in jacobian(theta, x)]
    bend = [slope(slope(formula)).xreplace(known) for formula in theta]
    metric, connection, skew = _in_chart(terms, partials, bend)
    outputs = slots("state", connection, ACCELERATION) | (slots("skew", skew) if skewed else {})
    for i, row in enumerate(metric):
        outputs |= slots("state", row, ACCELERATION + size + i * size + i)
    lines += [f"skew = stack({size})", *statements(outputs, inputs)]
    lines += [f"complete({size}, v, {f'v[{size}]' if skewed else 0.0}, skew, state)"]
    return routine_source("x, v, state", lines)


def _inputs(array: str, symbols: Sequence[sympy.Symbol]) -> dict[sympy.Symbol, str]:
    return {symbol: code for code, symbol in slots(array, symbols).items()}


def _in_chart(terms: Terms, partials: list[Formulas], bend: Formulas) -> Terms:
    """Return the upper triangle of JᵀgJ, Jᵀ(Γ + g · bend) and JᵀT, where J = ∂θ/∂x."""
    metric, connection, skew = terms
    columns = list(zip(*partials, strict=True))
    halves = [[_dot(row, column) for row in metric] for column in columns]
    bent = [part + _dot(row, bend) for part, row in zip(connection, metric, strict=True)]
    return (
        [[_dot(column, half) for half in halves[i:]] for i, column in enumerate(columns)],
        [_dot(column, bent) for column in columns],
        [_dot(column, skew) for column in columns],
    )


def _dot(a: Sequence[sympy.Expr], b: Sequence[sympy.Expr]) -> sympy.Expr:
    return sympy.Add(*(p * q for p, q in zip(a, b, strict=True) if p != 0 and q != 0))
