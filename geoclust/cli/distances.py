"""``geoclust distances``."""

from geoclust import io
from geoclust.cli import options
from geoclust.cli.inputs import Inputs


@options.command
@options.files
@options.required_metric
@options.metric_parameters
@options.selection()
@options.dialect
@options.jobs
@options.file("--out", help="CSV, TSV, JSON or .npy. Default: standard output.")
@options.as_json
def distances(inputs: Inputs, jobs: int | None, out: str | None, as_json: bool) -> None:
    """Write the distances between all points of a file.

    FILE is read as by 'geoclust cluster'. Each row holds the distances from one point.

    \b
    geoclust distances scans.csv --metric wasserstein --group scan --out d.csv
    """
    io.check_outputs([out], inputs.paths())
    dataset = inputs.read_points()
    matrix = io.distance_matrix(dataset, inputs.metric, jobs)
    if out not in (None, "-"):
        io.write_distances(out, dataset.ids, matrix)
    if as_json or out in (None, "-"):
        io.write_distances("-", dataset.ids, matrix, as_json)
