"""Choose the picture that fits a metric's kind of point."""

from collections.abc import Sequence
from typing import Any, cast

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from geoclust import plot
from geoclust.metric import kind_of, resolve_metric
from geoclust.plot.canvas import shortened


def clusters(
    X: Any,
    labels: ArrayLike | None,
    centres: Any,
    metric: Any,
    ax: Axes | None = None,
    names: Sequence[str] = (),
) -> Axes:
    """Draw points by cluster with their centres, as the metric's kind suggests or else by `mds`.

    ``labels`` and ``centres`` may be None. A metric that lacks the ``family``, ``support`` or
    ``graph`` that its kind implies gets a map too. ``names`` are those of the coordinates, for
    axes that show them as they are.
    """
    kind = kind_of(resolve_metric(metric))
    X, centres = kind.listed(X, centres)
    # Columns without a header have only numbers.
    names = () if any(map(str.isdigit, names)) else list(map(shortened, names))
    return cast(Axes, kind.draw(plot, X, names, labels=labels, centres=centres, ax=ax))
