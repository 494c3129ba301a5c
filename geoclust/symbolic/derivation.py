"""From a density to its blocks: split it, check it, and take the first route that holds."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import sympy

from geoclust.kernels.cache import digest
from geoclust.symbolic import components, quadrature, symmetry, validation
from geoclust.symbolic.algebra import Entries, form_of, sorted_indices
from geoclust.symbolic.block import Block
from geoclust.symbolic.components import Component
from geoclust.symbolic.domains import Group, Space, free_symbols_of, implied_symbols_of
from geoclust.symbolic.kinks import pieces
from geoclust.symbolic.rewriting import Logarithms
from geoclust.symbolic.routes import (
    constants,
    exponential,
    gaussian,
    integration,
    saturated,
    standardised,
)
from geoclust.symbolic.routes.forms import Forms
from geoclust.symbolic.validation import Survey
from geoclust.symbolic.worker import OutOfTime, limited, warm_up

ROUTE_SECONDS = 15.0
INTEGRATE_SECONDS = 2.0


class Part(NamedTuple):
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
    parts: list[Part]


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
    surveys = _checked(found, constant)
    derived = {
        component: _derive_component(survey, constant if len(found) == 1 else _log_factor(survey))
        for component, survey in surveys.items()
        if component.coordinates
    }
    return Derivation(log_density, [Part(c, x, t, *derived[c]) for c, x, t in found if t])


def _checked(
    found: list[tuple[Component, Space, Space]], constant: sympy.Expr
) -> dict[Component, Survey]:
    """Return a survey of each distinct component, if together they are a regular family."""
    surveys: dict[Component, Survey] = {}
    named = []
    for component, sample, parameters in found:
        fresh = component not in surveys
        survey = surveys[component] = Survey(_narrowed(component)) if fresh else surveys[component]
        own = survey.component.sample_space + component.parameter_space
        names = components.renaming(own, sample + parameters)
        if fresh:
            validation.check_support(survey.component, names)
        named.append((survey, names))
    validation.check_total(named, constant)
    for survey, names in dict(reversed(named)).items():
        if not survey.component.variables:
            raise validation.unidentifiable([str(symbol) for symbol in names.values()])
        if survey.component.coordinates:
            validation.check_regular(survey, names)
    return surveys


def _log_factor(survey: Survey) -> sympy.Expr:
    """Return the logarithm of the number that normalises one of several components."""
    log_mass = survey.log_masses[0, 0]
    for power in range(4 if abs(log_mass) < 10 else 0):
        value = math.exp(2 * log_mass) / math.pi**power
        if math.isclose(square := sympy.Rational(value).limit_denominator(1000), value):
            return -sympy.log(square * sympy.pi**power) / 2
    return sympy.Float(-log_mass)


def _derive_component(survey: Survey, log_factor: sympy.Expr) -> tuple[str, Forms, Block]:
    component = replace(survey.component, log_density=survey.component.log_density + log_factor)
    reduction = functools.cache(lambda: symmetry.reduce(component))
    for forms in _closed_forms(component, reduction):
        if forms is not None and survey.confirms(forms):
            route = "exponential family" if forms.natural else "standardised variable"
            break
    else:
        quadrature.check_size(component)
        route, forms = _entry_by_entry(component, survey)
    return route, forms, _block(component, forms, reduction)


def _block(
    component: Component, forms: Forms, reduction: Callable[[], symmetry.Reduction]
) -> Block:
    """Return what the solvers get: the closed forms, or quadrature if they would fail there."""
    regions = components.regions(component.parameter_space)
    block = Block(component.coordinates, component.velocities, regions, *forms[:4])
    if not quadrature.is_small_enough(component):
        return block
    if forms.evaluable and validation.keeps_its_digits(component, forms.quadratic):
        return block
    routine, origin = quadrature.Quadrature(component, reduction()), digest(component.key)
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


def _entry_by_entry(component: Component, survey: Survey) -> tuple[str, Forms]:
    """Return the tensors with those entries closed that can be, and the rest unevaluated."""
    known = survey.confirmed(_attempt(INTEGRATE_SECONDS, integration.from_hessian, component) or {})
    tensors: list[Entries] = []
    complete = True
    for rank in (2, 3):
        indices = sorted_indices(len(component.coordinates), rank)
        if complete:
            missing = [index for index in indices if index not in known]
            found = _attempt(INTEGRATE_SECONDS, integration.integrated, component, missing)
            known |= survey.confirmed(found or {})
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
