"""The commands on densities and their geometry: ``derive``, ``verify`` and ``families``."""

from typing import Any

import click

from geoclust import io, symbolic
from geoclust.cli import options
from geoclust.cli.outputs import show_report


def _declarations(flag: str, explanation: str) -> options.Decorator:
    form = '"NAME: DOMAIN"'
    return options.pairs(f"--{flag}", f"{flag}s", help=explanation, form=form, mark=":", parse=str)


@click.command()
@click.argument("family", required=False)
@options.pairs("--param", "choices", help="An option of a catalogue family, such as dof=5.")
@click.option("--density", metavar="FORMULA", help="A density, in place of FAMILY.")
@_declarations("variable", "A variable of the density. Repeat it for each.")
@_declarations("parameter", "A parameter of the density. Repeat it for each, in order.")
@options.pairs("--constant", "constants", parse=str, help="A fixed number in the density.")
@click.option("--alpha", metavar="A", help="The connection's alpha. Default: a symbol.")
@options.choice("--format", "form", among=["text", "latex", "json", "python"])
@options.as_json
@options.file("--out", default="-", help="Default: standard output.")
def derive(
    family: str | None,
    choices: dict[str, Any],
    density: str | None,
    alpha: str | None,
    form: str,
    as_json: bool,
    out: str,
    **declared: dict[str, str],
) -> None:
    """Derive the Fisher metric, the alpha-connections and the curvature of a density.

    FAMILY is a name from 'geoclust families', or a TOML file. A domain is real, positive, circle,
    counts, an interval such as (0, 1), or a range of whole numbers such as 0..10 or 1..oo.

    \b
    geoclust derive gamma --alpha 1 --format latex
    geoclust derive --density "r * exp(-r*x)" --variable "x: positive" \\
        --parameter "r: positive"
    """
    if (family is None) == (density is None):
        raise click.UsageError("Give either FAMILY or --density.")
    if choices if density else any(declared.values()):
        raise click.UsageError(
            "--param goes with FAMILY; --variable, --parameter and --constant go with --density."
        )
    if density and not (declared["variables"] and declared["parameters"]):
        raise click.UsageError(
            'Declare its names, as in --variable "x: real" --parameter "m: real".'
        )
    io.check_outputs([out], [family])
    if family:
        geometry = io.open_geometry(family, choices)
    else:
        geometry = io.build_geometry({"density": density, **declared}, "--density")
    from geoclust.symbolic.export.formats import export

    io.write_text(out, export(geometry, "json" if as_json else form, alpha).rstrip("\n"))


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
    show_report(symbolic.verify_claims(*io.read_claims(claims)), as_json)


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
