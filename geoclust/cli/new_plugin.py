"""``geoclust new-plugin``."""

import shlex

import click


@click.command("new-plugin")
@click.argument("name")
@click.option("--folder", metavar="FOLDER", help="A new or empty folder. Default: NAME.")
def new_plugin(name: str, folder: str | None) -> None:
    """Write an installable package with a new metric, its entry point and a test."""
    from geoclust.metric import write_plugin

    root = write_plugin(name, folder)
    package = shlex.quote(str(root if root.is_absolute() else f"./{root}"))
    click.echo(f"Wrote {root}. Put your distance in it, then run:")
    click.echo(f"  python -m pip install -e {package}\n  geoclust check-metric {name}")
