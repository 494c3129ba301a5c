"""A progress bar that appears once a fit has run for a while in a terminal or a notebook."""

import contextlib
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

_DELAY_SECONDS = 2.0

_bar: ContextVar[Any] = ContextVar("bar", default=None)


@contextlib.contextmanager
def progress(title: str, verbose: bool | None) -> Iterator[None]:
    """Count the block's iterations on standard error: always, never or, for None, if watched."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if _bar.get() is not None or not (watched if verbose is None else verbose):
        yield
        return
    from tqdm import tqdm

    delay = 0 if verbose else _DELAY_SECONDS
    with tqdm(desc=title, unit=" iterations", delay=delay, leave=bool(verbose)) as bar:
        token = _bar.set(bar)
        try:
            yield
        finally:
            _bar.reset(token)


def tick() -> None:
    """Count one iteration."""
    if (bar := _bar.get()) is not None:
        bar.update()


def stage(name: str) -> None:
    """Say what the fit is doing now."""
    if (bar := _bar.get()) is not None:
        bar.set_postfix_str(name, refresh=False)
