"""Print what a clustering or a check found."""

from typing import Any

import click

from geoclust import io
from geoclust.cli.group import FAILED
from geoclust.cli.outputs import Outputs

_SHOWN_IDS = 6


def show(outcome: "io.Outcome", outputs: Outputs) -> None:
    """Print the JSON object or a summary; the latter to standard error if a result is piped."""
    result = outcome.to_dict()
    if outcome.dataset.left_out:
        names = ", ".join(outcome.dataset.left_out)
        click.echo(f"Left out, as their fits failed: {names}", err=True)
    if outputs.as_json:
        io.write_json("-", result)
    else:
        choice = [str(outcome.choice), ""] if outcome.choice else []
        lines = [*choice, _headline(result), *_clusters(result)]
        click.echo("\n".join(lines), err="-" in outputs.targets)
    for target in outputs.targets:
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
