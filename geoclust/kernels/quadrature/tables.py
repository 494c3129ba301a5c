"""The tensors of a density without closed forms, as a routine for the geodesic solvers.

A point is first carried to its standard point, where locations are 0 and scales 1. If at most two
shape parameters remain, the moments there are interpolated from Chebyshev nodes, on small patches
of the shapes' logarithms or logits. A patch is filled when it is first needed, and its values do
not depend on who fills it. Elsewhere, and on a patch that is not smooth, they are integrated.
"""

import math

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels.arrays import Floats
from geoclust.kernels.compiler.binding import bind
from geoclust.kernels.compiler.jit import reduction, subroutine
from geoclust.kernels.compiler.pointers import call, fence, stack
from geoclust.kernels.compiler.routines import compile_routine
from geoclust.kernels.quadrature import MAX_AXES, MAX_PARAMETERS, MAX_SHAPES
from geoclust.kernels.quadrature.moments import HEAD, MOMENTS, SIZE, line, moment_count, moments

_ORDER = 14
_BOTH_AXES, _PATCH_NODES = 2 * _ORDER, _ORDER**2
_REACH = 12
_ANGLES = (np.arange(_ORDER) + 0.5) * np.pi / _ORDER
_NODES = np.cos(_ANGLES) / 2
_WEIGHTS = np.sin(_ANGLES) * (-1.0) ** np.arange(_ORDER)
_LAST_TWO = np.cos(np.outer([_ORDER - 2, _ORDER - 1], _ANGLES)) * 2 / _ORDER
_SMOOTH = 3e-10

# After its head, the plan holds two routines, the number of shapes (−1 for no table) and where the
# table starts. A patch is its status, then the moments at each node.
_REDUCE, _RESHAPE, _SHAPES, _TABLE, _END = range(HEAD, HEAD + 5)
_REDUCED = 2 * MAX_PARAMETERS + MAX_SHAPES
_EMPTY, _FILLED, _ROUGH = 0, 1, 2


def tensor_quadrature(
    integrand: int, size: int, states: Floats, reduce: int, reshape: int, shapes: int | None
) -> int:
    """Return the address of a routine ``(theta, v, out)``, as `Block.quadrature` describes it.

    ``states`` gives for each panel and axis the number of counts, or 0. ``reduce`` writes the
    standard point, the diagonal Jacobian of the way there, and its ``shapes`` coordinates y in the
    table, if there is one. ``reshape(y, standard, out)`` writes the standard point at another y.
    """
    if (shapes or 0) > MAX_SHAPES:
        raise InputError(f"A table of moments has at most {MAX_SHAPES} axes.")
    panels, axes = states.shape
    if size > MAX_PARAMETERS or axes > MAX_AXES:
        raise InputError(f"Quadrature takes {MAX_PARAMETERS} parameters and {MAX_AXES} variables.")
    names = {"line": line, "tensors": _tensors}
    along_line, tensors = (
        compile_routine(f"def routine(a, b, c):\n    {name}(a, b, c)\n", names, "the quadrature")
        for name in names
    )
    head = [integrand, along_line, size, axes, panels, _END, reduce, reshape]
    head += [-1 if shapes is None else shapes, _END + states.size, *states.flat]
    patch = 1 + _ORDER ** (varying := shapes or 0) * moment_count(size)
    # Only the pages of the table that are written to take up memory.
    patches = (2 * _REACH * _per_unit(varying) + 1) ** varying
    plan = np.zeros(len(head) + patches * patch)
    plan[: len(head)] = head
    return bind(tensors, plan, size)


@subroutine
def _tensors(plan: Floats, point: Floats, out: Floats) -> None:
    """Write g, Γ(0)(v, v) and T(v, v) at the θ and v that ``point`` lists."""
    d = int(plan[SIZE])
    standard, values = stack(_REDUCED), stack(MOMENTS)
    call(int(plan[_REDUCE]), point, point, standard)
    if not _interpolate(plan, standard, values):
        moments(plan, standard, values)
    for k in range(2 * d):
        out[d * d + k] = 0.0
    slot = 0
    for i in range(d):
        for j in range(i, d):
            out[i * d + j] = out[j * d + i] = values[slot] * standard[d + i] * standard[d + j]
            # The entry stands for both (i, j) and (j, i).
            both = 0.5 if i == j else 1.0
            v_i, v_j = point[d + i] * standard[d + i], point[d + j] * standard[d + j]
            for m in range(d):
                slope = both * values[slot + 1 + m]
                along = slope * point[d + m] * standard[d + m]
                out[d * d + i] += along * v_j
                out[d * d + j] += along * v_i
                out[d * d + m] -= slope * v_i * v_j
                out[d * d + d + m] += 2 * both * values[slot + 1 + d + m] * v_i * v_j
            slot += 1 + 2 * d
    for k in range(2 * d):
        out[d * d + k] *= standard[d + k % d]


