"""Read specimens from a TPS file, a table, or an array in JSON or NumPy's files."""

import dataclasses

import numpy as np

from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.io.formats.documents import from_document, read_content
from geoclust.io.formats.tps import is_tps, parse_tps
from geoclust.io.landmarks.specimens import MISSING_MARKERS, Record, Specimens, without_markers
from geoclust.io.landmarks.tabular import specimens_in_table
from geoclust.io.settings import Dialect, Selection
from geoclust.io.suffixes import Format, format_of
from geoclust.io.text import Source, title
from geoclust.metric.kinds import Shapes


def read_landmarks(
    source: Source, selection: Selection | None = None, dialect: Dialect | None = None
) -> Specimens:
    """Read TPS, an array, or a table that is long (a landmark to a row) or wide (a specimen)."""
    selection, dialect = selection or Selection(), dialect or Dialect()
    content = read_content(source, dialect.encoding)
    if isinstance(content, str):
        return parse_landmarks(content, source, selection, dialect)
    dataset = from_document(content, title(source), Shapes(), selection)
    return _from_arrays(dataset, title(source), selection)


def parse_landmarks(text: str, source: Source, selection: Selection, dialect: Dialect) -> Specimens:
    """Return the specimens in the text of a TPS file or of a table."""
    if selection.mass:
        raise InputError("--mass is for a metric on measures, such as wasserstein.")
    if format_of(source) is Format.TPS or is_tps(text):
        return _from_tps(text, title(source), selection)
    return specimens_in_table(text, title(source), selection, dialect)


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
