"""The commands about metrics: ``metrics``, ``check-metric`` and ``new-plugin``."""

import shlex

import click

import geoclust.metric
from geoclust import io
from geoclust.cli import options
from geoclust.cli.inputs import Inputs
from geoclust.cli.outputs import show_report


@click.command()
@options.as_json
def metrics(as_json: bool) -> None:
    """List the installed metrics: package, parameters, axioms, and kinds of point and mean."""
    descriptions = geoclust.metric.describe_metrics()
    if as_json:
        io.write_json("-", {"metrics": [description.to_dict() for description in descriptions]})
        return
    for metric in descriptions:
        if metric.error:
            click.echo(f"{metric.name}  [{metric.package}]\n    broken: {metric.error}")
            continue
        click.echo(f"{metric.name}({', '.join(metric.parameters)})  [{metric.package}]")
        if metric.summary:
            click.echo(f"    {metric.summary}")
        axioms = ", ".join(metric.axioms) or "none declared"
        click.echo(f"    point: {metric.kind}; mean: {metric.mean}; axioms: {axioms}")


@options.command
@click.argument("name")
@options.metric_parameters
@options.file("--data", help="Points to try it on. Default: random ones.")
@options.selection()
@options.dialect
@options.as_json
def check_metric(inputs: Inputs, data: str | None, as_json: bool) -> None:
    """Test a metric against the Metric contract and the axioms that it declares.

    Each failure comes with the smallest counterexample found, and makes the exit status 1.

    \b
    geoclust check-metric ospa --param cutoff=1 --data scans.csv --group scan
    """
    inputs.files = (data,) if data else ()
    points = inputs.read_points().points if data else None
    show_report(geoclust.check_metric(inputs.metric, points), as_json)


@click.command("new-plugin")
@click.argument("name")
@click.option("--folder", metavar="FOLDER", help="A new or empty folder. Default: NAME.")
def new_plugin(name: str, folder: str | None) -> None:
    """Write an installable package with a new metric, its entry point and a test."""
    root = geoclust.metric.write_plugin(name, folder)
    package = shlex.quote(str(root if root.is_absolute() else f"./{root}"))
    click.echo(f"Wrote {root}. Put your distance in it, then run:")
    click.echo(f"  python -m pip install -e {package}\n  geoclust check-metric {name}")
