"""The tensors of one block of a product geometry: as formulas, and at a point."""

import contextlib
import functools
from collections.abc import Iterable

import numpy as np
import sympy
from numpy.typing import NDArray

from geoclust.symbolic import curvature
from geoclust.symbolic.block import Block, Factor, Forms
from geoclust.symbolic.curvature import Components
from geoclust.symbolic.domains import Space
from geoclust.symbolic.formulas import Array, entries_of, ordinary, precise_values
from geoclust.symbolic.store import remembered
from geoclust.symbolic.worker import OutOfTime, limited

MAX_SIMPLIFIED = 9
SIMPLIFYING_SECONDS = 20.0


def published(entry: sympy.Expr, symbols: dict[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
    """Return an entry in the user's symbols and in SymPy's ordinary functions."""
    return ordinary(entry).xreplace(symbols).replace(sympy.Subs, lambda *x: sympy.Subs(*x).doit())


def placed(blocks: Iterable[tuple[Block, Space]], whole: Space) -> tuple[Factor, ...]:
    """Return the factors of blocks whose coordinates are each one part of a parameter space."""
    column = {symbol: i for i, symbol in enumerate(whole.symbols)}
    factors = []
    for block, part in blocks:
        free = tuple(column[symbol] for symbol in part.coordinates)
        implied = tuple(column[own[-1]] for own, domain in part if domain.shape == "simplex")
        factors.append(Factor(block, free, implied))
    return tuple(factors)


@functools.lru_cache(maxsize=256)
def block_tensor(name: str, block: Block, forms: Forms) -> Components:
    """Return a tensor of one block, simplified if that can be done within the time limit."""
    symbolic = Block(block.coordinates, block.velocities, (), forms.quadratic, forms.cubic)

    def derive() -> Components:
        if len(block.coordinates) <= MAX_SIMPLIFIED:
            with contextlib.suppress(OutOfTime):
                return limited(SIMPLIFYING_SECONDS, curvature.tensor_of, name, symbolic, True)
        return limited(3 * SIMPLIFYING_SECONDS, curvature.tensor_of, name, symbolic, False)

    return remembered((name, symbolic.key), derive)


def block_metric(factor: Factor, forms: Forms, point: Array) -> Array:
    """Return a factor's metric at a point: by its formulas if they serve, else by quadrature."""
    block, theta = factor.block, point[list(factor.columns)]
    matrix = np.full((len(theta), len(theta)), np.nan)
    if forms.evaluable or block.quadrature is None:
        formulas, symbols, layout = _metric_layout(block, forms.quadratic)
        matrix = precise_values(formulas, symbols, [*theta, *point[list(factor.implied)]])[layout]
    if block.quadrature is not None and not np.isfinite(matrix).all():
        (matrix,) = block.metrics(theta[None])
    return matrix


@functools.lru_cache(maxsize=64)
def _metric_layout(
    block: Block, quadratic: sympy.Expr
) -> tuple[list[sympy.Expr], list[sympy.Symbol], NDArray[np.intp]]:
    """Return the distinct entries of a block's metric, their symbols, and where each one goes."""
    simplices = [region.positions for region in block.regions if region.shape == "simplex"]
    # A tiny last probability is taken as given: one less the others would have lost its digits.
    last = {1 - sympy.Add(*(block.coordinates[i] for i in s)): sympy.Dummy() for s in simplices}
    distinct = {sympy.S.Zero: 0}
    layout = np.zeros((len(block.coordinates),) * 2, dtype=np.intp)
    for (i, j), value in entries_of(quadratic.xreplace(last), block.velocities).items():
        layout[i, j] = layout[j, i] = distinct.setdefault(value, len(distinct))
    return list(distinct), [*block.coordinates, *last.values()], layout
