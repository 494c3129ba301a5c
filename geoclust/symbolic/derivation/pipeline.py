"""From a density to its blocks: split it, check it, and take the first route that holds."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import sympy

from geoclust.errors import InputError
from geoclust.kernels.cache import digest
from geoclust.symbolic.block import Block, Forms
from geoclust.symbolic.derivation import validation
from geoclust.symbolic.derivation.validation import Probes
from geoclust.symbolic.domains import Space
from geoclust.symbolic.expectations import compiled, symmetry
from geoclust.symbolic.formulas import form_from, sorted_indices
from geoclust.symbolic.log_densities import Component, Logarithms, components, pieces, turning
from geoclust.symbolic.worker import attempted, warm_up

from .routes import (
    constants,
    exponential,
    gaussian,
    inflated,
    integration,
    saturated,
    standardised,
    two_sided,
)

ROUTE_SECONDS = 15.0
INTEGRATE_SECONDS = 2.0


class DerivedComponent(NamedTuple):
    """One independent component of a density, and what was derived of it."""

    component: Component
    sample_space: Space
    parameter_space: Space
    route: str
    forms: Forms
    block: Block


def derive(
    density: sympy.Expr, sample_space: Space, parameter_space: Space
) -> tuple[sympy.Expr, list[DerivedComponent]]:
    """Return the log density and its components, or raise an InputError that says why not."""
    # The last member of a simplex may be left out.
    for symbol in set(parameter_space.coordinates) - density.free_symbols:
        if not density.has(*parameter_space.implied_values):
            raise validation.unidentifiable([str(symbol)])
    warm_up()
    log_density = Logarithms(sample_space + parameter_space).of(
        _within_support(density, parameter_space)
    )
    found = list(components.split(log_density, sample_space, parameter_space))
    constant = log_density.as_independent(*log_density.free_symbols, as_Add=True)[0]
    probed = _checked(found, constant)
    derived = {
        component: _derive_component(probes, constant if len(found) == 1 else _log_factor(probes))
        for component, probes in probed.items()
        if component.coordinates
    }
    return log_density, [DerivedComponent(c, x, t, *derived[c]) for c, x, t in found if t]


def _within_support(density: sympy.Expr, parameter_space: Space) -> sympy.Expr:
    """Turn indicators that move into one case, outside which the other factors need not be real."""
    factors, conditions = [], []
    for factor in sympy.Mul.make_args(density):
        if isinstance(factor, sympy.Heaviside) and factor.has(*parameter_space.symbols):
            factor = sympy.Piecewise((1, factor.args[0] > 0), (0, True))
        cases = list(factor.args) if isinstance(factor, sympy.Piecewise) else []
        if len(cases) == 2 and cases[1].expr == 0 and cases[0].cond.has(*parameter_space.symbols):
            factor, condition = cases[0]
            conditions.append(condition)
        factors.append(factor)
    inside = sympy.Mul(*factors), sympy.And(*conditions)
    return sympy.Piecewise(inside, (0, True)) if conditions else density


def _checked(
    found: list[tuple[Component, Space, Space]], constant: sympy.Expr
) -> dict[Component, Probes]:
    """Return the probes of each distinct component, if together they are a regular family."""
    probed: dict[Component, Probes] = {}
    named = []
    for component, sample, parameters in found:
        fresh = component not in probed
        probes = probed[component] = Probes(_narrowed(component)) if fresh else probed[component]
        own = probes.component.sample_space + component.parameter_space
        names = own.renaming(sample + parameters)
        if fresh:
            validation.check_support(probes.component, names)
        named.append((probes, names))
    validation.check_total(named, constant)
    for probes, names in dict(reversed(named)).items():
        if not probes.component.variables:
            raise validation.unidentifiable([str(symbol) for symbol in names.values()])
        if probes.component.coordinates:
            validation.check_regular(probes, names)
    return probed


def _log_factor(probes: Probes) -> sympy.Expr:
    """Return the logarithm of the number that normalises one of several components."""
    log_mass = probes.log_masses.values[0]
    for power in range(4 if abs(log_mass) < 10 else 0):
        value = math.exp(2 * log_mass) / math.pi**power
        if math.isclose(square := sympy.Rational(value).limit_denominator(1000), value):
            return -sympy.log(square * sympy.pi**power) / 2
    return sympy.Float(-log_mass)


def _derive_component(probes: Probes, log_factor: sympy.Expr) -> tuple[str, Forms, Block]:
    component = replace(probes.component, log_density=probes.component.log_density + log_factor)
    for route, forms in _closed_forms(component):
        if forms is not None and probes.confirms(forms):
            route = "exponential family" if forms.natural else route
            break
    else:
        if not compiled.is_small_enough(component):
            raise InputError(compiled.TOO_LARGE)
        route, forms = _entry_by_entry(component, probes)
    return route, forms, _block(component, forms)


def _block(component: Component, forms: Forms) -> Block:
    """Return what the solvers get: the closed forms, or quadrature if they would fail there."""
    theta, v, space = component.coordinates, component.velocities, component.parameter_space
    block = functools.partial(Block, theta, v, components.regions(space))
    if forms.convergence and turning(component) and two_sided.source(component, forms):
        bridged = functools.partial(two_sided.routine, component, forms)
        return block(None, None, quadrature=bridged, origin=digest(component.key))
    small = compiled.is_small_enough(component)
    closed = not small or validation.keeps_its_digits(component, forms)
    if closed and (not (small and forms.convergence) or component.implies(forms.convergence[1])):
        # The terms of an inflated family's metric differ in sign, and its density says more.
        telling = not forms.natural and component.log_density.has(sympy.KroneckerDelta)
        shown = component.in_coordinates if telling else sympy.S.Zero
        return block(*forms[:4], log_density=shown)
    routine = functools.partial(compiled.quadrature, component, symmetry.reduce(component))
    origin, formula = digest(component.key), component.in_coordinates
    return block(
        forms.quadratic if closed else None,
        None,
        quadrature=routine,
        origin=origin,
        log_density=formula,
    )


def _narrowed(component: Component) -> Component:
    """Return a density that an indicator confines to one interval as a density on that interval."""
    found = pieces(component)
    if len(found) != 1 or found[0].log_density == component.in_coordinates:
        return component
    box, formula = found[0]
    if any(domain.lower.free_symbols | domain.upper.free_symbols for domain in box):
        return component
    space = component.sample_space.within(box)
    narrow = space.standard("x")
    formula = formula.xreplace(space.renaming(narrow))
    return Component(formula, narrow, component.parameter_space)


def _closed_forms(component: Component) -> Iterator[tuple[str, Forms | None]]:
    """Yield the name of each route with what it gives, the quickest first."""
    name = "standardised variable"
    special = [gaussian, saturated]
    # The general route inverts a Jacobian, which the special ones spare a large family.
    large = len(component.coordinates) > 4 or component.log_density.has(sympy.KroneckerDelta)
    for route in [*special, exponential] if large else [exponential, *special]:
        yield name, _attempt(ROUTE_SECONDS, route.derive, component)
    if component.log_density.has(sympy.KroneckerDelta):
        yield "inflated family", _attempt(ROUTE_SECONDS, inflated.derive, component)
    if turning(component):
        yield name, _attempt(2 * ROUTE_SECONDS, two_sided.derive, component)
    elif len(component.variables) == 1:
        yield name, _attempt(ROUTE_SECONDS, standardised.derive, component)
        yield (
            name,
            _attempt(ROUTE_SECONDS / 2, constants.derive, component, symmetry.reduce(component)),
        )


def _entry_by_entry(component: Component, probes: Probes) -> tuple[str, Forms]:
    """Return the tensors with those entries closed that can be, and the rest unevaluated."""
    known = probes.confirmed(_attempt(INTEGRATE_SECONDS, integration.from_hessian, component) or {})
    for rank in (2, 3):
        indices = sorted_indices(len(component.coordinates), rank)
        missing = [index for index in indices if index not in known]
        found = _attempt(INTEGRATE_SECONDS, integration.integrated, component, missing)
        known |= probes.confirmed(found or {})
        if not (complete := all(index in known for index in indices)):
            break

    def entry(index: tuple[int, ...]) -> sympy.Expr:
        return known[index] if index in known else integration.unevaluated(component, index)

    quadratic, cubic = (form_from(entry, component.velocities, rank) for rank in (2, 3))
    # SymPy's conditions for convergence were dropped, so only quadrature is trusted everywhere.
    return "integration" if complete else "quadrature", Forms(quadratic, cubic, everywhere=False)


def _attempt(seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
    """Return what a route gives, or None if it runs out of time or SymPy gives up."""
    found = attempted(seconds, function, *arguments)
    warm_up()  # Running out of time ends the child.
    return found
