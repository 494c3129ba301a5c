"""The identities that any derivation satisfies, tested by quadrature of the density itself."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy

from geoclust.symbolic.block import Forms
from geoclust.symbolic.density import Density
from geoclust.symbolic.formulas import Array, is_closed
from geoclust.symbolic.log_densities import Component, components, kinked
from geoclust.symbolic.verify.local import Local, Moments, log_masses, moments, outer_power
from geoclust.symbolic.verify.report import Finding
from geoclust.symbolic.verify.truth import Truth, Values, judge

MAX_PARAMETERS = 10
_POINTS = 3
_ALPHA = 0.7
_SECOND_ORDER = _HESSIAN, _LEVI_CIVITA, _DUALITY = (
    "g_ij = -E[∂i ∂j l]",
    "Γ(0) is the Levi-Civita connection of g",
    "∂k g_ij = Γ(α)_ki,j + Γ(-α)_kj,i",
)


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
            reason = "(too many coupled parameters)"
            yield Finding(f"The other identities{place}", "unchecked", reason)
        else:
            yield from _block_identities(truth, factor, component, place)


def _block_identities(
    truth: Truth, factor: int, component: Component, place: str
) -> Iterator[Finding]:
    block, positions = truth.geometry.factors[factor].block, truth.geometry.positions[factor]
    near = [truth.local(factor, point) for point in truth.points[:_POINTS]]
    names, points = [truth.symbols[i] for i in positions], truth.points[:_POINTS, positions]

    def verdict(name: str, entries: list[Array]) -> Finding:
        derived, expected, slack = np.array(entries).T
        finding = judge(name, derived, Values(expected, slack), names, points)
        return replace(finding, status="unchecked") if finding.status == "undecided" else finding

    smooth = not kinked(component.log_density, {*component.variables})
    forms, worst = truth.geometry.forms[block], defaultdict(list)
    for local, point in zip(near, points, strict=True):
        found, error = moments(component, tuple(point))
        for name, derived, expected, slack in _laws(local, found, forms, smooth):
            units = outer_power(local.scale, derived.ndim)
            slack = slack + 3 * error * units
            vague = not (slack < 0.01 * units).all()
            worst[name].append(_worst(derived, expected, slack, vague))
    yield from (verdict(name + place, entries) for name, entries in worst.items())
    for name in () if smooth else _SECOND_ORDER:
        yield Finding(name + place, "unchecked", "(at a kink, ∂i ∂j l is an impulse)")
    if block.natural is not None and len(positions) > 1:
        for alpha in (1, -1):
            curvatures = (local.tensor("riemann", alpha) for local in near)
            entries = [_worst(riemann, 0 * riemann, slack) for riemann, slack in curvatures]
            yield verdict(f"The exponential family is flat at α = {alpha}{place}", entries)


def _laws(
    local: Local, found: Moments, forms: Forms, smooth: bool
) -> Iterator[tuple[str, Array, Array, Array]]:
    """Yield each identity's name, its two sides, and the error allowed beyond the quadrature's."""
    yield "E[∂i l] = 0", found.score, np.zeros_like(found.score), 1e-9 * local.scale
    metric, metric_slack = local.tensor("metric", 0)
    if is_closed(forms.quadratic):
        yield "g_ij = E[∂i l ∂j l]", metric, found.metric, metric_slack
    if is_closed(forms.cubic):
        skewness, slack = local.tensor("skewness", 0)
        yield "T_ijk = E[∂i l ∂j l ∂k l]", skewness, found.skewness, slack
    if smooth:
        yield _HESSIAN, metric, -found.hessian, metric_slack
        symbols, slack = local.tensor("first_kind", 0)
        yield _LEVI_CIVITA, symbols, found.connection(0), slack
        both = found.connection(_ALPHA) + found.connection(-_ALPHA).swapaxes(1, 2)
        yield _DUALITY, local.metric_slopes(0 * local.scale), both, 2 * slack


def _worst(derived: Array, expected: Array, slack: Array, vague: bool = False) -> Array:
    """Return both sides and the slack of the entry that misses by most; NaN slack if ``vague``."""
    at = np.argmax(abs(derived - expected) / slack)
    return np.array([derived.flat[at], expected.flat[at], np.nan if vague else slack.flat[at]])


def _total_mass(family: Density) -> Finding:
    numbers = (term for term in sympy.Add.make_args(family.joint_log_density) if term.is_number)
    parts = components.split(family.joint_log_density, family.sample_space, family.parameter_space)
    logs, errors = np.sum([log_masses(component) for component, *_ in parts], axis=0)
    totals, ones = np.exp(logs + float(sympy.Add(*numbers))), np.ones(len(logs))
    truth = Values(ones, 1e-9 + 3 * errors)
    return judge("∫ p = 1", totals, truth, ["probe"], ones.cumsum()[:, None])


def _positive_definite(truth: Truth) -> Finding:
    name, geometry = "g is positive definite", truth.geometry
    factors = {factor.block: i for i, factor in enumerate(geometry.factors)}.values()
    for values in truth.points[:_POINTS]:
        if not all(components.is_positive_definite(truth.local(i, values).metric) for i in factors):
            point = dict(zip(map(str, geometry.parameters), values.tolist(), strict=False))
            return Finding(name, "wrong", f"at {point}", point=point)
    return Finding(name, "numerical", f"at {_POINTS} points")
