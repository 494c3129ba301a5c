"""SIMD vectors: `WIDTH` numbers, the *lanes*, on which one instruction works at once.

LLVM does not vectorise a search for the least float, and the loops that it does vectorise spend
more on their preambles and remainders than on a row of 20 numbers. Arrays given to `load` and
`store` are contiguous, one-dimensional and `padded`; their bounds are checked only when Numba's
are. Linear algebra puts one matrix in each lane, and then reads as scalar code.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from geoclust.kernels.compiler.jit import intrinsic, subroutine

WIDTH = 8

Lanes: TypeAlias = Any
"""Lanes, or an array of them."""


@subroutine
def padded(count: int) -> int:
    """Return ``count`` rounded up to whole lanes."""
    return (count + WIDTH - 1) & -WIDTH


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


register_model(_Lanes)(_Model)
_FLOATS, _KEYS, _TRUTHS = _Lanes(types.float64), _Lanes(types.int64), _Lanes(types.boolean)


def _operation(function: Callable[..., Any], result: Callable[..., Any]) -> Any:
    """Return an intrinsic that emits ``function(builder, *arguments)``, typed by ``result``."""

    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return function(builder, *arguments)

    return intrinsic(generate, result)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array, start = context.make_array(kind)(context, builder, arguments[0]), arguments[1]
    for index in (start, builder.add(start, start.type(WIDTH - 1))):
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = context.get_value_type(_Lanes(kind.dtype))
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=8)


def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)


def _view(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    source = context.make_array(signature.args[0])(context, builder, arguments[0])
    view = context.make_array(signature.return_type)(context, builder)
    data = builder.bitcast(source.data, view.data.type)
    shape, strides = (cgutils.unpack_tuple(builder, x)[:-1] for x in (source.shape, source.strides))
    return populate_array(view, data, shape, strides, itemsize=8 * WIDTH, meminfo=None)._getvalue()


def _repeat(builder: Any, value: Any) -> Any:
    lanes = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    for lane in range(WIDTH):
        lanes = builder.insert_element(lanes, value, cgutils.int32_t(lane))
    return lanes


def _ramp(builder: Any, start: Any) -> Any:
    lanes = _repeat(builder, start)
    return builder.add(lanes, lanes.type(list(range(WIDTH))))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments, **options)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    # LLVM would turn a comparison and a choice into a masked store, which is slow on AMD.
    if isinstance(a.type.element, ir.IntType):
        return _call(builder, f"smin.v{WIDTH}i64", a.type, a, b)
    return _call(builder, f"minnum.v{WIDTH}f64", a.type, a, b, fastmath=("nnan", "nsz"))


def _across(name: str) -> Callable[..., Any]:
    return lambda builder, lanes: _call(builder, f"vector.reduce.{name}", lanes.type.element, lanes)


def _on_floats(name: str) -> Callable[..., Any]:
    return lambda builder, *values: _call(builder, f"{name}.v{WIDTH}f64", values[0].type, *values)


def _tagged(builder: Any, values: Any, mask: Any, tags: Any) -> Any:
    return builder.or_(builder.and_(builder.bitcast(values, tags.type), mask), tags)


def _define_operator(instruction: str, *symbols: Any) -> None:
    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])

    for symbol in symbols:
        type_callable(symbol)(lambda _: lambda a, b: _FLOATS if a == b == _FLOATS else None)
        lower_builtin(symbol, _FLOATS, _FLOATS)(generate)


load = intrinsic(_load, lambda a, start: _Lanes(a.dtype)(a, types.intp) if a.is_c_contig else None)
"""``load(array, start)`` is ``array[start : start + WIDTH]``."""
store = intrinsic(_store, lambda a, _, v: types.void(a, types.intp, v) if a.is_c_contig else None)
"""``store(array, start, lanes)`` writes them back."""
as_lanes = intrinsic(_view, lambda array: types.Array(_FLOATS, array.ndim - 1, "C", aligned=False))
"""``as_lanes(array)`` views a contiguous (..., WIDTH) array as lanes, without keeping it alive."""
repeat = _operation(_repeat, lambda value: _Lanes(types.unliteral(value)))
"""``repeat(value)`` has the value in every lane."""
ramp = _operation(_ramp, lambda start: _KEYS)
"""``ramp(start)`` counts up from ``start``."""
lesser = _operation(_lesser, lambda a, b: a)
"""``lesser(a, b)`` is the lesser in each lane; neither may be NaN."""
least = _operation(_across(f"smin.v{WIDTH}i64"), lambda keys: types.int64)
"""``least(keys)`` is the least of the integers in the lanes."""
tagged = _operation(_tagged, lambda values, mask, tags: _KEYS)
"""``tagged(values, mask, tags)`` is ``bits & mask | tags``. Bits order as positive floats do."""
below = _operation(lambda builder, a, b: builder.fcmp_ordered("<", a, b), lambda a, b: _TRUTHS)
"""``below(a, b)`` is a < b in each lane."""
where = _operation(lambda builder, *values: builder.select(*values), lambda truths, a, b: a)
"""``where(truths, a, b)`` chooses lane by lane."""
any_lane = _operation(_across(f"or.v{WIDTH}i1"), lambda truths: types.boolean)
sqrt = _operation(_on_floats("sqrt"), lambda a: a)
copysign = _operation(_on_floats("copysign"), lambda a, b: a)

_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)


@subroutine
def hypot(a: Lanes, b: Lanes) -> Lanes:
    """Return √(a² + b²), with no guard against overflow."""
    return sqrt(a * a + b * b)
