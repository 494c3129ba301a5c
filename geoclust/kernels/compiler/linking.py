"""A Numba pipeline that leaves a subroutine's optimisation to the kernel that calls it.

Numba optimises every function and turns it into machine code together with all that it calls, so
a subroutine five calls deep is compiled six times. Only the last of those is ever run.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    """Compiles a function into a library that can be linked into others, but not run."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "subroutine")


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    @property
    def codegen(self) -> Any:
        # Without machine code there is no slot for the environment, which only allocation needs.
        return SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0
