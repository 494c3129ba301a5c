"""Options that several commands share, and the way that they become records."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable
from typing import Any, TypeAlias

import click

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]


def command(function: Command) -> click.Command:
    """Make a command. An argument whose type is a dataclass gets the options of its fields."""

    @functools.wraps(function)
    def with_records(**given: Any) -> Any:
        records = _records(function, given)
        return function(**records, **given)

    return click.command(function.__name__.replace("_", "-"))(with_records)


def _records(annotated: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Build each argument or field that is a dataclass, taking its options out of ``given``."""
    records = {}
    for name, cls in annotated.__annotations__.items():
        if isinstance(cls, type) and dataclasses.is_dataclass(cls):
            own = {key: given.pop(key) for key in cls.__annotations__ if key in given}
            records[name] = cls(**own, **_records(cls, given))
    return records


def together(*options: Decorator) -> Decorator:
    """Return one decorator that adds several options, in this order."""

    def decorate(function: Command) -> Command:
        for add in reversed(options):
            function = add(function)
        return function

    return decorate


def _names(_context: Any, _option: Any, value: str | None) -> tuple[str, ...]:
    """Turn "a, b" into ("a", "b")."""
    return tuple(name.strip() for name in (value or "").split(",") if name.strip())


def _names_of_each(context: Any, option: Any, values: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(_names(context, option, value) for value in values)


def _separator(_context: Any, _option: Any, value: str | None) -> str | None:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value or "", value)
    if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n'):
        raise click.BadParameter("give one character, 'tab' or 'space'.")
    return value


def _value(text: str) -> Any:
    """Return the number, truth value or list that a text spells, or else the text."""
    words = {"true": True, "false": False, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    for parse in (int, float, json.loads, _numbers):
        with contextlib.suppress(ValueError):
            return parse(text)
    return text


def _numbers(text: str) -> list[float]:
    """Return the numbers in "0,1,2.5", or the whole numbers in "0..9"."""
    first, dots, last = text.partition("..")
    if dots and int(last) - int(first) < 10**6:
        return list(range(int(first), int(last) + 1))
    return list(map(float, text.split(",")))


def pairs(
    *flags: str, help: str, form: str = "NAME=VALUE", mark: str = "=", parse: Command = _value
) -> Decorator:
    """Return a repeated option whose texts, each a name, ``mark`` and a value, become a dict."""

    def as_dict(_context: Any, _option: Any, texts: tuple[str, ...]) -> dict[str, Any]:
        found = {}
        for text in texts:
            name, _, value = map(str.strip, text.partition(mark))
            if not (name and value):
                raise click.BadParameter(f"write {text!r} as {form}.")
            if name in found:
                raise click.BadParameter(f"{name!r} is given twice.")
            found[name] = parse(value)
        return found

    return click.option(*flags, multiple=True, callback=as_dict, metavar=form, help=help)


def choice(*flags: str, among: list[str]) -> Decorator:
    """Return an option that takes one of some words, by default the first."""
    first = among[0]
    return click.option(*flags, type=click.Choice(among), default=first, help=f"Default: {first}.")


# Kinds of option. Each is called like `click.option`, with the remaining arguments.
file = functools.partial(click.option, metavar="FILE")
flag = functools.partial(click.option, is_flag=True)
column = functools.partial(click.option, metavar="COLUMN")
count = functools.partial(click.option, type=click.IntRange(min=1), metavar="N")
metric = functools.partial(click.option, "--metric", "name", metavar="NAME")
group = functools.partial(click.option, "--group", callback=_names, metavar="A,B")
columns = functools.partial(
    click.option, "--columns", multiple=True, callback=_names_of_each, metavar="A,B"
)


def selection(*more: Decorator) -> Decorator:
    """Return the options that give columns their roles, which make a `Selection`."""
    return together(
        group(help="Rows that agree in these columns form one point."),
        columns(
            help="The coordinates; A..B is a range. Repeat it for each factor of a product. "
            "Default: the numeric columns that are not ids, row numbers or labels."
        ),
        column("--id", help="The names of the points."),
        *more,
        column("--mass", help="The mass of each row of a measure; with --fit, its frequency."),
        flag("--fit", help="Fit a distribution to each group's rows."),
        column("--censored", help="With --fit: 1 if right-censored."),
        flag("--degrees/--radians", default=None, help="With --fit: the unit of angles."),
        click.option(
            "--shrinkage",
            type=float,
            default=0,
            metavar="N",
            help="With --fit: add N observations' worth of all groups to each.",
        ),
        flag("--drop-failed", help="With --fit: leave out failed fits."),
        flag("--ids-per-file", help="Each file numbers its own groups."),
    )


dialect = together(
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
"""The options that make a `Dialect`."""

files = click.argument("files", nargs=-1, required=True, metavar="FILE...")
required_metric = metric(required=True, help="See 'geoclust metrics'.")
metric_parameters = pairs(
    "--param", "parameters", help="A parameter of the metric, such as cutoff=1 or family=gamma."
)
truth = column("--truth", help="Known labels, to report the ARI against.")
sample_weight = column("--sample-weight", help="The weight of each point.")
n_init = count("--n-init", help="Number of starts.")
seed = count(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Random seed. Default: 0."
)
jobs = count("--jobs", help="Threads. Default: all cores.")
out = file("--out", help="Write each point's id and label here.")
plot = file("--plot", help="Save a picture: PNG, SVG or PDF.")
as_json = flag("--json", "as_json", help="Print one JSON object.")
