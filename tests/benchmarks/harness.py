"""What every benchmark suite shares: a row of results, and how it is timed.

A suite is a module of this folder named ``bench_<topic>`` with ``def rows(quick)``, which yields
Rows. In quick mode it uses tiny inputs, only to show that it runs.
"""

import importlib
import time
import tracemalloc
from dataclasses import dataclass


@dataclass
class Row:
    """One job done by geoclust and, where there is one, by a peer in the same run."""

    job: str
    ours: float
    """Seconds."""
    peer: str = ""
    theirs: float | None = None
    """Seconds."""
    target: float | None = None
    """The least ratio theirs / ours that is aimed for."""
    note: str = ""
    """How far the answers agree, the peer's error, or another measured figure."""
    peak: int | None = None
    """Bytes."""


def timed(function, budget=0.3):
    """Return the least seconds a call takes after one warming call, and its result."""
    result, best, spent = function(), float("inf"), 0.0
    repeats = 1
    while spent < budget:
        began = time.perf_counter()
        for _ in range(repeats):
            function()
        elapsed = time.perf_counter() - began
        best, spent = min(best, elapsed / repeats), spent + elapsed
        repeats *= 4 if elapsed < 0.002 else 1
    return best, result


def once(function):
    """Return the seconds that a single call takes, and its result."""
    began = time.perf_counter()
    result = function()
    return time.perf_counter() - began, result


def peak_memory(function):
    """Return the most bytes that Python and NumPy hold during a call."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def optional(name):
    """Return a peer's module, or None if it is not installed."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None
