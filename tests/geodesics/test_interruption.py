import _thread
import threading
import time

import numpy as np
import pytest

import geoclust as gc
from geoclust.geodesics.solver import attempts, numeric


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_reaches_a_kernel_that_integrates(n_jobs, monkeypatch):
    """Each solve stands in for a slow one: it only begins once it has been cancelled."""
    metric, points = gc.get_metric("fisher-rao", family="negative-binomial"), [[2, 0.3], [9, 0.6]]
    metric.pairwise(points)
    solve, statuses, finished = numeric._solve, [], threading.Event()

    def slow_solve(problem, work, pairs, periods, out):
        _thread.interrupt_main()
        while not work.rows[0, 1]:
            time.sleep(0.01)
        solve(problem, work, pairs, periods, out)
        statuses.extend(out[:, numeric.STATUS].flat)
        finished.set()

    monkeypatch.setattr(numeric, "_solve", slow_solve)
    with pytest.raises(KeyboardInterrupt):
        metric.pairwise(np.linspace(*points, 30), n_jobs=n_jobs)
    assert finished.wait(60)
    assert set(statuses) == {attempts.DIVERGED}
