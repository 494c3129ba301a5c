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
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from geoclust.kernels.compiler.jit import subroutine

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

    type_callable(function)(lambda _: result)
    lower_builtin(function, types.VarArg(types.Any))(generate)
    return function


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array, start = context.make_array(kind)(context, builder, arguments[0]), arguments[1]
    for index in (start, builder.add(start, start.type(WIDTH - 1))):
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = context.get_value_type(_Lanes(kind.dtype))
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_Lanes(array.dtype)(array, types.intp), generate) if array.is_c_contig else None


def _store(_: Any, array: Any, start: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return (types.void(array, types.intp, values), generate) if array.is_c_contig else None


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


def _least(builder: Any, keys: Any) -> Any:
    return _call(builder, f"vector.reduce.smin.v{WIDTH}i64", keys.type.element, keys)


def _any(builder: Any, truths: Any) -> Any:
    return _call(builder, f"vector.reduce.or.v{WIDTH}i1", ir.IntType(1), truths)


def _on_floats(name: str) -> Callable[..., Any]:
    return lambda builder, *values: _call(builder, f"{name}.v{WIDTH}f64", values[0].type, *values)


def _tagged(builder: Any, values: Any, mask: Any, tags: Any) -> Any:
    return builder.or_(builder.and_(builder.bitcast(values, tags.type), mask), tags)


def _define_operator(symbol: Any, instruction: str) -> None:
    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])

    type_callable(symbol)(lambda _: lambda a, b: _FLOATS if a == b == _FLOATS else None)
    lower_builtin(symbol, _FLOATS, _FLOATS)(generate)


load: Any = intrinsic(_load)
"""``load(array, start)`` is ``array[start : start + WIDTH]``."""
store: Any = intrinsic(_store)
"""``store(array, start, lanes)`` writes them back."""
as_lanes: Any = intrinsic(_view)
"""``as_lanes(array)`` views a contiguous (..., WIDTH) array as lanes, without keeping it alive."""
repeat = _operation(_repeat, lambda value: _Lanes(types.unliteral(value)))
"""``repeat(value)`` has the value in every lane."""
ramp = _operation(_ramp, lambda start: _KEYS)
"""``ramp(start)`` counts up from ``start``."""
lesser = _operation(_lesser, lambda a, b: a)
"""``lesser(a, b)`` is the lesser in each lane; neither may be NaN."""
least = _operation(_least, lambda keys: types.int64)
"""``least(keys)`` is the least of the integers in the lanes."""
tagged = _operation(_tagged, lambda values, mask, tags: _KEYS)
"""``tagged(values, mask, tags)`` is ``bits & mask | tags``. Bits order as positive floats do."""
below = _operation(lambda builder, a, b: builder.fcmp_ordered("<", a, b), lambda a, b: _TRUTHS)
"""``below(a, b)`` is a < b in each lane."""
where = _operation(lambda builder, *values: builder.select(*values), lambda truths, a, b: a)
"""``where(truths, a, b)`` chooses lane by lane."""
any_lane = _operation(_any, lambda truths: types.boolean)
sqrt = _operation(_on_floats("sqrt"), lambda a: a)
copysign = _operation(_on_floats("copysign"), lambda a, b: a)

_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.isub, "fsub")


@subroutine
def hypot(a: Lanes, b: Lanes) -> Lanes:
    """Return √(a² + b²), with no guard against overflow."""
    return sqrt(a * a + b * b)
