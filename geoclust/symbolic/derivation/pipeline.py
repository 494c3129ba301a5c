"""From a density to its blocks: split it, check it, and take the first route that holds."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import sympy

from geoclust.kernels.cache import digest
from geoclust.symbolic.block import Block, Forms
from geoclust.symbolic.derivation import validation
from geoclust.symbolic.derivation.routes import (
    constants,
    exponential,
    gaussian,
    integration,
    saturated,
    standardised,
)
from geoclust.symbolic.derivation.validation import Probes
from geoclust.symbolic.domains.spaces import Group, Space, free_symbols_of, implied_symbols_of
from geoclust.symbolic.expectations import compiled, symmetry
from geoclust.symbolic.formulas.algebra import Entries, form_of, sorted_indices
from geoclust.symbolic.log_densities import components
from geoclust.symbolic.log_densities.components import Component
from geoclust.symbolic.log_densities.kinks import pieces
from geoclust.symbolic.log_densities.rewriting import Logarithms
from geoclust.symbolic.worker import OutOfTime, limited, warm_up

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


class Derivation(NamedTuple):
    """All that is kept on disk of a family."""

    log_density: sympy.Expr
    parts: list[DerivedComponent]


def derive(density: sympy.Expr, sample_space: Space, parameter_space: Space) -> Derivation:
    """Return the derivation of a density, or raise an InputError that says why it has none."""
    # The last member of a simplex may be left out.
    for symbol in set(free_symbols_of(parameter_space)) - density.free_symbols:
        if not density.has(*implied_symbols_of(parameter_space)):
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
    return Derivation(
        log_density, [DerivedComponent(c, x, t, *derived[c]) for c, x, t in found if t]
    )


def _checked(
    found: list[tuple[Component, Space, Space]], constant: sympy.Expr
) -> dict[Component, Probes]:
    """Return a probes of each distinct component, if together they are a regular family."""
    probed: dict[Component, Probes] = {}
    named = []
    for component, sample, parameters in found:
        fresh = component not in probed
        probes = probed[component] = Probes(_narrowed(component)) if fresh else probed[component]
        own = probes.component.sample_space + component.parameter_space
        names = components.renaming(own, sample + parameters)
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
    log_mass = probes.log_masses[0, 0]
    for power in range(4 if abs(log_mass) < 10 else 0):
        value = math.exp(2 * log_mass) / math.pi**power
        if math.isclose(square := sympy.Rational(value).limit_denominator(1000), value):
            return -sympy.log(square * sympy.pi**power) / 2
    return sympy.Float(-log_mass)


def _derive_component(probes: Probes, log_factor: sympy.Expr) -> tuple[str, Forms, Block]:
    component = replace(probes.component, log_density=probes.component.log_density + log_factor)
    reduction = functools.cache(lambda: symmetry.reduce(component))
    for forms in _closed_forms(component, reduction):
        if forms is not None and probes.confirms(forms):
            route = "exponential family" if forms.natural else "standardised variable"
            break
    else:
        compiled.check_size(component)
        route, forms = _entry_by_entry(component, probes)
    return route, forms, _block(component, forms, reduction)


def _block(
    component: Component, forms: Forms, reduction: Callable[[], symmetry.Reduction]
) -> Block:
    """Return what the solvers get: the closed forms, or quadrature if they would fail there."""
    regions = components.regions(component.parameter_space)
    block = Block(component.coordinates, component.velocities, regions, *forms[:4])
    if not compiled.is_small_enough(component):
        return block
    if forms.evaluable and validation.keeps_its_digits(component, forms.quadratic):
        return block
    routine, origin = compiled.Quadrature(component, reduction()), digest(component.key)
    return Block(
        block.coordinates, block.velocities, regions, None, None, None, None, routine, origin
    )


def _narrowed(component: Component) -> Component:
    """Return a density that an indicator confines to one interval as a density on that interval."""
    found = pieces(component)
    if len(found) != 1 or found[0].log_density == component.in_coordinates:
        return component
    box, formula = found[0]
    if any(domain.lower.free_symbols | domain.upper.free_symbols for domain in box):
        return component
    space = tuple(Group(g.symbols, d) for g, d in zip(component.sample_space, box, strict=True))
    narrow = components.standard(space, "x")
    formula = formula.xreplace(components.renaming(space, narrow))
    return Component(formula, narrow, component.parameter_space)


def _closed_forms(
    component: Component, reduction: Callable[[], symmetry.Reduction]
) -> Iterator[Forms | None]:
    """Yield what each route gives, the quickest first."""
    special = [gaussian, saturated]
    # The general route inverts a Jacobian, which the special ones spare a large family.
    large = len(component.coordinates) > 4 or component.log_density.has(sympy.KroneckerDelta)
    for route in [*special, exponential] if large else [exponential, *special]:
        yield _attempt(ROUTE_SECONDS, route.derive, component)
    if len(component.variables) == 1:
        yield _attempt(ROUTE_SECONDS, standardised.derive, component)
        yield _attempt(ROUTE_SECONDS / 2, constants.derive, component, reduction())


def _entry_by_entry(component: Component, probes: Probes) -> tuple[str, Forms]:
    """Return the tensors with those entries closed that can be, and the rest unevaluated."""
    known = probes.confirmed(_attempt(INTEGRATE_SECONDS, integration.from_hessian, component) or {})
    tensors: list[Entries] = []
    complete = True
    for rank in (2, 3):
        indices = sorted_indices(len(component.coordinates), rank)
        if complete:
            missing = [index for index in indices if index not in known]
            found = _attempt(INTEGRATE_SECONDS, integration.integrated, component, missing)
            known |= probes.confirmed(found or {})
        complete = all(index in known for index in indices)
        tensors.append(
            {i: known[i] if i in known else integration.unevaluated(component, i) for i in indices}
        )
    quadratic, cubic = (form_of(tensor, component.velocities) for tensor in tensors)
    # SymPy's conditions for convergence were dropped, so only quadrature is trusted everywhere.
    return "integration" if complete else "quadrature", Forms(quadratic, cubic, everywhere=False)


def _attempt(seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
    """Return what a route gives, or None if it runs out of time or SymPy gives up."""
    try:
        return limited(seconds, _guarded, function, *arguments)
    except OutOfTime:
        warm_up()
        return None


def _guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception:
        # SymPy has no one way of saying that it cannot do something.
        return None
