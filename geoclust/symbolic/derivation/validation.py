"""Numerical checks of a density, and of every closed form that is derived from it."""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import sympy

from geoclust.errors import InputError
from geoclust.symbolic.block import Forms
from geoclust.symbolic.domains import MOVING_SUPPORT, describe
from geoclust.symbolic.expectations import plain
from geoclust.symbolic.formulas import Entries, entries_of
from geoclust.symbolic.formulas.evaluation import Array, array_function, ordinary, precise_values
from geoclust.symbolic.log_densities import turning, unlocated, with_limits_at_zero
from geoclust.symbolic.log_densities.components import Component, is_positive_definite
from geoclust.symbolic.worker import attempted

PROBES = 3
_TOLERANCE = 1e-7
_HINT = (
    "If the support moves with a parameter, give it as the variable's domain or by Piecewise, or "
    "fix that parameter with constants=."
)

Names = Mapping[sympy.Symbol, sympy.Symbol]
"""The user's symbol for each standard one."""


class Probes:
    """A component's total and scores at a few ordinary points, by plain quadrature."""

    def __init__(self, component: Component) -> None:
        self.component = component
        self.points = component.probes(PROBES)
        for symbol in turning(component):
            # The support lies on the other side there.
            lower = float(component.parameter_space.domains[symbol].lower)
            column = component.coordinates.index(symbol)
            self.points[:2, column] = abs(self.points[0, column]), max(lower / 3, -0.15)

    @functools.cached_property
    def _rules(self) -> list[plain.Rule]:
        return [plain.make_rule(self.component, theta) for theta in self.points]

    @functools.cached_property
    def log_masses(self) -> plain.Estimate:
        """The logarithm of the integral of exp(l) at each point."""
        if not self.component.variables:
            evaluate = array_function([self.component.in_coordinates], self.component.coordinates)
            return plain.Estimate(evaluate(*self.points.T)[0], np.zeros(PROBES))
        masses, errors = np.transpose([r.integrate(np.ones_like(r.weights)) for r in self._rules])
        with np.errstate(all="ignore"):
            logs = np.log(masses) + [rule.log_scale for rule in self._rules]
            return plain.Estimate(logs, np.nan_to_num(errors / masses))

    @functools.cached_property
    def _scores(self) -> list[Array]:
        """The scores at the nodes of each rule."""
        component, space = self.component, self.component.parameter_space
        scores = [with_limits_at_zero(s, component.counts) for s in component.compact_scores]
        evaluate = array_function(scores, component.variables + space.symbols)
        pairs = zip(self._rules, self.points, strict=True)
        return [evaluate(*rule.nodes, *space.completed(theta)) for rule, theta in pairs]

    def moment(self, probe: int, vectors: Sequence[Array]) -> tuple[float, float, float]:
        """Return E[Π v·∂l] over ``vectors``, its error, and the mean of its absolute value."""
        with np.errstate(all="ignore"):
            values = np.prod(np.array(vectors) @ self._scores[probe], axis=0)
        (mean, size), (error, _) = self._rules[probe].integrate(np.array([values, abs(values)]))
        mass, doubt = self._rules[probe].weights.sum(), self.log_masses.errors[probe]
        return mean / mass, (error + size * doubt) / mass, size / mass

    def metric(self, probe: int) -> Array:
        """Return the Fisher matrix at one of the points."""
        scores = np.nan_to_num(self._scores[probe], posinf=0, neginf=0)
        weights = self._rules[probe].weights
        with np.errstate(all="ignore"):
            return np.asarray((scores * weights) @ scores.T / weights.sum())

    def confirms(self, forms: Forms) -> bool:
        """Return whether both forms are right, in random directions."""
        rng, component = np.random.default_rng(0), self.component
        symbols = component.coordinates + component.velocities
        squares, cubes = [], []
        for probe, theta in enumerate(self.points):
            for v in rng.normal(size=(2, len(theta))) / np.sqrt(np.diagonal(self.metric(probe))):
                square, cube = precise_values([forms.quadratic, forms.cubic], symbols, [*theta, *v])
                squares.append((square, self.moment(probe, [v, v])))
                cubes.append((cube, self.moment(probe, [v, v, v])))
        return _agree(squares) and _agree(cubes)

    def confirmed(self, entries: Entries) -> Entries:
        """Return those of a tensor's entries that are right."""
        theta = self.component.coordinates

        def is_right(index: tuple[int, ...]) -> bool:
            axes = list(np.eye(len(theta))[list(index)])
            values = (precise_values([entries[index]], theta, point)[0] for point in self.points)
            return _agree((value, self.moment(probe, axes)) for probe, value in enumerate(values))

        return {index: value for index, value in entries.items() if is_right(index)}


def _agree(comparisons: Iterable[tuple[float, tuple[float, float, float]]]) -> bool:
    """Return whether values match their moments wherever those converged, and some did."""
    verdicts = [
        abs(value - mean) <= _TOLERANCE * size + 3 * error
        for value, (mean, error, size) in comparisons
        if error <= 0.25 * size
    ]
    return bool(verdicts) and all(verdicts)


