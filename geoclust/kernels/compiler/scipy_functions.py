"""SciPy's special functions, linked by name so that the code which calls them can be cached."""

import functools
import re

import llvmlite.binding
from numba import types
from numba.extending import get_cython_function_address

_ARITIES = {
    **dict.fromkeys(["erfi", "erfinv", "expi", "i0e", "zetac"], 1),
    **dict.fromkeys(["expn", "gammainc", "gammaincc", "ive", "jv", "kve", "yv"], 2),
    **dict.fromkeys(["betainc", "hyp1f1"], 3),
    "hyp2f1": 4,
}
# Cython gives each of these a last argument, which only its own subclasses use.
SCIPY = {
    f"scipy_{name}": types.ExternalFunction(
        f"geoclust_scipy_{name}", types.float64(*[types.float64] * arity, types.int32)
    )
    for name, arity in _ARITIES.items()
}


def link(source: str) -> None:
    """Make the SciPy functions that generated ``source`` calls known to the loader."""
    for name in set(re.findall(r"\bscipy_(\w+)\(", source)):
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
