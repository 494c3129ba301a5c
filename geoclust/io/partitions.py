"""Read each file on a Dask worker, where its points then stay."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from geoclust.cluster.data.on_dask import seal, unseal
from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.io.reading import join, read_file, report, validated
from geoclust.io.settings import Dialect, Selection
from geoclust.io.text import Source
from geoclust.metric import Metric, kind_of


def read_partitions(
    sources: Sequence[Source], metric: Metric, selection: Selection, dialect: Dialect
) -> Dataset:
    """Return a dataset whose points are a Dask bag with one partition for each file.

    The first file is also read here, to settle the columns. Workers must see the same paths.
    """
    import dask
    import dask.bag

    if "-" in sources:
        raise InputError("Workers cannot read standard input; give --scheduler files.")
    first = read_file(sources[0], kind_of(metric), selection, dialect)
    report(first)
    job = seal((metric, dataclasses.replace(selection, columns=first.columns), dialect))
    read = dask.delayed(_read, nout=2, pure=False)
    batches, descriptions = zip(*(read(str(Path(s).absolute()), job) for s in sources), strict=True)
    batches, descriptions = dask.persist(batches, descriptions)
    dataset = join(sources, dask.compute(*descriptions), selection)
    return dataclasses.replace(dataset, points=dask.bag.from_delayed(batches))


def _read(path: str, job: bytes) -> tuple[Any, Dataset]:
    """Return a file's points, and the rest of its dataset, which alone goes to the client."""
    metric, selection, dialect = unseal(job)
    dataset = validated(read_file(path, kind_of(metric), selection, dialect), metric)
    return dataset.points, dataclasses.replace(dataset, points=None, locate=lambda _: path)
