"""A number type for kernels that holds `LANES` floats and computes on all of them at once.

Code on lanes reads like scalar code and always becomes vector instructions, also where Numba's
vectoriser gives up: short loops, minima, and recurrences that run side by side. Lanes combine with
lanes and floats by ``+ - * /`` and ``<``. They exist in compiled code only.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from geoclust.kernels.jit import subroutine

LANES = 8
Lanes: TypeAlias = Any
"""Lanes, or an array of them."""

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_MASK = ir.VectorType(ir.IntType(1), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    """Floats or, after a comparison, truth values."""


_floats, _truths = _LanesType("lanes"), _LanesType("lane_mask")
register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _VECTOR if kind == _floats else _MASK
    )
)


def _broadcast(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define_operator(symbols: list[Any], result: Any, emit: Callable[..., Any]) -> None:
    operands = [(_floats, _floats), (_floats, types.float64), (types.float64, _floats)]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *(_broadcast(builder, value) for value in arguments))

    for symbol in symbols:
        type_callable(symbol)(lambda _: lambda a, b: result if (a, b) in operands else None)
        for pair in operands:
            lower_builtin(symbol, *pair)(generate)


def _operation(result: Any, emit: Callable[..., Any]) -> Any:
    """Return a function of lanes or floats whose code ``emit(builder, *vectors)`` writes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = cgutils.unpack_tuple(builder, arguments[0])
        return emit(builder, *(_broadcast(builder, value) for value in values))

    def operation(_: Any, *operands: Any) -> Any:
        return result(types.StarArgTuple.from_types(operands)), generate

    return intrinsic(operation)


def _llvm(name: str, result: Any = _VECTOR) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
        return builder.call(function, values)

    return emit


def _view(_: Any, array: Any) -> Any:
    kind = types.Array(_floats, array.ndim - 1, "C", aligned=False)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(kind)(context, builder)
        populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=8 * LANES,
            meminfo=source.meminfo,
        )
        if context.enable_nrt:
            context.nrt.incref(builder, array, arguments[0])
        return view._getvalue()

    return kind(array), generate


_define_operator([operator.add, operator.iadd], _floats, ir.IRBuilder.fadd)
_define_operator([operator.sub, operator.isub], _floats, ir.IRBuilder.fsub)
_define_operator([operator.mul], _floats, ir.IRBuilder.fmul)
_define_operator([operator.truediv], _floats, ir.IRBuilder.fdiv)
_define_operator([operator.lt], _truths, lambda builder, a, b: builder.fcmp_ordered("<", a, b))

as_lanes: Any = intrinsic(_view)
"""View a contiguous float array whose last axis has `LANES` entries as an array of lanes."""
spread: Any = _operation(_floats, lambda _, value: value)
"""Return lanes that all hold one float."""
where: Any = _operation(_floats, ir.IRBuilder.select)
"""Choose lane by lane, as ``numpy.where`` does."""
any_lane: Any = _operation(types.boolean, _llvm(f"vector.reduce.or.v{LANES}i1", ir.IntType(1)))
"""Return whether a comparison holds in some lane."""
sqrt: Any = _operation(_floats, _llvm(f"sqrt.v{LANES}f64"))
copysign: Any = _operation(_floats, _llvm(f"copysign.v{LANES}f64"))


@subroutine
def hypot(a: Lanes, b: Lanes) -> Lanes:
    """Return √(a² + b²), with no guard against overflow."""
    return sqrt(a * a + b * b)
