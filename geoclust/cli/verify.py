"""``geoclust verify``."""

import click

from geoclust import io, symbolic
from geoclust.cli import options, summary


@click.command()
@click.argument("claims", metavar="CLAIMS.toml")
@options.as_json
def verify(claims: str, as_json: bool) -> None:
    """Check claimed formulas against the derived ones. A wrong one makes the exit status 1.

    Entries that are left out are reported as unchecked. A file looks like this:

    \b
    density = "r^k * x^(k-1) * exp(-r*x) / gamma(k)"
    variables = { x = "positive" }
    parameters = { k = "positive", r = "positive" }
    [claims.fisher_metric]
    "k,r" = "-1/r"
    [claims.christoffel_first_kind]
    "r,r,r" = "(alpha - 1) * k / r^3"
    """
    summary.show_report(symbolic.verify_claims(*io.read_claims(claims)), as_json)
