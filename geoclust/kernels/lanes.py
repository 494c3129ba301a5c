"""A few numbers that compiled code treats as one, in the processor's vector registers.

LLVM does not vectorise a search for the least float, and the loops that it does vectorise spend
more on their preambles and remainders than on a row of 20 numbers. Arrays given to `load` and
`store` are contiguous, one-dimensional and `padded`; nothing checks their bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from geoclust.kernels.jit import subroutine

WIDTH = 8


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
_FLOATS, _KEYS = _Lanes(types.float64), _Lanes(types.int64)


def _operation(function: Callable[..., Any], result: Callable[..., Any]) -> Any:
    """Return an intrinsic that emits ``function(builder, *arguments)``, typed by ``result``."""

    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return function(builder, *arguments)

    type_callable(function)(lambda _: result)
    lower_builtin(function, types.VarArg(types.Any))(generate)
    return function


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, arguments[0]).data
    vector = context.get_value_type(_Lanes(kind.dtype))
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_Lanes(array.dtype)(array, types.intp), generate) if array.is_c_contig else None


def _store(_: Any, array: Any, start: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return (types.void(array, types.intp, values), generate) if array.is_c_contig else None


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

_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
