"""What each registered metric is, for listings."""

from dataclasses import asdict, dataclass
from typing import Any

from geoclust.errors import InputError
from geoclust.metric.kinds import kind_class
from geoclust.metric.means.choice import offer_of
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

    What a class gives as a property depends on its parameters, and is described as "varies".
    """
    return [_describe(name) for name in list_metrics()]


def _describe(name: str) -> MetricDescription:
    try:
        cls: Any = metric_class(name)
        kind = _VARIES if isinstance(cls.kind, property) else kind_class(cls.kind).name
    except InputError as error:
        return MetricDescription(name, package_of(name), error=str(error))
    declared = declared_parameters(cls)
    defaults = {key: p.default for key, p in declared.items() if p.default is not p.empty}
    offer, exact = offer_of(cls), cls.exact_mean
    mean = ("exact" if exact else "local") if any(offer) else "medoid"
    return MetricDescription(
        name,
        package_of(name),
        tuple(f"{key}={defaults[key]!r}" if key in defaults else key for key in declared),
        (_VARIES,) if isinstance(cls.axioms, property) else tuple(sorted(cls.axioms)),
        str(kind),
        _VARIES if isinstance(exact, property) else mean,
        (cls.__doc__ or "").strip().partition("\n")[0],
    )
