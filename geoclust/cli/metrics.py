"""``geoclust metrics``."""

import click

import geoclust.metric
from geoclust import io
from geoclust.cli import options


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
