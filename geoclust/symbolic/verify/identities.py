"""The identities that any derivation satisfies, tested by quadrature of the density itself."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sympy

from geoclust.symbolic.density import Density
from geoclust.symbolic.expectations.plain import make_rule
from geoclust.symbolic.formulas.evaluation import Array
from geoclust.symbolic.log_densities import components
from geoclust.symbolic.log_densities.components import Component
from geoclust.symbolic.log_densities.kinks import kinked
from geoclust.symbolic.notation import is_closed
from geoclust.symbolic.verify.comparison import Values, judge
from geoclust.symbolic.verify.local import Local
from geoclust.symbolic.verify.moments import Moments, moments, outer_power
from geoclust.symbolic.verify.report import Finding
from geoclust.symbolic.verify.truth import Truth

MAX_PARAMETERS = 10
_POINTS = 3
_ALPHA = 0.7

Sides = tuple[Array, Array, Array | float]
"""What was derived, what it should equal, and the error allowed beyond that of the quadrature."""


def _connection(found: Moments, alpha: float) -> Array:
    return found.exponential + (1 - alpha) / 2 * found.skewness


def _score(local: Local, found: Moments) -> Sides:
    return found.score, np.zeros_like(found.score), 1e-9 * local.scale


def _metric(local: Local, found: Moments) -> Sides:
    return local.metric, found.metric, local.tensor("metric", 0)[1]


def _skewness(local: Local, found: Moments) -> Sides:
    return local.skewness, found.skewness, local.tensor("skewness", 0)[1]


def _hessian(local: Local, found: Moments) -> Sides:
    return local.metric, -found.hessian, local.tensor("metric", 0)[1]


def _levi_civita(local: Local, found: Moments) -> Sides:
    symbols, slack = local.tensor("first_kind", 0)
    return symbols, _connection(found, 0), slack


def _duality(local: Local, found: Moments) -> Sides:
    both = _connection(found, _ALPHA) + _connection(found, -_ALPHA).swapaxes(1, 2)
    return local.metric_slopes(0 * local.scale), both, 2 * local.tensor("first_kind", 0)[1]


_Laws = dict[str, Callable[[Local, Moments], Sides]]
_FIRST_ORDER: _Laws = {"E[∂i l] = 0": _score}
_CLOSED_FORMS: _Laws = {"g_ij = E[∂i l ∂j l]": _metric, "T_ijk = E[∂i l ∂j l ∂k l]": _skewness}
_SECOND_ORDER: _Laws = {
    "g_ij = -E[∂i ∂j l]": _hessian,
    "Γ(0) is the Levi-Civita connection of g": _levi_civita,
    "∂k g_ij = Γ(α)_ki,j + Γ(-α)_kj,i": _duality,
}


def identities(truth: Truth) -> Iterator[Finding]:
    """Yield a finding for each identity, on each distinct block."""
    geometry = truth.geometry
    if isinstance(geometry, Density):
        yield _total_mass(geometry)
    yield _positive_definite(truth)
    distinct = {part.component: i for i, part in [*enumerate(geometry.parts)][::-1]}
    for component, factor in reversed(distinct.items()):
        names = [geometry.parameters[i] for i in geometry.positions[factor]]
        place = f" in {', '.join(map(str, names))}" * (len(distinct) > 1)
        if len(names) > MAX_PARAMETERS:
            yield Finding(
                f"The other identities{place}", "unchecked", "(too many coupled parameters)"
            )
        else:
            yield from _block_identities(truth, factor, component, place)


def _block_identities(
    truth: Truth, factor: int, component: Component, place: str
) -> Iterator[Finding]:
    block, positions = truth.geometry.factors[factor].block, truth.geometry.positions[factor]
    near = [truth.local(factor, row) for row in range(_POINTS)]
    points = truth.points[:_POINTS, positions]
    compare = functools.partial(
        _compare, names=[truth.symbols[i] for i in positions], points=points
    )
    forms = zip(_CLOSED_FORMS.items(), truth.geometry.forms[block][:2], strict=True)
    laws = _FIRST_ORDER | dict(law for law, form in forms if is_closed(form)) | _SECOND_ORDER
    moving = kinked(component.log_density, {*component.variables})
    for name, law in laws.items():
        if moving and name in _SECOND_ORDER:
            yield Finding(name + place, "unchecked", "(at a kink, ∂i ∂j l is an impulse)")
            continue
        sides = []
        for local, point in zip(near, points, strict=True):
            found, error = moments(component, tuple(point))
            left, right, slack = law(local, found)
            sides.append((left, right, slack + 3 * error * outer_power(local.scale, left.ndim)))
        yield compare(name + place, sides, [local.scale for local in near])
    if block.natural is not None and len(positions) > 1:
        for alpha in (1, -1):
            sides = [(r, 0 * r, slack) for r, slack in (x.tensor("riemann", alpha) for x in near)]
            yield compare(f"The exponential family is flat at α = {alpha}{place}", sides, None)


def _compare(name: str, sides: list[Any], scales: Any, names: Any, points: Array) -> Finding:
    """Judge an identity by its worst entry at each point."""
    worst = []
    for row, (left, right, slack) in enumerate(sides):
        at = np.unravel_index(np.argmax(abs(left - right) / slack), left.shape)
        vague = (
            scales is not None and not (slack < 0.01 * outer_power(scales[row], left.ndim)).all()
        )
        worst.append((left[at], right[at], np.nan if vague else slack[at]))
    left, right, slack = np.array(worst).T
    finding = judge(name, left, Values(right, slack), names, points)
    return Finding(name, "unchecked", finding.detail) if finding.status == "undecided" else finding


def _total_mass(family: Density) -> Finding:
    numbers = (term for term in sympy.Add.make_args(family.joint_log_density) if term.is_number)
    parts = components.split(family.joint_log_density, family.sample_space, family.parameter_space)
    logs, errors = np.sum([_log_masses(component) for component, *_ in parts], axis=0)
    totals, ones = np.exp(logs + float(sympy.Add(*numbers))), np.ones(_POINTS)
    return judge(
        "∫ p = 1", totals, Values(ones, 1e-9 + 3 * errors), ["probe"], ones.cumsum()[:, None]
    )


@functools.lru_cache(maxsize=16)
def _log_masses(component: Component) -> Array:
    """Return the logarithm of a component's integral at its probes, and the error of each."""
    rules = [make_rule(component, theta.tolist()) for theta in component.probes(_POINTS)]
    return np.array([rule.log_mass() for rule in rules]).T


def _positive_definite(truth: Truth) -> Finding:
    name, geometry = "g is positive definite", truth.geometry
    blocks = {factor.block: i for i, factor in enumerate(geometry.factors)}
    for row in range(_POINTS):
        if not all(
            components.is_positive_definite(truth.local(i, row).metric) for i in blocks.values()
        ):
            point = dict(
                zip(map(str, geometry.parameters), truth.points[row].tolist(), strict=False)
            )
            return Finding(name, "wrong", f"at {point}", point=point)
    return Finding(name, "numerical", f"at {_POINTS} points")
