"""Options that several commands share."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from geoclust.io import Dialect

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

        return functools.reduce(lambda inner, add: add(inner), reversed(options), bundled)

    return decorate


def split_names(_context: Any, _option: Any, value: str | None) -> tuple[str, ...]:
    """Turn "a, b" into ("a", "b")."""
    return tuple(name.strip() for name in (value or "").split(",") if name.strip())


def _separator(_context: Any, _option: Any, value: str | None) -> str | None:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value or "", value)
    if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n'):
        raise click.BadParameter("give one character, 'tab' or 'space'.")
    return value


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
