"""What linear algebra needs of `lanes` besides: one matrix in each lane, read as scalar code."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from geoclust.kernels.jit import subroutine
from geoclust.kernels.lanes import _FLOATS, WIDTH, _define_operator, _Lanes, _operation

Lanes: TypeAlias = Any
"""Lanes, or an array of them."""

_TRUTHS = _Lanes(types.boolean)


def _llvm(name: str, result: Any = None) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result or values[0].type, [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
        return builder.call(function, values)

    return emit


def _view(_: Any, array: Any) -> Any:
    kind = types.Array(_FLOATS, array.ndim - 1, "C", aligned=False)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(kind)(context, builder)
        populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=8 * WIDTH,
            meminfo=None,
        )
        return view._getvalue()

    return kind(array), generate


_define_operator(operator.truediv, "fdiv")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.isub, "fsub")

as_lanes: Any = intrinsic(_view)
"""``as_lanes(array)`` views a contiguous (..., WIDTH) array as lanes, without keeping it alive."""
below = _operation(lambda builder, a, b: builder.fcmp_ordered("<", a, b), lambda a, b: _TRUTHS)
"""``below(a, b)`` is a < b in each lane."""
where = _operation(lambda builder, *values: builder.select(*values), lambda truths, a, b: a)
"""``where(truths, a, b)`` chooses lane by lane."""
any_lane = _operation(_llvm(f"vector.reduce.or.v{WIDTH}i1", ir.IntType(1)), lambda _: types.boolean)
sqrt = _operation(_llvm(f"sqrt.v{WIDTH}f64"), lambda a: a)
copysign = _operation(_llvm(f"copysign.v{WIDTH}f64"), lambda a, b: a)


@subroutine
def hypot(a: Lanes, b: Lanes) -> Lanes:
    """Return √(a² + b²), with no guard against overflow."""
    return sqrt(a * a + b * b)
