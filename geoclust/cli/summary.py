"""Print what a clustering or a check found."""

from typing import TYPE_CHECKING, Any

import click

from geoclust import io
from geoclust.cli.group import FAILED

if TYPE_CHECKING:
    from geoclust.io import Outcome

_SHOWN_IDS = 6


def check_standard_output(as_json: bool, *outputs: str | None) -> None:
    """Refuse to mix two results on standard output."""
    if as_json + outputs.count("-") > 1:
        raise click.UsageError("Only one result can go to standard output.")


def show(outcome: "Outcome", as_json: bool, *outputs: str | None) -> None:
    """Print the JSON object or a summary, which gives way if an output is standard output."""
    result = outcome.to_dict()
    if outcome.dataset.left_out:
        names = ", ".join(outcome.dataset.left_out)
        click.echo(f"Left out, as their fits failed: {names}", err=True)
    if as_json:
        io.write_json("-", result)
    else:
        lines = [
            *([str(outcome.choice), ""] if outcome.choice else []),
            _headline(result),
            *_clusters(result),
        ]
        click.echo("\n".join(lines), err="-" in outputs)
    for output in outputs:
        if output not in (None, "-"):
            click.echo(f"Wrote {output}", err=True)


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
