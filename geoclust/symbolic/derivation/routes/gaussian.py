"""A log density that is quadratic in its variables, however its parameters enter."""

import numpy as np
import sympy

from geoclust.symbolic.block import Forms
from geoclust.symbolic.domains import Domain
from geoclust.symbolic.formulas import algebra, array_function, separate, tidy, tidy_form
from geoclust.symbolic.log_densities import Component


def derive(component: Component) -> Forms | None:
    """Return the tensors of a normal with mean μ(θ), covariance Σ(θ) and precision P.

    With D the derivative along v and A = P DΣ: g = Dμᵀ P Dμ + ½ tr A², and
    T = 3 Dμᵀ A P Dμ + tr A³.
    """
    if any(group.domain != Domain("interval") for group in component.sample_space):
        return None
    x, theta, v = component.variables, component.coordinates, component.velocities
    terms = separate(component.in_coordinates, x)
    if not terms.keys() <= {a * b for a in (sympy.S.One, *x) for b in (sympy.S.One, *x)}:
        return None
    size = len(x)
    precision = sympy.Matrix(size, size, lambda i, j: -(1 + (i == j)) * terms.get(x[i] * x[j], 0))
    linear = sympy.Matrix([terms.get(variable, 0) for variable in x])
    mean, covariance = _moments(precision, linear, component)
    if size <= 2 or len(theta) <= 4:
        precision = precision.applyfunc(tidy)
    shift = mean.applyfunc(lambda m: algebra.along(m, theta, v))
    stretch = precision * covariance.applyfunc(lambda c: algebra.along(c, theta, v))
    pull = precision * shift
    square = stretch * stretch
    quadratic = shift.dot(pull) + square.trace() / 2
    cubic = 3 * shift.dot(stretch * pull) + (square * stretch).trace()
    if len(theta) <= 5:
        quadratic, cubic = tidy_form(quadratic, v), tidy_form(cubic, v)
    if len(theta) < size * (size + 3) // 2:
        return Forms(quadratic, cubic)
    triangle = [(i, j) for i in range(size) for j in range(i + 1)]
    natural = [*(precision * mean), *(-precision[i, j] / (1 + (i == j)) for i, j in triangle)]
    expectation = [*mean, *(covariance[i, j] + mean[i] * mean[j] for i, j in triangle)]
    return Forms(quadratic, cubic, tuple(natural), tuple(expectation))


def _moments(
    precision: sympy.Matrix, linear: sympy.Matrix, component: Component
) -> tuple[sympy.Matrix, sympy.Matrix]:
    """Return μ and Σ. Where they are the parameters, no matrix is inverted in symbols."""
    theta, size = component.coordinates, len(linear)
    probes = component.probes(3)
    values = array_function(list(precision.row_join(linear)), theta)(*probes.T)
    system = values.T.reshape(-1, size, size + 1)
    inverse = np.linalg.inv(system[:, :, :-1])
    moments = np.concatenate([inverse, inverse @ system[:, :, -1:]], axis=2).reshape(3, -1)
    same = np.isclose(moments[:, :, None], probes[:, None], rtol=1e-10, atol=0).all(axis=0)
    if same.any(axis=1).all():
        known = sympy.Matrix(size, size + 1, [theta[i] for i in same.argmax(axis=1)])
        return known[:, -1], known[:, :-1]
    precision = precision.applyfunc(tidy)
    covariance = (precision.adjugate("berkowitz") / precision.det("berkowitz")).applyfunc(tidy)
    return (covariance * linear).applyfunc(tidy), covariance
