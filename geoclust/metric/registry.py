"""Find metrics by name, in the entry-point group ``geoclust.metrics`` or registered by hand."""

import functools
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from geoclust.errors import InputError, unknown_name
from geoclust.metric.contract import Metric
from geoclust.metric.functions import FunctionMetric
from geoclust.metric.parameters import declared_parameters

GROUP = "geoclust.metrics"

_registered: dict[str, type[Metric]] = {}


def list_metrics() -> list[str]:
    """Return the names of all metrics, without importing any plugin."""
    return sorted(_installed().keys() | _registered.keys())


def register_metric(name: str, cls: type[Metric]) -> None:
    """Make a Metric subclass available by name in this process."""
    if not (isinstance(cls, type) and issubclass(cls, Metric)):
        raise InputError(f"register_metric needs a subclass of geoclust.Metric, not {cls!r}.")
    if name in _installed():
        raise InputError(f"The name {name!r} is taken by the package {package_of(name)}.")
    _registered[name] = cls


def get_metric(name: str, /, **parameters: Any) -> Metric:
    """Return the metric of this name, constructed with ``parameters``."""
    return _construct(metric_class(name), name, parameters, None)


def resolve_metric(
    metric: Any, parameters: Mapping[str, Any] | None = None, X: Any = None
) -> Metric:
    """Return the Metric meant by an instance, a name or a function of two points.

    Given the points ``X``, the error for a missing parameter can suggest a value.
    """
    if not (parameters is None or isinstance(parameters, Mapping)):
        raise InputError(f"A metric's parameters must be a dict by name, not {parameters!r}.")
    parameters = dict(parameters or {})
    if isinstance(metric, str):
        return _construct(metric_class(metric), metric, parameters, X)
    if isinstance(metric, Metric):
        return metric.__sklearn_clone__().set_params(**parameters) if parameters else metric
    if isinstance(metric, type) and issubclass(metric, Metric):
        return _construct(metric, metric.__name__, parameters, X)
    if callable(metric):
        return FunctionMetric(metric, parameters)
    raise InputError(
        f"metric must be a Metric, a name or a function of two points, not {metric!r}."
    )


def resolve_base(base: Any) -> Metric:
    """Return a metric that another is built on: as `resolve_metric`, or from (name, parameters)."""
    with_parameters = isinstance(base, list | tuple) and len(base) in (1, 2)
    return resolve_metric(*base) if with_parameters else resolve_metric(base)


def metric_class(name: str) -> type[Metric]:
    """Return the class behind a name, importing its plugin and no other."""
    if name not in (names := list_metrics()):
        raise unknown_name("metric", name, names)
    if name in _registered:
        return _registered[name]
    entry, *rivals = _installed()[name]
    if rivals:
        raise InputError(f"The packages {package_of(name)} both define {name!r}; uninstall one.")
    try:
        cls = entry.load()
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{name!r} of {package_of(name)} failed to import ({cause}).") from error
    if not (isinstance(cls, type) and issubclass(cls, Metric)):
        raise InputError(f"{name!r} of {package_of(name)} is not a subclass of geoclust.Metric.")
    return cls


def package_of(name: str) -> str:
    """Return the package, or packages, that provide a metric."""
    if name in _registered:
        return _registered[name].__module__
    return " and ".join(e.dist.name if e.dist else e.module for e in _installed()[name])


def _construct(cls: type[Metric], name: str, parameters: dict[str, Any], X: Any) -> Metric:
    declared = declared_parameters(cls)
    for given in sorted(parameters.keys() - declared.keys()):
        raise unknown_name(f"{name} parameter", given, declared)
    for missing, parameter in declared.items():
        if parameter.default is parameter.empty and missing not in parameters:
            # The class alone cannot read the points of a base.
            unread = X is None or parameters.get("base", "euclidean") != "euclidean"
            value = None if unread else cls.suggest_parameters(X).get(missing)
            advice = "" if value is None else f"; these points suggest {missing}={value}"
            raise InputError(f"The metric {name!r} needs the parameter {missing!r}{advice}.")
    return cls(**parameters)


@functools.cache
def _installed() -> dict[str, list[EntryPoint]]:
    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, []).append(entry)
    return found
