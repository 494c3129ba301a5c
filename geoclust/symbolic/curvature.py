"""The α-connection and its curvature, from the tensors g and T of one block."""

import functools
import itertools
from collections.abc import Callable

import sympy

from geoclust.symbolic.block import Block
from geoclust.symbolic.formulas import entries_of, tidy

ALPHA = sympy.Symbol("alpha", real=True)

Components = dict[tuple[int, ...], sympy.Expr]
"""The entries of a tensor that are not zero, by index."""


class Connection:
    """Each tensor of a block, defined once from those before it, for a symbolic α.

    ``simplify`` is applied to every entry as it is made.
    """

    def __init__(self, block: Block, simplify: Callable[[sympy.Expr], sympy.Expr]) -> None:
        self._block, self._theta = block, block.coordinates
        self._simplify = functools.cache(simplify)
        self._range = range(len(self._theta))

    @functools.cached_property
    def metric(self) -> Components:
        """g_ij."""
        return self._symmetric(self._block.quadratic)

    @functools.cached_property
    def skewness(self) -> Components:
        """T_ijk."""
        return self._symmetric(self._block.cubic)

    @functools.cached_property
    def inverse(self) -> Components:
        """gⁱʲ, by cofactors. Each distinct entry is a symbol meanwhile."""
        masks = {value: sympy.Dummy() for value in self.metric.values()}
        size = len(self._theta)
        g = sympy.Matrix(size, size, lambda i, j: masks.get(self.metric.get((i, j)), 0))
        adjugate, determinant = g.to_DM().adj_det()
        values = {symbol: value for value, symbol in masks.items()}
        cofactors = adjugate.to_Matrix().xreplace(values)
        total = self._simplify(adjugate.domain.to_sympy(determinant).xreplace(values))
        return self._tensor(2, lambda i, j: cofactors[i, j] / total)

    @functools.cached_property
    def first_kind(self) -> Components:
        """Γ_ij,k = ½ (∂_i g_jk + ∂_j g_ik − ∂_k g_ij − α T_ijk)."""
        slope = functools.partial(self._derivative, self.metric)
        return self._tensor(
            3,
            lambda i, j, k: (
                (slope(i, j, k) + slope(j, i, k) - slope(k, i, j)) / 2
                - ALPHA * self.skewness.get((i, j, k), 0) / 2
            ),
        )

    @functools.cached_property
    def second_kind(self) -> Components:
        """Γᵏ_ij = gᵏˡ Γ_ij,l, indexed [k, i, j]."""
        first, inverse = self.first_kind, self.inverse
        return self._tensor(3, lambda k, i, j: self._sum(inverse, (k, None), first, (i, j, None)))

    @functools.cached_property
    def covariant_riemann(self) -> Components:
        """R_lkij = ∂_i Γ_jk,l − Γᵐ_jk Γ*_il,m − (the same with i and j swapped).

        Γ* is the connection for −α. In this form no inverse is differentiated.
        """
        dual = {index: x.xreplace({ALPHA: -ALPHA}) for index, x in self.first_kind.items()}

        def half(m: int, k: int, i: int, j: int) -> sympy.Expr:
            turn = self._sum(self.second_kind, (None, j, k), dual, (i, m, None))
            return self._derivative(self.first_kind, i, j, k, m) - turn

        return self._alternating(lambda m, k, i, j: half(m, k, i, j) - half(m, k, j, i))

    @functools.cached_property
    def riemann(self) -> Components:
        """Rˡ_kij = gˡᵐ R_mkij."""
        lowered = self.covariant_riemann
        return self._alternating(
            lambda m, k, i, j: self._sum(self.inverse, (m, None), lowered, (None, k, i, j))
        )

    @functools.cached_property
    def ricci(self) -> Components:
        """R_kj = Rⁱ_kij."""
        return self._tensor(
            2, lambda k, j: sum(self.riemann.get((i, k, i, j), 0) for i in self._range)
        )

    @functools.cached_property
    def scalar(self) -> Components:
        """R = gᵏʲ R_kj."""
        return self._tensor(
            0, lambda: sum(x * self.ricci.get(i, 0) for i, x in self.inverse.items())
        )

    def _symmetric(self, form: sympy.Expr) -> Components:
        return {
            order: simple
            for index, value in entries_of(form, self._block.velocities).items()
            if (simple := self._simplify(value)) != 0
            for order in itertools.permutations(index)
        }

    def _tensor(self, rank: int, entry: Callable[..., sympy.Expr]) -> Components:
        indices = itertools.product(self._range, repeat=rank)
        values = ((index, self._simplify(sympy.S(entry(*index)))) for index in indices)
        return {index: value for index, value in values if value != 0}

    def _alternating(self, entry: Callable[..., sympy.Expr]) -> Components:
        """Return a tensor of rank 4 that changes sign with its last two indices."""
        upper = self._tensor(4, lambda m, k, i, j: entry(m, k, i, j) if i < j else 0)
        return upper | {(m, k, j, i): -value for (m, k, i, j), value in upper.items()}

    def _derivative(self, tensor: Components, by: int, *index: int) -> sympy.Expr:
        return tensor[index].diff(self._theta[by]) if index in tensor else sympy.S.Zero

    def _sum(
        self, a: Components, i: tuple[int | None, ...], b: Components, j: tuple[int | None, ...]
    ) -> sympy.Expr:
        """Return the sum of a[i] b[j] over the index that is given as None."""

        def at(tensor: Components, index: tuple[int | None, ...], n: int) -> sympy.Expr:
            return tensor.get(tuple(n if k is None else k for k in index), sympy.S.Zero)

        return sympy.Add(*(at(a, i, n) * at(b, j, n) for n in self._range))


_connection = functools.lru_cache(maxsize=16)(Connection)


def tensor_of(name: str, block: Block, simplified: bool) -> Components:
    """Return one of the tensors that `Connection` defines.

    Each unevaluated expectation is an unknown function meanwhile, so that its derivatives are too.
    """
    forms, theta = sympy.Tuple(block.quadratic, block.cubic), block.coordinates
    integrals = sympy.ordered(forms.atoms(sympy.Integral, sympy.Sum))
    unknown = {part: sympy.Function(f"E{i}")(*theta) for i, part in enumerate(integrals)}
    masked = Block(theta, block.velocities, (), *forms.xreplace(unknown))
    connection = _connection(masked, tidy if simplified else sympy.S)
    tensor: Components = getattr(connection, name)
    known = {function: part for part, function in unknown.items()}
    for slope in sympy.Tuple(*tensor.values()).atoms(sympy.Derivative) if known else ():
        integral = slope.expr.xreplace(known)
        known[slope] = functools.reduce(_under_the_integral, slope.variables, integral)
    return {index: value.xreplace(known) for index, value in tensor.items()}


def _under_the_integral(formula: sympy.Expr, symbol: sympy.Symbol) -> sympy.Expr:
    if isinstance(formula, sympy.Sum):
        return sympy.Sum(formula.function.diff(symbol), *formula.limits)
    return formula.diff(symbol)
