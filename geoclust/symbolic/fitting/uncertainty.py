"""Standard errors, from the information at each maximum."""

import functools
from collections.abc import Callable

import numpy as np
import sympy

from geoclust.kernels import Floats, Indices
from geoclust.symbolic.block import Block
from geoclust.symbolic.fitting.model import Model
from geoclust.symbolic.fitting.search import Climbs
from geoclust.symbolic.formulas import array_function

# A maximum this uncertain, in units, is a level stretch that rounding has made look like a top.
_UNDETERMINED = 1e3
# A scale that runs to 0 is stopped below this by the rounding of kinks.
_SMALLEST = 1e-140


def estimates(model: Model, block: Block, best: Climbs, counts: Indices) -> tuple[Floats, Floats]:
    """Return θ and its standard errors, which are NaN where no maximum is determined.

    They are √diag(J (n I)⁻¹ Jᵀ) with J = ∂θ/∂u.
    I is the observed information. The curvature at a kink is an impulse, so there it is the
    expected information.
    """
    size, (theta, jacobians) = model.size, model.parameters(best.U)
    information = -best.jets[:, 1 + size :].reshape(-1, size, size)
    found = best.converged
    if model.kinks.any() and found.any():
        symbols = model.component.parameter_space.symbols
        free = [symbols.index(symbol) for symbol in model.component.coordinates]
        J = jacobians[found][:, free]
        information[found] = J.mT @ _expected(block)(theta[found][:, free]) @ J
    found &= np.linalg.slogdet(information)[0] > 0
    information[~found] = np.eye(size)
    covariances = np.linalg.inv(information) / counts[:, None, None]
    spreads = np.sqrt(covariances.diagonal(0, 1, 2))
    found &= (spreads < _UNDETERMINED * (best.units + abs(best.U))).all(axis=1)
    found &= ~((theta > 0) & (theta < _SMALLEST)).any(axis=1)
    errors = np.sqrt((jacobians @ covariances * jacobians).sum(axis=2))
    return theta, np.where(found[:, None], errors, np.nan)


@functools.lru_cache(maxsize=16)
def _expected(block: Block) -> Callable[[Floats], Floats]:
    """Return the function that gives a block's Fisher matrices at many points."""
    if block.quadratic is None:
        return block.metrics_by_quadrature
    metric = sympy.hessian(block.quadratic, block.velocities) / 2
    entries = array_function([*metric], block.coordinates)
    return lambda theta: entries(*theta.T).T.reshape(-1, *metric.shape)
