"""``geoclust cluster``."""

import contextlib
import dataclasses
import re
from typing import Any

import click

from geoclust import io
from geoclust.cli import options, pictures, summary
from geoclust.io import Dialect, Plan, Selection


def _counts(_context: Any, _option: Any, text: str) -> range:
    found = re.fullmatch(r"(\d{1,9})(?:\.\.(\d{1,9}))?", text.strip())
    counts = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not counts or counts[0] < 1:
        raise click.BadParameter(f"{text!r} is not a positive number or a range such as 2..10.")
    return counts


plan = options.bundle(
    "plan",
    Plan,
    click.option(
        "-k",
        "ks",
        required=True,
        callback=_counts,
        metavar="K",
        help="The number of clusters, or a range such as 2..10 to choose by silhouette.",
    ),
    click.option(
        "--method",
        type=click.Choice(["k-means", "medoids", "mini-batch"]),
        default="k-means",
        help="Default: k-means.",
    ),
    options.n_init,
    click.option("--max-iter", type=click.IntRange(min=1), metavar="N", help="Iteration limit."),
    click.option(
        "--local-search/--no-local-search",
        default=None,
        help="Swap centres to find a better optimum. Default: on.",
    ),
    options.seed,
    options.jobs,
)


@click.command()
@options.files
@click.option(
    "--metric",
    default="euclidean",
    metavar="NAME",
    help="See 'geoclust metrics'. Default: euclidean.",
)
@options.metric_parameters
@plan
@click.option("--init", metavar="FILE", help="Start from these centres.")
@options.selection(options.truth, options.sample_weight)
@options.dialect
@options.out
@click.option("--centers", metavar="FILE", help="Write the centres here, as CSV or JSON.")
@options.plot
@options.as_json
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on Dask, each file a partition; 'local' starts workers on this machine.",
)
def cluster(
    files: tuple[str, ...],
    metric: str,
    parameters: dict[str, Any],
    plan: Plan,
    init: str | None,
    selection: Selection,
    dialect: Dialect,
    out: str | None,
    centers: str | None,
    plot: str | None,
    as_json: bool,
    scheduler: str | None,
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
    sources, outputs = io.find_files(files), (out, centers, plot)
    summary.check_standard_output(as_json, *outputs)
    io.check_outputs(outputs, [*sources, init, *io.named_files(parameters)])
    pictures.check_path(plot)
    if scheduler and (plot or len(plan.ks) > 1 or plan.method != "k-means"):
        raise click.UsageError("--scheduler runs k-means for one k, and without --plot.")
    resolved = io.open_metric(metric, parameters, sources, selection, dialect)
    with contextlib.ExitStack() as stack:
        if scheduler:
            from geoclust.cluster import connect

            stack.enter_context(connect(scheduler))
        read = io.read_partitions if scheduler else io.read_points
        dataset = read(sources, resolved, selection, dialect)
        if centers:
            first = dataset.points.take(1, warn=False) if scheduler else [dataset.points[0]]
            io.check_centres_path(centers, resolved, first)
        like_data = dataclasses.replace(selection, preferred=dataset.coordinates)
        start = io.read_centres(init, resolved, like_data, dialect).points if init else None
        outcome = io.cluster(dataset, resolved, plan, start)
    if out:
        outcome.write_labels(out)
    if centers:
        io.write_centres(centers, outcome.centres, resolved, dataset.coordinates)
    if plot:
        pictures.save_clusters(plot, outcome, resolved)
    summary.show(outcome, as_json, *outputs)
