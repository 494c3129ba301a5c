import functools
import threading
import time

import pytest

from geoclust import InputError
from geoclust.kernels import run_chunks, side_by_side, thread_count, use_threads


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 2, 1000])
def test_chunks_cover_the_range_once(count, n_jobs):
    seen = []

    def work(start, stop):
        time.sleep(0.001)
        seen.extend(range(start, stop))

    with use_threads(n_jobs):
        run_chunks(work, count, most=50)
    assert sorted(seen) == list(range(count))


def test_a_long_job_is_shared_and_nested_jobs_are_not():
    meeting, nested = threading.Barrier(2, timeout=30), []

    def work(start, stop):
        nested.append(thread_count())
        if start:
            meeting.wait()
        else:
            time.sleep(0.05)

    with use_threads(2):
        run_chunks(work, 3, most=1)
    assert nested == [1, 1, 1]


def test_the_earliest_error_is_raised():
    def work(start, stop):
        time.sleep(0.02 if start == 2 else 0.002)
        if start >= 2:
            raise KeyError(start)

    with use_threads(4), pytest.raises(KeyError, match="2"):
        run_chunks(work, 50, most=1)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_bad_number_of_jobs_is_refused(n_jobs):
    with pytest.raises(InputError, match="n_jobs"), use_threads(n_jobs):
        pass


def test_tasks_side_by_side_end_as_if_taken_in_turn():
    def task(number):
        time.sleep(0.02 * (number == 2))
        if number == 3:
            raise ValueError("begun in vain")
        return number

    tasks = [functools.partial(task, number) for number in range(9)]
    with use_threads(4):
        assert side_by_side(tasks, 4, until=lambda number: number in (2, 4)) == [0, 1, 2]
        with pytest.raises(ValueError, match="in vain"):
            side_by_side(tasks, 4, until=lambda number: number == 4)


def test_a_task_that_nobody_waits_for_is_abandoned():
    def endless():
        while True:
            run_chunks(lambda start, stop: time.sleep(1e-3), 1)

    with use_threads(2):
        assert side_by_side([lambda: time.sleep(0.01), endless], 2, until=lambda _: True) == [None]
