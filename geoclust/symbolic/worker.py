"""Symbolic work under a time limit, in a child process: nothing else can be stopped.

The child is a plain subprocess, so it imports none of the user's program, and threads and daemonic
processes can start it. It serves one call at a time and ends with its parent. The limit counts
processor time, so that a busy machine derives the same formulas as an idle one.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from mpmath.libmp import NoConvergence
from sympy.core.evalf import PrecisionExhausted
from sympy.matrices.exceptions import NonInvertibleMatrixError
from sympy.polys.polyerrors import BasePolynomialError
from sympy.solvers.solveset import NonlinearError

from geoclust.errors import GeoclustError
from geoclust.symbolic.store import Result, dumps

# Arithmetic on huge integers keeps the child's own clock from running; the parent's then stops it.
_WALL_FACTOR = 12
_OUT_OF_TIME = 75
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from geoclust.symbolic.worker import serve; serve()"
)


class OutOfTime(GeoclustError):
    """Symbolic work reached its time limit."""


class GaveUp(GeoclustError):
    """Symbolic work found that it cannot be done."""


_REFUSALS = (
    *(NotImplementedError, RecursionError, BasePolynomialError, NonInvertibleMatrixError),
    *(NonlinearError, PrecisionExhausted, NoConvergence),
)
"""The ways in which SymPy and mpmath say that a problem is beyond them."""


class _Child:
    """The process that does the work, started when it is first needed."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> Any:
        if self.process is None or self.process.poll() is not None:
            self.stop()
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # Sets are then walked in one order, and a formula comes out the same every time.
                env=os.environ | {"PYTHONHASHSEED": "0"},
            )
        return self.process

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.communicate()
            self.process = None


_child = _Child()
atexit.register(_child.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Child.__init__(_child))


def warm_up() -> None:
    """Start the child, so that it loads while this process does other work."""
    with _child.lock:
        _child.start()


def limited(seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
    """Return ``function(*arguments)``, or raise `OutOfTime` after so much processor time."""
    request = dumps((seconds, function, arguments))
    with _child.lock:
        process = _child.start()
        backstop = threading.Timer(_WALL_FACTOR * seconds + 10, process.kill)
        backstop.start()
        try:
            process.stdin.write(request)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = process.wait()
            if status == _OUT_OF_TIME or status < 0 or backstop.finished.is_set():
                raise OutOfTime(f"Symbolic work was stopped after {seconds:g} s.") from None
            raise GeoclustError(f"The process for symbolic work failed ({status}).") from None
        except BaseException:
            _child.stop()
            raise
        finally:
            backstop.cancel()
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


def attempted(seconds: float, function: Callable[..., Result], *arguments: Any) -> Result | None:
    """Return what `limited` does, or None if the time runs out or the work is given up.

    Any other exception is a fault, and is raised.
    """
    try:
        result: Result = limited(seconds, _unless_refused, function, *arguments)
    except (OutOfTime, GaveUp):
        return None
    return result


def _unless_refused(function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return function(*arguments)
    except _REFUSALS as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] in ("sympy", "mpmath"):
            raise GaveUp from None
        raise


def serve() -> None:
    """In the child, answer calls until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        try:
            seconds, function, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        done = threading.Event()
        threading.Thread(target=_watch, args=(time.process_time() + seconds, done)).start()
        try:
            reply = dumps((function(*arguments), None))
        except Exception as error:
            error.add_note(f"In the process for symbolic work:\n{traceback.format_exc()}")
            reply = dumps((None, error))
        done.set()
        replies.write(reply)
        replies.flush()


def _watch(deadline: float, done: threading.Event) -> None:
    while not done.wait(0.1):
        if time.process_time() > deadline:
            os._exit(_OUT_OF_TIME)
