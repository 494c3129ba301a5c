"""What each registered metric is, for listings."""

from dataclasses import asdict, dataclass
from typing import Any

from geoclust.errors import InputError
from geoclust.metric.parameters import declared_parameters
from geoclust.metric.registry import list_metrics, metric_class, package_of

_VARIES = "varies"


@dataclass(frozen=True)
class MetricDescription:
    """One metric as its class declares it, or the ``error`` that kept it from loading."""

    name: str
    package: str
    parameters: tuple[str, ...] = ()
    """As in a signature: ``"cutoff"`` if required, ``"p=2"`` with a default."""
    axioms: tuple[str, ...] = ()
    kind: str = ""
    """The `Kind` of point."""
    mean: str = ""
    """The `Metric.mean_kind`."""
    summary: str = ""
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the description in the types of JSON."""
        return asdict(self)


def describe_metrics() -> list[MetricDescription]:
    """Import every plugin and describe it. One that fails is reported, and harms no other.

    Where a metric's parameters decide its axioms or kinds, the description says "varies".
    """
    return [_describe(name) for name in list_metrics()]


def _describe(name: str) -> MetricDescription:
    try:
        cls = metric_class(name)
    except InputError as error:
        return MetricDescription(name, package_of(name), error=str(error))
    declared = declared_parameters(cls)
    defaults = {key: p.default for key, p in declared.items() if p.default is not p.empty}
    # Required parameters are unknown here, so the constructor is not run.
    blank = object.__new__(cls)
    vars(blank).update(defaults)
    decides_axioms = "axioms" in getattr(getattr(cls.__init__, "__code__", None), "co_names", ())
    return MetricDescription(
        name,
        package_of(name),
        tuple(f"{key}={defaults[key]!r}" if key in defaults else key for key in declared),
        (_VARIES,) if decides_axioms else tuple(sorted(_declared(blank, "axioms", [_VARIES]))),
        str(_declared(blank, "kind", _VARIES)),
        _declared(blank, "mean_kind", _VARIES),
        (cls.__doc__ or "").strip().partition("\n")[0],
    )


def _declared(blank: object, name: str, otherwise: Any) -> Any:
    """Return an attribute, unless it is a property that needs the constructor's work."""
    try:
        return getattr(blank, name)
    except Exception:
        return otherwise
