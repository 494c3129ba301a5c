"""SciPy's special functions, linked by name so that the code which calls them can be cached.

Each is an attribute of this module, which kernels and plain Python alike can call.
"""

import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import get_cython_function_address, lower_builtin, type_callable

_ARITIES = {
    **dict.fromkeys(["erfi", "erfinv", "expi", "gamma", "gammaln", "i0e", "zetac"], 1),
    **dict.fromkeys(["gammainc", "gammaincc", "iv", "jv", "kv", "yv"], 2),
    **dict.fromkeys(["betainc", "hyp1f1"], 3),
    "hyp2f1": 4,
}
_TYPERS = (
    lambda x: types.float64(types.float64),
    lambda a, x: types.float64(*[types.float64] * 2),
    lambda a, b, x: types.float64(*[types.float64] * 3),
    lambda a, b, c, x: types.float64(*[types.float64] * 4),
)


def _declared(name: str, arity: int) -> Callable[..., float]:
    def function(*arguments: float) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*arguments)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Cython gives each function a last argument, which only its own subclasses use.
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * arity + [ir.IntType(32)])
        callee = get_or_insert_function(builder.module, kind, f"geoclust_scipy_{name}")
        return builder.call(callee, [*values, ir.IntType(32)(0)])

    # Numba reads the number of arguments from the signature of the function that types them.
    typer = _TYPERS[arity - 1]
    type_callable(function)(lambda _: typer)
    lower_builtin(function, *[types.float64] * arity)(emit)
    return function


globals().update({name: _declared(name, arity) for name, arity in _ARITIES.items()})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., float]: ...


def link(source: str) -> None:
    """Make SciPy's functions known to the loader, if generated ``source`` can reach them."""
    if re.search(r"\b(sc|real)\.\w+\(", source):
        for name in _ARITIES:
            _link(name)


@functools.cache
def _link(name: str) -> None:
    from scipy import LowLevelCallable
    from scipy.special import cython_special

    wanted = f"double ({'double, ' * _ARITIES[name]}int __pyx_skip_dispatch)"
    for key, capsule in cython_special.__pyx_capi__.items():
        named = re.fullmatch(rf"(__pyx_fuse_[\d_]+)?{name}", key)
        if named and LowLevelCallable(capsule).signature == wanted:
            address = get_cython_function_address(cython_special.__name__, key)
            llvmlite.binding.add_symbol(f"geoclust_scipy_{name}", address)
            return
    raise ImportError(f"This version of SciPy does not export {name} for real arguments.")
