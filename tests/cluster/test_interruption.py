import signal
import subprocess
import sys

import pytest

# Uninterrupted, the second fit takes many minutes.
SCRIPT = """
import signal
import numpy as np
import geoclust as gc

signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(200_000, 8))
gc.FrechetKMeans(2).fit(X[:50])
try:
    print("fitting", flush=True)
    gc.FrechetKMeans(500, n_init=1000, n_jobs=2).fit(X)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to a process")
def test_sigint_ends_a_long_fit_and_leaves_no_thread_running():
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"fitting\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == b"stopped\n"
        finally:
            child.kill()
