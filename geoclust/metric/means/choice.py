"""Which mean a metric has."""

from typing import Any, NamedTuple

from geoclust.metric.declarations import per_class, written
from geoclust.metric.means.closed_form import Mean
from geoclust.metric.means.iterated import Iterated
from geoclust.metric.means.medoid import Medoid
from geoclust.metric.means.summed import Summed


class Offer(NamedTuple):
    """The means that a class's methods allow: one from the points, and one from summaries."""

    direct: type[Mean] | None
    summed: bool


@per_class
def offer_of(cls: type) -> Offer:
    """Return what the author of a class gave towards a mean."""
    names = written(cls)
    direct = Iterated if "improve_mean" in names else Mean if "mean" in names else None
    return Offer(direct, "summarize" in names or (names >= {"exp", "log"} and not direct))


def mean_of(metric: Any, *, at_hand: bool = False) -> Mean:
    """Return a metric's mean, for clusters whose points are ``at_hand`` or spread over parts."""
    if metric.mean_kind == "medoid":
        return Medoid(metric)
    direct = offer_of(type(metric)).direct
    # A metric's own step does more than its summaries can, such as adding a point to a set.
    if direct and (not metric.additive_mean or (at_hand and direct.gradual)):
        return direct(metric)
    return Summed(metric, direct(metric) if direct else None)
