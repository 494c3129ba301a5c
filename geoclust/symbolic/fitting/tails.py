"""Quadrature nodes for the probability above each censored observation.

The nodes depend on the data and not on the parameters, so the likelihood stays smooth. A fit is
repeated on finer nodes until it stops changing.
"""

import functools
from collections.abc import Callable

import numpy as np
import sympy

from geoclust.kernels import Floats
from geoclust.symbolic.domains import Domain, interval_map
from geoclust.symbolic.fitting.model import Model
from geoclust.symbolic.formulas import array_function

MAX_TERMS = 1 << 20
_ABSCISSAE, _WEIGHTS = np.polynomial.legendre.leggauss(5)
_REACH = 5.0


def tail_nodes(model: Model, x: Floats, censored: Floats, kinks: Floats, level: int) -> Floats:
    """Return the nodes for one group, as `newton` reads them, at a level of refinement.

    ``x`` are all its observations, and ``kinks`` are where its density may have one.
    """
    domain = model.component.sample_space[0].domain
    limits, counts = np.unique(censored, return_counts=True)
    if domain.shape == "integers":
        nodes, log_weights, firsts = _sum(domain, x, limits, level)
    else:
        nodes, log_weights, firsts = _integral(domain, x, limits, kinks, level)
    # One more node, of no weight, closes the censored values that have nothing above them.
    X, log_weights = np.append(nodes, x[0])[:, None], np.append(log_weights, -np.inf)
    closed = np.bincount(np.minimum(firsts, len(nodes)), counts, len(X))
    return np.vstack([model.features(X), log_weights + model.base(X), closed]).T[::-1]


def _sum(domain: Domain, x: Floats, limits: Floats, level: int) -> tuple[Floats, Floats, Floats]:
    top = min(domain.bounds[1], x.max() + domain.step * (32 + 4 * np.ptp(x)) * 4**level)
    count = min((top - limits[0]) // domain.step, MAX_TERMS // 2 + level * MAX_TERMS // 16)
    nodes = limits[0] + domain.step * np.arange(1, count + 1)
    return nodes, np.zeros(len(nodes)), nodes.searchsorted(limits, side="right")


def _integral(
    domain: Domain, x: Floats, limits: Floats, kinks: Floats, level: int
) -> tuple[Floats, Floats, Floats]:
    """Use Gauss–Legendre panels in z, where the unconstrained variable is m + c sinh(sinh z)."""
    to_line, from_line = _maps(domain)
    inside = w[np.isfinite(w)] if np.isfinite(w := to_line(x)).any() else np.zeros(1)
    centre = np.median(inside)
    spread = np.mean(abs(inside - centre)) or 1.0

    def position(values: Floats) -> Floats:
        z = np.arcsinh(np.arcsinh((to_line(values) - centre) / spread))
        return np.clip(z[~np.isnan(z)], -_REACH, _REACH)

    ends = position(limits)
    closing_in = np.outer([-1, 0, 1], 0.5 ** np.arange(3, 30)).ravel()
    regular = np.linspace(-_REACH, _REACH, 80 * 2**level + 1)
    edges = np.unique(np.concatenate([ends, regular, *(position(kinks)[:, None] + closing_in)]))
    edges = edges[edges >= ends[0]]
    halves = np.diff(edges)[:, None] / 2
    z = (edges[:-1, None] + halves * (1 + _ABSCISSAE)).ravel()
    nodes, slopes = from_line(centre + spread * np.sinh(np.sinh(z)))
    weights = (halves * _WEIGHTS).ravel() * spread * np.cosh(np.sinh(z)) * np.cosh(z) * slopes
    return nodes, np.log(weights), z.searchsorted(ends)


@functools.cache
def _maps(domain: Domain) -> tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]:
    """Return the function to the real line, and the one back, which also gives its slope."""
    w = sympy.Symbol("w", real=True)
    (there,), (back,) = interval_map(domain, w, w)
    return sympy.lambdify(w, there, [np]), array_function([back, back.diff(w)], [w])
