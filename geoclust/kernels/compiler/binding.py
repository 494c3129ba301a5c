"""Give a cached routine memory of its own, which threads may share."""

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from geoclust.kernels.arrays import Floats

# An address inside machine code cannot be cached, so this stub is all that each process compiles.
_STUB = """
define void @bound(ptr %a, ptr %b, ptr %out) {{
  %both = alloca [2 x [{size} x double]]
  %second = getelementptr [{size} x double], ptr %both, i64 1
  %x = load [{size} x double], ptr %a
  %y = load [{size} x double], ptr %b
  store [{size} x double] %x, ptr %both
  store [{size} x double] %y, ptr %second
  %routine = inttoptr i64 {routine} to ptr
  call void %routine(ptr inttoptr (i64 {memory} to ptr), ptr %both, ptr %out)
  ret void
}}
"""
_alive: list[object] = []


def bind(routine: int, memory: Floats, size: int) -> int:
    """Return the address of ``(a, b, out)`` → ``routine(memory, a and b joined, out)``.

    ``a`` and ``b`` have ``size`` entries each.
    """
    with global_compiler_lock:
        stub = _STUB.format(size=size, routine=routine, memory=memory.ctypes.data)
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(stub), machine)
        engine.finalize_object()
        _alive.append((engine, memory))
        return int(engine.get_function_address("bound"))
