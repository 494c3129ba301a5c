"""Cluster radar scans, patches of a photograph and tumours. Each job prints as its report."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from geoclust import FrechetKMeans, datasets, get_family, get_metric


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
