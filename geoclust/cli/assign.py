"""``geoclust assign``."""

import dataclasses
from typing import Any

import click

from geoclust import io
from geoclust.cli import options, pictures, summary
from geoclust.io import Dialect, Selection


@click.command()
@options.files
@click.option("--centers", required=True, metavar="FILE", help="What 'cluster --centers' wrote.")
@options.metric
@options.metric_parameters
@options.selection(options.truth, options.sample_weight)
@options.dialect
@options.jobs
@options.out
@options.plot
@options.as_json
def assign(
    files: tuple[str, ...],
    centers: str,
    metric: str,
    parameters: dict[str, Any],
    selection: Selection,
    dialect: Dialect,
    jobs: int | None,
    out: str | None,
    plot: str | None,
    as_json: bool,
) -> None:
    """Give each point of a file its nearest stored centre.

    FILE is read as by 'geoclust cluster'. Columns are matched to the centres' by name.

    \b
    geoclust assign new.csv --centers centers.csv --metric ospa --param cutoff=1 \\
        --group scan --out labels.csv
    """
    sources = io.find_files(files)
    summary.check_standard_output(as_json, out)
    io.check_outputs([out, plot], [*sources, centers, *io.named_files(parameters)])
    pictures.check_path(plot)
    resolved = io.open_metric(metric, parameters, sources, selection, dialect)
    centres = io.read_centres(centers, resolved, selection, dialect)
    like_centres = dataclasses.replace(selection, preferred=centres.coordinates)
    dataset = io.read_points(sources, resolved, like_centres, dialect)
    outcome = io.assign(dataset, resolved, centres.points, jobs)
    if out:
        outcome.write_labels(out)
    if plot:
        pictures.save_clusters(plot, outcome, resolved)
    summary.show(outcome, as_json, out, plot)
