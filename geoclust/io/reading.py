"""The one way from files to points: here, or each file on a Dask worker, where its points stay."""

import bisect
import dataclasses
import glob
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.io.dispatch import read_file, validated
from geoclust.io.files import Source, title
from geoclust.io.settings import Dialect, Selection
from geoclust.metric import Metric, Ragged, kind_of


def find_files(patterns: Iterable[str]) -> list[Source]:
    """Return the files that names or patterns such as ``scans/*.csv`` stand for, each once."""
    files: dict[object, Source] = {}
    for pattern in patterns:
        literal = Path(pattern).exists() or glob.escape(pattern) == pattern
        found = [pattern] if literal else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        if not found:
            raise InputError(f"No file matches {pattern}.")
        for name in found:
            files.setdefault(Path(name).resolve(), name)
    return list(files.values())


def read_points(
    sources: Source | Sequence[Source],
    metric: Metric,
    selection: Selection | None = None,
    dialect: Dialect | None = None,
) -> Dataset:
    """Return the points of one file or several, of the kind that ``metric`` declares.

    The ``points`` of the result are validated by the metric, and go straight into an estimator.
    """
    first, *others = [sources] if isinstance(sources, str | Path) else sources
    selection, dialect = selection or Selection(), dialect or Dialect()
    dataset = read_file(first, kind := kind_of(metric), selection, dialect)
    dataset.log_notes()
    if others:
        selection = dataclasses.replace(selection, columns=dataset.columns)
        parts = [dataset, *(read_file(other, kind, selection, dialect) for other in others)]
        dataset = _join([first, *others], parts, selection)
        dataset.points = _concatenate([part.points for part in parts])
    return validated(dataset, metric)


def read_partitions(
    sources: Sequence[Source], metric: Metric, selection: Selection, dialect: Dialect
) -> Dataset:
    """Return a dataset whose points are a Dask bag with one partition for each file.

    The first file is also read here, to settle the columns. Workers must see the same paths.
    """
    import dask.bag

    from geoclust.cluster.data.on_dask import seal

    if "-" in sources:
        raise InputError("Workers cannot read standard input; give --scheduler files.")
    first = read_file(sources[0], kind_of(metric), selection, dialect)
    first.log_notes()
    job = seal((metric, dataclasses.replace(selection, columns=first.columns), dialect))
    read = dask.delayed(_read_on_worker, nout=2, pure=False)
    batches, descriptions = zip(*(read(str(Path(s).absolute()), job) for s in sources), strict=True)
    batches, descriptions = dask.persist(batches, descriptions)
    dataset = _join(sources, dask.compute(*descriptions), selection)
    return dataclasses.replace(dataset, points=dask.bag.from_delayed(batches))


def _read_on_worker(path: str, job: bytes) -> tuple[Any, Dataset]:
    """Return a file's points, and the rest of its dataset, which alone goes to the client."""
    from geoclust.cluster.data.on_dask import unseal

    metric, selection, dialect = unseal(job)
    dataset = validated(read_file(path, kind_of(metric), selection, dialect), metric)
    return dataset.points, dataclasses.replace(dataset, points=None, locate=lambda _: path)


def _join(sources: Sequence[Source], parts: Sequence[Dataset], selection: Selection) -> Dataset:
    """Return all but the points of several files as one dataset."""
    prefixed = selection.ids_per_file or not all(part.named for part in parts)
    if selection.group and not prefixed:
        _refuse_split_groups(sources, parts)
    starts = [0, *itertools.accumulate(len(part.ids) for part in parts)]

    def locate(index: int) -> str:
        file = bisect.bisect_right(starts, index) - 1
        return parts[file].locate(index - starts[file])

    prefixes = [f"{title(source)}:" if prefixed else "" for source in sources]
    prefixed_parts = list(zip(prefixes, parts, strict=True))
    weights = [part.weights for part in parts if part.weights is not None]
    return Dataset(
        None,
        [prefix + name for prefix, part in prefixed_parts for name in part.ids],
        locate,
        truth=[label for part in parts for label in part.truth or ()] or None,
        weights=np.concatenate(weights) if weights else None,
        columns=parts[0].columns,
        left_out=[prefix + name for prefix, part in prefixed_parts for name in part.left_out],
    )


def _refuse_split_groups(sources: Sequence[Source], parts: Sequence[Dataset]) -> None:
    home: dict[str, Source] = {}
    for source, part in zip(sources, parts, strict=True):
        for name in (*part.ids, *part.left_out):
            if home.setdefault(name, source) != source:
                raise InputError(
                    f"The group {name!r} is in both {home[name]} and {source}, but must lie within "
                    "one file; pass --ids-per-file if each file numbers its own groups."
                )


def _concatenate(batches: list[Any]) -> Any:
    if all(isinstance(batch, Ragged) for batch in batches):
        values = np.concatenate([batch.values for batch in batches])
        return Ragged.from_sizes(values, np.concatenate([batch.sizes for batch in batches]))
    if all(isinstance(b, np.ndarray) and b.shape[1:] == batches[0].shape[1:] for b in batches):
        return np.concatenate(batches)
    return [point for batch in batches for point in batch]
