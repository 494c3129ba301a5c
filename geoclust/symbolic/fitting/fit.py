"""Fit a family component by component, and judge each result."""

from collections.abc import Callable

import numpy as np

from geoclust.kernels import Floats, Indices, run_chunks
from geoclust.symbolic.block import Block
from geoclust.symbolic.density import Density
from geoclust.symbolic.derivation.pipeline import DerivedComponent
from geoclust.symbolic.domains import describe
from geoclust.symbolic.fitting.climbs import Climbs, Likelihoods, vanishing
from geoclust.symbolic.fitting.model import Model, model_of
from geoclust.symbolic.fitting.newton import NOT_FINITE
from geoclust.symbolic.fitting.pooling import pooled, with_pool
from geoclust.symbolic.fitting.results import Estimates, Failures
from geoclust.symbolic.fitting.samples import Samples
from geoclust.symbolic.fitting.search import RUNAWAY, search

# Information so large, in units, that the standard error is 0 to rounding.
_CERTAIN = 1e32
# A climb that has come so near an edge is on it.
_AT_EDGE = 1e-11
# Groups are fitted in chunks of at most so many rows of the pooled data.
_POOLED_ROWS = 1 << 20


def estimates(family: Density, samples: Samples, shrinkage: float) -> Estimates:
    """Return each group's θ that maximises Σ w log p(x; θ), with P(X > x; θ) for a censored x."""
    count = len(samples.sizes)
    parameters, errors = np.zeros((2, count, len(family.names)))
    failures: Failures = {}
    column = {name: i for i, name in enumerate(family.names)}
    variable = {symbol: j for j, symbol in enumerate(family.variables)}
    jobs, most = [], 4096
    for part in family.parts:
        used, model = [variable[s] for s in part.sample_space.symbols], model_of(part.component)
        own = samples if used == [*range(len(variable))] else samples._replace(X=samples.X[:, used])
        pool = None
        if shrinkage and (regular := ~_singular(own, model.features(own.X))).any():
            pool = pooled(part.sample_space, own.only(regular), shrinkage)
            most = min(most, _POOLED_ROWS // len(pool.X) + 1)
        columns = [column[symbol.name] for symbol in part.parameter_space.symbols]
        jobs.append((part, model, own, pool, columns))

    @np.errstate(all="ignore")
    def work(start: int, stop: int) -> None:
        for part, model, own, pool, columns in jobs:
            chunk = own.span(start, stop)
            chunk = chunk if pool is None else with_pool(chunk, pool)
            groups, found = _fit_part(part, model, chunk, lambda c=columns: family.edges[:, c])  # type: ignore[misc]
            cells = start + groups[:, None], columns
            parameters[cells], errors[cells] = found.parameters, found.errors
            failures.update({start + g: failure for g, failure in found.failures.items()})

    run_chunks(work, count, first=min(8, most), most=most)
    return Estimates(parameters, errors, failures)


def _singular(samples: Samples, features: Floats) -> np.ndarray:
    """Mark the exact observations at which the density is 0 or infinite."""
    exact = True if samples.censored is None else ~samples.censored
    return np.asarray(~np.isfinite(features).all(axis=0) & exact)


def _fit_part(
    part: DerivedComponent, model: Model, samples: Samples, edges: Callable[[], Floats]
) -> tuple[Indices, Estimates]:
    """Return the groups that were searched, with their rows and all failures."""
    features, usable = model.features(samples.X), np.ones(len(samples.sizes), bool)
    failures: Failures = {}
    for group, row in samples.first_in_each(_singular(samples, features)).items():
        where = describe(part.sample_space.symbols, samples.X[row], 6)
        failures[group] = "invalid data", f"has {where}, where the density is 0 or infinite"
        usable[group] = False
    groups = np.flatnonzero(usable)
    if not len(groups):
        return groups, Estimates(np.empty((0, 1)), np.empty((0, 1)), failures)
    if not usable.all():
        features = features[:, np.repeat(usable, samples.sizes)]
    likelihoods = Likelihoods(model, samples.where(usable), features)
    best = search(likelihoods)
    theta, errors = _estimates(model, part.block, best, likelihoods.totals)
    rows = np.flatnonzero(~np.isfinite(errors).all(axis=1))
    if len(rows) and np.isfinite(edges()).any():
        reached, points, spreads = _on_edges(likelihoods, best.take(rows), edges())
        theta[rows[reached]], errors[rows[reached]] = points[reached], spreads[reached]
        rows = rows[~reached]
    for row in rows.tolist():
        failures[int(groups[row])] = _diagnosis(part, best.take(row), theta[row])
    return groups, Estimates(theta, errors, failures)


def _on_edges(
    likelihoods: Likelihoods, climbs: Climbs, edges: Floats
) -> tuple[np.ndarray, Floats, Floats]:
    """Follow climbs to their limits. Return which lie on edges, and θ with its errors."""
    model = likelihoods.model
    likelihoods.follow(climbs)
    theta, jacobians = model.parameters(climbs.U)
    near = abs(theta - edges[:, None]) < _AT_EDGE
    information = -np.nan_to_num(climbs.jets[:, 1 + model.size :]).reshape(-1, *[model.size] * 2)
    covariances = np.linalg.pinv(information, 1e-9, hermitian=True)
    variances = (jacobians @ covariances * jacobians).sum(axis=2)
    errors = np.sqrt(abs(variances) / likelihoods.totals[climbs.groups, None]) * ~near.any(axis=0)
    theta = np.select(list(near), list(edges), theta)
    for (_, domain), columns in model.component.parameter_space.columns():
        if domain.shape == "simplex":
            theta[:, columns] /= theta[:, columns].sum(axis=1, keepdims=True)
    level = (abs(climbs.jets[:, 1 : 1 + model.size]) * climbs.units < 1e-7).all(axis=1)
    return np.asarray(near.any(axis=(0, 2)) & level), theta, errors


def _estimates(model: Model, block: Block, best: Climbs, counts: Floats) -> tuple[Floats, Floats]:
    """Return θ and its standard errors, which are NaN where no maximum is determined.

    They are √diag(J (n I)⁻¹ Jᵀ) with J = ∂θ/∂u and the observed information I. The curvature at a
    kink is an impulse, so there I is the expected information.
    """
    size, (theta, jacobians) = model.size, model.parameters(best.U)
    information = -best.jets[:, 1 + size :].reshape(-1, size, size)
    found = best.converged
    if model.kinks.any() and found.any():
        symbols = model.component.parameter_space.symbols
        free = [symbols.index(symbol) for symbol in model.component.coordinates]
        J = jacobians[found][:, free]
        expected = J.mT @ block.metrics(theta[found][:, free]) @ J
        # A sharp cusp has infinite information, and leaves the other parameters the observed.
        cusp = np.where(model.kinks[:, None] | model.kinks, 0, information[found])
        cusp += np.eye(size) * model.kinks * (_CERTAIN / best.units[found, None] ** 2)
        finite = np.isfinite(expected).all(axis=(1, 2), keepdims=True)
        information[found] = np.where(finite, expected, cusp)
    found &= np.linalg.slogdet(information)[0] > 0
    information[~found] = np.eye(size)
    covariances = np.linalg.inv(information) / counts[:, None, None]
    found &= ~vanishing(theta)
    errors = np.sqrt((jacobians @ covariances * jacobians).sum(axis=2))
    return theta, np.where(found[:, None], errors, np.nan)


def _diagnosis(part: DerivedComponent, climb: Climbs, theta: Floats) -> tuple[str, str]:
    where = describe(part.parameter_space.symbols, theta, 6)
    if climb.statuses == NOT_FINITE:
        return "not converged", "has a likelihood that is 0 or overflows at every start"
    if (climb.travel > RUNAWAY).any():
        return "boundary", f"has a likelihood that rises towards a boundary (last at {where})"
    return "not converged", f"does not determine the parameters (last at {where})"
