"""Quadrature nodes for the probability above each censored observation.

The nodes depend on the data and not on the parameters, so the likelihood stays smooth. A fit is
repeated on finer nodes until it stops changing.
"""

import functools
from collections.abc import Callable

import numpy as np
import sympy
from sympy.codegen.cfunctions import log1p

from geoclust.kernels import Floats, Indices
from geoclust.symbolic.domains import Domain, interval_map
from geoclust.symbolic.fitting.model import Model
from geoclust.symbolic.formulas import array_function

_ORDER = 5
_ABSCISSAE, _WEIGHTS = np.polynomial.legendre.leggauss(_ORDER)
_REACH = 5.75
_SHORT = 0.04
# Among so few exact observations, two close ones can carry a narrow peak with heavy tails.
_FEW = 12

_Rule = tuple[Floats, Floats, Indices]
"""The model's terms at each node, the log weights, and the first node above each limit."""


def tail_nodes(
    model: Model, x: Floats, censored: np.ndarray, weights: Floats | None, kinks: Floats, level: int
) -> Floats:
    """Return the nodes for one group, as `newton` reads them, at a level of refinement.

    ``x`` are all its observations, and ``kinks`` are where its density may have a kink or a peak.
    """
    limits, places = np.unique(x[censored], return_inverse=True)
    counts = np.bincount(places, None if weights is None else weights[censored])
    # The density is narrow only where exact observations crowd, so the panels are laid about them.
    x = x[~censored] if np.ptp(x[~censored]) > 0 else x
    if model.component.sample_space[0].domain.shape == "integers":
        terms, log_weights, firsts = _sum(model, x, limits, level)
    else:
        terms, log_weights, firsts = _integral(model, x, limits, kinks, level)
    # One more node, of no weight, closes the censored values that have nothing above them.
    nodes = np.zeros((len(log_weights) + 1, len(terms) + 1))
    nodes[:-1, :-1] = terms.T
    nodes[:, -2] += np.append(log_weights, -np.inf)
    nodes[:, -1] = np.bincount(firsts, counts, len(nodes))
    return nodes[::-1]


class _Panels:
    """Panels that are even in z, where the unconstrained variable is w = m + c sinh(sinh z)."""

    def __init__(self, w: Floats, level: int) -> None:
        inside = w[np.isfinite(w)] if np.isfinite(w).any() else np.zeros(1)
        self._centre = np.median(inside)
        self._spread = np.mean(abs(inside - self._centre)) or 1.0
        self.edges = np.linspace(-_REACH, _REACH, 92 * 2**level + 1)

    def z(self, w: Floats) -> Floats:
        z = np.arcsinh(np.arcsinh((w - self._centre) / self._spread))
        return np.asarray(np.clip(z[~np.isnan(z)], -_REACH, _REACH))

    def w(self, z: Floats) -> Floats:
        return np.asarray(self._centre + self._spread * np.sinh(np.sinh(z)))

    def slope(self, z: Floats) -> Floats:
        return np.asarray(self._spread * np.cosh(np.sinh(z)) * np.cosh(z))


def _integral(model: Model, x: Floats, limits: Floats, kinks: Floats, level: int) -> _Rule:
    """Use Gauss–Legendre panels, with weights that are logarithms throughout."""
    to_line, terms_at = _on_the_line(model)
    panels = _Panels(to_line(x), level)
    ends = panels.z(to_line(limits))
    closing_in = np.outer([-1, 0, 1], 0.5 ** np.arange(3, 30)).ravel()
    near_kinks = panels.z(to_line(kinks))[:, None] + closing_in
    around = np.outer([-1, 1], 0.25 ** np.arange(2, 7)).ravel()
    near_few = panels.z(to_line(x if len(x) <= _FEW else x[:0]))[:, None] + around
    edges = np.unique(np.concatenate([ends, panels.edges, *near_kinks, *near_few]))
    edges = edges[edges >= ends[0]]
    halves = np.diff(edges)[:, None] / 2
    z = (edges[:-1, None] + halves * (1 + _ABSCISSAE)).ravel()
    terms = terms_at(panels.w(z))
    log_weights = np.log((halves * _WEIGHTS).ravel() * panels.slope(z))
    usable = np.isfinite(terms).all(axis=0)
    # Every other level stops short, so that a fit which leans on the far end never settles.
    usable &= z <= z[usable].max(initial=-_REACH) - _SHORT * (level % 2)
    return terms[:, usable], log_weights[usable], z[usable].searchsorted(ends)


