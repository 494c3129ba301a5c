"""Recognise a block as flat, hyperbolic or spherical, from its metric tensor alone.

A closed form needs an isometry onto the model space, so candidates are tried: a power or a
logarithm of each coordinate for the half-space and flat space, and the usual charts of the sphere.
The tensor must equal the model's exactly, in rational arithmetic, at several generic points.
"""

import itertools
import math
import random
from collections.abc import Iterator

import numpy as np
import sympy

from geoclust.geodesics.block_geometry import BlockGeometry
from geoclust.geodesics.charts import Chart, Formulas, chart_of, exact, numbered, parameters_of
from geoclust.geodesics.closed_forms.flat import Flat
from geoclust.geodesics.closed_forms.hyperbolic import Hyperbolic
from geoclust.geodesics.closed_forms.spherical import Spherical
from geoclust.kernels import Floats
from geoclust.symbolic import Block, Region
from geoclust.symbolic.formulas.calculus import along, jacobian, lowered
from geoclust.symbolic.store import memoised

_Sample = dict[sympy.Symbol, sympy.Expr]
_Rescaling = tuple[sympy.Expr, sympy.Expr]
"""A formula in z, and its inverse."""
_ELEMENTARY = (sympy.exp, sympy.sin, sympy.cos)
_Z = sympy.Symbol("z")


@memoised
def closed_form_of(block: Block) -> BlockGeometry | None:
    """Return the closed-form geometry of a block, if one is recognised."""
    if block.quadratic is None:
        return None
    functions = block.quadratic.atoms(sympy.core.function.Application)
    if any(f.free_symbols and not isinstance(f, _ELEMENTARY) for f in functions):
        return None
    samples = _samples(block)
    # A feature far from the samples is too faint there to be told from nothing in good time.
    if any(abs(f.exp.xreplace(samples[0])) > 40 for f in functions if f.func is sympy.exp):
        return None
    return _sphere(block, samples) or _half_space(block, samples)


def _samples(block: Block) -> list[_Sample]:
    """Return generic rational points and velocities. Square roots of rescalings stay rational."""
    generator = random.Random(0)
    count = len(block.coordinates)
    ends = {i: r.lower if r.shape == "interval" else 0 for r in block.regions for i in r.positions}
    starts = [sympy.Rational(ends[i]) if math.isfinite(ends[i]) else 0 for i in range(count)]
    return [
        {
            symbol: start + sympy.Rational(generator.randrange(100, 999), 1009 * count) ** 2
            for symbol, start in zip(block.coordinates + block.velocities, starts * 2, strict=True)
        }
        for _ in range(3)
    ]


def _constant(values: list[sympy.Expr]) -> bool:
    first, *others = values
    for other in others:
        gap = other - first
        if gap != 0 and not (abs(gap.evalf(30)) < 1e-25 * abs(first) and sympy.simplify(gap) == 0):
            return False
    return True


def _sphere(block: Block, samples: list[_Sample]) -> BlockGeometry | None:
    for chart, convex in _spherical_charts(block):
        slope = along(theta := block.coordinates, block.velocities)
        implied = dict.fromkeys(chart.parameters[len(theta) :], 1 - sum(theta))
        unit = sympy.Add(*(slope(formula.xreplace(implied)) ** 2 for formula in chart.forward))
        ratios = [(block.quadratic / unit).xreplace(sample) for sample in samples]
        if _constant(ratios):
            return Spherical(chart, math.sqrt(ratios[0]), convex)
    return None


def _spherical_charts(block: Block) -> Iterator[tuple[Chart, bool]]:
    """Yield maps onto the unit sphere that suit the domains, and whether each image is convex."""
    theta, regions = block.coordinates, block.regions
    x = numbered("x", len(theta) + 1)
    if [region.shape for region in regions] == ["simplex"]:
        yield chart_of(block, map(sympy.sqrt, parameters_of(block)), [u**2 for u in x]), True
    elif regions == (Region("interval", (0,), 0.0, 1.0),):
        yield chart_of(block, [sympy.sqrt(theta[0]), sympy.sqrt(1 - theta[0])], [x[0] ** 2]), True
    elif len(theta) > 1 and all(r == Region("interval", r.positions) for r in regions):
        square = sum(t**2 for t in theta)
        stereographic = [u / (1 + square) for u in (*(2 * t for t in theta), 1 - square)]
        yield chart_of(block, stereographic, [u / (1 + x[-1]) for u in x[:-1]]), False
    elif len(theta) == 2 == len(regions):
        for circle, arc in itertools.permutations(regions):
            spans = [region.upper - region.lower for region in (circle, arc)]
            if circle.shape == "circle" and np.allclose(spans, [math.tau, math.pi], rtol=1e-12):
                yield _polar_sphere(block, circle, arc), False


def _polar_sphere(block: Block, circle: Region, arc: Region) -> Chart:
    x, pole = numbered("x", 3), sympy.nsimplify(arc.lower / math.pi, rational=True) * sympy.pi
    longitude = block.coordinates[circle.positions[0]]
    down = block.coordinates[arc.positions[0]] - pole
    ring = sympy.sin(down)
    forward = [ring * sympy.cos(longitude), ring * sympy.sin(longitude), sympy.cos(down)]
    inverse = [sympy.atan2(x[1], x[0]), pole + sympy.atan2(sympy.sqrt(x[0] ** 2 + x[1] ** 2), x[2])]
    return chart_of(block, forward, inverse if circle.positions == (0,) else inverse[::-1])


