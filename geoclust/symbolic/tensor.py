"""A geometry given by its metric tensor."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from geoclust.errors import InputError
from geoclust.kernels.cache import digest
from geoclust.symbolic.block import Block, Factor, Forms
from geoclust.symbolic.blockwise import placed
from geoclust.symbolic.domains import Space, declare, describe
from geoclust.symbolic.formulas import Entries, array_function, form_of, parse_formula
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.log_densities import components
from geoclust.symbolic.store import remembered


class MetricTensor(Geometry):
    """A Riemannian metric written as a square matrix of formulas.

    ``coordinates`` maps each name to its domain, in the order of the matrix's rows. With a simplex
    the matrix has no row for its last member.
    """

    def __init__(self, tensor: Any, coordinates: Mapping[Any, Any]) -> None:
        rows = tensor.tolist() if hasattr(tensor, "tolist") else tensor
        if not isinstance(rows, list | tuple) or not all(isinstance(r, list | tuple) for r in rows):
            raise InputError("The tensor must be a square matrix: a list of rows of formulas.")
        given = (entry for row in rows for entry in row if isinstance(entry, sympy.Expr))
        own = {str(symbol): symbol for entry in given for symbol in entry.free_symbols}
        self.parameter_space = declare(coordinates, "coordinates", {}, own)
        self._vocabulary = self.parameter_space.names({})
        size = len(self.parameters)
        if len(rows) != size or any(len(row) != size for row in rows):
            raise InputError(f"The tensor must be {size} × {size}, for its {size} coordinates.")
        entries = [[parse_formula(entry, self._vocabulary) for entry in row] for row in rows]
        self._matrix = sympy.ImmutableMatrix(entries).xreplace(self.parameter_space.implied_values)
        self._key = digest(sympy.srepr((self._matrix, self.parameter_space)))
        self.factors = remembered(self._key, self._split)
        self.forms = {block: Forms(block.quadratic, block.cubic) for block, *_ in self.factors}

    def __reduce__(self) -> tuple[Any, ...]:
        return MetricTensor, (self._matrix, dict(self.parameter_space))

    def __repr__(self) -> str:
        rows = [[str(entry) for entry in row] for row in self._matrix.tolist()]
        return f"MetricTensor({rows}, {self.parameter_space.as_text()})"

    def _repr_latex_(self) -> str:
        return f"$g = {sympy.latex(self._matrix)}$"

    def _split(self) -> tuple[Factor, ...]:
        entries = self._matrix.todok()
        self._check(entries)
        theta = self.parameters
        links = (value.free_symbols | {theta[i], theta[j]} for (i, j), value in entries.items())
        parts = components.connected(self.parameter_space, links)
        return placed([(self._block(part), part) for part in parts], self.parameter_space)

    def _block(self, part: Space) -> Block:
        space = part.standard("t")
        rows = [self.parameters.index(symbol) for symbol in part.coordinates]
        matrix = self._matrix.extract(rows, rows).xreplace(part.renaming(space))
        velocities = sympy.symbols(f"v:{len(rows)}", real=True)
        upper: Entries = {(i, j): value for (i, j), value in matrix.todok().items() if i <= j}
        coordinates, regions = space.coordinates, components.regions(space)
        return Block(coordinates, velocities, regions, form_of(upper, velocities), sympy.S.Zero)

    def _check(self, entries: dict[tuple[int, int], sympy.Expr]) -> None:
        """Refuse a tensor that is not symmetric and positive definite at ordinary points."""
        points = self.random_points(np.random.default_rng(0), 16)
        matrices = np.zeros((len(points), *self._matrix.shape))
        if entries:
            values = array_function(list(entries.values()), self.parameter_space.symbols)(*points.T)
            matrices[:, *np.transpose(list(entries))] = values.T
        for point, matrix in zip(points, matrices, strict=True):
            where = describe(self.names, point)
            if not np.isfinite(matrix).all():
                raise InputError(f"The tensor is undefined at {where}; narrow the domains.")
            if not np.allclose(matrix, matrix.T, rtol=1e-10, atol=0):
                raise InputError(f"The tensor is not symmetric at {where}.")
            if not components.is_positive_definite(matrix):
                raise InputError(f"The tensor is not positive definite at {where}.")
