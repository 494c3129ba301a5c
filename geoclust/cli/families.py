"""``geoclust families``."""

import click

from geoclust import io, symbolic
from geoclust.cli import options


@click.command()
@options.as_json
def families(as_json: bool) -> None:
    """List the catalogue of distributions, with each one's parameters in order.

    Options are set with --param, as in --param family=binomial --param n=20. An option named like
    a parameter fixes it, as in --param family=student-t --param dof=5. 'geoclust derive NAME'
    shows a family's density.
    """
    described = symbolic.describe_families()
    if as_json:
        io.write_json("-", {"families": described})
        return
    for family in described:
        parameters = "; ".join(f"{name}: {domain}" for name, domain in family["parameters"].items())
        defaults = "".join(f"  [{name}={value}]" for name, value in family["options"].items())
        click.echo(f"{family['name']:<20} {parameters}{defaults}")
