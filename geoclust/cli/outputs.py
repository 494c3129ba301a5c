"""Where the results of a clustering go."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import click

from geoclust import io, plot


@dataclass(frozen=True)
class Outputs:
    """The file that each option names, where "-" is standard output."""

    out: str | None = None
    aligned: str | None = None
    centers: str | None = None
    plot: str | None = None
    as_json: bool = False

    @property
    def targets(self) -> list[str]:
        """The files that are to be written."""
        return [x for x in (self.out, self.aligned, self.centers, self.plot) if x is not None]

    def check(self, inputs: Iterable[Any]) -> None:
        """Refuse, before the work starts, what cannot be written or would replace an input."""
        if self.as_json + self.targets.count("-") > 1:
            raise click.UsageError("Only one result can go to standard output.")
        io.check_outputs(self.targets, inputs)
        if self.plot is not None and io.format_of(self.plot) is not io.Format.PICTURE:
            suffixes = ", ".join(io.Format.PICTURE.value)
            raise click.BadParameter(f"{self.plot} must end in {suffixes}.", param_hint="--plot")

    def write(self, outcome: "io.Outcome", metric: Any) -> None:
        """Write the labels, the centres and the picture, with any choice of k beside it."""
        data = outcome.dataset
        if self.out:
            outcome.write_labels(self.out)
        if self.centers:
            io.write_centres(self.centers, outcome.centres, metric, data.coordinates)
        if self.plot:
            panels = 1 + (outcome.choice is not None)
            with plot.saving(self.plot, size=(7.5 * panels, 5)) as figure:
                axes = figure.subplots(1, panels, squeeze=False)[0]
                found = data.points, outcome.labels, outcome.centres
                plot.clusters(*found, metric, axes[0], data.coordinates)
                if outcome.choice is not None:
                    plot.choice(outcome.choice, ax=axes[1])
