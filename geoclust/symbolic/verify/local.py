"""A block's tensors at one point in floating point, from g and T by finite differences.

This shares nothing with the symbolic curvature, and needs no closed form.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy

from geoclust.symbolic.block import Block, Forms
from geoclust.symbolic.formulas import Array, array_function, entries_of, is_closed
from geoclust.symbolic.log_densities import Component
from geoclust.symbolic.verify.moments import moments, outer_power


class Tensors(NamedTuple):
    """g and T at one point, and their error in units in which gᵢᵢ = 1."""

    metric: Array
    skewness: Array
    error: float = 0.0


Source = Callable[[tuple[float, ...]], Tensors]

_STEP = 0.004
_STENCIL = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}
# How often g is differentiated, and how many of the first indices are raised.
_SHAPES = {
    "metric": (0, 0),
    "skewness": (0, 0),
    "first_kind": (1, 0),
    "second_kind": (1, 1),
    "riemann": (2, 1),
    "ricci": (2, 0),
    "scalar": (2, 0),
}


def source_of(block: Block, forms: Forms, component: Component | None) -> Source:
    """Return g and T from the block's closed forms or, failing them, by quadrature."""
    metric, skewness = _dense(block, forms.quadratic, 2), _dense(block, forms.cubic, 3)

    @functools.cache
    def source(theta: tuple[float, ...]) -> Tensors:
        if metric and skewness:
            return Tensors(metric(theta), skewness(theta))
        assert component is not None
        found, error = moments(component, theta)
        return Tensors(metric(theta) if metric else found.metric, found.skewness, error)

    return source


def _dense(block: Block, form: sympy.Expr, rank: int) -> Callable[..., Array] | None:
    if not is_closed(form):
        return None
    entries, d = entries_of(form, block.velocities), len(block.coordinates)
    values = array_function([sympy.S.Zero, *entries.values()], block.coordinates)
    layout = np.zeros((d,) * rank, int)
    for number, index in enumerate(entries, 1):
        for order in itertools.permutations(index):
            layout[order] = number
    return lambda theta: values(*theta)[layout]


class Local:
    """The geometry of one block around the point ``theta``."""

    def __init__(self, block: Block, source: Source, theta: Array) -> None:
        self._source, self._theta = source, theta
        self.metric, self.skewness, self._error = source(tuple(theta))
        self.scale = np.sqrt(self.metric.diagonal())
        room = np.maximum(1, abs(theta))
        for region in block.regions:
            if region.shape != "circle":
                at = list(region.positions)
                ends = np.minimum(theta[at] - region.lower, region.upper - theta[at])
                room[at] = np.minimum(room[at], ends)
        self._steps = np.minimum(room, 1 / self.scale) * _STEP

    def tensor(self, name: str, alpha: float) -> tuple[Array, Array]:
        """Return a tensor by its name in `Connection`, and how far off each entry may be."""
        order, raised = _SHAPES[name]
        values = np.asarray(getattr(self, name)(alpha) if order else getattr(self, name))
        units = np.multiply.outer(
            outer_power(1 / self.scale, raised), outer_power(self.scale, values.ndim - raised)
        )
        relative = max(10.0 ** (2 * order - 9), self._error / _STEP**order)
        size = max(1, abs(values / units).max())
        if order == 2 or raised:
            size *= np.linalg.norm(self._inverse * outer_power(self.scale, 2), np.inf)
        return values, units * size * (relative if relative < 0.01 else np.nan)

    def first_kind(self, alpha: float) -> Array:
        """Γ_ij,k = ½ (∂ᵢg_jk + ∂ⱼg_ik − ∂ₖg_ij − α T_ijk)."""
        return self._lowered(np.zeros(len(self._theta)), alpha)

    def second_kind(self, alpha: float) -> Array:
        """Γᵏ_ij as [k, i, j]."""
        return np.asarray(np.einsum("kl,ijl->kij", self._inverse, self.first_kind(alpha)))

    def riemann(self, alpha: float) -> Array:
        """Rˡ_kij = gˡᵐ (∂ᵢΓ_jk,m − Γⁿ_jk Γ*_im,n) less the same with i and j swapped."""
        slopes = self._slopes(lambda at: self._lowered(at, alpha), np.zeros(len(self._theta)))
        turns = np.einsum("njk,imn->ijkm", self.second_kind(alpha), self.first_kind(-alpha))
        half = np.einsum("lm,ijkm->lkij", self._inverse, slopes - turns)
        return np.asarray(half - half.swapaxes(2, 3))

    def ricci(self, alpha: float) -> Array:
        """R_kj = Rⁱ_kij."""
        return np.asarray(np.einsum("ikij->kj", self.riemann(alpha)))

    def scalar(self, alpha: float) -> float:
        """R = gᵏʲ R_kj."""
        return float((self._inverse * self.ricci(alpha)).sum())

    def metric_slopes(self, offset: Array) -> Array:
        """∂ᵢg_jk, some steps away from the point."""
        return self._slopes(lambda at: self._at(at).metric, offset)

    @functools.cached_property
    def _inverse(self) -> Array:
        return np.asarray(np.linalg.inv(self.metric), float)

    def _lowered(self, offset: Array, alpha: float) -> Array:
        slopes = self.metric_slopes(offset)
        levi_civita = slopes + slopes.transpose(1, 0, 2) - slopes.transpose(1, 2, 0)
        return np.asarray((levi_civita - alpha * self._at(offset).skewness) / 2)

    def _at(self, offset: Array) -> Tensors:
        return self._source(tuple(self._theta + offset * self._steps))

    def _slopes(self, function: Callable[[Array], Array], offset: Array) -> Array:
        slopes = []
        for axis, step in zip(np.eye(len(offset)), self._steps, strict=True):
            terms = (weight * function(offset + k * axis) for k, weight in _STENCIL.items())
            slopes.append(sum(terms) / step)
        return np.array(slopes)
