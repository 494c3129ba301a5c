"""Two operations for compiled code that Numba lacks: a call by address, and stack memory."""

from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from geoclust.kernels.arrays import Floats

POINTER = types.CPointer(types.float64)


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

    return (POINTER(size), generate) if isinstance(size, types.IntegerLiteral) else None


if TYPE_CHECKING:

    def call(address: int, a: Floats, b: Floats, c: Floats) -> None:
        """In compiled code, run the routine at ``address`` on contiguous arrays or pointers."""

    def stack(size: int) -> Floats:
        """In compiled code, return a pointer to a constant number of floats on the stack."""

else:
    call = intrinsic(_call)
    stack = intrinsic(prefer_literal=True)(_stack)
