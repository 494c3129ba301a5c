"""All distances between the points of a dataset."""

from collections.abc import Sequence

from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.io.output import write_array, write_guarded_table, write_json
from geoclust.io.suffixes import Format, format_of
from geoclust.io.tables.cells import as_text
from geoclust.io.text import Source
from geoclust.kernels import Floats
from geoclust.metric import Metric

MAX_DISTANCE_POINTS = 20_000


def distance_matrix(dataset: Dataset, metric: Metric, jobs: int | None = None) -> Floats:
    """Return the distance from each point, a row, to each point, a column."""
    if len(dataset.ids) > MAX_DISTANCE_POINTS:
        raise InputError(
            f"There are {len(dataset.ids):,} points, and the limit for a matrix of all distances "
            f"is {MAX_DISTANCE_POINTS:,}; take a sample."
        )
    return metric.pairwise(dataset.points, n_jobs=jobs)


def write_distances(
    target: Source, ids: Sequence[str], matrix: Floats, as_json: bool = False
) -> None:
    """Write a matrix as JSON, as ``.npy``, or as a table with the ids along two sides."""
    if as_json or format_of(target) is Format.JSON:
        write_json(target, {"ids": list(ids), "distances": matrix})
    elif format_of(target) is Format.NPY:
        write_array(target, matrix)
    else:
        rows = ([as_text(name), *row.tolist()] for name, row in zip(ids, matrix, strict=True))
        write_guarded_table(target, ["id", *ids], rows)
