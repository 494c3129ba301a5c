"""A block's tensors at one point in floating point, by plain quadrature and finite differences.

This shares nothing with the symbolic curvature, and needs no closed form.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from geoclust.symbolic.block import tensor_function
from geoclust.symbolic.derivation.validation import Probes
from geoclust.symbolic.expectations.plain import make_rule
from geoclust.symbolic.formulas import Array, array_function, is_closed
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.log_densities import Component, is_positive_definite, smooth_part
from geoclust.symbolic.notation import TENSORS

_STEP = 0.004
_STENCIL = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}
_DERIVATIVES = {"first_kind": 1, "second_kind": 1, "riemann": 2, "ricci": 2, "scalar": 2}
"""How often g is differentiated to make each tensor."""
_RANKS = {tensor.source: tensor.rank for tensor in TENSORS.values()}


class Moments(NamedTuple):
    """With l = log p at one point. Impulses at kinks are left out of ∂ᵢ∂ⱼl."""

    score: Array
    """E[∂ᵢl]."""
    metric: Array
    """E[∂ᵢl ∂ⱼl]."""
    skewness: Array
    """E[∂ᵢl ∂ⱼl ∂ₖl]."""
    hessian: Array
    """E[∂ᵢ∂ⱼl]."""
    exponential: Array
    """E[∂ᵢ∂ⱼl ∂ₖl], the connection at α = 1."""

    def connection(self, alpha: float) -> Array:
        """Return Γ(α)_ij,k."""
        return self.exponential + (1 - alpha) / 2 * self.skewness


@functools.lru_cache(maxsize=1024)
def moments(component: Component, theta: tuple[float, ...]) -> tuple[Moments, float]:
    """Return the moments, and a bound on their errors in units in which gᵢᵢ = 1."""
    rule, d = make_rule(component, theta), len(theta)
    values = _derivatives(component)(*rule.nodes, *theta)
    finite = np.isfinite(values).all(axis=0)
    scores, hessians = values[:d, finite], values[d:, finite].reshape(d, d, -1)

    def integrate(weights: Array) -> Moments:
        weighted = scores * weights
        cubes = np.array([(weighted * score) @ scores.T for score in scores])
        return Moments(
            scores @ weights, weighted @ scores.T, cubes, hessians @ weights, hessians @ weighted.T
        )

    total = rule.weights.sum()
    fine, rough = (integrate(weights[finite] / total) for weights in (rule.weights, rule.rough))
    scale = np.sqrt(fine.metric.diagonal())
    errors = [abs(a - b) / outer_power(scale, a.ndim) for a, b in zip(fine, rough, strict=True)]
    # The total is the same at every point, unless the rule has missed a part of the density.
    missed = abs(np.log(total) + rule.log_scale - log_masses(component)[0][0])
    # A sampled rule is too coarse to judge anything by.
    lost = 1 if rule.sampled else rule.weights[~finite].sum() / total
    largest = (abs(scores) / scale[:, None]).max(axis=0, initial=1)
    kinks = (rule.weights * rule.beside_kink)[finite] @ largest**3 / total
    return fine, float(np.max([error.max() for error in errors]) + 1e3 * lost + kinks + missed)


@functools.lru_cache(maxsize=16)
def log_masses(component: Component) -> tuple[Array, Array]:
    """Return the logarithms of a component's total at some ordinary points, and their errors."""
    return Probes(component).log_masses


def outer_power(vector: Array, rank: int) -> Array:
    """Return the array of all products of ``rank`` entries."""
    return np.asarray(functools.reduce(np.multiply.outer, [vector] * rank, np.ones(())))


@functools.lru_cache(maxsize=16)
def _derivatives(component: Component) -> Callable[..., Array]:
    theta, scores = component.coordinates, component.scores
    hessians = [smooth_part(score.diff(symbol)) for score in scores for symbol in theta]
    return array_function([*scores, *hessians], component.variables + theta)


class Tensors(NamedTuple):
    """g and T at one point, and their error in units in which gᵢᵢ = 1."""

    metric: Array
    skewness: Array
    error: float = 0.0


class Local:
    """One factor of a geometry, around the point with the coordinates ``point``.

    ``stretch`` scales the steps of its finite differences.
    """

    def __init__(
        self, geometry: Geometry, factor: int, point: tuple[float, ...], stretch: float = 1.0
    ) -> None:
        self._theta = theta = np.array(point)
        block = geometry.factors[factor].block
        self._component: Any = geometry.parts[factor].component if geometry.parts else None
        quadratic, cubic, *_ = geometry.forms[block]
        self._metric = tensor_function(block, quadratic, 2) if is_closed(quadratic) else None
        self._skewness = tensor_function(block, cubic, 3) if is_closed(cubic) else None
        self._source = functools.cache(self._tensors)
        self.metric, self.skewness, self._error = self._source(tuple(theta))
        self.scale = np.sqrt(self.metric.diagonal())
        room = np.maximum(1, abs(theta))
        for region in block.regions:
            if region.shape != "circle":
                at = list(region.positions)
                ends = np.minimum(theta[at] - region.lower, region.upper - theta[at])
                room[at] = np.minimum(room[at], ends)
        self._steps = np.minimum(room, 1 / self.scale) * _STEP * stretch

    def tensor(self, name: str, alpha: float) -> tuple[Array, Array]:
        """Return a tensor by its name in `Connection`, and how far off each entry may be."""
        order, raised = _DERIVATIVES.get(name, 0), int(name in ("second_kind", "riemann"))
        relative = max(10.0 ** (2 * order - 9), self._error / _STEP**order)
        usable = np.isfinite(self.metric).all() and is_positive_definite(self.metric)
        if not (usable and self._error / _STEP**order < 10.0 ** (order - 4)):
            unknown = np.full((len(self._theta),) * _RANKS[name], np.nan)
            return unknown, unknown
        values = np.asarray(getattr(self, name)(alpha) if order else getattr(self, name))
        units = np.multiply.outer(
            outer_power(1 / self.scale, raised), outer_power(self.scale, values.ndim - raised)
        )
        size = max(1, abs(values / units).max())
        if order == 2 or raised:
            size *= np.linalg.norm(self._inverse * outer_power(self.scale, 2), np.inf)
        return values, units * size * relative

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

    def _tensors(self, theta: tuple[float, ...]) -> Tensors:
        """Return g and T from their closed forms or, failing those, by quadrature."""
        if self._metric and self._skewness:
            return Tensors(self._metric(theta), self._skewness(theta))
        found, error = moments(self._component, theta)
        return Tensors(self._metric(theta) if self._metric else found.metric, found.skewness, error)

    def _at(self, offset: Array) -> Tensors:
        return self._source(tuple(self._theta + offset * self._steps))

    def _slopes(self, function: Callable[[Array], Array], offset: Array) -> Array:
        slopes = []
        for axis, step in zip(np.eye(len(offset)), self._steps, strict=True):
            terms = (weight * function(offset + k * axis) for k, weight in _STENCIL.items())
            slopes.append(sum(terms) / step)
        return np.array(slopes)
