"""Cluster radar scans, patches of a photograph and tumours. Each result prints as its report."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import adjusted_rand_score

from geoclust import FrechetKMeans, datasets, get_family, get_metric
from geoclust.kernels import Floats, Indices


@dataclass
class Radar:
    """Experiment 1 of Baum et al.: two patterns recovered from noisy, cluttered point sets."""

    scans: list[Floats]
    truth: Indices
    model: FrechetKMeans

    @classmethod
    def run(cls) -> Self:
        """Cluster the scans under the OSPA distance."""
        scans, truth = datasets.radar_scans(30, noise=0.04, detection=0.9, random_state=1)
        model = FrechetKMeans(2, metric=get_metric("ospa", cutoff=0.5), random_state=0)
        return cls(scans, truth, model.fit(scans))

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


@dataclass
class Photo:
    """A photograph segmented by the beta distributions of its patches' brightness."""

    photo: Floats
    segments: Indices
    """The (rows, columns) cluster of each patch."""
    model: FrechetKMeans

    @classmethod
    def run(cls) -> Self:
        """Fit each patch, and cluster the fits along numeric Fisher–Rao geodesics."""
        photo, samples = datasets.photo_patches()
        beta = get_family("beta")
        points = beta.fit_many(samples.reshape(-1, samples.shape[2])).parameters
        metric = get_metric("fisher-rao", family=beta)
        model = FrechetKMeans(3, metric=metric, n_init=2, local_search=False, random_state=0)
        return cls(photo, model.fit_predict(points).reshape(samples.shape[:2]), model)

    def __str__(self) -> str:
        sizes = np.bincount(self.model.labels_)
        found = [
            f"  {size} patches around beta({a:.1f}, {b:.1f})"
            for size, (a, b) in zip(sizes, self.model.cluster_centers_, strict=True)
        ]
        return "\n".join([f"Photograph: {sizes.sum():,} patches as beta distributions", *found])


@dataclass
class Cancer:
    """Tumours as ten normals each, beside Euclidean k-means on the same twenty numbers."""

    tumours: datasets.Tumours
    model: FrechetKMeans
    scores: dict[str, float]
    """The ARI of each method against the diagnosis."""

    @classmethod
    def run(cls) -> Self:
        """Cluster the tumours in three ways."""
        tumours = datasets.tumour_normals()
        X, metric = tumours.points, get_metric("fisher-rao", family="diagonal-normal")
        model = FrechetKMeans(2, metric=metric, random_state=0).fit(X)
        plain = FrechetKMeans(2, n_init=10, random_state=0)
        labels = {
            "Fisher–Rao": model.labels_,
            "Euclidean, standardised": plain.fit_predict(X / X.std(axis=0)),
            "Euclidean, raw": plain.fit_predict(X),
        }
        scores = {name: adjusted_rand_score(tumours.benign, own) for name, own in labels.items()}
        return cls(tumours, model, scores)

    def __str__(self) -> str:
        found = [f"  ARI {score:.2f} {name}" for name, score in self.scores.items()]
        heading = (
            f"Breast cancer: {len(self.tumours.points)} tumours as ten normals each "
            f"({self.tumours.left_out} with a standard error of zero are left out)"
        )
        return "\n".join([heading, *found])
