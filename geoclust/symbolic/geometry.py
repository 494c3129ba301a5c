"""The tensors of a product of blocks: what a family and a given metric tensor have in common."""

import functools
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import sympy
from numpy.typing import ArrayLike

from geoclust.errors import ConvergenceError, InputError, PointError
from geoclust.inputs.labelled import explained, unlabelled
from geoclust.symbolic.block import Block, Factor, Forms
from geoclust.symbolic.blockwise import SIMPLIFYING_SECONDS, block_metric, block_tensor, published
from geoclust.symbolic.curvature import ALPHA, Components
from geoclust.symbolic.domains import Domain, Space, faults
from geoclust.symbolic.formulas import Array, parse_formula, tidy
from geoclust.symbolic.worker import attempted

MAX_ENTRIES = 2_000_000

Alpha: TypeAlias = float | sympy.Expr


class Model(NamedTuple):
    """A space with geodesics of its own: a simplex of some radius, or normals in so many axes."""

    space: Literal["simplex", "normal"]
    size: float


class Geometry:
    """A metric with its α-connections. Tensors are SymPy formulas, built when first asked for.

    ``alpha`` is a number or a SymPy symbol everywhere; 0 gives the Levi-Civita connection.
    """

    sample_space = Space()
    parameter_space: Space
    factors: tuple[Factor, ...]
    """The independent blocks."""
    forms: dict[Block, Forms]
    parts: Sequence[Any] = ()
    """The components of the density, if there is one: a `DerivedComponent` for each factor."""
    model: "Model | None" = None
    """Set if shortest paths need none of the tensors."""
    _key: str
    _vocabulary: dict[str, sympy.Expr]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Geometry) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __deepcopy__(self, memo: Any) -> "Geometry":
        return self

    @functools.cached_property
    def parameters(self) -> tuple[sympy.Symbol, ...]:
        """The coordinates of the tensors, in order. The last member of a simplex is not one."""
        return self.parameter_space.coordinates

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """The names of a point's entries, with the last member of a simplex."""
        return tuple(map(str, self.parameter_space.symbols))

    @functools.cached_property
    def _free_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.parameters))

    @property
    def domains(self) -> dict[sympy.Symbol, Domain]:
        """The domain of each variable and parameter."""
        return (self.sample_space + self.parameter_space).domains

    def parse(self, formula: object, **extra: sympy.Expr) -> sympy.Expr:
        """Return a formula in these symbols and the ``extra`` names, read by the allow-list."""
        parsed = parse_formula(formula, extra | self.vocabulary())
        return parsed.xreplace(self.parameter_space.implied_values)

    def vocabulary(self) -> dict[str, sympy.Expr]:
        """Return the names that a formula may use."""
        return self._vocabulary

    def random_points(self, rng: np.random.Generator, count: int, spread: float = 1.0) -> Array:
        """Return a (count, len(names)) array of points well inside the domain."""
        return self.parameter_space.random_points(rng, count, spread)

    def check_points(self, points: Array) -> None:
        """Raise a PointError for the first row of an (n, len(names)) array outside the domain."""
        if points.shape[1] != len(self.names):
            raise PointError(0, f"has {points.shape[1]} entries, but needs {self._needed()}")
        self._check_values(points)

    def _check_values(self, points: Array) -> None:
        space = self.parameter_space
        if any(faults(space, points)) and (
            fault := min(faults(space, points, np.isfinite(self.edges)), default=None)
        ):
            raise PointError(*fault)

    @functools.cached_property
    def edges(self) -> Array:
        """For each entry of a point, its least and its greatest value; NaN where it has none."""
        return np.full((2, len(self.names)), np.nan)

    def on_edge(self, points: Array) -> np.ndarray:
        """Mark the entries of points that are at one of the `edges`."""
        return np.asarray((points == self.edges[0]) | (points == self.edges[1]))

    def _needed(self) -> str:
        shown = self.names if len(self.names) <= 8 else (*self.names[:2], "…", self.names[-1])
        return f"{len(self.names)}: {', '.join(shown)}"

    def full_point(self, theta: ArrayLike) -> Array:
        """Return a checked point with all its entries; a simplex's last one may be left out."""
        if type(theta) not in (list, tuple, np.ndarray):
            free = self._free_names
            names = free if {*getattr(theta, "keys", tuple)()} == {*free} else self.names
            with explained("The point"):
                theta = unlabelled(theta, 1, {}, lambda _: names)
        try:
            point = np.atleast_1d(np.asarray(theta, dtype=float))
        except (TypeError, ValueError):
            raise InputError(f"A point is a list of numbers, {self._needed()}.") from None
        if point.ndim > 1:
            raise InputError(f"A point is one flat list of numbers, {self._needed()}.")
        if len(point) < len(self.names):
            point = self._completed(point)
        try:
            self.check_points(point[None])
        except PointError as error:
            raise InputError(f"The point {error.reason}.") from None
        return point

    def _completed(self, point: Array) -> Array:
        whole = len(point) == len(self.parameters)
        return self.parameter_space.completed(point) if whole else point

    def metric_at(self, theta: ArrayLike) -> Array:
        """Return the matrix g_ij at one point, as a NumPy array."""
        point = self.full_point(theta)
        matrix = np.zeros((len(self.parameters),) * 2)
        for factor, positions in zip(self.factors, self.positions, strict=True):
            cells = np.ix_(positions, positions)
            matrix[cells] = block_metric(factor, self.forms[factor.block], point)
        if not np.isfinite(matrix).all():
            raise ConvergenceError(
                f"The metric at {point.tolist()} is infinite or cannot be computed accurately; "
                "keep to a part of the domain where its integrals converge."
            )
        return matrix

    @functools.cached_property
    def metric_tensor(self) -> sympy.Matrix:
        """The matrix g[i, j]."""
        size = len(self.parameters)
        return sympy.ImmutableMatrix(sympy.SparseMatrix(size, size, self.entries("metric")))

    def christoffel(self, alpha: Alpha = 0, kind: int = 2) -> sympy.Array:
        """Return Γᵏ_ij as G[k, i, j], or with ``kind=1`` Γ_ij,k as G[i, j, k]."""
        if kind not in (1, 2):
            raise InputError(f"kind must be 1 or 2, not {kind!r}.")
        return self._array("first_kind" if kind == 1 else "second_kind", 3, alpha)

    def geodesic_equations(self, alpha: Alpha = 0) -> list[sympy.Eq]:
        """Return θ̈ᵏ + Γᵏ_ij θ̇ⁱ θ̇ʲ = 0 for each k, with the parameters as functions of t."""
        time = sympy.Symbol(next(t for t in ("t", "s", "tau", "t_") if t not in self.names))
        path = {p: sympy.Function(str(p), real=True)(time) for p in self.parameters}
        speeds = [curve.diff(time) for curve in path.values()]
        sides = [[speed.diff(time)] for speed in speeds]
        for (k, i, j), value in self.entries("second_kind", alpha).items():
            sides[k].append(value.xreplace(path) * speeds[i] * speeds[j])
        return [sympy.Eq(sympy.Add(*terms), 0) for terms in sides]

    def riemann(self, alpha: Alpha = 0) -> sympy.Array:
        """Return R[l, k, i, j] = ∂_i Γˡ_jk − ∂_j Γˡ_ik + Γˡ_im Γᵐ_jk − Γˡ_jm Γᵐ_ik."""
        return self._array("riemann", 4, alpha)

    def ricci(self, alpha: Alpha = 0) -> sympy.Matrix:
        """Return the Ricci matrix R[k, j] = Rⁱ_kij."""
        return self._array("ricci", 2, alpha).tomatrix().as_immutable()

    def scalar_curvature(self, alpha: Alpha = 0) -> sympy.Expr:
        """Return gᵏʲ R_kj, which in two dimensions is twice the Gaussian curvature."""
        return self.entries("scalar", alpha).get((), sympy.S.Zero)

    def sectional_curvature(self, alpha: Alpha = 0, plane: Sequence[Any] = (0, 1)) -> sympy.Expr:
        """Return ⟨R(u, w) w, u⟩ / (⟨u, u⟩ ⟨w, w⟩ − ⟨u, w⟩²), averaged over the order of u and w.

        ``plane`` gives u and w, each as a parameter (its name, symbol or index) or as a vector.
        """
        if len(plane) != 2 or len(self.parameters) < 2:
            raise InputError("A sectional curvature needs a plane of two directions.")
        u, w = (self._direction(direction) for direction in plane)
        g = self.metric_tensor
        area = u.dot(g * u) * w.dot(g * w) - u.dot(g * w) ** 2
        if sympy.Matrix.hstack(u, w).rank() < 2:
            raise InputError("The two directions of the plane are parallel.")
        turn = sum(
            value * (u[m] * w[k] - w[m] * u[k]) * u[i] * w[j] / 2
            for (m, k, i, j), value in self.entries("covariant_riemann", alpha).items()
        )
        tidied = attempted(SIMPLIFYING_SECONDS, tidy, turn / area)
        return turn / area if tidied is None else tidied

    def _direction(self, direction: Any) -> sympy.Matrix:
        names = self._free_names
        if str(direction) in names:
            direction = names.index(str(direction))
        if isinstance(direction, int) and 0 <= direction < len(names):
            return sympy.eye(len(names))[:, direction]
        if np.shape(direction) != (len(names),):
            raise InputError(f"{direction!r} is neither a parameter nor a vector of {len(names)}.")
        return sympy.Matrix([self.parse(entry) for entry in direction])

    @functools.cached_property
    def positions(self) -> list[list[int]]:
        """The indices in the tensors of each factor's coordinates."""
        position = {str(symbol): i for i, symbol in enumerate(self.parameters)}
        return [[position[self.names[c]] for c in factor.columns] for factor in self.factors]

    def _array(self, name: str, rank: int, alpha: Alpha = 0) -> sympy.Array:
        shape = (len(self.parameters),) * rank
        if len(self.parameters) ** rank > MAX_ENTRIES:
            raise InputError(
                f"This tensor has {len(self.parameters) ** rank:,} entries, over the limit of "
                f"{MAX_ENTRIES:,}; ask a smaller member of the family for it."
            )
        entries = np.full(shape, sympy.S.Zero)
        for index, value in self.entries(name, alpha).items():
            entries[index] = value
        return sympy.ImmutableDenseNDimArray(list(entries.flat), shape)

    def entries(self, name: str, alpha: Alpha = 0) -> Components:
        """Return a tensor of the whole product: its blocks' own, side by side."""
        free = alpha.free_symbols if isinstance(alpha, sympy.Expr) else set()
        if clash := free & set(self.parameters):
            raise InputError(f"{clash.pop()} is a parameter; use another symbol for alpha.")
        value = parse_formula(alpha, {"alpha": ALPHA} | {str(symbol): symbol for symbol in free})
        whole: Components = {}
        for number, positions in enumerate(self.positions):
            block, own = self.factors[number].block, (self.parameters[i] for i in positions)
            symbols = dict(zip(block.coordinates, own, strict=True)) | {ALPHA: value}
            if self.parts:
                part = self.parts[number]
                symbols |= part.component.sample_space.renaming(part.sample_space)
            tensor = block_tensor(name, block, self.forms[block])
            public = {entry: published(entry, symbols) for entry in set(tensor.values())}
            for index, entry in tensor.items():
                place = tuple(positions[i] for i in index)
                whole[place] = whole[place] + public[entry] if place in whole else public[entry]
        return whole
