"""The commands on a file of points: ``cluster``, ``assign`` and ``distances``."""

import contextlib
import re
from typing import Any

import click

from geoclust import io
from geoclust.cli import options
from geoclust.cli.inputs import Inputs
from geoclust.cli.outputs import Outputs


def _counts(_context: Any, _option: Any, text: str) -> range:
    found = re.fullmatch(r"(\d{1,9})(?:\.\.(\d{1,9}))?", text.strip())
    counts = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not counts or counts[0] < 1:
        raise click.BadParameter(f"{text!r} is not a positive number or a range such as 2..10.")
    return counts


@options.command
@options.files
@options.metric(default="euclidean", help="See 'geoclust metrics'. Default: euclidean.")
@options.metric_parameters
@click.option(
    "-k",
    "ks",
    required=True,
    callback=_counts,
    metavar="K",
    help="The number of clusters, or a range such as 2..10 to choose by silhouette.",
)
@options.choice("--method", among=["k-means", "medoids", "mini-batch"])
@options.n_init
@options.count("--max-iter", help="Iteration limit.")
@click.option(
    "--local-search/--no-local-search",
    default=None,
    help="Swap centres to find a better optimum. Default: on.",
)
@options.seed
@options.jobs
@options.file("--init", help="Start from these centres.")
@options.selection(options.truth, options.sample_weight)
@options.dialect
@options.out
@options.file("--centers", help="Write the centres here, as CSV or JSON.")
@options.plot
@options.as_json
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on Dask, each file a partition; 'local' starts workers on this machine.",
)
def cluster(
    inputs: Inputs, plan: io.Plan, outputs: Outputs, init: str | None, scheduler: str | None
) -> None:
    """Cluster the points of a file under any metric.

    FILE is CSV or TSV, JSON, .npy, .npz or an edge list; a pattern such as "scans/*.csv"; or -
    for standard input. A table has one point in each row, or with --group in each group of rows.

    \b
    geoclust cluster scans.csv -k 2 --metric ospa --param cutoff=1 --group scan
    geoclust cluster normals.csv -k 2..8 --metric fisher-rao --param family=normal
    geoclust cluster lives.csv -k 3 --metric fisher-rao --param family=gamma \\
        --group batch --fit --out labels.csv --plot clusters.png
    """
    outputs.check([*inputs.paths(), init])
    if scheduler and (outputs.plot or len(plan.ks) > 1 or plan.method != "k-means"):
        raise click.UsageError("--scheduler runs k-means for one k, and without --plot.")
    metric = inputs.metric
    with contextlib.ExitStack() as stack:
        if scheduler:
            from geoclust.cluster import connect

            stack.enter_context(connect(scheduler))
        read = io.read_partitions if scheduler else io.read_points
        dataset = read(inputs.sources, metric, inputs.selection, inputs.dialect)
        if outputs.centers:
            first = dataset.points.take(1, warn=False) if scheduler else [dataset.points[0]]
            io.check_centres_path(outputs.centers, metric, first)
        start = inputs.read_centres(init, dataset.coordinates).points if init else None
        outcome = io.cluster(dataset, metric, plan, start)
    outputs.deliver(outcome, "clusters", metric=metric, names=dataset.coordinates)


@options.command
@options.files
@options.file("--centers", "stored", required=True, help="What 'cluster --centers' wrote.")
@options.required_metric
@options.metric_parameters
@options.selection(options.truth, options.sample_weight)
@options.dialect
@options.jobs
@options.out
@options.plot
@options.as_json
def assign(inputs: Inputs, stored: str, jobs: int | None, outputs: Outputs) -> None:
    """Give each point of a file its nearest stored centre.

    FILE is read as by 'geoclust cluster'. Columns are matched to the centres' by name.

    \b
    geoclust assign new.csv --centers centers.csv --metric ospa --param cutoff=1 \\
        --group scan --out labels.csv
    """
    outputs.check([*inputs.paths(), stored])
    centres = inputs.read_centres(stored)
    dataset = inputs.read_points(centres.coordinates)
    outcome = io.assign(dataset, inputs.metric, centres.points, jobs)
    outputs.deliver(outcome, "clusters", metric=inputs.metric, names=dataset.coordinates)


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
