"""Points that stay on Dask workers, each partition as one `Part`.

Parts never change, so Dask rebuilds those of a lost worker by repeating their steps.
"""

from __future__ import annotations

import contextlib
import itertools
import pickle
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from geoclust.cluster.data.in_memory import Assigned, Part, Result
from geoclust.errors import InputError, PointError
from geoclust.inputs.labelled import Seen
from geoclust.kernels import use_threads
from geoclust.metric import Batch, Metric, admit, as_sequence, as_weights, take
from geoclust.metric.faults import naming_pairs

# A worker may run tasks on several threads, which a metric must allow.
_SERIAL = threading.RLock()


def is_dask(X: object) -> bool:
    """Return whether ``X`` is a Dask collection."""
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(X))


@dataclass(frozen=True, eq=False, repr=False)
class Partitions:
    """The `Holder` of a Dask array, bag or data frame."""

    parts: tuple[Any, ...]
    sizes: tuple[int, ...]
    head: Batch
    """The first point, prepared."""
    seen: Seen

    @classmethod
    def pack(cls, metric: Metric, X: Any, weights: Any, seen: Seen | None = None) -> Partitions:
        """Validate and pack each partition where it is, like the points ``seen`` if any were."""
        import dask

        blocks, sealed = _blocks(X), seal((metric, seen))
        tasks = [_task(_pack, block, sealed, p) for p, block in enumerate(blocks)]
        try:
            packed = dask.persist(*tasks)
            heads = dask.compute(*(_task(_head, part) for part in packed))
        except _PartitionError as error:
            partition, index, reason = error.args
            before = sum(dask.compute(*(_task(len, block) for block in blocks[:partition])))
            where = f"(point {index} of partition {partition})"
            raise PointError(before + index, f"{where} {reason}") from None
        sizes, (_, head, seen) = tuple(size for size, *_ in heads), _common_head(metric, heads)
        firsts = itertools.accumulate(sizes, initial=0)
        places = zip(packed, firsts, _weight_blocks(weights, sizes), strict=False)
        return cls(dask.persist(*(_task(_place, *place) for place in places)), sizes, head, seen)

    @property
    def stacked(self) -> bool:
        return isinstance(self.head, np.ndarray)

    def update(self, function: Callable[..., Part], *arguments: Any) -> Partitions:
        import dask

        return replace(self, parts=dask.persist(*self._tasks(function, arguments)))

    def collect(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        import dask

        return list(dask.compute(*self._tasks(function, arguments)))

    def labels(self) -> Any:
        """Return the labels as a Dask array that is held on the workers, a chunk a partition."""
        import dask
        import dask.array

        chunks = dask.persist(*self._tasks(_labels, ()))
        dask.compute(*(_task(len, chunk) for chunk in chunks))  # Errors are raised now, not later.
        pairs = zip(chunks, self.sizes, strict=True)
        return dask.array.concatenate([dask.array.from_delayed(c, (n,), np.intp) for c, n in pairs])

    def _tasks(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> list[Any]:
        call = seal((function, arguments))
        return [_task(_apply, part, call) for part in self.parts]


class _Head(NamedTuple):
    size: int
    point: Batch
    seen: Seen


class _PartitionError(Exception):
    """A bad point: its partition, its index there, and the reason."""


def _blocks(X: Any) -> list[Any]:
    """Return the partitions of a collection, each holding whole points."""
    if not hasattr(type(X), "to_delayed"):
        raise InputError(f"Expected a Dask array, bag or data frame, not {type(X).__name__}.")
    if getattr(X, "ndim", 1) > 1 and hasattr(X, "rechunk"):
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    blocks = X.to_delayed()
    return list(blocks.ravel() if isinstance(blocks, np.ndarray) else blocks)


def _weight_blocks(weights: Any, sizes: tuple[int, ...]) -> Iterable[Any]:
    if weights is None:
        return itertools.repeat(None)
    if not is_dask(weights):
        return np.split(as_weights(weights, sum(sizes)), np.cumsum(sizes)[:-1])
    if getattr(weights, "shape", None) == (sum(sizes),):
        weights = weights.rechunk((sizes,))
    if len(blocks := _blocks(weights)) != len(sizes):
        raise InputError("sample_weight must have the length and the partitions of X.")
    return blocks


def _common_head(metric: Metric, heads: tuple[_Head, ...]) -> _Head:
    """Return the first head that has a point, once every other is known to be like it."""
    first = next((head for head in heads if head.size), heads[0])
    for partition, other in enumerate(heads):
        try:
            metric.check_comparable(first.point, other.point)
            if other.size and other.seen != first.seen:
                raise InputError(f"Its points have {other.seen}, and not {first.seen}.")
        except InputError as error:
            raise InputError(f"Partition {partition} is unlike the first. {error}") from None
    return first


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    import dask

    return dask.delayed(function, pure=False)(*arguments)


def seal(value: object) -> bytes:
    """Pickle what only workers need, so that neither Dask's graph nor its scheduler opens it."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


# The rest runs on the workers.


def unseal(sealed: bytes) -> Any:
    try:
        return pickle.loads(sealed)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"A Dask worker cannot load the metric ({error}); install its plugin on every worker."
        ) from None


def _turn(metric: Metric) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext() if metric.thread_safe else _SERIAL


def _pack(block: Any, sealed: bytes, partition: int) -> Part:
    metric, fitted = unseal(sealed)
    seen = fitted or {}
    try:
        with _turn(metric), use_threads(1):
            X = admit(metric, block, seen, first=fitted is None)
    except PointError as error:
        raise _PartitionError(partition, error.index, error.reason) from None
    return Part(metric, X, np.ones(len(X)), seen=seen)


def _head(part: Part) -> _Head:
    return _Head(len(part.X), take(part.X, np.arange(min(len(part.X), 1))), part.seen or {})


def _place(part: Part, first: int, weights: Any) -> Part:
    if weights is None or len(part.X) == 0:
        return replace(part, first=first)
    try:
        # A weight of 1 is appended because only all partitions together need some weight.
        checked = as_weights(np.append(as_sequence(weights), 1.0), len(part.X) + 1)[:-1]
    except PointError as error:
        raise PointError(first + error.index, error.reason) from None
    except InputError:
        raise InputError("sample_weight must have the length and the partitions of X.") from None
    return replace(part, first=first, weights=checked)


def _apply(part: Part, call: bytes) -> Any:
    function, arguments = unseal(call)
    # Dask runs a task on each core, so a task takes no more.
    with _turn(part.metric), use_threads(1), naming_pairs(part.X, part.first):
        return function(part, *arguments)


def _labels(part: Assigned) -> np.ndarray:
    return part.labels
