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
from geoclust.symbolic.log_densities import Component, Logarithms, components, pieces
from geoclust.symbolic.worker import attempted, warm_up

from .routes import constants, exponential, gaussian, integration, saturated, standardised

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
    log_density = Logarithms(sample_space + parameter_space).of(density)
    found = list(components.split(log_density, sample_space, parameter_space))
    constant = log_density.as_independent(*log_density.free_symbols, as_Add=True)[0]
    probed = _checked(found, constant)
    derived = {
        component: _derive_component(probes, constant if len(found) == 1 else _log_factor(probes))
        for component, probes in probed.items()
        if component.coordinates
    }
    return log_density, [DerivedComponent(c, x, t, *derived[c]) for c, x, t in found if t]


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
    for forms in _closed_forms(component):
        if forms is not None and probes.confirms(forms):
            route = "exponential family" if forms.natural else "standardised variable"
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
    if not compiled.is_small_enough(component) or validation.keeps_its_digits(component, forms):
        return block(forms.quadratic, forms.cubic, forms.natural, forms.expectation)
    routine = functools.partial(compiled.quadrature, component, symmetry.reduce(component))
    origin, formula = digest(component.key), component.in_coordinates
    return block(None, None, quadrature=routine, origin=origin, log_density=formula)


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


def _closed_forms(component: Component) -> Iterator[Forms | None]:
    """Yield what each route gives, the quickest first."""
    special = [gaussian, saturated]
    # The general route inverts a Jacobian, which the special ones spare a large family.
    large = len(component.coordinates) > 4 or component.log_density.has(sympy.KroneckerDelta)
    for route in [*special, exponential] if large else [exponential, *special]:
        yield _attempt(ROUTE_SECONDS, route.derive, component)
    if len(component.variables) == 1:
        yield _attempt(ROUTE_SECONDS, standardised.derive, component)
        yield _attempt(ROUTE_SECONDS / 2, constants.derive, component, symmetry.reduce(component))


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
