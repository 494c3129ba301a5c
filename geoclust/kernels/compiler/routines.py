"""Generated code as cached routines that kernels call by address.

A routine takes three pointers to float64 and returns nothing. A solver that is handed its address
compiles once for all families, and costs no more to call from Python than any other kernel.
"""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.ccallback import CFunc

from geoclust.kernels import cache
from geoclust.kernels.arrays import Floats
from geoclust.kernels.compiler.jit import OPTIONS, KernelCache, kernel
from geoclust.kernels.compiler.pointers import POINTER, call
from geoclust.kernels.compiler.scipy_functions import link

_routines: dict[str, Any] = {}


def compile_routine(source: str, names: Mapping[str, Any], title: str) -> int:
    """Return the address of the function ``routine(a, b, c)`` that ``source`` defines.

    ``names`` are the globals that it may use, and ``title`` says what is being compiled. The
    routine must not allocate. The source is run, so no user's text may appear in it.
    """
    name = f"geoclust_routine_{cache.digest(source)}"
    if name not in _routines:
        link(source)
        module = ModuleType(name)
        vars(module).update(names)
        exec(compile(source, f"<{name}>", "exec"), vars(module))
        sys.modules[name] = module
        signature = (POINTER,) * 3, types.void
        routine: Any = CFunc(module.routine, signature, {}, OPTIONS | {"_nrt": False})
        routine._cache = KernelCache(module.routine, title, source)
        routine.compile()
        _routines.setdefault(name, routine)
    return int(_routines[name].address)


def evaluate(address: int, A: Floats, B: Floats | None, count: int) -> Floats:
    """Return the routine's ``count`` outputs for each row of ``A`` and of ``B``.

    An array with a single row serves every row of the other.
    """
    A, B = (np.require(np.atleast_2d(x), float, ["C", "W"]) for x in (A, A if B is None else B))
    out = np.empty((*np.broadcast_shapes((len(A),), (len(B),)), count))
    _each_row(address, A, B, out)
    return out


@kernel
def _each_row(address: int, A: Floats, B: Floats, out: Floats) -> None:
    for row in range(len(out)):
        call(address, A[min(row, len(A) - 1)], B[min(row, len(B) - 1)], out[row])
