"""The one way from files to points, behind every command."""

import bisect
import dataclasses
import glob
import itertools
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.io.formats import documents
from geoclust.io.landmarks.specimens import Specimens
from geoclust.io.points.samples import fit_samples
from geoclust.io.points.tabular import from_table
from geoclust.io.settings import Dialect, Selection
from geoclust.io.specimen_reading import parse_landmarks
from geoclust.io.tables.table import Table
from geoclust.io.text import Source, title
from geoclust.metric import Metric, PointKind, Ragged, kind_of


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
    report(dataset)
    if others:
        selection = dataclasses.replace(selection, columns=dataset.columns)
        parts = [dataset, *(read_file(other, kind, selection, dialect) for other in others)]
        dataset = join([first, *others], parts, selection)
        dataset.points = _concatenate([part.points for part in parts])
    return validated(dataset, metric)


def read_file(source: Source, kind: PointKind, selection: Selection, dialect: Dialect) -> Dataset:
    """Return the points of one file, which no metric has yet validated."""
    if selection.fit and not kind.fittable:
        raise InputError("--fit needs a metric on distributions, such as fisher-rao.")
    dataset = (_nodes if kind.format == "edges" else _parse)(source, kind, selection, dialect)
    return fit_samples(dataset, kind, selection.drop_failed) if selection.fit else dataset


def validated(dataset: Dataset, metric: Metric) -> Dataset:
    """Return the dataset with its points packed, or raise with the id and line of a bad one."""
    with dataset.naming_points():
        return dataclasses.replace(dataset, points=metric.prepare(dataset.points))


def report(dataset: Dataset) -> None:
    """Log how a file was understood."""
    for note in dataset.notes:
        logging.getLogger("geoclust").info("%s", note)


def join(sources: Sequence[Source], parts: Sequence[Dataset], selection: Selection) -> Dataset:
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


def _parse(source: Source, kind: PointKind, selection: Selection, dialect: Dialect) -> Dataset:
    content, name = documents.read_content(source, dialect.encoding), title(source)
    if not isinstance(content, str):
        return documents.from_document(content, name, kind, selection)
    if kind.format == "landmarks":
        return _shapes(parse_landmarks(content, source, selection, dialect), kind)
    table = Table(content, name, dialect, selection.text_columns)
    # A first line that names a node is no header.
    if dialect.header is None and table.names[0] in getattr(kind, "graph", ()):
        table = Table(content, name, dataclasses.replace(dialect, header=0))
    return from_table(table, kind, selection)


def _shapes(specimens: Specimens, kind: PointKind) -> Dataset:
    """Return specimens as points. If some share an id, all ids get their record's number."""
    if getattr(kind, "keep_size", False):
        specimens.require_one_unit()
    dataset = specimens.complete().dataset()
    if len(set(dataset.ids)) < len(dataset.ids):
        dataset.ids = [f"{record.number}:{record.id}" for record in specimens.records]
    return dataset


def _nodes(source: Source, kind: PointKind, selection: Selection, dialect: Dialect) -> Dataset:
    """Return the nodes that a file lists, or all nodes if the file is the graph's edge list."""
    from geoclust.io.formats.edges import origin

    graph: Any = getattr(kind, "graph", None)
    if getattr(graph, "graph", {}).get("source") != origin(source):
        dataset = _parse(source, kind, selection, dialect)
        return dataset if dataset.named else dataclasses.replace(dataset, ids=dataset.points)
    if selection.truth or selection.sample_weight or selection.group or selection.columns:
        raise InputError(
            f"{title(source)} is the edge list. To name columns, give a table of nodes as FILE "
            "and the edge list as --param graph=EDGES."
        )
    return Dataset(list(graph), list(graph), lambda _: title(source))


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
