import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy

from geoclust.symbolic.worker import OutOfTime, attempted, limited

SCRIPT = """
import multiprocessing, sys
import geoclust as gc

def derive():
    print(gc.get_family(sys.argv[1]).fisher_metric, flush=True)

derive()
from geoclust.symbolic import worker
print("scipy" in sys.modules, worker._child.process is not None, flush=True)
if sys.argv[1] == "poisson":
    sys.argv[1] = "exponential"
    daemon = multiprocessing.get_context("fork").Process(target=derive, daemon=True)
    daemon.start()
    daemon.join()
"""


def test_endless_work_is_stopped_and_the_next_call_is_served():
    with pytest.raises(OutOfTime):
        limited(0.2, sympy.expand, sympy.Add(*sympy.symbols("x:12")) ** 40)
    assert limited(5, pow, 2, 3) == 8


def test_an_error_comes_back_as_itself():
    with pytest.raises(ZeroDivisionError):
        limited(5, divmod, 1, 0)


def test_threads_each_get_their_own_answer():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: limited(5, abs, -n), range(40))) == list(range(40))


def run(tmp_path, name):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"GEOCLUST_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, tmp_path / "script.py", name]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_script_without_a_main_guard_and_a_daemon_can_derive(tmp_path):
    assert run(tmp_path, "poisson") == ["Matrix([[1/rate]])", "True True", "Matrix([[rate**(-2)]])"]


def test_a_family_from_the_cache_needs_neither_scipy_nor_a_child(tmp_path):
    cold, warm = run(tmp_path, "gamma"), run(tmp_path, "gamma")
    assert warm == [cold[0], "False False"]


def test_sympy_giving_up_is_no_error():
    x = sympy.Symbol("x")
    assert attempted(5, sympy.Poly, sympy.sin(x) + x, x) is None
    assert attempted(5, sympy.solve, sympy.cos(x) - x, x) is None


def unfinished():
    raise NotImplementedError


@pytest.mark.parametrize(
    ("call", "error"), [((unfinished,), NotImplementedError), ((sympy.eye, 1, 2, 3), TypeError)]
)
def test_a_fault_of_our_own_is_not_taken_for_giving_up(call, error):
    with pytest.raises(error):
        attempted(5, *call)
