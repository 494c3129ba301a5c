"""Send one file to the reader that its format and the kind of point call for."""

import dataclasses
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.io.dataset import Dataset, fit_samples
from geoclust.io.files import Format, Source, format_of, title
from geoclust.io.formats.documents import from_document, read_content
from geoclust.io.formats.tps import is_tps, parse_tps
from geoclust.io.landmarks.specimens import MISSING_MARKERS, Record, Specimens, without_markers
from geoclust.io.landmarks.tabular import specimens_in_table
from geoclust.io.points.tabular import from_table
from geoclust.io.settings import Dialect, Selection
from geoclust.io.tables.table import Table
from geoclust.metric import Metric, PointKind
from geoclust.metric.kinds import Shapes


def read_file(source: Source, kind: PointKind, selection: Selection, dialect: Dialect) -> Dataset:
    """Return the points of one file, which no metric has yet validated."""
    if selection.fit and not kind.fittable:
        raise InputError("--fit needs a metric on distributions or matrices, such as fisher-rao.")
    dataset = (_nodes if kind.format == "edges" else _parse)(source, kind, selection, dialect)
    return fit_samples(dataset, kind, selection) if selection.fit else dataset


def read_landmarks(
    source: Source, selection: Selection | None = None, dialect: Dialect | None = None
) -> Specimens:
    """Read TPS, an array, or a table that is long (a landmark to a row) or wide (a specimen)."""
    selection, dialect = selection or Selection(), dialect or Dialect()
    content = read_content(source, dialect.encoding)
    if isinstance(content, str):
        return _parse_landmarks(content, source, selection, dialect)
    dataset = from_document(content, title(source), Shapes(), selection)
    return _from_arrays(dataset, title(source), selection)


def validated(dataset: Dataset, metric: Metric) -> Dataset:
    """Return the dataset with its points packed, or raise with the id and line of a bad one."""
    with dataset.naming_points():
        return dataclasses.replace(dataset, points=metric.prepare(dataset.points))


def _parse(source: Source, kind: PointKind, selection: Selection, dialect: Dialect) -> Dataset:
    content, name = read_content(source, dialect.encoding), title(source)
    if not isinstance(content, str):
        return from_document(content, name, kind, selection)
    if kind.format == "landmarks":
        return _shapes(_parse_landmarks(content, source, selection, dialect), kind)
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


def _parse_landmarks(text: str, file: Source, selection: Selection, dialect: Dialect) -> Specimens:
    """Return the specimens in the text of a TPS file or of a table."""
    if selection.mass:
        raise InputError("--mass is for a metric on measures, such as wasserstein.")
    if format_of(file) is Format.TPS or is_tps(text):
        return _from_tps(text, title(file), selection)
    return specimens_in_table(text, title(file), selection, dialect)


def _from_tps(text: str, name: str, selection: Selection) -> Specimens:
    truth, missing = (selection.truth or "").casefold(), selection.missing
    names_columns = selection.group or selection.columns or selection.id or selection.landmark
    if names_columns or selection.sample_weight or truth not in ("", "id", "image"):
        raise InputError(
            f"{name} is a TPS file, which has no columns; leave out the options that name any. "
            "--truth can be id or image."
        )
    specimens = parse_tps(text, name, MISSING_MARKERS if missing is None else missing)
    if not truth:
        return specimens
    for record in specimens.records:
        if not getattr(record, truth):
            raise InputError(f"{name}: {record} has no {truth.upper()}=, which --truth needs.")
    records = [record._replace(truth=getattr(record, truth)) for record in specimens.records]
    return dataclasses.replace(specimens, records=records)


def _from_arrays(dataset: Dataset, name: str, selection: Selection) -> Specimens:
    shape, *others = sorted(set(map(np.shape, dataset.points)))
    if others or shape[1:] not in ((2,), (3,)):
        found = " and ".join(map(str, [shape, *others[:1]]))
        raise InputError(
            f"{name} must hold (landmarks, 2) or (landmarks, 3) arrays of one size, not {found}."
        )
    truth = dataset.truth
    records = [
        Record(i + 1, key, truth=truth[i] if truth else None) for i, key in enumerate(dataset.ids)
    ]
    points = without_markers(np.array(dataset.points), selection.missing or ())
    return Specimens(name, points, records, [str(k + 1) for k in range(shape[0])])
