"""Keep the results of symbolic work on a block in the disk cache."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import sympy

from geoclust.kernels import cache, formulas
from geoclust.symbolic import Block, store

Function = TypeVar("Function", bound=Callable[..., Any])


def remembered(function: Function) -> Function:
    """Cache a function of a block and of arguments that their `repr` tells apart."""

    @functools.wraps(function)
    def recall(block: Block, *arguments: object) -> Any:
        key = function.__name__, _block_digest(block), arguments, _code_digest()
        return store.remembered(key, lambda: function(block, *arguments))

    return cast(Function, recall)


@functools.cache
def _block_digest(block: Block) -> str:
    forms = block.quadratic, block.cubic, block.natural, block.expectation
    return cache.digest(sympy.srepr(forms, order="none"), block.regions, block.origin)


@functools.cache
def _code_digest() -> str:
    files = [*sorted(Path(__file__).parent.glob("*.py")), formulas.__file__]
    return cache.digest(*(cache.file_digest(str(file)) for file in files))
