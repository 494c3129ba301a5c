"""Run kernels that release the GIL on all cores, in chunks short enough for Ctrl-C to work."""

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from numbers import Integral
from time import perf_counter
from typing import TypeVar

from geoclust.errors import InputError

Result = TypeVar("Result")
Work = Callable[[int, int], object]
CHUNK_SECONDS = 0.02
# Shorter jobs end before another thread has woken up.
SOLO_SECONDS = 0.0003
_GROWTH = 8
_UNCHANGED = contextlib.nullcontext()

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
# Each tells whether nobody waits any more for a job of which this thread's work is a part.
_abandoned: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("abandoned", default=())


def thread_count() -> int:
    """Return the number of threads that `run_chunks` may use here."""
    return _threads.get() or _cores()


def use_threads(n_jobs: int | None) -> contextlib.AbstractContextManager[None]:
    """Set the number of threads inside the block: −1 is all cores, −2 all but one.

    None keeps the enclosing setting, which is all cores at the top level.
    """
    return _UNCHANGED if n_jobs is None else _with_threads(n_jobs)


@contextlib.contextmanager
def _with_threads(n_jobs: int) -> Iterator[None]:
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(
            f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}."
        )
    token = _threads.set(int(n_jobs) if n_jobs > 0 else max(_cores() + 1 + int(n_jobs), 1))
    try:
        yield
    finally:
        _threads.reset(token)


def run_chunks(work: Work, count: int, *, first: int = 1, most: int = 1 << 16) -> None:
    """Call ``work(start, stop)`` on chunks that together cover ``range(count)``.

    Chunks start at ``first`` items and are sized by how long they take, up to ``most`` items, so
    no result may depend on where they begin and end. Calls nested in a shared job run serially.
    If chunks raise, the error of the earliest one is raised. Other threads join once the job has
    proved long enough.
    """
    heed_abandonment()
    if count <= first:
        if count:
            work(0, count)
        return
    job = _Job(work, count, first, most)
    threads = thread_count()
    with use_threads(1):
        job.run(until=perf_counter() + SOLO_SECONDS)
        job.threads = min(threads, count - job.claimed)
        _share(job.run, job.threads, job.abandon, lambda: job.abandoned)
    if job.errors:
        raise job.errors[min(job.errors)]


def side_by_side(
    tasks: Iterable[Callable[[], Result]],
    width: int,
    until: Callable[[Result], bool] = lambda _: False,
) -> list[Result]:
    """Return the results of tasks in order, up to the first that meets ``until``.

    Up to ``width`` tasks run at once and share the threads. Those that were begun in vain are
    abandoned, and their errors dropped, so the outcome is that of taking the tasks in turn.
    """
    queue, lock, threads = iter(tasks), threading.Lock(), thread_count()
    numbers, width, last = itertools.count(), min(width, threads), float("inf")
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def end_at(index: int) -> None:
        nonlocal last
        with lock:
            last = min(last, index)

    def take_next() -> bool:
        try:
            with lock:
                if (index := next(numbers)) > last or (task := next(queue, None)) is None:
                    return False
            _abandoned.set((*_abandoned.get(), lambda: index > last))
            results[index] = task()
        except Exception as error:
            errors[index] = error
        if index in errors or until(results[index]):
            end_at(index)
        return True

    def work() -> None:
        while copy_context().run(take_next):
            pass

    with use_threads(threads // width):
        _share(work, width, lambda: end_at(-1), lambda: False)
    ended = min([*errors, *(index for index in results if until(results[index]))], default=None)
    if ended in errors:
        raise errors[ended]
    return [results[index] for index in range(len(results) if ended is None else ended + 1)]


def _share(
    work: Callable[[], None], threads: int, stop: Callable[[], None], stopped: Callable[[], bool]
) -> None:
    """Run ``work`` here and on other threads. However that ends, ``stop`` and await the others."""

    def helping() -> None:
        _abandoned.set((*_abandoned.get(), stopped))
        work()

    def join() -> None:
        for helper in helpers:
            if not helper.cancel():
                helper.result()

    helpers = [_pool().submit(copy_context().run, helping) for _ in range(threads - 1)]
    try:
        work()
        join()
    finally:
        stop()
        join()


def heed_abandonment() -> None:
    """Raise if Ctrl-C or an error elsewhere has ended the job that this thread works for."""
    for abandoned in _abandoned.get():
        if abandoned():
            raise InterruptedError


def interruptibly(call: Callable[[], Result], cancel: Callable[[], object]) -> Result:
    """Run a slow kernel on another thread, so that Ctrl-C is heard and can ``cancel`` it."""
    running = _pool("slow").submit(call)
    try:
        while not wait([running], 0.1).done:
            heed_abandonment()
    except BaseException:
        cancel()
        raise
    return running.result()


class _Job:
    """A range of items that threads claim chunk by chunk."""

    def __init__(self, work: Work, count: int, size: int, most: int):
        self.work, self.count, self.size, self.most = work, count, size, most
        self.threads = 1
        self.claimed = 0
        self.stopped = self.abandoned = False
        self.errors: dict[int, Exception] = {}
        self._seconds_each = CHUNK_SECONDS
        self._lock = threading.Lock()

    def abandon(self) -> None:
        self.stopped = self.abandoned = True

    def run(self, until: float = float("inf")) -> None:
        while (began := perf_counter()) < until and (chunk := self._claim()):
            try:
                heed_abandonment()
                self.work(chunk.start, chunk.stop)
            except Exception as error:
                self.errors[chunk.start] = error
                self.stopped = True
            self._seconds_each = (perf_counter() - began) / len(chunk) + 1e-12
            fitting = int(CHUNK_SECONDS / self._seconds_each) + 1
            self.size = min(fitting, _GROWTH * max(len(chunk), self.size // _GROWTH), self.most)

    def _claim(self) -> range:
        with self._lock:
            left = 0 if self.stopped else self.count - self.claimed
            size = min(self.size, left)
            if self.threads > 1:
                # Chunks shrink towards the end, so that the threads finish together.
                worthwhile = int(SOLO_SECONDS / self._seconds_each) + 1
                size = min(size, max(left // (2 * self.threads), worthwhile))
            self.claimed += size
            return range(self.claimed - size, self.claimed)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(name: str = "chunks") -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_cores(), 32), thread_name_prefix=f"geoclust-{name}")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
