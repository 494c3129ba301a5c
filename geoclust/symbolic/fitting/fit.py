"""Fit a family component by component, and judge each result."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geoclust.kernels import Floats, Indices, run_chunks
from geoclust.symbolic.block import Block
from geoclust.symbolic.density import Density
from geoclust.symbolic.derivation.pipeline import DerivedComponent
from geoclust.symbolic.domains import describe
from geoclust.symbolic.fitting.climbs import Climbs, Likelihoods, vanishing
from geoclust.symbolic.fitting.model import Model, model_of
from geoclust.symbolic.fitting.newton import NOT_FINITE
from geoclust.symbolic.fitting.results import FitError, Fits
from geoclust.symbolic.fitting.samples import Samples, pack, unusable
from geoclust.symbolic.fitting.search import RUNAWAY, search

# Information so large, in units, that the standard error is 0 to rounding.
_CERTAIN = 1e32

Failures = dict[int, tuple[str, str]]
"""The status and the reason, by group."""


def fit(
    family: Density, samples: ArrayLike, censored: ArrayLike | None, degrees: bool | None
) -> Floats:
    """Return the θ that maximises Σ log p(xᵢ; θ), with log P(X > xᵢ; θ) for each censored xᵢ.

    ``samples`` has the shape (n,) or (n, variables), and ``censored`` is n flags.
    """
    packed = pack(family.sample_space, [samples], None if censored is None else [censored], degrees)
    parameters, _, failures = _fit_all(family, packed)
    if failures:
        _, reason = failures[0]
        raise FitError({0: reason})
    return np.asarray(parameters[0])


def fit_many(
    family: Density, groups: Any, censored: Any, drop_failed: bool, degrees: bool | None
) -> Fits:
    """Return the `fit` of each group, with standard errors and statuses, using all cores.

    One `FitError` names all groups without a fit, unless ``drop_failed`` leaves them out.
    """
    packed = pack(family.sample_space, groups, censored, degrees)
    parameters, errors, failures = _fit_all(family, packed)
    count, reasons = len(parameters), {g: reason for g, (_, reason) in sorted(failures.items())}
    if failures and not drop_failed:
        raise FitError(reasons, count)
    kept, status = np.delete(np.arange(count), [*failures]), ["converged"] * count
    for group, (word, _) in failures.items():
        status[group] = word
    return Fits(parameters[kept], errors[kept], kept, tuple(status), reasons)


def _fit_all(family: Density, samples: Samples) -> tuple[Floats, Floats, Failures]:
    count = len(samples.sizes)
    parameters, errors = np.zeros((2, count, len(family.names)))
    failures: Failures = {}
    column = {name: i for i, name in enumerate(family.names)}
    variable = {symbol: j for j, symbol in enumerate(family.variables)}
    jobs = [(part, model_of(part.component)) for part in family.parts]

    @np.errstate(all="ignore")
    def work(start: int, stop: int) -> None:
        chunk = samples.span(start, stop)
        faults = unusable(family.sample_space, chunk)
        failures.update({start + g: ("invalid data", reason) for g, reason in faults.items()})
        for part, model in jobs:
            used = [variable[symbol] for symbol in part.sample_space.symbols]
            own = chunk if used == [*range(len(variable))] else chunk._replace(X=chunk.X[:, used])
            groups, theta, spread, failed = _fit_part(part, model, own, [*faults])
            columns = [column[symbol.name] for symbol in part.parameter_space.symbols]
            cells = start + groups[:, None], columns
            parameters[cells], errors[cells] = theta, spread
            failures.update({start + g: failure for g, failure in failed.items()})

    run_chunks(work, count, first=8, most=4096)
    return parameters, errors, failures


def _fit_part(
    part: DerivedComponent, model: Model, samples: Samples, skipped: list[int]
) -> tuple[Indices, Floats, Floats, Failures]:
    """Return the groups that were searched, their parameters and errors, and the failures."""
    features, usable = model.features(samples.X), np.ones(len(samples.sizes), bool)
    usable[skipped] = False
    failures: Failures = {}
    if not (finite := np.isfinite(features)).all():
        singular = ~finite.all(axis=0) & (True if samples.censored is None else ~samples.censored)
        for group, row in samples.first_in_each(singular).items():
            if usable[group]:
                where = describe(part.sample_space.symbols, samples.X[row], 6)
                failures[group] = "invalid data", f"has {where}, where the density is 0 or infinite"
                usable[group] = False
    groups = np.flatnonzero(usable)
    if not len(groups):
        return groups, np.empty((0, 1)), np.empty((0, 1)), failures
    if not usable.all():
        features = features[:, np.repeat(usable, samples.sizes)]
    likelihoods = Likelihoods(model, samples.where(usable), features)
    best = search(likelihoods)
    theta, errors = _estimates(model, part.block, best, likelihoods.counts)
    for row in np.flatnonzero(~np.isfinite(errors).all(axis=1)).tolist():
        failures[int(groups[row])] = _diagnosis(part, best.take(row), theta[row])
    return groups, theta, errors, failures


def _estimates(model: Model, block: Block, best: Climbs, counts: Indices) -> tuple[Floats, Floats]:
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