@subroutine
def _interpolate(plan: Floats, standard: Floats, values: Floats) -> bool:
    """Write the moments from the table, or return False if it does not cover the point."""
    shapes, count = int(plan[_SHAPES]), moment_count(int(plan[SIZE]))
    if shapes < 0:
        return False
    middles, weights = stack(MAX_SHAPES), stack(_BOTH_AXES)
    patch, nodes, reach = 0, 1, _REACH * _per_unit(shapes)
    for axis in range(shapes):
        y = _per_unit(shapes) * standard[2 * int(plan[SIZE]) + axis]
        if not abs(y) < reach:
            return False
        middles[axis] = math.floor(y + 0.5)
        _lagrange(y - middles[axis], weights, axis * _ORDER)
        patch, nodes = patch * (2 * reach + 1) + int(middles[axis]) + reach, nodes * _ORDER
    start = int(plan[_TABLE]) + patch * (1 + nodes * count)
    status = plan[start]
    if status == _EMPTY:
        status = _fill(plan, standard, middles, start + 1, nodes)
        fence()
        plan[start] = status
    fence()
    if status == _FILLED:
        _combine(plan, start + 1, shapes, count, weights, values)
    return bool(status == _FILLED)


@subroutine
def _per_unit(shapes: int) -> int:
    """Return the number of patches to a unit of each axis."""
    return 2 if shapes > 1 else 4


@subroutine
def _lagrange(y: float, weights: Floats, offset: int) -> None:
    total = 0.0
    for k in range(_ORDER):
        weights[offset + k] = _WEIGHTS[k] / (y - _NODES[k] if y != _NODES[k] else 1e-100)
        total += weights[offset + k]
    for k in range(_ORDER):
        weights[offset + k] /= total


@reduction
def _combine(
    plan: Floats, start: int, shapes: int, count: int, weights: Floats, values: Floats
) -> None:
    first, second = _ORDER if shapes > 0 else 1, _ORDER if shapes > 1 else 1
    products = stack(_PATCH_NODES)
    for b in range(second):
        across = weights[_ORDER + b] if shapes > 1 else 1.0
        for a in range(first):
            products[b * first + a] = (weights[a] if shapes > 0 else 1.0) * across
    nodes = first * second
    for i in range(count):
        total = 0.0
        for node in range(nodes):
            total += products[node] * plan[start + i * nodes + node]
        values[i] = total


@subroutine
def _fill(plan: Floats, standard: Floats, middles: Floats, start: int, nodes: int) -> int:
    """Integrate at the nodes of a patch, and return its status."""
    d, shapes = int(plan[SIZE]), int(plan[_SHAPES])
    y, theta, values = stack(MAX_SHAPES), stack(MAX_PARAMETERS), stack(MOMENTS)
    for node in range(nodes):
        for axis in range(shapes):
            offset = _NODES[node // _ORDER if axis else node % _ORDER]
            y[axis] = (middles[axis] + offset) / _per_unit(shapes)
        call(int(plan[_RESHAPE]), y, standard, theta)
        moments(plan, theta, values)
        for i in range(moment_count(d)):
            if not abs(values[i]) < math.inf:
                return _ROUGH
            plan[start + i * nodes + node] = values[i]
    return _FILLED if _is_smooth(plan, start, nodes) else _ROUGH


@subroutine
def _is_smooth(plan: Floats, start: int, nodes: int) -> bool:
    """Return whether the last Chebyshev coefficients are tiny, on the scale that g sets."""
    d, lengths, slot, smooth = int(plan[SIZE]), stack(MAX_PARAMETERS), 0, True
    for i in range(d):
        lengths[i] = math.sqrt(_extent(plan, start + slot * nodes, nodes)[0])
        slot += (d - i) * (1 + 2 * d)
    slot = 0
    for i in range(d):
        for j in range(i, d):
            for k in range(1 + 2 * d):
                size, tail = _extent(plan, start + slot * nodes, nodes)
                scale = lengths[i] * lengths[j] * (lengths[(k - 1) % d] if k else 1.0)
                smooth &= tail <= _SMOOTH * max(size, scale)
                slot += 1
    return smooth


@subroutine
def _extent(plan: Floats, start: int, nodes: int) -> tuple[float, float]:
    """Return the largest of one moment's values on a patch, and of its last coefficients."""
    size = tail = 0.0
    for node in range(nodes):
        size = max(size, abs(plan[start + node]))
    for row in range(nodes // _ORDER):
        for last in range(2):
            along = across = 0.0
            for k in range(_ORDER):
                along += _LAST_TWO[last, k] * plan[start + row * _ORDER + k]
                across += _LAST_TWO[last, k] * plan[start + k * (nodes // _ORDER) + row]
            tail = max(tail, abs(along), abs(across))
    return size, tail
