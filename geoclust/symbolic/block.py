"""What the geodesic solvers need to know of a geometry: its independent blocks."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import sympy
from numpy.typing import ArrayLike

from geoclust import kernels
from geoclust.kernels.cache import digest
from geoclust.symbolic.formulas import Array, array_function, entries_of, is_closed
from geoclust.symbolic.formulas.calculus import along, jacobian, lowered


class Region(NamedTuple):
    """The domain of one coordinate of a block, or the joint domain of several.

    An "interval" is open, and may be unbounded. A "circle" has the period ``upper − lower``. The
    coordinates of a "simplex" are positive and sum to less than 1. Those of "positive-definite"
    are a matrix's lower triangle, row by row.
    """

    shape: Literal["interval", "circle", "simplex", "positive-definite"]
    positions: tuple[int, ...]
    lower: float = float("-inf")
    upper: float = float("inf")


class Forms(NamedTuple):
    """A block's tensors as a route derived them, which are polynomials in its velocities."""

    quadratic: sympy.Expr
    """g_ij vⁱ vʲ."""
    cubic: sympy.Expr
    """T_ijk vⁱ vʲ vᵏ."""
    natural: tuple[sympy.Expr, ...] | None = None
    expectation: tuple[sympy.Expr, ...] | None = None
    everywhere: bool = True
    """False if the formulas may have a pole, or the integrals diverge, inside the domain."""
    convergence: tuple[sympy.Basic, sympy.Basic] | None = None
    """Where the integrals of each form converge, if that is known."""

    @property
    def evaluable(self) -> bool:
        """Whether the metric can be found anywhere by putting numbers into its formula."""
        return self.everywhere and is_closed(self.quadratic)


@dataclass(frozen=True)
class Block:
    """A factor of a product geometry, in standard symbols so that identical factors are equal.

    Tensors are held as forms in a velocity v, which stay small where dense tensors do not.
    """

    coordinates: tuple[sympy.Symbol, ...]
    velocities: tuple[sympy.Symbol, ...]
    regions: tuple[Region, ...]
    quadratic: sympy.Expr | None
    """g_ij vⁱ vʲ, or None without a closed form."""
    cubic: sympy.Expr | None
    """T_ijk vⁱ vʲ vᵏ: 0 for a metric tensor given directly, None without a closed form."""
    natural: tuple[sympy.Expr, ...] | None = None
    """The natural parameters of a full exponential family, which are affine at α = 1."""
    expectation: tuple[sympy.Expr, ...] | None = None
    """Its mean parameters, which are affine at α = −1."""
    quadrature: Callable[[], int] | None = field(default=None, compare=False)
    """Set if a form is None: compiles a routine and returns its address.

    The routine ``(theta, v, out)`` writes the d² entries g_ij, then the d entries Γ(0)_ij,k vⁱ vʲ,
    then the d entries T_ijk vⁱ vʲ; NaN where the quadrature fails. They are smooth in theta.
    """
    origin: str = ""
    """Tells apart blocks whose forms are None, such as a digest of their density."""
    log_density: sympy.Expr = field(default=sympy.S.Zero, compare=False)
    """Set if it shows better than the forms can where the geometry changes quickly."""

    @functools.cached_property
    def key(self) -> str:
        """Text that tells this block from every other."""
        forms = self.quadratic, self.cubic, self.natural, self.expectation
        return digest(sympy.srepr(forms, order="none"), self.regions, self.origin)

    def metrics(self, theta: Array) -> Array:
        """Return the (n, d, d) matrices g_ij at n points, from a formula or the `quadrature`."""
        if self.quadratic is not None or self.quadrature is None:
            return tensor_function(self, self.quadratic, 2)(theta)
        d = len(self.coordinates)
        values = kernels.evaluate(self.quadrature(), theta, 0 * theta, d * (d + 2))
        return values[:, : d * d].reshape(-1, d, d)


class Factor(NamedTuple):
    """A block, and the entries of a point that are its coordinates.

    A point may list the last probability of a simplex too. ``implied`` then holds that entry's
    index, for each of the block's simplex regions in order.
    """

    block: Block
    columns: tuple[int, ...]
    implied: tuple[int, ...] = ()


Terms = tuple[list[list[sympy.Expr]], list[sympy.Expr], list[sympy.Expr]]


def geodesic_terms(
    quadratic: sympy.Expr,
    cubic: sympy.Expr,
    theta: Sequence[sympy.Symbol],
    v: Sequence[sympy.Symbol],
) -> Terms:
    """Return g_ij, Γ(0)_ij,k vⁱ vʲ = vⁱ ∂i(g_kj vʲ) − ½ ∂k g(v, v), and T_ijk vⁱ vʲ."""
    momenta, forces, slope = lowered(quadratic, v, 2), lowered(quadratic, theta, 2), along(theta, v)
    connection = [slope(momentum) - force for momentum, force in zip(momenta, forces, strict=True)]
    return jacobian(momenta, v), connection, lowered(cubic, v, 3)


@functools.lru_cache(maxsize=32)
def tensor_function(block: Block, form: sympy.Expr, rank: int) -> Callable[[ArrayLike], Array]:
    """Return the function from a point, or rows of points, to a closed form's dense tensor."""
    entries = entries_of(form, block.velocities)
    values = array_function([sympy.S.Zero, *entries.values()], block.coordinates)
    layout = np.zeros((len(block.coordinates),) * rank, int)
    for number, index in enumerate(entries, 1):
        for order in itertools.permutations(index):
            layout[order] = number
    return lambda theta: values(*np.transpose(theta)).T[..., layout]
