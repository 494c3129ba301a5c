import signal
import subprocess
import sys

import pytest

SCRIPT = """
import signal
import numpy as np
import geoclust as gc

signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(200_000, 8))
{}
try:
    print("working", flush=True)
    {}
except KeyboardInterrupt:
    print("stopped")
"""
# A first call that compiles, and a second that would take many minutes.
JOBS = {
    "fit": (
        "gc.FrechetKMeans(2).fit(X[:50])",
        "gc.FrechetKMeans(500, n_init=1000, n_jobs=2).fit(X)",
    ),
    "one pair": (
        "(w := gc.get_metric('wasserstein')).distance(X[:1100], X[-1100:])",
        "w.distance(X, X + X[::-1])",
    ),
}


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to a process")
@pytest.mark.parametrize("job", JOBS)
def test_sigint_ends_a_long_job_and_leaves_no_thread_running(job):
    command = [sys.executable, "-c", SCRIPT.format(*JOBS[job])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"working\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == b"stopped\n"
        finally:
            child.kill()
