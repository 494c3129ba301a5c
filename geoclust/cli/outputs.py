"""Write and print what a clustering or a check found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import click

from geoclust import io, plot
from geoclust.cli.group import FAILED

_SHOWN_IDS = 6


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

    def deliver(self, outcome: Any, picture: str, **drawing: Any) -> None:
        """Write the files and print the result. ``picture`` names a function of `geoclust.plot`."""
        if self.out:
            outcome.write_labels(self.out)
        if self.aligned:
            outcome.write_aligned(self.aligned)
        if self.centers:
            outcome.write_centres(self.centers)
        if self.plot:
            panels = 1 + (outcome.choice is not None)
            with plot.saving(self.plot, size=(7.5 * panels, 5)) as figure:
                axes = figure.subplots(1, panels, squeeze=False)[0]
                found = outcome.dataset.points, outcome.labels, outcome.centres
                getattr(plot, picture)(*found, ax=axes[0], **drawing)
                if outcome.choice is not None:
                    plot.choice(outcome.choice, ax=axes[1])
        self._show(outcome)

    def _show(self, outcome: "io.Outcome") -> None:
        """Print the JSON object or a summary; the latter to standard error if a result is piped."""
        result = outcome.to_dict()
        if left_out := outcome.dataset.left_out:
            click.echo(f"Left out, as their fits failed: {', '.join(left_out)}", err=True)
        if self.as_json:
            io.write_json("-", result)
        else:
            choice = [str(outcome.choice), ""] if outcome.choice else []
            lines = [*choice, _headline(result), *_clusters(result)]
            click.echo("\n".join(lines), err="-" in self.targets)
        for target in self.targets:
            if target != "-":
                click.echo(f"Wrote {target}", err=True)


def show_report(report: Any, as_json: bool) -> None:
    """Print the report of a check, and exit with status 1 if it failed."""
    if as_json:
        io.write_json("-", report.to_dict())
    else:
        click.echo(str(report))
    click.get_current_context().exit(0 if report.passed else FAILED)


def _headline(result: dict[str, Any]) -> str:
    parts = [f"{len(result['ids']):,} points in {result['k']} cluster{'s' * (result['k'] > 1)}"]
    parts.append(f"inertia {result['inertia']:.6g}")
    if "ari" in result:
        parts.append(f"ARI {result['ari']:.3f}")
    if result.get("mean_kind") == "medoid":
        parts.append("the centres are medoids")
    return ", ".join(parts)


def _clusters(result: dict[str, Any]) -> list[str]:
    lines, ids = ["cluster    size  points"], result["ids"]
    if "records" in result and len(set(ids)) < len(ids):
        ids = [f"{record}:{name}" for record, name in zip(result["records"], ids, strict=True)]
    for label in range(result["k"]):
        members = (result["labels"] == label).nonzero()[0]
        names = [ids[i] for i in members[:_SHOWN_IDS]]
        names = [name if name.isprintable() else repr(name) for name in names]
        more = ["..."] * (len(members) > _SHOWN_IDS)
        lines.append(f"{label:>7}  {len(members):>6}  {', '.join(names + more)}")
    return lines
