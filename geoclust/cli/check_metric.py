"""``geoclust check-metric``."""

from typing import Any

import click

import geoclust
from geoclust import io
from geoclust.cli import options, summary
from geoclust.io import Dialect, Selection


@click.command("check-metric")
@click.argument("name")
@options.metric_parameters
@click.option("--data", metavar="FILE", help="Points to try it on. Default: random ones.")
@options.selection()
@options.dialect
@options.as_json
def check_metric(
    name: str,
    parameters: dict[str, Any],
    data: str | None,
    selection: Selection,
    dialect: Dialect,
    as_json: bool,
) -> None:
    """Test a metric against the Metric contract and the axioms that it declares.

    Each failure comes with the smallest counterexample found, and makes the exit status 1.

    \b
    geoclust check-metric ospa --param cutoff=1 --data scans.csv --group scan
    """
    sources = io.find_files([data] if data else [])
    metric = io.open_metric(name, parameters, sources, selection, dialect)
    points = io.read_points(sources, metric, selection, dialect).points if sources else None
    summary.show_report(geoclust.check_metric(metric, points), as_json)
