"""One figure with a column for each job."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from geoclust import plot
from geoclust.demo.jobs import Cancer, Photo, Radar

SIZE = 13.0, 7.0


def draw(figure: Figure, radar: Radar, photo: Photo, cancer: Cancer) -> None:
    """Draw the three results, each in two panels."""
    titles = "Point sets: radar scans", "Beta distributions: a photograph", "Normals: tumours"
    grid = figure.add_gridspec(1, 3, width_ratios=(3, 4, 4))
    columns = [figure.add_subfigure(grid[k]) for k in range(3)]
    for column, title in zip(columns, titles, strict=True):
        column.suptitle(title, fontweight="bold")
    _draw_radar(radar, *columns[0].subplots(2))
    _draw_photo(photo, *columns[1].subplots(2))
    _draw_cancer(cancer, *columns[2].subplots(2, height_ratios=(3, 1)))


def _draw_radar(radar: Radar, *axes: Axes) -> None:
    labels, centres = radar.model.labels_, radar.model.cluster_centers_
    for label, ax in enumerate(axes):
        members = np.flatnonzero(labels == label)
        own = [centre if k == label else np.empty((0, 2)) for k, centre in enumerate(centres)]
        plot.sets([radar.scans[i] for i in members], labels[members], own, ax)
        ax.legend_.remove()  # type: ignore[union-attr]
        ax.set(xlabel="x", ylabel="y", title=f"{len(members)} scans and their barycenter")


def _draw_photo(photo: Photo, above: Axes, below: Axes) -> None:
    height, width, _ = photo.photo.shape
    colours = ListedColormap(plot.COLOURS[: photo.model.n_clusters])
    above.imshow(photo.photo.mean(axis=2), cmap="gray", vmin=0, vmax=1)
    below.imshow(photo.segments, colours, extent=(0, width, height, 0), interpolation="nearest")
    for ax, title in ((above, "by danielbuechele, CC BY 2.0"), (below, "its patches by cluster")):
        ax.set(xlabel="pixel column", ylabel="pixel row", title=title)


def _draw_cancer(cancer: Cancer, above: Axes, below: Axes) -> None:
    model = cancer.model
    plot.mds(cancer.tumours.points, model.labels_, model.cluster_centers_, model.metric_, above)
    above.legend_.remove()  # type: ignore[union-attr]
    above.set_title("clusters on a Fisher–Rao map")
    names = [name.replace(", ", ",\n") for name in cancer.scores]
    bars = below.barh(names, list(cancer.scores.values()), color=[plot.COLOURS[2], "0.6", "0.6"])
    below.bar_label(bars, fmt="%.2f", padding=3)
    below.set(xlabel="agreement with the diagnosis (ARI)", xlim=(0, 1))
    below.spines[["top", "right"]].set_visible(False)
    below.invert_yaxis()
