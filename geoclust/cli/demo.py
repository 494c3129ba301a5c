"""``geoclust demo``."""

from typing import Any

import click

from geoclust import plot
from geoclust.cli.outputs import Outputs


@click.command()
@click.option(
    "--plot",
    "--out",
    "target",
    default="geoclust-demo.png",
    show_default=True,
    metavar="FILE",
    help="Save the picture here: PNG, SVG or PDF.",
)
def demo(target: str) -> None:
    """Run three example jobs and save their picture.

    They cluster radar scans as point sets, patches of a photograph as beta distributions, and
    tumours as normal distributions. No file and no network is needed.
    """
    Outputs(plot=target).check([])
    from geoclust.demo import jobs

    results: list[Any] = []
    for job in (jobs.Radar, jobs.Photo, jobs.Cancer):
        results.append(job())
        click.echo(results[-1])
    with plot.saving(target, size=(13, 7), dpi=100) as figure:
        grid = figure.add_gridspec(1, 3, width_ratios=(3, 4, 4))
        for k, result in enumerate(results):
            result.draw(figure.add_subfigure(grid[k]))
    click.echo(f"Wrote {target}", err=True)
