"""``geoclust shapes``."""

from typing import Any

import click

import geoclust
from geoclust import io
from geoclust.cli import options
from geoclust.cli.outputs import Outputs
from geoclust.errors import unknown_name

_TYPED = ("alpha", "solver", "deviation")


def _markers(_context: Any, _option: Any, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        return () if text.lower() == "none" else tuple(map(float, text.split(",")))
    except ValueError:
        raise click.BadParameter("give numbers, such as -1,-999, or 'none'.") from None


@options.command
@click.argument("file")
@options.count("-k", "n_clusters", required=True, metavar="K", help="Clusters.")
@click.option(
    "--variances",
    type=click.Choice(["constant", "pooled", "per-cluster"]),
    help="One deviation for all landmarks, one for each (the default), or one in each cluster.",
)
@click.option("--deviation", type=float, help="For constant variances, in the file's units.")
@click.option(
    "--metric",
    metavar="NAME",
    help="fisher-rao (the default), alpha-geodesic or bures-wasserstein.",
)
@click.option("--alpha", type=float, help="For alpha-geodesic.")
@click.option("--solver", type=click.Choice(["exact", "taylor"]), help="For alpha-geodesic.")
@options.pairs(
    "--param", "typed", help="Another way to give those, as in alpha=0.7 or solver=taylor."
)
@options.flag("--keep-size", help="Count size as a difference.")
@options.flag("--reflect", help="Count mirror images as the same shape.")
@options.flag("--drop-missing", help="Leave out specimens that lack landmarks.")
@options.n_init
@options.seed
@options.jobs
@options.group(
    help="The columns that name a specimen. Default: one called specimen, id or the like."
)
@options.columns(
    help="The coordinates; A..B is a range. Default: those named like x, y or x1, y1, ..."
)
@options.column("--landmark", help="The column that numbers the landmarks.")
@click.option("--dimensions", type=click.IntRange(2, 3), metavar="2|3", help="Of the landmarks.")
@options.truth
@click.option(
    "--missing",
    callback=_markers,
    metavar="VALUES",
    help="What marks a missing landmark, or 'none'. Default: -1,-999,-9999,9999.",
)
@options.dialect
@options.file("--out", help="Write each record's number, id, image and label here.")
@options.file("--aligned", help="Write the aligned shapes here, as CSV, TPS, JSON or .npy.")
@options.file("--centers", help="Write the mean shapes and deviations here.")
@options.plot
@options.as_json
def shapes(
    file: str,
    selection: io.Selection,
    dialect: io.Dialect,
    outputs: Outputs,
    typed: dict[str, Any],
    drop_missing: bool,
    seed: int,
    jobs: int | None,
    **parameters: Any,
) -> None:
    """Align and cluster landmark shapes.

    FILE is a TPS file, a long table (specimen, landmark, x, y), a wide one (specimen, x1, y1, x2,
    y2, ...), a JSON or .npy array, or - for standard input. Position, rotation and size are
    removed.

    \b
    geoclust shapes wings.tps -k 3 --out labels.csv --plot wings.png
    geoclust shapes skulls.csv -k 2 --truth age --metric alpha-geodesic --alpha 0.7
    """
    outputs.check([file])
    if outputs.centers:
        io.check_centres_path(outputs.centers)
    model = geoclust.ShapeKMeans(**_merged(parameters, typed), random_state=seed, n_jobs=jobs)
    specimens = io.read_landmarks(file, selection, dialect)
    outcome = io.cluster_specimens(specimens, model, drop_missing=drop_missing)
    switches = {"keep_size": model.keep_size, "reflect": model.reflect}
    outputs.deliver(outcome, "shapes", deviations=model.deviations_, **switches)


def _merged(parameters: dict[str, Any], typed: dict[str, Any]) -> dict[str, Any]:
    """Return the estimator's parameters that are set, by their own options or by ``--param``."""
    given = {name: value for name, value in parameters.items() if value is not None}
    for name in typed:
        if name not in _TYPED:
            raise unknown_name("parameter", name, _TYPED)
        if name in given:
            raise click.UsageError(f"Give either --{name} or --param {name}.")
    return given | typed
