"""``geoclust derive``."""

from typing import Any

import click

from geoclust import io
from geoclust.cli import options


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
