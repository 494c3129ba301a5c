"""Save the picture that ``--plot`` asks for."""

from pathlib import Path
from typing import Any

import click

from geoclust import plot

_FORMATS = (".png", ".svg", ".pdf")


def check_path(target: str | None) -> None:
    """Refuse, before the work starts, a picture in a format that is not written."""
    if target is not None and Path(target).suffix.lower() not in _FORMATS:
        raise click.BadParameter(
            f"{target} must end in {', '.join(_FORMATS)}.", param_hint="--plot"
        )


def save_clusters(target: str, outcome: Any, metric: Any) -> None:
    """Save the clusters and, if there was a range of k, the choice beside them."""
    panels = 1 + (outcome.choice is not None)
    with plot.saving(target, size=(7.5 * panels, 5)) as figure:
        axes = figure.subplots(1, panels, squeeze=False)[0]
        data = outcome.dataset
        plot.clusters(
            data.points, outcome.labels, outcome.centres, metric, axes[0], data.coordinates
        )
        if outcome.choice is not None:
            plot.choice(outcome.choice, ax=axes[1])
