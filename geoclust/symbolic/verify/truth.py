"""The true entries of a geometry's tensors: as formulas where they have them, and as numbers."""

import functools
from collections.abc import Sequence

import numpy as np
import sympy

from geoclust.symbolic.curvature import Components
from geoclust.symbolic.formulas import Array, is_closed, precise_values
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.notation import Index, Tensor
from geoclust.symbolic.verify.comparison import Values, probe_points
from geoclust.symbolic.verify.local import Local, source_of
from geoclust.symbolic.worker import OutOfTime

# Quadrature and finite differences keep to the first, ordinary points.
_SPREADS = (1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4)
_ALPHAS = np.array([0.7, -0.4, 1.3, 0.2, -1.6, 0.55, -0.85, 2.1, -0.1, 0.9, -2.4, 0.35])
_NUMERIC_POINTS = 5


class Truth:
    """The reference values of a geometry's tensors at fixed probe points (θ, α)."""

    def __init__(self, geometry: Geometry, alpha: sympy.Symbol) -> None:
        self.geometry, self.alpha = geometry, alpha
        self.symbols = (*geometry.parameters, alpha)
        self.points = np.column_stack([probe_points(geometry, _SPREADS), _ALPHAS])
        self._formulas = functools.cache(self._find_formulas)
        self._tensor = functools.cache(lambda f, row, *what: self.local(f, row).tensor(*what))
        self._source = functools.cache(source_of)
        self.evaluate = functools.cache(self._evaluate)
        """Returns a formula's values at the points."""

    def formula(self, tensor: Tensor, index: Index, alpha: sympy.Expr) -> sympy.Expr | None:
        """Return an entry for α given as a formula in the symbol, or None without a closed form."""
        entries = self._formulas(tensor)
        if entries is None or not is_closed(entry := entries.get(index, sympy.S.Zero)):
            return None
        return entry.xreplace({self.alpha: alpha})

    def values(self, tensor: Tensor, index: Index, alpha: sympy.Expr) -> Values:
        """Return an entry at the points."""
        if (formula := self.formula(tensor, index, alpha)) is not None:
            return Values.exact(self.evaluate(formula))
        result = np.full((2, len(self.points)), np.nan)
        for row, value in enumerate(self.evaluate(alpha)[:_NUMERIC_POINTS]):
            result[:, row] = 0, 1e-24
            for factor, positions in enumerate(self.geometry.positions):
                if {*index} <= {*positions}:
                    at = tuple(map(positions.index, index))
                    entries, slack = self._tensor(factor, row, tensor.source, value)
                    result[:, row] += entries[at], slack[at]
        return Values(*result)

    def local(self, factor: int, row: int) -> Local:
        """Return one block of the geometry around one of the points."""
        parts, block = self.geometry.parts, self.geometry.factors[factor].block
        component = parts[factor].component if parts else None
        source = self._source(block, self.geometry.forms[block], component)
        return Local(block, source, self.points[row, self.geometry.positions[factor]])

    def _find_formulas(self, tensor: Tensor) -> Components | None:
        if tensor.has_alpha and not tensor.is_closed(self.geometry):
            return None
        try:
            return tensor.entries(self.geometry, self.alpha)
        except OutOfTime:
            return None

    def _evaluate(self, formula: sympy.Expr) -> Array:
        return values_at(formula, self.symbols, self.points)


def values_at(formula: sympy.Expr, symbols: Sequence[sympy.Symbol], points: Array) -> Array:
    """Return a formula's precise value at each row of ``points``, or NaN."""
    present = formula.free_symbols
    used = [i for i, symbol in enumerate(symbols) if symbol in present]
    own = [symbols[i] for i in used]
    return np.array([precise_values([formula], own, point[used])[0] for point in points])
