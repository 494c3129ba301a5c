"""``geoclust distances``."""

from typing import Any

import click

from geoclust import io
from geoclust.cli import options
from geoclust.io import Dialect, Selection


@click.command()
@options.files
@options.metric
@options.metric_parameters
@options.selection()
@options.dialect
@options.jobs
@click.option("--out", metavar="FILE", help="CSV, TSV, JSON or .npy. Default: standard output.")
@options.as_json
def distances(
    files: tuple[str, ...],
    metric: str,
    parameters: dict[str, Any],
    selection: Selection,
    dialect: Dialect,
    jobs: int | None,
    out: str | None,
    as_json: bool,
) -> None:
    """Write the distances between all points of a file.

    FILE is read as by 'geoclust cluster'. Each row holds the distances from one point.

    \b
    geoclust distances scans.csv --metric wasserstein --group scan --out d.csv
    """
    sources = io.find_files(files)
    io.check_outputs([out], [*sources, *io.named_files(parameters)])
    resolved = io.open_metric(metric, parameters, sources, selection, dialect)
    dataset = io.read_points(sources, resolved, selection, dialect)
    matrix = io.distance_matrix(dataset, resolved, jobs)
    if out not in (None, "-"):
        io.write_distances(out, dataset.ids, matrix)
    if as_json or out in (None, "-"):
        io.write_distances("-", dataset.ids, matrix, as_json)
