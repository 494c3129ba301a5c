"""Formulas as functions of NumPy arrays, or of a point in many digits."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import mpmath
import numpy as np
import sympy
from numpy.typing import NDArray

from geoclust.errors import InputError

Array = NDArray[np.float64]


def array_function(
    formulas: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol]
) -> Callable[..., Array]:
    """Return a function of an array for each symbol, which stacks the formulas' values.

    A value that is undefined or not real is NaN, and raises no warning.
    """
    function = _lambdified(tuple(formulas), tuple(symbols), precise=False)

    def evaluate(*arguments: Any) -> Array:
        arrays = [np.asarray(argument, dtype=float) for argument in arguments]
        shape = np.broadcast_shapes(*{array.shape for array in arrays})
        with np.errstate(all="ignore"):
            values = np.array([np.broadcast_to(value, shape) for value in function(*arrays)])
        if np.iscomplexobj(values):
            values = np.where(values.imag == 0, values.real, np.nan)
        return values.astype(float, copy=False)

    return evaluate


def precise_values(
    formulas: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol], point: Sequence[float]
) -> Array:
    """Return the formulas' values at a point, rounded from enough digits to survive cancellation.

    A value that is undefined or not real is NaN.
    """
    function = _lambdified(tuple(formulas), tuple(symbols), precise=True)
    orders = max((abs(np.log10(abs(x))) for x in point if x), default=0)
    with mpmath.workdps(30 + int(5 * orders)):
        try:
            values = np.array([complex(x) for x in function(*map(mpmath.mpf, point))])
        except (ArithmeticError, ValueError, TypeError):
            return np.full(len(formulas), np.nan)
    return np.where(values.imag == 0, values.real, np.nan)


@functools.lru_cache(maxsize=256)
def _lambdified(
    formulas: tuple[sympy.Expr, ...], symbols: tuple[sympy.Symbol, ...], precise: bool
) -> Any:
    # The code is run, so no symbol's own name may appear in it.
    plain = {s: sympy.Symbol(f"a{i}", **s.assumptions0) for i, s in enumerate(symbols)}
    bodies = [sympy.sympify(f, strict=True).xreplace(plain) for f in formulas]
    delta = sympy.Function("delta")
    bodies = [body.replace(sympy.KroneckerDelta, delta) for body in bodies]
    own = {"delta": lambda i, j: (i == j) * 1.0, "DiracDelta": lambda x, *_: 0 * x}
    if precise:
        modules: list[Any] = [own | {"polygamma": mpmath.psi}, "mpmath"]
    else:
        from scipy.special import gammaln

        modules = [own | {"loggamma": gammaln}, "scipy", "numpy"]
    try:
        return sympy.lambdify(
            list(plain.values()), bodies, modules, cse=_common_parts, docstring_limit=0
        )
    except NotImplementedError as error:
        raise InputError(f"A formula cannot be evaluated: {str(error).splitlines()[0]}") from None


def _common_parts(formulas: list[sympy.Expr]) -> Any:
    if any(formula.has(sympy.Piecewise, sympy.Integral, sympy.Sum) for formula in formulas):
        return [], formulas
    return sympy.cse(formulas, order="none")
