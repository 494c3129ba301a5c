"""Generated code as cached routines that kernels call by address.

A routine takes three pointers to float64 and returns nothing. A solver that is handed its address
compiles once for all families, and costs no more to call from Python than any other kernel.
"""

import functools
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from geoclust.kernels import cache
from geoclust.kernels.arrays import Floats
from geoclust.kernels.jit import OPTIONS, KernelCache

_POINTER = types.CPointer(types.float64)


def compile_routine(source: str, names: Mapping[str, Any], title: str) -> int:
    """Return the address of the function ``routine(a, b, c)`` that ``source`` defines.

    ``names`` are the globals that it may use, and ``title`` says what is being compiled. The
    routine must not allocate. The source is run, so no user's text may appear in it.
    """
    name = f"geoclust_routine_{cache.digest(source)}"
    if name not in sys.modules:
        module = ModuleType(name)
        vars(module).update(names)
        exec(compile(source, f"<{name}>", "exec"), vars(module))
        sys.modules[name] = module
    return int(_compiled(name, source, title).address)


@functools.cache
def _compiled(name: str, source: str, title: str) -> Any:
    function = sys.modules[name].routine
    routine: Any = CFunc(function, ((_POINTER,) * 3, types.void), {}, OPTIONS | {"_nrt": False})
    routine._cache = KernelCache(function, title, source)
    routine.compile()
    return routine


def _call(_: Any, address: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args[1:], arguments[1:], strict=True)
        ]
        function = ir.FunctionType(ir.VoidType(), [ir.DoubleType().as_pointer()] * 3)
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), pointers)
        return context.get_dummy_value()

    return types.void(types.intp, a, b, c), generate


def _stack(_: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.DoubleType(), size=size.literal_value)

    return (_POINTER(size), generate) if isinstance(size, types.IntegerLiteral) else None


if TYPE_CHECKING:

    def call(address: int, a: Floats, b: Floats, c: Floats) -> None:
        """In compiled code, run the routine at ``address`` on contiguous arrays or pointers."""

    def stack(size: int) -> Floats:
        """In compiled code, return a pointer to a constant number of floats on the stack."""

else:
    call = intrinsic(_call)
    stack = intrinsic(prefer_literal=True)(_stack)
