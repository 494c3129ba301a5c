"""Copies of this package's own definitions, with which an exported module stands alone."""

import ast
import functools
import symtable
from collections.abc import Iterator
from importlib import resources

from geoclust.symbolic.formulas.printing import ArrayPrinter

_FILES = "kernels/real_functions.py", "symbolic/formulas/functions.py", "symbolic/export/guard.py"
_IMPORTS = {
    "functools": "import functools",
    "Callable": "from collections.abc import Callable",
    "Any": "from typing import Any",
    "mpmath": "import mpmath",
    "numpy": "import numpy",
    "np": "import numpy as np",
    "sc": "import scipy.special as sc",
}


def support(source: str) -> tuple[list[str], list[str]]:
    """Return the imports and the definitions that ``source`` needs, directly or not."""
    definitions, needed, pending = _definitions(), set(), _free_names(source)
    while pending:
        needed.add(name := pending.pop())
        pending |= _free_names(definitions.get(name, "")) - needed
    imports = [line for name, line in _IMPORTS.items() if name in needed]
    return imports, [text for name, text in definitions.items() if name in needed]


def _free_names(source: str) -> set[str]:
    """Return the global names that ``source`` reads."""
    names, scopes = set(), [symtable.symtable(source, "<export>", "exec")]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        names |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    return names


@functools.cache
def _definitions() -> dict[str, str]:
    files = (resources.files("geoclust").joinpath(file) for file in _FILES)
    found = {name: text for file in files for name, text in _top_level(file.read_text("utf-8"))}
    return found | {
        f"np_{name}": f"np_{name} = elementwise({name})" for name in ArrayPrinter.SCALAR
    }


def _top_level(source: str) -> Iterator[tuple[str, str]]:
    """Yield each name that a module defines, and its definition without decorators."""
    lines = source.splitlines()
    for node in ast.parse(source).body:
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
            ):
                yield name, "\n".join(lines[node.lineno - 1 : node.end_lineno])
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
                for target, value in zip(map(ast.unparse, names), values, strict=True):
                    yield target, f"{target} = {ast.unparse(value)}"
