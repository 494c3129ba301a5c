"""Expectations of products of a component's scores, by plain quadrature."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geoclust.symbolic.expectations.plain import make_rule
from geoclust.symbolic.formulas import Array, array_function
from geoclust.symbolic.log_densities import Component, smooth_part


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
    # A sampled rule is too coarse to judge anything by.
    lost = 1 if rule.sampled else rule.weights[~finite].sum() / total
    return fine, float(np.max([error.max() for error in errors]) + 1e3 * lost)


def outer_power(vector: Array, rank: int) -> Array:
    """Return the array of all products of ``rank`` entries."""
    return np.asarray(functools.reduce(np.multiply.outer, [vector] * rank, np.ones(())))


@functools.lru_cache(maxsize=16)
def _derivatives(component: Component) -> Callable[..., Array]:
    theta, scores = component.coordinates, component.scores
    hessians = [smooth_part(score.diff(symbol)) for score in scores for symbol in theta]
    return array_function([*scores, *hessians], component.variables + theta)
