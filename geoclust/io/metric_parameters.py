"""Build a metric from its name and from parameters as they are typed: ``cutoff=1``."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from geoclust.errors import InputError
from geoclust.io.dispatch import read_file
from geoclust.io.files import Format, Source, format_of
from geoclust.io.formats import geometries
from geoclust.io.settings import Dialect, Selection
from geoclust.metric import Metric, PointKind, resolve_metric
from geoclust.metric.declarations import written
from geoclust.metric.kinds import Objects, Vectors, kind_class
from geoclust.metric.parameters import declared_parameters
from geoclust.metric.registry import list_metrics, metric_class

_ARRAY_FILES = (Format.CSV, Format.TSV, Format.TEXT, Format.JSON, Format.NPY, Format.NPZ)


def named_files(parameters: Mapping[str, Any]) -> list[str]:
    """Return the files that parameters name, directly or in a TOML file. They are inputs."""
    return list(_files(parameters, Path(), set()))


def open_metric(
    name: str,
    parameters: Mapping[str, Any],
    sources: Sequence[Source] = (),
    selection: Selection | None = None,
    dialect: Dialect | None = None,
) -> Metric:
    """Return the metric of this name, with the files that its parameters name read in.

    The first of ``sources`` is the edge list of a metric on nodes that is given no other, and
    its points suggest a value for a parameter that is missing.
    """
    cls, dialect = metric_class(name), dialect or Dialect()
    given = dict(parameters)
    kind, declared = _kind(cls), declared_parameters(cls)
    if kind.format == "edges" and sources and "graph" in declared.keys() - given:
        given["graph"] = _graph(sources[0], dialect, given)
    given = _expand(name, given, Path(), dialect.encoding)
    required = {key for key, p in declared.items() if p.default is p.empty}
    missing, points = sorted(required - given.keys()), None
    if sources and missing and "suggest_parameters" in written(cls) and "base" not in given:
        with contextlib.suppress(InputError):
            points = _points(sources[0], kind(Metric()), selection or Selection(), dialect)
    try:
        return resolve_metric(name, given, points)
    except InputError as error:
        if not missing:
            raise
        raise InputError(f"{error} Pass --param {missing[0]}=VALUE.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"The metric {name!r} cannot use these parameters: {error}.") from error


def _expand(name: str, given: dict[str, Any], folder: Path, encoding: str) -> dict[str, Any]:
    """Return parameters in which descriptions and file names have become what they stand for."""
    cls, folders = metric_class(name), dict.fromkeys(given, folder)
    declared, options = declared_parameters(cls), {}
    if "base" in declared and "base" in given:
        options = {key: value for key, value in given.items() if key not in declared}
        given = {key: value for key, value in given.items() if key in declared}
    for key, value in list(given.items()):
        if key != "family" and geometries.is_toml(value):
            stored = geometries.read_toml(folder / value)
            stored.pop("claims", None)
            if key not in stored:
                raise InputError(f"{value} lacks the key {key!r}.")
            folders = dict.fromkeys(stored, (folder / value).parent) | folders
            folders[key] = (folder / value).parent
            given = stored | given | {key: stored[key]}
    if "base" in declared and (options or _describes_metric(given.get("base"))):
        # A file that is named beside a TOML file is not looked for in that file's folder.
        options = {key: _located(value, folder) for key, value in options.items()}
        given["base"] = _component(given["base"], folders["base"], encoding, options)
    if "family" in given:
        given = _with_family(given, declared, folders["family"])
    if isinstance(given.get("coordinates"), dict):
        given["coordinates"] = geometries.domains(given["coordinates"])
    if isinstance(given.get("graph"), str):
        given["graph"] = _graph(folders["graph"] / given["graph"], Dialect(encoding), given)
    if isinstance(given.get("support"), str) and format_of(given["support"]) in _ARRAY_FILES:
        path = folders["support"] / given["support"]
        given["support"] = _points(path, Vectors(), Selection(), Dialect(encoding))
    if hasattr(_kind(cls), "factors") and "metrics" in given:
        given["metrics"] = _factors(given["metrics"], folders["metrics"], encoding)
    return given


def _with_family(given: dict[str, Any], declared: Iterable[str], folder: Path) -> dict[str, Any]:
    """Build the family. Parameters that are not the metric's are the catalogue's options."""
    family = given["family"]
    options = {key: value for key, value in given.items() if key not in declared}
    if "family" in options:
        return given
    if isinstance(family, dict):
        return given | {"family": geometries.build_geometry(family, "family")}
    if geometries.is_toml(family):
        return given | {"family": geometries.read_geometry(folder / family)}
    if not options:
        return given
    own = {key: value for key, value in given.items() if key not in options}
    try:
        return own | {"family": geometries.open_geometry(str(family), options)}
    except InputError:
        if any(get_close_matches(key, declared, cutoff=0.65) for key in options):
            return given  # The metric's own error suggests the parameter that was meant.
        raise


def _factors(descriptions: Any, folder: Path, encoding: str) -> list[Metric]:
    if isinstance(descriptions, str):
        descriptions = list(map(str.strip, descriptions.split(",")))
    each = descriptions if isinstance(descriptions, list) else [descriptions]
    return [_component(description, folder, encoding, {}) for description in each]


def _component(description: Any, folder: Path, encoding: str, options: dict[str, Any]) -> Metric:
    """Return a factor or a base, from its name or from a table of that and its parameters."""
    given = dict(description) if isinstance(description, dict) else {"name": description}
    if not isinstance(name := given.pop("name", None), str):
        raise InputError('Each of the metrics needs a name, as in name = "euclidean".')
    return open_metric(name, _expand(name, given | options, folder, encoding))


def _describes_metric(base: Any) -> bool:
    """A plugin's ``base`` may be something else, such as that of a logarithm."""
    return isinstance(base, dict) or (isinstance(base, str) and base in list_metrics())


def _located(value: Any, folder: Path) -> Any:
    return str((folder / value).absolute()) if _is_file(value, folder) else value


def _is_file(value: Any, folder: Path) -> bool:
    return isinstance(value, str) and len(value) < 256 and (folder / value).is_file()


def _graph(source: Source, dialect: Dialect, given: Mapping[str, Any]) -> Any:
    from geoclust.io.formats.edges import read_graph

    return read_graph(source, dialect, given.get("weight", "weight"))


def _kind(cls: type[Metric]) -> type[PointKind]:
    return Objects if isinstance(cls.kind, property) else kind_class(cls.kind)


def _points(source: Source, kind: PointKind, selection: Selection, dialect: Dialect) -> Any:
    dataset = read_file(source, kind, selection, dialect)
    with dataset.naming_points():
        return kind.pack(dataset.points)


def _files(value: Any, folder: Path, seen: set[Path]) -> Iterable[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _files(item, folder, seen)
    elif _is_file(value, folder):
        yield str(path := folder / value)
        if geometries.is_toml(value) and path.resolve() not in seen:
            seen.add(path.resolve())
            yield from _files(geometries.read_toml(path), path.parent, seen)
