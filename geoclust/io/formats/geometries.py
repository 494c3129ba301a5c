"""Families, metric tensors and claims about them, as TOML files and options describe them."""

import tomllib
from collections.abc import Mapping
from typing import Any

import geoclust
from geoclust.errors import InputError, unknown_name
from geoclust.io.files import Format, Source, format_of, read_text, title

_FORMS = {
    "density": ({"variables", "parameters"}, {"constants", "name"}),
    "family": (set(), {"options"}),
    "tensor": ({"coordinates"}, set()),
}
"""The key that marks each form, then the keys that it needs and those that it may have."""


def is_toml(value: object) -> bool:
    """Return whether a value is the name of a TOML file."""
    return isinstance(value, str) and format_of(value) is Format.TOML


def read_toml(source: Source) -> dict[str, Any]:
    """Return the table in a TOML file."""
    try:
        return tomllib.loads(read_text(source))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{title(source)} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{title(source)} is nested too deeply.") from None


def read_geometry(source: Source) -> Any:
    """Return the `Family` or the `MetricTensor` that a TOML file describes."""
    return build_geometry(read_toml(source), title(source))


def open_geometry(name: str, options: Mapping[str, Any]) -> Any:
    """Return a family of the catalogue with these options, or the geometry in a TOML file."""
    if not is_toml(name):
        return geoclust.get_family(name, **options)
    if options:
        raise InputError(f"Options are for catalogue families; put constants in {name}.")
    return read_geometry(name)


def read_claims(source: Source) -> tuple[Any, dict[str, Any]]:
    """Return the geometry that a TOML file describes, and its table of claims."""
    description = read_toml(source)
    return build_geometry(description, title(source)), _table(description, "claims", title(source))


def build_geometry(description: Mapping[str, Any], origin: str) -> Any:
    """Return the geometry of a ``density``, a catalogue ``family`` or a ``tensor``."""
    form = _form(description, origin)
    if form == "family":
        options = _table(description, "options", origin)
        return geoclust.get_family(str(description["family"]), **options)
    if form == "tensor":
        coordinates = domains(_table(description, "coordinates", origin))
        return geoclust.MetricTensor(description["tensor"], coordinates)
    return geoclust.Family(
        description["density"],
        variables=domains(_table(description, "variables", origin)),
        parameters=domains(_table(description, "parameters", origin)),
        constants=_table(description, "constants", origin),
        name=description.get("name"),
    )


def domains(declared: Mapping[str, Any]) -> dict[Any, Any]:
    """Return domains by name, where a key such as ``"p1, p2, p3"`` shares a joint domain."""
    names = [tuple(map(str.strip, key.split(","))) for key in declared]
    keys = [joint if len(joint) > 1 else joint[0] for joint in names]
    return dict(zip(keys, declared.values(), strict=True))


def _form(description: Mapping[str, Any], origin: str) -> str:
    form = next((form for form in _FORMS if form in description), "density")
    needed, optional = _FORMS[form]
    known = {form, "claims", *needed, *optional}
    for key in sorted(description.keys() - known):
        raise InputError(f"{origin}: {unknown_name('key', key, known)}")
    for key in sorted({form, *needed} - description.keys()):
        raise InputError(f"{origin} lacks the key {key!r}.")
    return form


def _table(description: Mapping[str, Any], key: str, origin: str) -> dict[str, Any]:
    table = description.get(key, {})
    if not isinstance(table, dict):
        raise InputError(f'{origin}: {key!r} must be a table, as in {key} = {{ name = "..." }}.')
    return table
