"""Random observations from a density: by inverting its distribution function, variable by variable.

Variables that depend on each other are drawn only if SciPy has their law.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from geoclust.errors import ConvergenceError, InputError, listed
from geoclust.kernels import from_triangles
from geoclust.symbolic.density import Density
from geoclust.symbolic.domains import Domain
from geoclust.symbolic.expectations import plain
from geoclust.symbolic.formulas import Array, array_function
from geoclust.symbolic.log_densities import Component, rewriting

# Counts are drawn evenly within runs across which the probability changes by less than this share.
_LEVEL = 1e-3
_NEGLIGIBLE = 35.0
_TRIALS = 5


def draw(family: Density, theta: Array, count: int, rng: np.random.Generator) -> Array:
    """Return (count, variables) observations."""
    rows, values = (
        np.empty((count, len(family.variables))),
        dict(zip(family.names, family.regular(theta), strict=True)),
    )
    drawn = []
    for part in family.parts:
        point = np.array([values[symbol.name] for symbol in part.parameter_space.coordinates])
        drawn += (columns := [family.variables.index(x) for x in part.sample_space.symbols])
        component, domain = part.component, part.sample_space[0].domain
        if len(columns) > 1:
            rows[:, columns] = _jointly(component, point, count, rng)
        elif domain.shape == "integers":
            rows[:, columns[0]] = _counts(component, domain, point, count, rng)
        else:
            x = _quantiles(component, point, rng.random(count))
            rows[:, columns[0]] = (
                (x + np.pi) % (2 * np.pi) - np.pi if domain.shape == "circle" else x
            )
    if idle := [str(x) for k, x in enumerate(family.variables) if k not in drawn]:
        raise InputError(f"No parameter concerns {listed(idle)}; leave it out to draw samples.")
    return rows


def _quantiles(component: Component, theta: Array, levels: Array) -> Array:
    rule = plain.make_rule(component, list(theta), finest=True)
    order = rule.nodes[0].argsort()
    x, weights = rule.nodes[0, order], rule.weights[order]
    return np.asarray(np.interp(levels, (weights.cumsum() - weights / 2) / weights.sum(), x))


def _counts(
    component: Component, domain: Domain, theta: Array, count: int, rng: np.random.Generator
) -> Array:
    """Cut the counts into runs, which are halved until each is level or has no weight."""
    formula = rewriting.with_gamma_ratios(component.in_coordinates, component.sample_space)
    logs_at = array_function([formula], component.variables + component.coordinates)
    origin, (lower, upper) = domain.rounded(np.zeros(1))[0], domain.bounds
    origin = float(np.clip(origin, lower, upper))
    ladder = np.unique(np.rint(np.r_[np.arange(4096), np.geomspace(4096, 2.0**52, 4000)]))
    ends = (lower - origin) / domain.step, (upper - origin) / domain.step + 1
    cuts = np.unique(np.r_[-ladder, ladder].clip(*ends))
    while True:
        firsts, sizes = cuts[:-1], np.diff(cuts)
        places = origin + domain.step * np.array([firsts, cuts[1:] - 1])
        logs = np.nan_to_num(logs_at(places, *theta)[0], nan=-1e300, neginf=-1e300)
        weights = logs.max(axis=0) + np.log(sizes)
        rough = (np.ptp(logs, axis=0) > _LEVEL) & (weights > weights.max() - _NEGLIGIBLE)
        if not (rough := rough & (sizes > 1)).any():
            break
        if len(cuts) > 1 << 22:
            raise ConvergenceError("The probabilities change too unevenly to be drawn from.")
        cuts = np.union1d(cuts, firsts[rough] + sizes[rough] // 2)
    odds = np.exp(logs - logs.max()).sum(axis=0) * sizes
    runs = rng.choice(len(odds), count, p=odds / odds.sum())
    return np.asarray(origin + domain.step * (firsts[runs] + rng.integers(sizes[runs].astype(int))))


def _jointly(component: Component, theta: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw from the first known law that has this density, up to a constant."""
    logs_at = array_function(
        [component.in_coordinates], component.variables + component.coordinates
    )
    for law, to_rows in _laws(component.parameter_space.completed(theta)):
        trials = law.rvs(_TRIALS, random_state=0)
        rows, log_volumes = to_rows(trials)
        if rows.shape[1] == len(component.variables):
            gaps = logs_at(*rows.T, *theta)[0] - log_volumes - [law.logpdf(x) for x in trials]
            if np.ptp(gaps) < 1e-6:
                return to_rows(law.rvs(count + 2, random_state=rng))[0][:count]
    raise InputError(
        "Variables that depend on each other can be drawn only for the catalogue's families."
    )


def _laws(theta: Array) -> Iterator[tuple[Any, Callable[[Array], tuple[Array, Any]]]]:
    """Yield SciPy's laws with these parameters, and the map from their draws to the variables."""
    from scipy import stats

    def angles(x: Array) -> tuple[Array, Array]:
        ring = np.hypot(x[:, 0], x[:, 1])
        return np.column_stack((np.arctan2(ring, x[:, 2]), np.arctan2(x[:, 1], x[:, 0]))), np.log(
            ring
        )

    def triangles(x: Array) -> tuple[Array, float]:
        return x[:, *np.tril_indices(x.shape[-1])], 0.0

    if (theta > 0).all():
        yield stats.dirichlet(theta), lambda x: (x, 0.0)
    if len(theta) == 3:
        kappa = np.linalg.norm(pole := theta if theta.any() else np.full(3, 1e-9))
        yield stats.vonmises_fisher(pole / kappa, kappa), angles
    with contextlib.suppress(ValueError, IndexError, np.linalg.LinAlgError):
        if len(theta) > 2:
            yield stats.wishart(theta[0], from_triangles(theta[1:])), triangles
