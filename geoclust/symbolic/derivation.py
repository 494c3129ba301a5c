"""From a density to its blocks: split it, check it, and take the first route that holds."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import sympy

from geoclust.errors import InputError
from geoclust.kernels.cache import digest
from geoclust.symbolic import components
from geoclust.symbolic.block import Block
from geoclust.symbolic.components import Component
from geoclust.symbolic.domains import Space
from geoclust.symbolic.routes import exponential, gaussian, saturated
from geoclust.symbolic.routes.forms import Forms
from geoclust.symbolic.worker import OutOfTime, limited, warm_up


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


_ROUTES: list[tuple[str, Callable[[Component], Forms | None], float]] = [
    ("exponential family", gaussian.derive, 20),
    ("exponential family", saturated.derive, 20),
    ("exponential family", exponential.derive, 10),
]


def derive(density: sympy.Expr, sample_space: Space, parameter_space: Space) -> Derivation:
    """Return the derivation of a density, or raise an InputError that says why it has none."""
    warm_up()
    log_density = components.logarithm(density, sample_space + parameter_space)
    found = list(components.split(log_density, sample_space, parameter_space))
    once = functools.cache(_derive_component)
    return Derivation(log_density, [Part(c, x, theta, *once(c)) for c, x, theta in found if theta])


def _derive_component(component: Component) -> tuple[str, Forms, Block]:
    for name, route, seconds in _ROUTES:
        try:
            forms = limited(seconds, route, component)
        except OutOfTime:
            continue
        if forms is not None:
            frame = (
                component.coordinates,
                component.velocities,
                components.regions(component.parameter_space),
            )
            return name, forms, Block(*frame, *forms[:4])
    raise InputError("No closed form was found for this density.")