def check_support(component: Component, names: Names) -> None:
    """Refuse a density that is negative or undefined somewhere."""
    space = component.sample_space + component.parameter_space
    symbols, rng = space.symbols, np.random.default_rng(0)
    points = space.points_at_spreads(rng, 200, (1, 3, 6))
    logs = array_function([component.log_density], symbols)(*points.T)[0]
    # In floating point, an overflow can look the same.
    for point in points[np.isnan(logs)][:20]:
        precise = attempted(1, precise_values, [component.log_density], symbols, point)
        if precise is not None and np.isnan(precise[0]):
            where = describe([names[symbol] for symbol in symbols], point)
            raise InputError(
                f"The density is negative or undefined at {where}; narrow the domains. {_HINT}"
            )


def check_total(probed: Sequence[tuple[Probes, Names]], constant: sympy.Expr) -> None:
    """Refuse a density whose components, with the factor exp(constant), do not integrate to 1."""
    if not constant.is_extended_real:
        raise InputError("The density is negative.")
    logs, doubts = np.sum([probes.log_masses for probes, _ in probed], axis=0)
    with np.errstate(over="ignore"):
        totals = np.exp(logs + float(constant))
    for probe, (total, doubt) in enumerate(zip(totals, doubts, strict=True)):
        if abs(total - 1) <= _TOLERANCE + min(3 * doubt, 0.1):
            continue
        symbols = [names[t] for probes, names in probed for t in probes.component.coordinates]
        where = describe(symbols, np.concatenate([probes.points[probe] for probes, _ in probed]))
        rough = doubt < 0.1 and any(unlocated(probes.component) for probes, _ in probed)
        given = f"about {total:.2g}" if rough else f"{total:.7g}"
        converged = (doubt < 1e-3 or rough) and total < 1e15
        found = f"it gives {given}" if converged else "the integral diverges"
        raise InputError(
            f"The density does not integrate to 1: {found} at {where}. "
            f"Check its normalising factor and the domains. {_HINT}"
        )


def check_regular(probes: Probes, names: Names) -> None:
    """Refuse a component with a singular or infinite Fisher matrix, or with biased scores."""
    coordinates = [names[theta] for theta in probes.component.coordinates]
    matrices = [probes.metric(probe) for probe in range(PROBES)]
    for axis, symbol in zip(np.eye(len(coordinates)), coordinates, strict=True):
        squares = [probes.moment(probe, [axis, axis]) for probe in range(PROBES)]
        if not any(error <= 0.25 * size < 1e100 for _, error, size in squares):
            raise InputError(f"The Fisher information of {symbol} is infinite. {MOVING_SUPPORT}")
        means = [probes.moment(probe, [axis]) for probe in range(PROBES)]
        if any(abs(mean) > 1e-5 * size + 3 * error > 0 for mean, error, size in means):
            raise InputError(
                f"The density jumps at a point that depends on {symbol}. {MOVING_SUPPORT}"
            )
    if not any(is_positive_definite(g, 1e-11) for g in matrices if np.isfinite(g).all()):
        scale = np.sqrt(np.diagonal(matrices[0])).clip(1e-300)
        null = np.linalg.eigh(matrices[0] / scale / scale[:, None])[1][:, 0]
        tied = [str(symbol) for symbol, x in zip(coordinates, null, strict=True) if abs(x) > 1e-4]
        raise unidentifiable(tied)


def unidentifiable(names: Sequence[str]) -> InputError:
    """Return the error for parameters that can change while the distribution does not."""
    listed = " and ".join(names)
    if len(names) == 1:
        reason = f"The density does not depend on {listed}, so its values cannot be told apart"
    else:
        reason = f"The parameters {listed} cannot be told apart"
    return InputError(
        f"{reason}: the Fisher matrix is singular. Drop one, or fix it with constants=."
    )


def keeps_its_digits(component: Component, forms: Forms) -> bool:
    """Return whether a metric's formulas hold up in floating point.

    They are tried far out in the domain, and at the round values where 0/0 tends to hide.
    """
    if not forms.evaluable:
        return False
    if (quadratic := forms.quadratic).is_rational_function() or ordinary(quadratic) != quadratic:
        return True
    theta = component.coordinates
    entries = entries_of(quadratic, component.velocities)
    diagonal = [entries.get((i, i), sympy.S.Zero) for i in range(len(theta))]
    probes = [*component.probes(24, spread=12)]
    for symbol, domain in component.parameter_space.domains.items():
        inside = (x for x in (0, 0.5, 1, 2) if domain.lower < x < domain.upper and not domain.joint)
        probes += [np.where(np.equal(theta, symbol), x, component.probes(1)[0]) for x in inside]
    floats = array_function(diagonal, theta)(*np.transpose(probes)).T
    if not np.isfinite(floats).all():
        return False
    exact = [precise_values(diagonal, theta, point) for point in probes]
    return bool(np.allclose(floats, exact, rtol=1e-7, atol=1e-250))
