"""Options that several commands share."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from geoclust.io import Dialect, Selection, parse_value

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]


def bundle(argument: str, cls: Any, *options: Decorator) -> Decorator:
    """Return a decorator that adds ``options`` and passes them as one dataclass ``argument``."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**given: Any) -> Any:
            names = [field.name for field in dataclasses.fields(cls) if field.name in given]
            value = cls(**{name: given.pop(name) for name in names})
            return command(**given, **{argument: value})

        decorated: Command = bundled
        for add in reversed(options):
            decorated = add(decorated)
        return decorated

    return decorate


def split_names(_context: Any, _option: Any, value: str | None) -> tuple[str, ...]:
    """Turn "a, b" into ("a", "b")."""
    return tuple(name.strip() for name in (value or "").split(",") if name.strip())


def split_each(context: Any, option: Any, values: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """Apply `split_names` to each value of a repeated option."""
    return tuple(split_names(context, option, value) for value in values)


def _separator(_context: Any, _option: Any, value: str | None) -> str | None:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value or "", value)
    if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n'):
        raise click.BadParameter("give one character, 'tab' or 'space'.")
    return value


def pairs(mark: str, parse: Callable[[str], Any] = str) -> Callable[..., dict[str, Any]]:
    """Return a callback that turns the "name=value" texts of a repeated option into a dict."""

    def callback(_context: Any, option: Any, texts: tuple[str, ...]) -> dict[str, Any]:
        found = {}
        for text in texts:
            name, _, value = map(str.strip, text.partition(mark))
            if not (name and value):
                raise click.BadParameter(f"write {text!r} as {option.metavar}.")
            if name in found:
                raise click.BadParameter(f"{name!r} is given twice.")
            found[name] = parse(value)
        return found

    return callback


def parameters(explanation: str, argument: str = "parameters") -> Decorator:
    """Return the repeated option ``--param``, which passes a dict as ``argument``."""
    callback = pairs("=", parse_value)
    return click.option(
        "--param",
        argument,
        multiple=True,
        callback=callback,
        metavar="NAME=VALUE",
        help=explanation,
    )


def selection(*more: Decorator) -> Decorator:
    """Return the options that give columns their roles, which pass one `Selection`."""
    return bundle(
        "selection",
        Selection,
        click.option(
            "--group",
            callback=split_names,
            metavar="A,B",
            help="Rows that agree in these columns form one point.",
        ),
        click.option(
            "--columns",
            multiple=True,
            callback=split_each,
            metavar="A,B",
            help="The coordinates; A..B is a range. Repeat it for each factor of a product. "
            "Default: the numeric columns that are not ids, row numbers or labels.",
        ),
        click.option("--id", metavar="COLUMN", help="The names of the points."),
        *more,
        click.option("--mass", metavar="COLUMN", help="The mass of each row of a measure."),
        click.option("--fit", is_flag=True, help="Fit a distribution to each group's rows."),
        click.option("--censored", metavar="COLUMN", help="With --fit: 1 if right-censored."),
        click.option("--drop-failed", is_flag=True, help="With --fit: leave out failed fits."),
        click.option("--ids-per-file", is_flag=True, help="Each file numbers its own groups."),
    )


dialect = bundle(
    "dialect",
    Dialect,
    click.option("--encoding", default="utf-8", help="The file's encoding, if it is not UTF-8."),
    click.option(
        "--separator", callback=_separator, metavar="CHAR", help="Default: read off the file."
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark; the other mark may then group thousands.",
    ),
    click.option(
        "--header",
        type=click.IntRange(min=0),
        metavar="LINE",
        help="The line that names the columns, or 0 for none.",
    ),
)
"""Passes ``dialect``, a `geoclust.io.Dialect`."""

truth = click.option("--truth", metavar="COLUMN", help="Known labels, to report the ARI against.")
n_init = click.option("--n-init", type=click.IntRange(min=1), metavar="N", help="Number of starts.")
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="Random seed. Default: 0.",
)
jobs = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Threads. Default: all cores."
)
out = click.option("--out", metavar="FILE", help="Write each point's id and label here.")
plot = click.option("--plot", metavar="FILE", help="Save a picture: PNG, SVG or PDF.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
files = click.argument("files", nargs=-1, required=True, metavar="FILE...")
metric = click.option("--metric", required=True, metavar="NAME", help="See 'geoclust metrics'.")
metric_parameters = parameters("A parameter of the metric, such as cutoff=1 or family=gamma.")
sample_weight = click.option("--sample-weight", metavar="COLUMN", help="The weight of each point.")