@functools.lru_cache(maxsize=64)
def _on_the_line(model: Model) -> tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]:
    """Return the map to the real line, and the terms of the density of w as a function of w."""
    ((x,), domain), w = model.component.sample_space[0], sympy.Symbol("w", real=True)
    (there,), (back,) = interval_map(domain, w, w)
    *features, base = model.terms
    if domain.upper.is_finite:
        # x rounds to its upper end long before the distance from that end underflows.
        gap, width = sympy.Dummy(positive=True), domain.upper - domain.lower
        distance = width / (1 + sympy.exp(w)) if width.is_finite else sympy.exp(-w)
        log_slope = sympy.log(gap) - (log1p(sympy.exp(-w)) if width.is_finite else 0)
        terms = sympy.Tuple(*features, base + log_slope).xreplace({x: domain.upper - gap})
        terms = terms.xreplace({sympy.log(1 - gap): log1p(-gap)})
        of_gap, gaps = array_function(terms, [gap, w]), array_function([distance], [w])
        return sympy.lambdify(w, there, [np]), lambda w: of_gap(gaps(w)[0], w)
    terms = sympy.Tuple(*features, base + sympy.log(back.diff(w))).xreplace({x: back})
    if domain.lower.is_finite and domain.lower > 0:
        # x overflows long before its logarithm does.
        terms = terms.xreplace({sympy.log(back): w + log1p(domain.lower * sympy.exp(-w))})
    return sympy.lambdify(w, there, [np]), array_function(terms, [w])


def _sum(model: Model, x: Floats, limits: Floats, level: int) -> _Rule:
    """Sum short runs of integers term by term, and long runs by Gauss's rule for sums."""
    domain: Domain = model.component.sample_space[0].domain
    # Counted in steps from the lowest limit. Far beyond the data, log Γ would be all rounding.
    counts, ends = (x - limits[0]) / domain.step, (limits - limits[0]) / domain.step
    highest = max(counts.max(), ends[-1])
    reach = (32 + highest - min(counts.min(), 0)) * 1e3 * 30**level
    top = min((domain.bounds[1] - limits[0]) / domain.step, highest + min(reach, 1e13))
    panels = _Panels(counts, level)
    edges = np.floor(np.concatenate([ends, panels.w(panels.edges[::2]), [top]]))
    doublings = np.floor(2 ** np.arange(0, np.log2(1 + top), 2 / 2**level))
    edges = np.unique(np.clip(np.concatenate([edges, doublings]), 0, top))
    lengths = np.diff(edges)
    short = lengths <= 2 * _ORDER
    runs = lengths[short].astype(np.intp)
    each = np.repeat(edges[1:][short] - runs.cumsum(), runs) + np.arange(1, runs.sum() + 1)
    offsets, weights = _gram_rule(lengths[~short])
    middles = (edges[:-1] + 1 + edges[1:])[~short, None] / 2
    nodes = np.concatenate([each, (middles + offsets).ravel()])
    log_weights = np.concatenate([np.zeros(len(each)), np.log(weights).ravel()])
    order = nodes.argsort()
    X = limits[0] + domain.step * nodes[order, None]
    firsts = nodes[order].searchsorted(ends, side="right")
    return np.vstack([model.features(X), _base(model)(*X.T)]), log_weights[order], firsts


@functools.lru_cache(maxsize=64)
def _base(model: Model) -> Callable[..., Floats]:
    return array_function(model.terms[-1:], model.component.variables)


def _gram_rule(lengths: Floats) -> tuple[Floats, Floats]:
    """Return Gauss's nodes, from the middle, and weights for sums over m consecutive integers.

    The Jacobi matrix of Gram's polynomials has the off-diagonal k/2 · √((m² − k²) / (4k² − 1)).
    """
    k, m = np.arange(1, _ORDER), lengths[:, None]
    jacobi = np.zeros((len(lengths), _ORDER, _ORDER))
    jacobi[:, k, k - 1] = k / 2 * np.sqrt((m**2 - k**2) / (4 * k**2 - 1))
    nodes, vectors = np.linalg.eigh(jacobi)
    return nodes, m * vectors[:, 0] ** 2