def _rescalings(region: Region) -> list[_Rescaling]:
    """Return monotonic functions of an interval, with their inverses."""
    pairs = [(_Z, _Z)]
    if math.isfinite(region.lower):
        lower = sympy.Rational(region.lower)
        pairs.append((sympy.log(_Z - lower), lower + sympy.exp(_Z)))
        powers = map(sympy.Rational, ("1/2", "-1/2", "-1", "2", "-2"))
        pairs += [((_Z - lower) ** p, lower + _Z ** (1 / p)) for p in powers]
    else:
        rates = map(sympy.Rational, ("1", "-1", "1/2", "-1/2"))
        pairs += [(sympy.exp(rate * _Z), sympy.log(_Z) / rate) for rate in rates]
    return pairs


def _image(region: Region, rescaling: _Rescaling) -> set[float]:
    there = sympy.lambdify(_Z, rescaling[0], [np])
    with np.errstate(all="ignore"):
        return set(there(np.array([region.lower, region.upper])).tolist())


def _half_space(block: Block, samples: list[_Sample]) -> BlockGeometry | None:
    """Look for rescaled coordinates in which g is M / y² or M, for a constant matrix M."""
    if any(region.shape != "interval" for region in block.regions):
        return None
    regions = sorted(block.regions, key=lambda region: region.positions)
    tensor = sympy.Matrix(jacobian(lowered(block.quadratic, block.velocities, 2), block.velocities))
    tensors = [tensor.xreplace(sample) for sample in samples]
    choices = [_rescalings(region) for region in regions]
    if flat := _straighten(block, samples, tensors, choices):
        return Flat(_linear_chart(block, flat[0], np.asarray(np.linalg.cholesky(flat[1]).T)))
    for j, theta in enumerate(block.coordinates if len(regions) > 1 else ()):
        for y in choices[j]:
            heights = (y[0].subs(_Z, sample[theta]) for sample in samples)
            scaled = [g * height**2 for g, height in zip(tensors, heights, strict=True)]
            found = _straighten(block, samples, scaled, [*choices[:j], [y], *choices[j + 1 :]])
            if found and _holds_geodesics(regions, *found, j):
                return _hyperbolic(block, *found, j)
    return None


def _holds_geodesics(
    regions: list[Region], rescalings: list[_Rescaling], matrix: Floats, j: int
) -> bool:
    """Return whether the domain is open upwards along j, and sideways where there is a shear."""
    images = [_image(*each) for each in zip(regions, rescalings, strict=True)]
    whole = all(images[i] == {-math.inf, math.inf} for i in np.flatnonzero(matrix[j]) if i != j)
    return whole and min(images[j]) >= 0 and max(images[j]) == math.inf


def _straighten(
    block: Block, samples: list[_Sample], tensors: Formulas, choices: list[list[_Rescaling]]
) -> tuple[list[_Rescaling], Floats] | None:
    """Return a rescaling of each coordinate that makes the tensor constant, and that constant."""
    chosen, slopes = [], []
    for i, (theta, candidates) in enumerate(zip(block.coordinates, choices, strict=True)):
        for rescaling in candidates:
            slope = [rescaling[0].diff(_Z).subs(_Z, sample[theta]) for sample in samples]
            if _constant([tensor[i, i] / s**2 for tensor, s in zip(tensors, slope, strict=True)]):
                chosen.append(rescaling)
                slopes.append(slope)
                break
        else:
            return None
    matrix = np.zeros((len(chosen),) * 2)
    for i, j in tensors[0].todok():
        values = [g[i, j] / (a * b) for g, a, b in zip(tensors, slopes[i], slopes[j], strict=True)]
        if not _constant(values):
            return None
        matrix[i, j] = values[0]
    return chosen, matrix


def _hyperbolic(block: Block, rescalings: list[_Rescaling], matrix: Floats, j: int) -> Hyperbolic:
    order = [*(i for i in range(len(matrix)) if i != j), j]
    root = np.linalg.cholesky(matrix[np.ix_(order, order)]).T
    linear = np.empty_like(root)
    # The first coordinate is left unscaled, since rounding a large location would cost digits.
    linear[:, order] = root / root[0, 0]
    return Hyperbolic(_linear_chart(block, rescalings, linear), float(root[-1, -1]))


def _linear_chart(block: Block, rescalings: list[_Rescaling], linear: Floats) -> Chart:
    def times(matrix: Floats, vector: Formulas) -> Formulas:
        return [sum(exact(m) * v for m, v in zip(row, vector, strict=True) if m) for row in matrix]

    rescaled = [f.subs(_Z, t) for (f, _), t in zip(rescalings, block.coordinates, strict=True)]
    unmixed = times(np.asarray(np.linalg.inv(linear)), list(numbered("x", len(linear))))
    inverse = [back.subs(_Z, u) for (_, back), u in zip(rescalings, unmixed, strict=True)]
    return chart_of(block, times(linear, rescaled), inverse)
