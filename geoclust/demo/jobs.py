"""Cluster radar scans, patches of a photograph and tumours. Each job prints and draws itself."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import SubFigure
from sklearn.metrics import adjusted_rand_score

from geoclust import FrechetKMeans, datasets, get_family, get_metric, plot


class Radar:
    """Experiment 1 of Baum et al.: two patterns recovered from noisy, cluttered point sets."""

    def __init__(self) -> None:
        """Cluster the scans under the OSPA distance."""
        self.scans, self.truth = datasets.radar_scans(30, noise=0.04, detection=0.9, random_state=1)
        metric = get_metric("ospa", cutoff=0.5)
        self.model = FrechetKMeans(2, metric=metric, random_state=0).fit(self.scans)

    def __str__(self) -> str:
        centres = self.model.cluster_centers_
        errors = self.model.metric_.pairwise(centres, datasets.radar_patterns())
        found = [
            f"  a pattern of {len(centre)} points, at OSPA distance {row.min():.3f} "
            f"from the true {('star', 'arrow')[row.argmin()]}"
            for centre, row in zip(centres, errors, strict=True)
        ]
        ari = adjusted_rand_score(self.truth, self.model.labels_)
        return "\n".join([f"Radar: {len(self.scans)} scans as point sets, ARI {ari:.2f}", *found])

    def draw(self, column: SubFigure) -> None:
        """Draw each cluster's scans and barycenter in a panel of its own."""
        column.suptitle("Point sets: radar scans", fontweight="bold")
        labels, centres = self.model.labels_, self.model.cluster_centers_
        for label, ax in enumerate(column.subplots(2)):
            members = np.flatnonzero(labels == label)
            own = [centre if k == label else np.empty((0, 2)) for k, centre in enumerate(centres)]
            plot.sets([self.scans[i] for i in members], labels[members], own, ax)
            ax.legend_.remove()
            ax.set(xlabel="x", ylabel="y", title=f"{len(members)} scans and their barycenter")


class Photo:
    """A photograph segmented by the beta distributions of its patches' brightness."""

    def __init__(self) -> None:
        """Fit each patch, and cluster the fits along numeric Fisher–Rao geodesics."""
        self.photo, samples = datasets.photo_patches()
        beta = get_family("beta")
        points = beta.fit_many(samples.reshape(-1, samples.shape[2])).parameters
        metric = get_metric("fisher-rao", family=beta)
        self.model = FrechetKMeans(3, metric=metric, n_init=2, local_search=False, random_state=0)
        self.segments = self.model.fit_predict(points).reshape(samples.shape[:2])
        """The (rows, columns) cluster of each patch."""

    def __str__(self) -> str:
        sizes = np.bincount(self.model.labels_)
        found = [
            f"  {size} patches around beta({a:.1f}, {b:.1f})"
            for size, (a, b) in zip(sizes, self.model.cluster_centers_, strict=True)
        ]
        return "\n".join([f"Photograph: {sizes.sum():,} patches as beta distributions", *found])

    def draw(self, column: SubFigure) -> None:
        """Draw the photograph above its segments."""
        column.suptitle("Beta distributions: a photograph", fontweight="bold")
        above, below = column.subplots(2)
        height, width, _ = self.photo.shape
        colours = ListedColormap(plot.COLOURS[: self.model.n_clusters])
        above.imshow(self.photo.mean(axis=2), cmap="gray", vmin=0, vmax=1)
        below.imshow(self.segments, colours, extent=(0, width, height, 0), interpolation="nearest")
        above.set(xlabel="pixel column", ylabel="pixel row", title="by danielbuechele, CC BY 2.0")
        below.set(xlabel="pixel column", ylabel="pixel row", title="its patches by cluster")


class Cancer:
    """Tumours as ten normals each, beside Euclidean k-means on the same twenty numbers."""

    def __init__(self) -> None:
        """Cluster the tumours in three ways, and score each by its ARI against the diagnosis."""
        self.tumours = datasets.tumour_normals()
        X, metric = self.tumours.points, get_metric("fisher-rao", family="diagonal-normal")
        self.model = FrechetKMeans(2, metric=metric, random_state=0).fit(X)
        plain = FrechetKMeans(2, n_init=10, random_state=0)
        labels = {
            "Fisher–Rao": self.model.labels_,
            "Euclidean, standardised": plain.fit_predict(X / X.std(axis=0)),
            "Euclidean, raw": plain.fit_predict(X),
        }
        truth = self.tumours.benign
        self.scores = {name: adjusted_rand_score(truth, own) for name, own in labels.items()}

    def __str__(self) -> str:
        found = [f"  ARI {score:.2f} {name}" for name, score in self.scores.items()]
        heading = (
            f"Breast cancer: {len(self.tumours.points)} tumours as ten normals each "
            f"({self.tumours.left_out} with a standard error of zero are left out)"
        )
        return "\n".join([heading, *found])

    def draw(self, column: SubFigure) -> None:
        """Draw a map of the tumours above the three scores."""
        column.suptitle("Normals: tumours", fontweight="bold")
        above, below = column.subplots(2, height_ratios=(3, 1))
        model = self.model
        plot.mds(self.tumours.points, model.labels_, model.cluster_centers_, model.metric_, above)
        above.legend_.remove()
        above.set_title("clusters on a Fisher–Rao map")
        names = [name.replace(", ", ",\n") for name in self.scores]
        bars = below.barh(names, list(self.scores.values()), color=[plot.COLOURS[2], "0.6", "0.6"])
        below.bar_label(bars, fmt="%.2f", padding=3)
        below.set(xlabel="agreement with the diagnosis (ARI)", xlim=(0, 1))
        below.spines[["top", "right"]].set_visible(False)
        below.invert_yaxis()
