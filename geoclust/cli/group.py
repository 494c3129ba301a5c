"""Find a command, import it only when it runs, and turn errors into exit statuses."""

import atexit
import contextlib
import gc
import importlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import click

from geoclust import __version__
from geoclust.errors import GeoclustError, InputError, unknown_name

COMMANDS = {
    "demo": ("demo", "Run three example jobs and save their picture."),
    "cluster": ("points", "Cluster the points of a file under any metric."),
    "assign": ("points", "Give each point of a file its nearest stored centre."),
    "distances": ("points", "Write the distances between all points of a file."),
    "shapes": ("shapes", "Align and cluster landmark shapes."),
    "derive": ("geometry", "Derive the geometry of a density."),
    "verify": ("geometry", "Check claimed formulas against the derived ones."),
    "metrics": ("plugins", "List the installed metrics."),
    "families": ("geometry", "List the catalogue of distributions."),
    "check-metric": ("plugins", "Test a metric against the Metric contract."),
    "new-plugin": ("plugins", "Write an installable package with a new metric."),
}
"""Each one's module and summary. The summaries are here so that --help imports no module."""

FAILED, BAD_INPUT = 1, 2


class LazyGroup(click.Group):
    """The group of `COMMANDS`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(str(unknown_name("command", cmd_name, COMMANDS)))
        module = importlib.import_module(f"geoclust.cli.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _plain_messages(), _few_collections():
                return super().invoke(ctx)
        except GeoclustError as error:
            message, status = str(error), BAD_INPUT if isinstance(error, InputError) else FAILED
        except BrokenPipeError:
            raise
        except OSError as error:
            message, status = f"{error}.", BAD_INPUT
        except MemoryError:
            message, status = "There is not enough memory for this job.", FAILED
        click.echo(f"Error: {message}", err=True)
        raise click.exceptions.Exit(status)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="geoclust")
def main() -> None:
    """Cluster distributions, point sets, shapes and graph nodes.

    The exit status is 0 for success, 1 for a failed check or solver, and 2 for bad input.
    """


@contextlib.contextmanager
def _few_collections() -> Iterator[None]:
    """Looking for cycles among the libraries' objects would take a third of a short command."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextlib.contextmanager
def _plain_messages() -> Iterator[None]:
    """Send warnings and the logger's messages to standard error, one plain line each."""
    logger, handler = logging.getLogger("geoclust"), logging.StreamHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("Warning: %s", message)
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
