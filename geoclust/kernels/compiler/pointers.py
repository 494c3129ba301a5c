"""Operations for compiled code that Numba lacks: a call by address, stack memory and a fence."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from geoclust.kernels.arrays import Floats
from geoclust.kernels.compiler.jit import intrinsic

POINTER = types.CPointer(types.float64)


def _call(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    address, *pointers = arguments
    for k, kind in enumerate(signature.args[1:]):
        if isinstance(kind, types.Array):
            pointers[k] = context.make_array(kind)(context, builder, pointers[k]).data
    function = ir.FunctionType(ir.VoidType(), [ir.DoubleType().as_pointer()] * 3)
    builder.call(builder.inttoptr(address, function.as_pointer()), pointers)


def _stack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return cgutils.alloca_once(builder, ir.DoubleType(), size=signature.args[0].literal_value)


def _fence(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    builder.fence("acq_rel")


call: Callable[[int, Floats, Floats, Floats], None]
"""``call(address, a, b, c)`` runs the routine at ``address`` on contiguous arrays or pointers."""
call = intrinsic(_call, lambda address, a, b, c: types.void(types.intp, a, b, c))
stack: Callable[[int], Floats]
"""``stack(size)`` is a pointer to a constant number of floats on the stack."""
stack = intrinsic(_stack, lambda size: POINTER if isinstance(size, types.IntegerLiteral) else None)
fence: Callable[[], None] = intrinsic(_fence, lambda: types.void)
"""``fence()`` keeps reads and writes on their side of this point, as other threads see them."""
