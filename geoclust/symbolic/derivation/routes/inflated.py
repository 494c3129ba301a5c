"""An exponential family of counts f with extra mass on one count: p = w δ + (1 − w) f."""

import sympy

from geoclust.symbolic.block import Forms
from geoclust.symbolic.derivation.routes import exponential
from geoclust.symbolic.domains import Space
from geoclust.symbolic.formulas.calculus import along
from geoclust.symbolic.log_densities import Component, Logarithms, exponentiate


def derive(component: Component) -> Forms | None:
    """Sum over all counts as if there were no extra mass, and then put that one count right."""
    spikes, space = component.log_density.atoms(sympy.KroneckerDelta), component.parameter_space
    if len(spikes) != 1 or len(component.variables) != 1 or space.implied_values:
        return None
    (spike,), (x,), density = spikes, component.variables, exponentiate(component.log_density)
    plain, at_spike = density.xreplace({spike: 0}), {x: sum(spike.args) - x}
    without, whole = plain.xreplace(at_spike), density.xreplace({spike: 1}).xreplace(at_spike)
    rest = 1 - sympy.expand(whole - without)
    log_f = Logarithms(component.sample_space + space).of(sympy.cancel(plain / rest))
    own = Space(group for group in space if log_f.has(*group.symbols))
    inner = Component(log_f, component.sample_space, own)
    if not own or (forms := exponential.derive(inner)) is None:
        return None
    theta, v = component.coordinates, component.velocities
    speeds = {
        u: v[theta.index(t)] for t, u in zip(inner.coordinates, inner.velocities, strict=True)
    }
    g, T = (form.xreplace(speeds) for form in forms[:2])
    slope = along(theta, v)
    z, score = slope(rest) / rest, slope(Logarithms(space).of(without))
    quadratic = rest * (g + z**2) - without * score**2 + slope(whole) ** 2 / whole
    cubic = rest * (T + 3 * g * z + z**3) - without * score**3 + slope(whole) ** 3 / whole**2
    return Forms(quadratic, cubic)
