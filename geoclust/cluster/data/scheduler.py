"""Connect to a Dask scheduler, or start one."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from geoclust.errors import InputError
from geoclust.kernels import thread_count


@contextlib.contextmanager
def connect(address: str, *, timeout: float = 5.0) -> Iterator[Any]:
    """Make a ``dask.distributed`` client the active one inside the block, and yield it.

    ``"local"`` starts a one-thread worker process for each core, reachable from this machine only.
    Any other ``address`` is a running scheduler's, which must answer, and have a worker, within
    ``timeout`` seconds each.
    """
    try:
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise InputError("This needs Dask: pip install 'geoclust[dask]'.") from error
    with contextlib.ExitStack() as stack:
        if address == "local":
            cluster = LocalCluster(
                n_workers=thread_count(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.ERROR,
            )
            yield stack.enter_context(Client(stack.enter_context(cluster)))
            return
        try:
            client = stack.enter_context(Client(address, timeout=timeout))
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}); start one with "
                "`dask scheduler`, or use 'local'."
            ) from error
        try:
            client.wait_for_workers(1, timeout=timeout)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {address} has no workers; start some with "
                f"`dask worker {address}`."
            ) from error
        yield client
