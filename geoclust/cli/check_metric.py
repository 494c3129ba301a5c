"""``geoclust check-metric``."""

import click

import geoclust
from geoclust.cli import options, summary
from geoclust.cli.inputs import Inputs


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
    summary.show_report(geoclust.check_metric(inputs.metric, points), as_json)
